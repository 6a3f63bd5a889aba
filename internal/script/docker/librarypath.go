package docker

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
)

// checkLibraryPath reports the last ENV instruction that threw away folders of LD_LIBRARY_PATH, if the image is left without them.
func (b *builder) checkLibraryPath() {
	const name = "LD_LIBRARY_PATH"
	if !b.begun {
		return
	}
	final := b.Env.Get(name)
	isKept := func(entry env.Entry) bool {
		folder, known := entry.Known()
		return !known || !path.IsAbs(folder) || path.Base(folder) == "stubs" || strings.Contains(final.Value.Likely().String(), strings.TrimRight(folder, "/"))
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
