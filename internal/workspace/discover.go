package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"ldlens/internal/analysis"
	"ldlens/internal/archive"
	"ldlens/internal/check"
	"ldlens/internal/config"
	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/parallel"
	"ldlens/internal/script/formats"
	"ldlens/internal/script/pyfile"
	"ldlens/internal/script/sh"
)

// A scan looks for entry points, in parallel.
type scan struct {
	*Workspace
	ctx      context.Context
	observer Observer // nil unless the scan is for an Inventory
	workers  sync.WaitGroup
	spare    chan struct{} // a place for each goroutine beyond the first

	mu      sync.Mutex
	found   []*Candidate
	walked  map[string]place
	links   map[string]*machine.View // kept only for an Inventory
	extra   []region                 // build folders, and folders that links lead to
	skipped []Skipped
	barred  []string // folders that may not be listed
}

// A place is how a scan came to a folder.
type place struct {
	region  *region
	project *project
}

func (w *Workspace) newScan(ctx context.Context, observer Observer) *scan {
	return &scan{
		Workspace: w, ctx: ctx, observer: observer, spare: make(chan struct{}, runtime.GOMAXPROCS(0)),
		walked: map[string]place{}, links: map[string]*machine.View{},
	}
}

// run scans regions, and then those that they bring in.
func (s *scan) run(regions []region) error {
	problems := make([]error, len(regions))
	parallel.For(len(regions), func(i int) { problems[i] = s.region(regions[i]) })
	for done := 0; ; done++ {
		s.workers.Wait()
		if done == len(s.extra) {
			return errors.Join(problems...)
		}
		_ = s.region(s.extra[done]) // a build folder need not exist
	}
}

func (s *scan) region(r region) error {
	if s.observer != nil {
		m, given := s.see(r.link)
		view := m.View()
		view.Stat(given)
		s.keepLink(r.path, view)
	}
	p, target, info, err := s.locate(r)
	if err != nil {
		return err
	}
	if p.folder != "" && r.builder == nil {
		s.visit(&r, p, filepath.Join(p.folder, config.FileName), machine.Link)
	}
	view := p.checker.Machine.View()
	if r.builder == nil && archive.Is(view, target) {
		gather(s, &s.found, &Candidate{Path: r.path, name: r.name, project: p, Entry: analysis.Entry{Path: target, Named: true}, Real: info.Path, id: info.ID, opener: s.Workspace})
		return nil
	}
	if info.IsFolder() {
		return s.folder(&r, p, r.path)
	}
	entry, known := entryFor(view, target)
	switch {
	case !info.IsFile():
		return fmt.Errorf("%s is %w", r.name, machine.ErrNotAFile)
	case known || strings.Contains(view.Head(target), "\x00"):
		// What is neither text nor a binary is reported as unreadable.
	case mayBeShell(view, target):
		entry.Format = sh.Format
	default:
		gather(s, &s.skipped, Skipped{Name: r.name, Why: "it is no script, build file or binary that ldlens reads", Named: true})
		return nil
	}
	entry.Named = true
	gather(s, &s.found, &Candidate{Path: r.path, name: r.name, project: p, Entry: entry, Real: info.Path, id: info.ID})
	return nil
}

// gather adds to one of a scan's lists.
func gather[T any](s *scan, list *[]T, item T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	*list = append(*list, item)
}

// keepLink notes what was read to learn where a path leads, so that an Inventory can tell when that changes.
func (s *scan) keepLink(path string, view *machine.View) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links[path] = view
}

func (s *scan) include(regions ...region) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range regions {
		if !slices.Contains(s.extra, r) {
			s.extra = append(s.extra, r)
		}
	}
}

func (s *scan) firstVisit(folder string, at place) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, walked := s.walked[folder]
	if !walked {
		s.walked[folder] = at
	}
	return !walked
}

func (s *scan) folder(r *region, p *project, folder string) error {
	if s.ctx.Err() != nil {
		return nil
	}
	m, target := s.see(folder)
	if s.observer != nil && m.OnDisk(target) {
		s.observer.Entering(folder)
	}
	names, err := m.PeekList(target)
	if r.builder == nil && slices.ContainsFunc(names, func(name machine.Name) bool { return name.Name == config.FileName }) {
		p = s.projectOf(folder)
		s.include(p.builds...)
	}
	if !s.firstVisit(folder, place{r, p}) {
		return nil
	}
	const namesPerTask = 128
	for chunk := range slices.Chunk(names, namesPerTask) {
		s.spawn(func() {
			for _, name := range chunk {
				s.visit(r, p, machine.Join(folder, name.Name), name.Kind)
			}
		})
	}
	return err
}

