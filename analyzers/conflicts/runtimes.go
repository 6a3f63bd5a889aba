package conflicts

// This file holds the runtimes that allow only one of their kind, or only the first place.

import (
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/loader"
)

// openMPRuntimes abort when they meet another copy. GCC's libgomp does not, unless it is a link to one of these.
var openMPRuntimes = []string{"libomp", "libiomp5", "libomp5", "libgomp"}

const (
	openMPEntry      = "__kmpc_fork_call"
	openMPWaiver     = "KMP_DUPLICATE_LIB_OK"
	sanitizerOptions = "ASAN_OPTIONS"
)

func (s subject) checkOpenMP() {
	var runtimes []*loader.Image
	for _, image := range s.process.Images[1:] {
		if image.File != nil && slices.Contains(openMPRuntimes, stem(image)) && image.File.Defines(s.View, image.File.SymbolFor(openMPEntry), "") {
			runtimes = append(runtimes, image)
		}
	}
	if len(runtimes) < 2 || s.maySet(openMPWaiver, "", "0", "false", "no", "off") {
		return
	}
	for _, second := range runtimes[1:] {
		if s.isOverridden(second, runtimes) {
			continue
		}
		first := runtimes[0]
		s.report(second, analysis.Diagnostic{
			Rule: "two-openmp-runtimes", Related: []analysis.Note{origin(first), origin(second)},
			Keys: []analysis.Key{analysis.LoadKey(second.File.Path, first.File.Path)},
			Message: fmt.Sprintf("%s may abort with OMP Error #15: it loads two OpenMP runtimes, %s and %s; make the two libraries that use them share one copy",
				s.name(), first.File.Path, second.File.Path),
		})
		return
	}
}

// isOverridden reports whether the loader binds a runtime's users to another, so that it never starts.
func (s subject) isOverridden(runtime *loader.Image, runtimes []*loader.Image) bool {
	if s.process.Model == loader.Dyld {
		return false
	}
	scope := s.process.Scope(runtime)
	first := slices.IndexFunc(scope, func(image *loader.Image) bool { return slices.Contains(runtimes, image) })
	return first >= 0 && scope[first] != runtime
}

func isSanitizer(image *loader.Image) bool {
	return stem(image) == "libasan" || strings.HasPrefix(image.Name(), "libclang_rt.asan")
}

func (s subject) checkSanitizer() {
	at := slices.IndexFunc(s.process.Images, isSanitizer)
	if at <= 1 || s.process.Model != loader.Glibc || s.process.Undecided > 0 || s.waivesLinkOrder() {
		return
	}
	runtime, first := s.process.Images[at], s.process.Images[1]
	d := analysis.Diagnostic{
		Rule: "late-sanitizer", Related: []analysis.Note{origin(runtime)}, Keys: []analysis.Key{analysis.LoadKey(s.process.Images[0].File.Path, runtime.File.Path)},
		Message: fmt.Sprintf("%s will stop: AddressSanitizer's %s must load first, and it comes after %s; put it first in LD_PRELOAD", s.name(), runtime.Name(), first.Name()),
	}
	title := "Preload " + runtime.Name()
	preloads, _ := s.launch.Env.Passed("LD_PRELOAD")
	switch entries := preloads.Split(s.View.System().PreloadSeparators); {
	case first.LoadedBy.Role == loader.Preloaded && entries[0].Span().InText():
		d.Span, d.Fixes = entries[0].Span(), []analysis.Fix{{Title: title + " first", Edits: entries[0].InsertBefore(runtime.Path)}}
	case preloads.Empty() == env.Yes:
		// It is set for this command alone, since other programs would start to report their leaks.
		d.Fixes = s.respell(title, s.launch.Word().Span.Before(), "env LD_PRELOAD="+runtime.Path+" ", runtime.Path)
	}
	s.report(runtime, d)
}

// waivesLinkOrder reports whether the sanitizer's options may turn its test off.
func (s subject) waivesLinkOrder() bool {
	if s.process.Images[0].File.Defines(s.View, "__asan_default_options", "") {
		return true
	}
	if !s.maySet(sanitizerOptions) {
		return false
	}
	value, _ := s.launch.Env.Passed(sanitizerOptions)
	for _, option := range value.Split(":, \t\n") {
		text, known := option.Known()
		if !known || slices.Contains([]string{"verify_asan_link_order=0", "verify_asan_link_order=false", "verify_asan_link_order=no"}, text) {
			return true
		}
	}
	return false
}
