package live

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/check"
	"ldlens/internal/machine"
	"ldlens/internal/needs"
	"ldlens/internal/parallel"
	"ldlens/internal/workspace"
)

// A Subject is a file that an editor asks about. It is valid only during Read.
type Subject struct {
	Checker *check.Checker
	Path    string // the real path on the target
	// Entry has no Path if the file is no entry point.
	Entry analysis.Entry

	live     *Live
	state    *state
	openedAs string // the name of the document that was asked about, or ""
}

// Read calls use with a file or folder, which may then be read through views of its machine.
func (l *Live) Read(name string, use func(*Subject) error) error {
	l.reading.RLock()
	defer l.reading.RUnlock()
	l.mu.Lock()
	s := &Subject{live: l, state: l.state}
	var c *workspace.Candidate
	if d := l.documents[name]; d != nil {
		c, s.openedAs = d.candidate, name
	}
	l.mu.Unlock()
	if c == nil {
		saved, err := s.state.Saved(name)
		if err != nil {
			return err
		}
		c = saved
	}
	s.Checker, s.Path, s.Entry = c.Checker(), c.Real, c.Entry
	defer parallel.Wake(l.diskWork) // the machine remembers what is read, so those folders need watches
	return use(s)
}

// Name returns how the user knows a real path of the subject's target.
func (s *Subject) Name(path string) string {
	if path == s.Path && s.openedAs != "" {
		return s.openedAs // the file may be open under other names too
	}
	s.live.mu.Lock()
	defer s.live.mu.Unlock()
	return s.state.name(workspace.Location{Machine: s.Checker.Machine, Path: path})
}

// Needs returns what the subject needs of the system that it is copied to.
func (s *Subject) Needs() (*needs.Report, error) {
	return s.state.Needs(s.Checker.Machine.HostPath(s.Path))
}

// Evaluate returns the subject evaluated, to be read through a view. An open document's last check serves, if it still holds.
func (s *Subject) Evaluate(view *machine.View) (*analysis.Pass, error) {
	var last *check.Result
	s.live.mu.Lock()
	if p := s.state.points[workspace.Location{Machine: s.Checker.Machine, Path: s.Path}]; p != nil {
		last = p.result
	}
	s.live.mu.Unlock()
	if last != nil && last.Checker == s.Checker && last.Entry == s.Entry {
		if pass := last.Pass(view); pass != nil {
			return pass, nil
		}
	}
	return s.Checker.Evaluate(view, s.Entry)
}

// Results returns up-to-date results for all the entry points that have a say in the subject's findings.
func (s *Subject) Results() []*check.Result { return s.ResultsWithUsers(0) }

// ResultsWithUsers adds those of some of the entry points that source, start or load the subject, the scripts first,
// and of those whose findings have one of some causes.
func (s *Subject) ResultsWithUsers(mostUsers int, causes ...analysis.Key) (results []*check.Result) {
	at := workspace.Location{Machine: s.Checker.Machine, Path: s.Path}
	s.live.mu.Lock()
	around := newChange().add(key{file: at.Host()})
	for _, cause := range causes {
		around.add(key{cause: cause})
	}
	users := s.state.usersOf(at, mostUsers)
	for _, p := range users {
		around.add(key{file: p.Location().Host()})
	}
	points := s.state.component(around)
	for _, p := range users {
		points[p] = struct{}{}
	}
	own := s.state.points[at]
	checked := own != nil && own.result != nil
	if checked {
		points[own] = struct{}{}
	}
	for p := range points {
		if p.Checker().Machine == at.Machine {
			results = append(results, p.result)
		}
	}
	s.live.mu.Unlock()
	for i, result := range results {
		if result.View.Stale() {
			results[i] = result.Checker.Check(at.Machine.View(), result.Entry)
		}
	}
	if !checked && s.Entry.Path != "" {
		results = append(results, s.Checker.Check(at.Machine.View(), s.Entry))
	}
	return results
}

// usersOf returns some of the points that cover a file: those with findings first, and scripts before binaries.
func (s *state) usersOf(at workspace.Location, most int) []*point {
	if most == 0 {
		return nil
	}
	rank := func(p *point) (rank int) {
		if !p.hasFindings() {
			rank += 2
		}
		if p.Entry.Format == nil {
			rank++
		}
		return rank
	}
	users := slices.SortedFunc(maps.Keys(s.index.callers[at]), func(a, b *point) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.Real, b.Real)) })
	return users[:min(len(users), most)]
}

// Binaries returns the real paths of the workspace's binaries on the subject's target, in order.
func (s *Subject) Binaries() (paths []string) {
	s.live.mu.Lock()
	defer s.live.mu.Unlock()
	for at, p := range s.state.points {
		if at.Machine == s.Checker.Machine && p.Entry.Format == nil {
			paths = append(paths, at.Path)
		}
	}
	slices.Sort(paths)
	return paths
}
