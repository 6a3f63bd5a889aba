package diagnose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/diagnose/rpath"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// lackExplanations are the reasons why a symbol or version may be missing. The first that holds is the
// cause: a good copy mends the launch with no new build, so it comes before what is wrong with a bad one.
var lackExplanations = []func(*lack) (Cause, bool){
	(*lack).hiddenCopy,   // the user has already named a good copy
	(*lack).betterCopy,   // a good copy is here
	(*lack).notExported,  // the very symbol is here
	(*lack).nearSymbol,   // something like it is here
	(*lack).absentSymbol, // it always holds
}

// A lack is a fault in which the loaded libraries do not have what an image needs.
type lack struct {
	*load
	fault *loader.Fault
}

func (l *load) explainLack(fault *loader.Fault) Cause {
	k := &lack{l, fault}
	c := firstThatHolds(lackExplanations, k)
	c.Doubts = k.doubts(c)
	if l.process.Standalone && fault.Need != nil && l.nearbyHostMends(fault) {
		c.Excuse = hostSupplies
	}
	if symbol := k.symbol(); symbol != Demangle(symbol) {
		c.note("the symbol's mangled name is %s", shorten(symbol))
	}
	if fault.Lazy {
		c.note("the program starts, and fails at the first call of what is missing")
	}
	return c
}

// symbol returns the first symbol that is missing, or "".
func (k *lack) symbol() string { return cmp.Or(k.fault.Symbols...) }

// suspects returns the requests whose library may be the one at fault.
func (k *lack) suspects() []*loader.Need {
	if k.fault.Need != nil {
		return []*loader.Need{k.fault.Need}
	}
	needs := slices.Clone(k.fault.Image.Needs)
	for _, image := range k.process.Images[1:] {
		if (image.LoadedBy.By != k.fault.Image || isListed(image.LoadedBy)) && !k.keepsToItself(image) {
			needs = append(needs, image.LoadedBy)
		}
	}
	return slices.DeleteFunc(needs, func(need *loader.Need) bool { return need.Image == nil || need.Image.File == nil })
}

// keepsToItself reports whether a loaded library has the symbol, so that it can only be outside the importer's scope.
func (k *lack) keepsToItself(image *loader.Image) bool {
	return k.fault.Kind == loader.MissingSymbol && k.process.Opener(image) != nil && image.File != nil && k.isMetBy(image.File)
}

// likeliestSuspects bounds the suspects for the searches that cost more.
func (k *lack) likeliestSuspects() []*loader.Need {
	const most = 32
	suspects := k.suspects()
	return suspects[:min(len(suspects), most)]
}

// isMetBy reports whether another copy has what is lacking.
func (k *lack) isMetBy(file *object.File) bool {
	switch k.fault.Kind {
	case loader.OverriddenSystem:
		return false
	case loader.TooOld:
		least, _ := platform.ParseVersion(k.fault.Version)
		return file.Compatibility.Compare(least) >= 0
	case loader.MissingVersion, loader.NoVersionInfo:
		return defines(k.view, file, "", k.fault.Version)
	default:
		return defines(k.view, file, k.symbol(), k.fault.Version)
	}
}

// chooser returns the first request for a library, whose search chose the file.
func chooser(need *loader.Need) *loader.Need { return cmp.Or(need.Image.LoadedBy, need) }

// inLibrary starts a cause that lies in the library that a request got. Its reason ends with the given words.
func (k *lack) inLibrary(need *loader.Need, kind Kind, ending string) Cause {
	chosen, library := chooser(need), need.Image
	problem := k.fault.Detail
	if k.fault.Kind != loader.OverriddenSystem {
		problem = shortfall(k.fault) + k.neededBy(k.fault.Image)
	}
	if !strings.HasPrefix(ending, " ") {
		problem = strings.TrimSuffix(problem, ",")
	}
	c := because(kind, "%s %s %s%s", library.Name(), k.in(path.Dir(library.Path)), problem, ending)
	// However many images need more of this library, it is one thing to mend.
	c.blamed = analysis.LoadKey(k.program().RealPath(), library.RealPath())
	c.Keys = []analysis.Key{c.blamed}
	if !k.blamePreload(chosen, &c) && !k.isMadeUp(path.Dir(library.Path)) {
		c.note("%s is loaded for %s, by way of %s", library.Path, chosen.By.Name(), Via(chosen.Winner, chosen.By))
	}
	hasGoodCopy := kind == HiddenCopy || kind == BetterCopy
	if entry, onSearchPath := k.EntryOf(chosen.Winner); onSearchPath && hasGoodCopy && !c.Span.Valid() {
		c.blame(entry)
	}
	if path.Dir(library.RealPath()) != k.tidy(path.Dir(library.Path)) {
		c.note("that file is really %s", library.RealPath())
	}
	if k.Effects.Touches(library.Path) {
		c.Excuse = replacedFirst
	}
	return c
}

