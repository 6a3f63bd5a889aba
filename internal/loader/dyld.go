package loader

import (
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// dyld is the model of one macOS release's loader.
type dyld struct {
	version platform.Version
	// old means dyld 2 and 3, before macOS 12 had it rewritten.
	old    bool
	system *macSystem
	policy
	embedded []embeddedPath
}

// An embeddedPath is one entry of a variable that the program sets for itself.
type embeddedPath struct {
	variable variable
	entry    string
}

// A policy is what a restricted or hardened program may not do.
type policy struct {
	noRelativePaths bool
	noProgramTokens bool // @executable_path, and the program's own @loader_path; since macOS 12, that only in an rpath
	validates       bool // libraries must be Apple's or signed by the program's team
	team            string
	hardened        bool
}

func newDyld(b *builder, program *object.File) *dyld {
	d := &dyld{version: platform.NewestMacOS, system: macSystems.Get(b.v, program.Arch)}
	if b.v.OS == platform.MacOS {
		d.version = b.v.Version
	}
	b.Model, d.old = Dyld, !d.version.AtLeast(12, 0)
	if b.hostUnknown() {
		return d
	}
	b.Restricted = d.restrict(b.v, program)
	if d.version.AtLeast(10, 7) {
		d.embed(program.Environment)
	}
	return d
}

// embed takes the variables that a program sets for itself. A restricted one keeps them.
func (d *dyld) embed(assignments []string) {
	last := insertLibraries
	if d.old {
		last = versionedFrameworkPath
	}
	for _, assignment := range assignments {
		name, list, _ := strings.Cut(assignment, "=")
		for which := libraryPath; which <= last; which++ {
			if name != variables[which].name {
				continue
			}
			for entry := range strings.SplitSeq(list, ":") {
				d.embedded = append(d.embedded, embeddedPath{which, entry})
			}
		}
	}
}

// restrict sets the policy, and returns why the program loses its variables.
func (d *dyld) restrict(v *machine.View, program *object.File) Restriction {
	signature, _ := program.Signature(v) // one that cannot be read claims nothing here, and is a fault of its own
	amfi := d.version.AtLeast(10, 14)
	d.hardened, d.team = signature.Hardened && amfi, signature.Team
	d.validates = (d.hardened || signature.LibraryValidation && d.version.AtLeast(10, 10)) &&
		!signature.Entitled("com.apple.security.cs.disable-library-validation")
	restriction := Unrestricted
	switch {
	case changesUser(v, program.Info()):
		restriction = Setuid
	case protected(v.Machine, program.Path):
		restriction = SIP
	case program.Restrict && d.version.AtLeast(10, 6) || signature.Restrict && d.version.AtLeast(10, 7):
		restriction = Marked
	case d.hardened && !signature.Entitled("com.apple.security.cs.allow-dyld-environment-variables") &&
		!signature.Entitled("com.apple.security.get-task-allow"):
		restriction = Hardened
	}
	lifted := d.validates && d.version.AtLeast(10, 11) && !amfi
	d.noRelativePaths = restriction != Unrestricted && !lifted
	d.noProgramTokens = d.noRelativePaths && (!amfi || restriction == Setuid || program.Restrict)
	return restriction
}

func (d *dyld) start(b *builder) {
	program := b.Images[0]
	d.register(b, program)
	for _, name := range b.entries(insertLibraries) {
		b.preload(name, Preloaded) // an empty entry too, which is never found
	}
	for _, embedded := range d.embedded {
		if embedded.variable == insertLibraries && embedded.entry != "" {
			b.preload(strings.Replace(embedded.entry, "@loader_path/", "@executable_path/", 1), Preloaded)
		}
	}
	d.open(b, program)
	for _, need := range b.Preloads {
		if need.Image != nil {
			d.open(b, need.Image)
		}
	}
}

// open loads all of an image's direct dependencies, then descends into each. The way
// down, not the first request, decides whose rpaths a library inherits.
func (d *dyld) open(b *builder, image *Image) {
	if image.descended {
		return
	}
	image.descended = true
	for _, need := range image.Needs {
		b.resolve(need)
	}
	for _, need := range image.Needs {
		if need.Image != nil && !need.Image.descended {
			need.Image.parent = image
			d.open(b, need.Image)
		}
	}
}

func (d *dyld) loaded(b *builder, need *Need) *Image {
	if strings.HasPrefix(need.Name, "@rpath/") && d.version.AtLeast(10, 7) || strings.HasPrefix(need.Name, "/") && !d.old {
		return b.names[need.Name]
	}
	if need.Role == Opened && d.version.AtLeast(13, 0) && !strings.Contains(need.Name, "/") {
		return b.names["@rpath/"+need.Name]
	}
	return nil
}

func (d *dyld) admit(b *builder, need *Need) *Image {
	path, file := need.Winner.Path, need.Winner.File
	image := b.names[path]
	switch {
	case image != nil && (image.File == file || file == nil):
		return image
	case file == nil:
		image = b.add(path, nil, need)
	case d.old && strings.HasPrefix(file.ID, "/") && b.names[file.ID] != nil && b.names[file.ID].installName() == file.ID:
		return b.names[file.ID]
	default:
		image = b.addOnce(need)
	}
	d.register(b, image)
	return image
}

// register makes an image's path, and its install name where dyld matches that, lead to it.
func (d *dyld) register(b *builder, image *Image) {
	b.name(image.Path, image)
	name := image.installName()
	if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "@rpath/") || !d.old && !strings.HasPrefix(name, "@") {
		b.name(name, image)
	}
}

func (i *Image) installName() string {
	if i.File == nil {
		return i.Path
	}
	return i.File.ID
}