func (s *scan) spawn(task func()) {
	select {
	case s.spare <- struct{}{}:
		s.workers.Go(func() {
			task()
			<-s.spare
		})
	default:
		task()
	}
}

func (s *scan) excludes(r *region, p *project, path string) bool {
	return r.builder == nil && s.isExcluded(p, r.path, path)
}

// passesOver reports whether a folder holds the packages of a virtual environment that merely lies below the region.
// They are checked through the programs that import them.
func (r *region) passesOver(p *project, folder string) bool {
	if filepath.Base(folder) != "site-packages" {
		return false
	}
	environment := filepath.Join(folder, "../../..")
	target, inside := p.checker.Machine.TargetPath(environment)
	return inside && len(environment) > len(r.path) && layout.IsVenv(p.checker.Machine.View(), target)
}

func (s *scan) visit(r *region, p *project, path string, kind machine.Kind) {
	name := filepath.Base(path)
	switch {
	case kind == machine.Folder:
		if !skipsFolder(name) && !r.passesOver(p, path) && !showsRunningSystem(p.checker.Machine, path) && !s.excludes(r, p, path) {
			if err := s.folder(r, p, path); errors.Is(err, fs.ErrPermission) { // one that has just gone is no loss
				gather(s, &s.barred, s.spell(path))
			}
		}
	case kind == machine.Absent:
	case name == config.FileName:
		s.file(r, p, path, kind)
	case kind == machine.File && isBuiltWheel(path) && !s.excludes(r, p, path):
		s.wheel(p, path)
	case (kind == machine.File || kind == machine.Link) && !skipsFile(path) && !s.excludes(r, p, path):
		s.file(r, p, path, kind)
	}
}

func (s *scan) file(r *region, p *project, path string, kind machine.Kind) {
	m := p.checker.Machine
	target, inside := m.TargetPath(path)
	if !inside || kind == machine.File && !s.promising(m, target) {
		return
	}
	view := m.View()
	info := view.Stat(target)
	if s.observer != nil && (kind == machine.Link || info.HardLinked) {
		defer s.keepLink(path, view)
	}
	// A linked folder may lead anywhere, such as to a data set, so only those of builds are followed.
	if info.IsFolder() && layout.Made.Has(filepath.Base(path)) {
		if linked := m.HostPath(info.Path); !machine.Within(path, linked) && !machine.BelongsToSystem(info.Path) {
			s.include(region{name: s.spell(path), path: linked, link: path, builder: p})
		}
	}
	entry, known := entryFor(view, target)
	if pyfile.Is(entry.Format) && !pyfile.IsProgram(view, info.Path) {
		return
	}
	if known && info.IsFile() && (r.builder == nil || entry.Format == nil) {
		gather(s, &s.found, &Candidate{Path: path, project: p, Entry: entry, Real: info.Path, id: info.ID})
	}
}

func (s *scan) wheel(p *project, path string) {
	if target, inside := p.checker.Machine.TargetPath(path); inside {
		gather(s, &s.found, &Candidate{Path: path, project: p, Entry: analysis.Entry{Path: target}, Real: target, opener: s.Workspace})
	}
}

// promising rules out most files without the machine having to remember them.
func (s *scan) promising(m *machine.Machine, target string) bool {
	if filepath.Base(target) == config.FileName {
		return true
	}
	if pyfile.Is(formats.ByName(target)) && !pyfile.IsProgram(m.View(), target) {
		return false
	}
	head := m.Peek(target)
	if head == "" && s.observer != nil {
		return true // it may be filled by way of a hard link
	}
	if kind := check.Unsupported(head); kind != nil && formats.ByName(target) == nil {
		gather(s, &s.skipped, Skipped{Name: s.spell(m.HostPath(target)), Why: "it is " + kind.Error()})
	}
	if s.observer != nil && object.IsBlank(head) {
		s.observer.Blank(Location{m, target})
	}
	return isPromising(target, head)
}

func isPromising(file, head string) bool {
	return object.Sniff(head) != 0 || formats.Detect(file, head) != nil
}