// hiddenCopy finds a copy that has what is lacking, later in a search.
func (k *lack) hiddenCopy() (Cause, bool) {
	for _, need := range k.suspects() {
		for _, searched := range slices.Compact([]*loader.Need{need, chooser(need)}) {
			for _, step := range k.process.Search(k.view, searched) {
				// A library of the shared cache cannot be read, but is what the importer was linked with.
				isCached := step.File == nil && step.Path == need.Name && need == k.fault.Need
				isOther := step.File != nil && step.File.Path != need.Image.RealPath()
				if step.Verdict == loader.Usable && (isCached || isOther && k.isMetBy(step.File)) {
					return k.hides(need, step), true
				}
			}
		}
	}
	if k.fault.Kind == loader.OverriddenSystem {
		return k.hides(k.fault.Need, loader.Step{}), true
	}
	return Cause{}, false
}

// hides returns the cause that a request's library comes before a better one, whose place may be unknown.
func (k *lack) hides(need *loader.Need, better loader.Step) Cause {
	folder := k.tidy(strings.TrimSuffix(better.Path, "/"+loader.Tail(better.Path)))
	ending := " and hides the copy " + k.in(folder)
	if k.fault.Kind == loader.OverriddenSystem {
		ending = ""
	}
	c := k.inLibrary(need, HiddenCopy, ending)
	won := chooser(need).Winner
	entry, onSearchPath := k.EntryOf(won)
	later, bothOnSearchPath := k.EntryOf(better)
	switch {
	case onSearchPath && bothOnSearchPath && better.Variable == won.Variable:
		c.offer(analysis.Fix{Title: fmt.Sprintf("Move %s before %s", later.String(), entry.String()), Class: analysis.Reorder, Edits: later.MoveBefore(entry)})
		c.Copies = []string{folder}
		return c
	case onSearchPath && fallbackOf(won.Variable) != won.Variable:
		c.offer(useFallback(entry.By()))
	case won.Owner != nil && won.Owner == better.Owner:
		c.offer(rpath.PutBefore(won.Owner.File, better.Entry, won.Entry))
	}
	if better.Path != "" {
		c.Copies = []string{folder}
		c.offer(k.preferCopy(need, folder)...)
	}
	if onSearchPath {
		c.offer(analysis.Fix{Title: fmt.Sprintf("Remove %s from %s", entry.String(), won.Variable), Edits: entry.Remove()})
	}
	return c
}

// preferCopy returns the remedies that put the copy in a folder ahead of the one that a request got.
func (k *lack) preferCopy(need *loader.Need, folder string) []analysis.Fix {
	chosen := chooser(need)
	if variable, entry := k.listing(chosen); variable != "" && strings.Contains(chosen.Name, "/") {
		better := machine.Join(folder, loader.Tail(need.Name))
		return []analysis.Fix{
			{Title: "Change it to " + better, Edits: entry.Rewrite(better)},
			{Title: fmt.Sprintf("Remove %s from %s", chosen.Name, variable), Edits: entry.Remove()},
		}
	}
	entry, onSearchPath := k.EntryOf(chosen.Winner)
	switch {
	case k.isMadeUp(folder), k.isOtherProjectsBuild(folder), machine.BelongsToSystem(folder) && k.wouldHideOthers(chosen, folder):
		return nil
	case onSearchPath:
		return []analysis.Fix{searchBefore(folder, entry)}
	}
	patch := k.reach(goal{chosen, folder})
	if owner := chosen.Winner.Owner; owner != nil {
		patch = rpath.PutBefore(owner.File, k.entryFor(owner, folder), chosen.Winner.Entry)
	}
	return []analysis.Fix{k.prepend(k.searchVariable(chosen.Name), folder), k.withFurtherPatches(patch, nil)}
}

// wouldHideOthers reports whether a folder, put first, would replace more than the library that a request got.
func (k *lack) wouldHideOthers(chosen *loader.Need, folder string) bool {
	stem, _, _ := strings.Cut(chosen.Image.Name(), ".")
	return slices.ContainsFunc(k.process.Search(k.view, chosen), func(step loader.Step) bool {
		isUsers := step.Source == loader.Variable || step.Owner != nil
		return isUsers && slices.ContainsFunc(k.view.List(path.Dir(step.Path)), func(n machine.Name) bool {
			return k.isNativeLibrary(n.Name) && !strings.HasPrefix(n.Name, stem+".") && k.view.Lists(folder, n.Name)
		})
	})
}

