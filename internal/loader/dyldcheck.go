package loader

import (
	"errors"
	"fmt"
	"slices"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// judge decides on a Mach-O of the right architecture. dyld passes over one that it refuses.
func (s *dyldSearch) judge(step *Step) {
	file, program := step.File, s.process.Images[0].File
	switch {
	case s.isLoaded(file): // dyld knows it by its inode, and does not look at it again
	case file.PointerAuth && !program.PointerAuth && !machine.BelongsToSystem(file.Path):
		step.Verdict, step.Why = Refused, "is arm64e, an incompatible architecture for an arm64 program"
	case file.Kind == object.Program && s.need.Role != Opened:
		step.Verdict, step.Why = NotLibrary, "is a program, not a library"
	case file.Kind == object.Plugin && s.need.Role != Opened:
		step.Verdict, step.Why = NotLibrary, "is a bundle, which only dlopen can load"
	case file.Platform != "" && file.Platform != object.PlatformMacOS && program.Platform != file.Platform:
		step.Verdict, step.Why = Refused, "is built for "+file.Platform+", not macOS"
	default:
		if step.Why = s.defect(file); step.Why == "" && s.validates {
			step.Why = s.validate(s.View, file)
		}
		if step.Why == "" && lacksSignature(file) && !s.takesUnsigned {
			step.Why, s.sawUnsigned = unsigned, true
		}
		if step.Why != "" {
			step.Verdict = Refused
		}
	}
}

func (s *dyldSearch) isLoaded(file *object.File) bool {
	if s.loading == nil {
		return s.need.Image != nil && s.need.Image.File == file
	}
	return s.loading.files[file.Info().ID] != nil
}

const unsigned = "has no code signature, which arm64 code must have"

func lacksSignature(file *object.File) bool {
	return file.Arch == platform.ARM64 && !file.Signed() && !machine.BelongsToSystem(file.Path)
}

func (d *dyld) tooNew(file *object.File) bool {
	least := file.MinOS
	if least[0] == 16 { // macOS 26, as tools that came before its new number call it
		least[0] = 26
	}
	return file.Platform == object.PlatformMacOS && !d.version.AtLeast(least[0], least[1])
}

// validate returns why library validation refuses a file, or "".
func (d *dyld) validate(v *machine.View, file *object.File) string {
	signature, err := file.Signature(v)
	if err != nil || signature.Platform || machine.BelongsToSystem(file.Path) || d.team != "" && signature.Team == d.team {
		return ""
	}
	return "is not signed by the program's team, which library validation (part of the hardened runtime) demands"
}

func (d *dyld) check(b *builder, g *group) {
	for _, image := range g.fresh {
		if image.File == nil {
			d.checkCached(b, image)
			continue
		}
		if why := d.defect(image.File); why != "" && image.index == 0 {
			b.fault(Fault{Kind: RefusedImage, Image: image, Detail: why})
		} else if d.tooNew(image.File) {
			b.fault(Fault{Kind: TooNew, Image: image, Need: image.LoadedBy, Version: image.File.MinOS.String(),
				Detail: fmt.Sprintf("was built for macOS %s, and this is %s", image.File.MinOS, d.version)})
		}
		tooOld := d.checkCompatibility(b, image)
		if b.launch.bind {
			d.checkSignature(b, image)
			d.bind(b, image, g, tooOld)
		}
	}
	if b.launch.bind {
		d.checkOverrides(b, g)
	}
}

// checkCompatibility reports the needs whose library is too old, and returns them.
func (d *dyld) checkCompatibility(b *builder, image *Image) (tooOld []*Need) {
	anyVersion := platform.Version{0xffff, 0xff, 0xff}
	for i, need := range image.Needs {
		if !d.old || need.Weak || need.Image == nil || need.Image.File == nil {
			continue
		}
		library, least := need.Image.File, image.File.Needs[i].Compatibility
		checked := !d.version.AtLeast(10, 14) || !library.MinOS.AtLeast(10, 14)
		if checked && least != anyVersion && library.Compatibility.Compare(least) < 0 {
			tooOld = append(tooOld, need)
			b.fault(Fault{Kind: TooOld, Image: image, Need: need, Version: least.String(),
				Detail: fmt.Sprintf("has compatibility version %s, and %s or later is required", library.Compatibility, least)})
		}
	}
	return tooOld
}

// checkSignature applies the kernel's rule for native arm64 code and for hardened programs.
func (d *dyld) checkSignature(b *builder, image *Image) {
	file := image.File
	if file.Arch != platform.ARM64 && !d.hardened || machine.BelongsToSystem(file.Path) {
		return
	}
	var why string
	switch err := file.Verify(b.v); {
	case lacksSignature(file):
		why = unsigned
	case errors.Is(err, object.ErrStaleSignature):
		why = "was changed after it was signed, so its code signature is invalid and macOS kills the process"
	case errors.Is(err, object.ErrMalformed):
		why = "has a code signature that cannot be read"
	default:
		return
	}
	b.fault(Fault{Kind: RefusedImage, Image: image, Need: image.LoadedBy, Detail: why})
}

func (d *dyld) bind(b *builder, image *Image, g *group, tooOld []*Need) {
	own := b.symbolsOf(image)
	if own == nil {
		return
	}
	missing := missingSymbols{builder: b, image: image, group: g}
	forcedFlat := d.old && b.setting(forceFlatNamespace).set
	for _, i := range b.link(image).leftovers {
		symbol := own.Import(int(i))
		var need *Need
		if symbol.Need >= 0 {
			need = image.Needs[symbol.Need]
		}
		switch {
		case need != nil && (slices.Contains(tooOld, need) || b.mayExport(need.Image, symbol.Name)):
		case (need == nil || forcedFlat) && b.mayBindElsewhere(&symbol, image, g):
		default:
			missing.add(MissingSymbol, &symbol, need)
		}
	}
	for _, fault := range missing.faults {
		// From macOS 15 a library that stands in for one of the system's loads without what it lacks.
		fault.Lazy = fault.Lazy || d.version.AtLeast(15, 0) && d.replacesSystem(image)
	}
	if !slices.ContainsFunc(image.Needs, func(need *Need) bool { return need.Weak && need.Outcome == Missing }) {
		return
	}
	for _, symbol := range own.Imports() {
		if symbol.Need >= 0 && !symbol.Weak && image.Needs[symbol.Need].Weak && image.Needs[symbol.Need].Outcome == Missing {
			missing.add(MissingLibrary, &symbol, image.Needs[symbol.Need]).Detail = "is linked weakly, but an import from it is not weak"
		}
	}
}

func (d *dyld) replacesSystem(image *Image) bool {
	return image.LoadedBy != nil && d.system.has(image.LoadedBy.Name, true)
}
