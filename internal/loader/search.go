package loader

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// A candidate is what is at one path.
type candidate struct {
	info   *machine.Info
	binary *object.Binary
	// verdict and why are set if binary is nil.
	verdict Verdict
	why     string
}

var files = machine.NewMemo(func(v *machine.View, path string) candidate {
	info := v.Stat(path)
	if !info.Exists() && !info.Denied() {
		if v.Lstat(path).Exists() {
			return candidate{info: info, why: object.WhyNotBinary(v, path)}
		}
		return candidate{info: info}
	}
	binary, err := object.Open(v, info.Path)
	switch {
	case err == nil:
		return candidate{info: info, binary: binary}
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, object.ErrUnwritten):
		return candidate{info: info, verdict: NotKnown, why: object.WhyNotBinary(v, path)}
	case object.IsBlank(v.Head(path)):
		return candidate{info: info, verdict: NotKnown, why: "is " + object.ErrUnwritten.Error()}
	}
	return candidate{info: info, verdict: NotLibrary, why: object.WhyNotBinary(v, path)}
})

// A search is one walk through the places for a need. While a process is
// loaded it stops where the loader would; afterwards it lists them all.
type search struct {
	*machine.View
	process *Process
	need    *Need
	loading *builder // nil when listing

	over       bool
	doubt      bool
	passedOver Step // the file that stopped the search, or else the first that was skipped
	steps      []Step

	onlyLoaded bool // dyld before macOS 12 first goes through the places looking only for loaded images
}

// offer takes one judged place.
func (s *search) offer(step *Step) {
	switch {
	case s.loading == nil:
		s.steps = append(s.steps, *step)
	case s.over || step.Verdict == Absent:
	case step.Verdict == Usable:
		s.need.Outcome, s.need.Winner, s.over = Found, *step, true
	case step.Verdict == NotKnown:
		s.doubt, s.over = true, !step.tentative
	case step.Stops || s.passedOver.Verdict == Absent || s.passedOver.Verdict == Refused && s.passedOver.File == nil && step.File != nil:
		s.passedOver, s.over = *step, step.Stops
	}
}

// offerAs takes a place whose verdict does not come from a file.
func (s *search) offerAs(step Step, path string, verdict Verdict, why string) {
	s.count()
	step.Path, step.Verdict, step.Why = path, verdict, why
	s.offer(&step)
}

func (s *search) count() {
	if s.loading != nil {
		s.loading.tried++
	}
}

// absolute returns a path as seen from the working folder. If that cannot be done it offers the step as not known.
func (s *search) absolute(step *Step, path string) (string, bool) {
	switch s.count(); {
	case s.over:
		return "", false
	case strings.HasPrefix(path, unknown):
		s.offerAs(*step, "", NotKnown, "is not known")
		return "", false
	case strings.HasPrefix(path, "/"):
		return path, true
	case s.loading != nil:
		s.process.usedDir = true
	}
	if s.process.launch.dir == "" {
		s.offerAs(*step, "", NotKnown, "is relative to a working folder that is not known")
		return "", false
	}
	return machine.Join(s.process.launch.dir, path), true
}

// look fills in a step with what is at its path, and returns that. A library for the process is left Usable.
func (s *search) look(step *Step) candidate {
	found, program := files.Get(s.View, step.Path), s.process.Images[0].File
	step.Verdict, step.Why, step.File, step.Stops = found.verdict, found.why, nil, false
	if found.binary == nil {
		return found
	}
	file := found.binary.Slice(program.Arch)
	switch step.File = file; {
	case found.binary.Format != program.Format:
		step.Verdict, step.Why, step.File = NotLibrary, "is built for "+found.binary.Format.System().Name, found.binary.Slices[0]
	case file == nil:
		step.Verdict, step.File = WrongArch, found.binary.Slices[0]
		step.Why = fmt.Sprintf("is %s, not %s", archsOf(found.binary), program.Arch)
	case file.Kind == object.Other:
		step.Verdict, step.Why = NotLibrary, "is an object file or holds only debug information"
	default:
		step.Verdict = Usable
	}
	return found
}

func archsOf(binary *object.Binary) string {
	names := make([]string, len(binary.Slices))
	for i, file := range binary.Slices {
		names[i] = string(file.Arch)
	}
	return strings.Join(names, " and ")
}

// folderOf is like path.Dir, but leaves ".." alone.
func folderOf(path string) string { return path[:max(strings.LastIndexByte(path, '/'), 1)] }

func leafOf(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// slice returns the candidate's code for an architecture, or nil.
func (c candidate) slice(arch platform.Arch) *object.File {
	if c.binary == nil {
		return nil
	}
	return c.binary.Slice(arch)
}