// betterCopy finds a copy that has what is lacking, outside the search.
func (k *lack) betterCopy() (Cause, bool) {
	for _, need := range k.likeliestSuspects() {
		if k.process.Model == loader.Musl && loader.IsPartOfMusl(need.Name) {
			continue // musl serves that name itself, whatever file has it
		}
		near := append(k.foldersNear(k.fault.Image, nil), path.Dir(need.Image.Path))
		folders := k.foldersWith(need.Name, near, k.isMetBy)
		if build := layout.BuildTree(k.view, k.program().File.Path); build != "" && machine.Within(need.Image.RealPath(), build) {
			// The build makes this library, so any copy outside it is left from an earlier one.
			folders = slices.DeleteFunc(folders, func(folder string) bool { return !machine.Within(k.view.RealPath(folder), build) })
		}
		folders, _ = k.splitStale(folders, loader.Tail(need.Name))
		if folders == nil {
			continue
		}
		c := k.inLibrary(need, BetterCopy, "; the copy "+k.in(folders[0])+" would do")
		c.Copies = folders
		c.offer(k.preferCopy(need, folders[0])...)
		return c, true
	}
	return Cause{}, false
}

// notExported finds a library, or a plugin's host, that defines the symbol and keeps it to itself.
func (k *lack) notExported() (Cause, bool) {
	if k.fault.Kind != loader.MissingSymbol {
		return Cause{}, false
	}
	for _, need := range k.likeliestSuspects() {
		if file := need.Image.File; file != nil {
			if _, kept := file.Unexported(k.view, k.symbol()); kept {
				return k.inLibrary(need, NotExported, "; the code is there but not exported, so make it visible and link again"), true
			}
		}
	}
	for _, host := range k.hosts() {
		definition, kept := host.Unexported(k.view, k.symbol())
		if !kept {
			continue
		}
		advice := "link it with -rdynamic"
		if definition.Local {
			advice = "make the symbol visible (not static or hidden), and " + advice
		}
		return because(NotExported, "%s needs the symbol %s, which %s defines but does not export; %s",
			k.fault.Image.Name(), Demangle(k.symbol()), host.Path, advice), true
	}
	return Cause{}, false
}

// hosts returns the programs in which the importer may expect to find the symbol.
func (k *lack) hosts() (files []*object.File) {
	if !k.process.Standalone {
		return []*object.File{k.program().File}
	}
	for _, host := range hostsNear(k.view, k.program().File.Path) {
		if binary, err := object.Open(k.view, host); err == nil && binary.Slice(k.program().File.Arch) != nil {
			files = append(files, binary.Slice(k.program().File.Arch))
		}
	}
	return files
}

func (k *lack) nearSymbol() (Cause, bool) {
	for _, need := range k.likeliestSuspects() {
		if need.Image.File == nil || k.symbol() == "" {
			continue
		}
		if near := nearMatch(k.view, need.Image.File, k.symbol(), k.fault.Version); near != "" {
			return k.inLibrary(need, NearSymbol, "; "+near), true
		}
	}
	return Cause{}, false
}

func (k *lack) absentSymbol() (Cause, bool) {
	if k.fault.Need != nil {
		return k.inLibrary(k.fault.Need, AbsentSymbol, ""), true
	}
	if i := slices.IndexFunc(k.process.Images, k.keepsToItself); i >= 0 {
		return k.outOfScope(k.process.Images[i]), true
	}
	c := because(AbsentSymbol, "no loaded library defines %s%s", symbolsOf(k.fault), strings.TrimSuffix(k.neededBy(k.fault.Image), ","))
	isGlibc := func(need *loader.Need) bool { return need.Name == "libc.so.6" }
	if k.process.Model == loader.Musl && slices.ContainsFunc(k.fault.Image.Needs, isGlibc) {
		c.Reason += "; " + k.fault.Image.Name() + " is built for glibc, and this system has musl"
		return c, true
	}
	// An import without a version does not say where it was linked from, but it was from a library without versions.
	const mostNamed = 3
	var likely []string
	for _, need := range k.fault.Image.Needs {
		isReadable := need.Image != nil && need.Image.File != nil && !need.Image.File.IsOutline()
		if isReadable && len(likely) < mostNamed && len(versionsOf(k.view, need.Image.File)) == 0 {
			likely = append(likely, k.tidy(path.Dir(need.Image.Path))+"/"+need.Image.Name())
		}
	}
	if likely != nil {
		c.Reason += "; it is not in " + strings.Join(likely, " or ")
	}
	return c, true
}

// outOfScope returns the cause that a library which is opened at run time has the symbol, but the importer does not see it.
func (k *lack) outOfScope(owner *loader.Image) Cause {
	call, how := k.Plugins[slices.Index(k.process.Plugins, k.process.Opener(owner))], "without RTLD_GLOBAL"
	if call.Global {
		how = "too late"
	}
	c := because(AbsentSymbol, "%s needs the symbol %s; %s defines it, but is opened %s; open it first with RTLD_GLOBAL, or link %[1]s against it",
		k.fault.Image.Name(), Demangle(k.symbol()), owner.Name(), how)
	if call.Load != nil && call.Module == "" && !call.Global {
		c.noteAt(call.Load.Site, "add mode=ctypes.RTLD_GLOBAL here")
	}
	return c
}
