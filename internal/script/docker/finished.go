package docker

// This file judges the variables that a finished image is left with.

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
)

// checkLibraryPath reports the last ENV instruction that threw away folders of LD_LIBRARY_PATH, if the image is left without them.
func (b *builder) checkLibraryPath() {
	const name = "LD_LIBRARY_PATH"
	final := b.Env.Get(name)
	isKept := func(entry env.Entry) bool {
		folder, known := entry.Known()
		isInside := func(kept env.Entry) bool { return machine.Within(path.Clean(kept.String()), path.Clean(folder)) }
		return !known || !path.IsAbs(folder) || path.Base(folder) == "stubs" || slices.ContainsFunc(final.Value.Likely().Entries(), isInside)
	}
	for a := final.By; a != nil; a = a.Old.By {
		lost := slices.DeleteFunc(a.Old.Value.Likely().Entries(), isKept)
		if _, known := a.Value.Likely().Known(); len(lost) == 0 || !known || a.Value.Len() == 0 {
			continue
		}
		mistake := script.Mistake{Rule: "clobbered-path", Weight: script.Likely, Span: a.Span, Choice: true}
		mistake.Title, mistake.Edits = "Keep the earlier entries of "+name, syntax.KeepOld(a)
		setter := "an earlier ENV"
		if lost[0].By() == nil {
			setter = b.machine().Title
		}
		// A list that names CUDA's folders itself was written with the base in mind.
		if lost[0].By() != nil || !slices.ContainsFunc(a.Value.Likely().Entries(), isCUDAs) {
			mistake.Message = "this replaces " + name + " instead of adding to it, so " + lost[0].String() + ", which " + setter + " put there, is lost"
			b.Mistake(mistake)
		}
		return
	}
}

func isCUDAs(entry env.Entry) bool {
	return strings.HasPrefix(entry.String(), "/usr/local/cuda") || strings.HasPrefix(entry.String(), "/usr/local/nvidia")
}

// checkToolkitFolders reports a variable that names the folder of another release of CUDA than the base's, which nothing installs.
func (b *builder) checkToolkitFolders() {
	m, reported := b.machine(), map[string]bool{}
	if _, hasRelease := platform.ParseVersion(m.CUDA()); !hasRelease || m.Disturbances() > 0 || m.PackagesMayBring("nvcc") {
		return
	}
	for _, setting := range b.Trace.Settings {
		if env.About(setting.Name).Name == "" || !b.Env.Get(setting.Name).Descends(setting.Assignment) {
			continue
		}
		for _, entry := range setting.Value.Entries() {
			text, known := entry.Known()
			rest, isToolkit := strings.CutPrefix(text, "/usr/local/cuda-")
			release, _, _ := strings.Cut(rest, "/")
			folder := "/usr/local/cuda-" + release
			_, isVersion := platform.ParseVersion(release)
			if !known || !isToolkit || !isVersion || reported[folder] || strings.HasPrefix(m.CUDA()+".", release+".") {
				continue
			}
			reported[folder] = true
			if !m.IsChanged(folder) && !b.View.Stat(folder).Exists() {
				b.Mistake(script.Mistake{
					Rule: "missing-folder", Weight: script.Likely, Span: setting.ValueSpan,
					Message: folder + " is not in " + m.Title + ", whose CUDA is " + m.CUDA() + ": /usr/local/cuda follows the tag",
				})
			}
		}
	}
}
