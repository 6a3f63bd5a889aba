package loader

import (
	"strings"

	"ldlens/internal/machine"
)

func (s *dyldSearch) tryFallbacks() {
	if s.framework != "" {
		s.tryFallback(fallbackFrameworkPath, s.framework, true)
	}
	if !s.usesLibraryPaths() {
		return
	}
	switch opened := s.need.Role == Opened; {
	case !opened || !strings.Contains(s.name, "/") || !s.version.AtLeast(10, 6):
		s.tryFallback(fallbackLibraryPath, leafOf(s.name), true)
	case s.version[0] == 12:
		s.tryFallback(fallbackLibraryPath, leafOf(s.name), false)
	}
}

func (s *dyldSearch) tryFallback(which variable, tail string, useVariable bool) {
	if s.over {
		return
	}
	if useVariable {
		replaced := s.process.setting(which).set
		s.eachFolder(which, func(step Step, folder string) {
			replaced = true
			s.tryInVariable(step, folder, tail)
		})
		if replaced {
			return
		}
	}
	for _, folder := range s.defaultFallbacks(which == fallbackFrameworkPath) {
		if rest, atHome := strings.CutPrefix(folder, "~"); !atHome {
			s.try(Step{Source: Default}, folder+"/"+tail)
		} else if home := s.process.setting(home).text; strings.HasPrefix(home, "/") {
			s.try(Step{Source: Default}, home+rest+"/"+tail)
		}
	}
}

// The default fallbacks of the old dyld. Later ones, and restricted programs, keep only the last few.
var (
	fallbackLibraries  = []string{"~/lib", "/usr/local/lib", "/usr/lib"}
	fallbackFrameworks = []string{"~/Library/Frameworks", "/Library/Frameworks", "/Network/Library/Frameworks", "/System/Library/Frameworks"}
	newFrameworks      = []string{"/Library/Frameworks", "/System/Library/Frameworks"}
)

func (s *dyldSearch) defaultFallbacks(framework bool) []string {
	all, kept := fallbackLibraries, fallbackLibraries[1:]
	if framework {
		all, kept = fallbackFrameworks, newFrameworks
	}
	restricted, by := s.process.Restricted != Unrestricted, s.need.By.File
	switch {
	case s.old && restricted, s.version.AtLeast(13, 0) && (by == nil || by.SDK.AtLeast(14, 0) || s.need.Role == Preloaded):
		return nil
	case s.old:
		return all
	case restricted:
		return kept[1:]
	}
	return kept
}

// FellBack reports whether a library that is named by a path outside the system was absent, so that dyld took the system's of the same name.
func (n *Need) FellBack() bool {
	return n.Image != nil && n.Image.File == nil && strings.HasPrefix(n.Name, "/") && !inSystemFolder(n.Name) && !machine.Within(n.Name, "/System")
}
