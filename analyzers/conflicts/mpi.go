package conflicts

import (
	"fmt"
	"path"
	"slices"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/layout"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/object"
)

// An mpiFamily is the implementations of MPI that can start each other's programs.
type mpiFamily struct {
	name      string
	symbol    string       // that only its library defines
	sonames   layout.Names // of its library, which count where no symbol tells
	launchers layout.Names // the files that its mpirun is a link to, or starts
	needs     layout.Names // the libraries that only its launcher needs
	outcome   string       // of starting its program with the other's launcher
}

var mpiFamilies = []mpiFamily{
	{
		name: "Open MPI", symbol: "ompi_mpi_comm_world", sonames: layout.Names{"libmpi.so.20", "libmpi.so.40", "libmpi.40.dylib"},
		launchers: layout.Names{"orterun", "prterun", "prte", "*.openmpi"}, needs: layout.Names{"libopen-rte.*", "libopen-pal.*", "libprrte.*", "libpmix.*"},
		outcome: "each process will run alone, as rank 0 of 1",
	},
	{
		name: "MPICH", symbol: "MPIR_Dup_fn", sonames: layout.Names{"libmpich.*", "libmpi.so.12", "libmpi.12.dylib"},
		launchers: layout.Names{"*.hydra", "*.mpich"},
		outcome:   "each process will run alone, as rank 0 of 1, or abort in MPI_Init",
	},
}

var (
	mpiLaunchers = layout.Names{"mpirun", "mpiexec", "mpirun.*", "mpiexec.*", "orterun", "prterun"}
	mpiLibraries = []string{"libmpi", "libmpich"}
)

// familyWhere returns the first family that passes one of some tests, which are tried in order, or nil.
func familyWhere(tests ...func(mpiFamily) bool) *mpiFamily {
	for _, test := range tests {
		if i := slices.IndexFunc(mpiFamilies, test); i >= 0 {
			return &mpiFamilies[i]
		}
	}
	return nil
}

func (s subject) checkMPI() {
	launcher := s.launch.Parent
	for launcher != nil && !mpiLaunchers.Has(launcher.Name()) {
		launcher = launcher.Parent
	}
	if launcher == nil || launcher.Status != launch.Found || startsOne(launcher) {
		return
	}
	given := launcherFamily(s.View, launcher.Path)
	library, wanted := s.mpiLibrary()
	// An MPICH that is built with PMIx, as Ubuntu's is, runs under Open MPI's launcher.
	if given == nil || wanted == nil || given == wanted || given.needs != nil && needsAny(library.File, given.needs) {
		return
	}
	d := analysis.Diagnostic{
		Rule: "mixed-mpi", Related: []analysis.Note{origin(library)}, Keys: []analysis.Key{analysis.LoadKey(s.process.Images[0].File.Path, launcher.Path)},
		Message: fmt.Sprintf("%s uses %s's %s, but %s is %s's launcher: %s", s.name(), wanted.name, library.Name(), launcher.Path, given.name, wanted.outcome),
	}
	word := launcher.Word()
	if word.Span.InText() {
		d.Span = word.Span
	}
	if own := ownLauncher(s.View, library, wanted); own != "" {
		d.Related = append(d.Related, analysis.Note{Message: wanted.name + "'s launcher is " + own})
		d.Fixes = s.respell("Start it with "+own, word.Span, own, own)
	}
	s.report(library, d)
}

// startsOne reports whether a launcher is asked for a single process, which needs no launcher at all.
func startsOne(launcher *launch.Launch) bool {
	counts := 0
	for i, word := range launcher.Words[:len(launcher.Words)-1] {
		if slices.Contains([]string{"-n", "-np", "--np"}, word.Value.String()) {
			if launcher.Words[i+1].Value.String() != "1" {
				return false
			}
			counts++
		}
	}
	return counts == 1
}

// mpiLibrary returns the first library of the process that implements MPI.
func (s subject) mpiLibrary() (*loader.Image, *mpiFamily) {
	for _, image := range s.process.Images[1:] {
		if image.File != nil && slices.Contains(mpiLibraries, stem(image)) {
			return image, libraryFamily(s.View, image.File)
		}
	}
	return nil, nil
}

func needsAny(file *object.File, names layout.Names) bool {
	return slices.ContainsFunc(file.Needs, func(need object.Dependency) bool { return names.Has(path.Base(need.Name)) })
}

func libraryFamily(view *machine.View, library *object.File) *mpiFamily {
	return familyWhere(
		func(family mpiFamily) bool { return library.Defines(view, library.SymbolFor(family.symbol), "") },
		func(family mpiFamily) bool { return family.sonames.Has(path.Base(library.ID)) },
	)
}

// launcherFamily returns the family of an mpirun, or nil.
func launcherFamily(view *machine.View, launcher string) *mpiFamily {
	file := view.RealPath(launcher)
	binary, err := object.Open(view, file)
	family := familyWhere(
		func(family mpiFamily) bool { return family.launchers.Has(path.Base(file)) },
		func(family mpiFamily) bool { return err == nil && needsAny(binary.Slices[0], family.needs) },
	)
	if family != nil || machine.BelongsToSystem(file) {
		return family
	}
	// It may be a script, as Intel's is. Then the library that was installed with it tells.
	prefix := machine.EscapeGlob(path.Join(file, "../.."))
	for _, name := range slices.Concat(view.Glob(prefix+"/lib*/libmpi.*"), view.Glob(prefix+"/lib*/libmpich.*"), view.Glob(prefix+"/lib/release/libmpi.*")) {
		if library, err := object.Open(view, name); err == nil {
			return libraryFamily(view, library.Slices[0])
		}
	}
	return nil
}

// ownLauncher returns the launcher that was installed with a library, or "".
func ownLauncher(view *machine.View, library *loader.Image, family *mpiFamily) string {
	const mostLevels = 4 // as from /usr/lib/x86_64-linux-gnu/openmpi/lib
	prefix := path.Dir(library.File.Path)
	for range mostLevels {
		prefix = path.Dir(prefix)
		for _, name := range []string{"mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich"} {
			if launcher := path.Join(prefix, "bin", name); view.Stat(launcher).Executable() && launcherFamily(view, launcher) == family {
				return launcher
			}
		}
	}
	return ""
}
