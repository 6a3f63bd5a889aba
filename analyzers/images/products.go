package images

import (
	"fmt"
	"path"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/guest"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/target"
)

// startVersion is the version of __libc_start_main that every program asks for, once its linker's glibc has it.
const startVersion = "GLIBC_2.34"

// checkProduct judges a program that a stage has compiled, and reports whether the launch is of one.
func (s start) checkProduct() bool {
	if s.Status == launch.Found || !s.on.HasProducts() {
		return false
	}
	places, _ := s.places()
	for _, place := range places {
		product, isProduct := s.on.ProductAt(place)
		if !isProduct {
			continue
		}
		d := analysis.Diagnostic{Rule: "wrong-base", Keys: []analysis.Key{analysis.LoadKey(s.pass.Entry.Path, place)}}
		why, remedy := s.whyRefused(product)
		if why == "" {
			d.Rule = "missing-on-target"
			why, remedy = s.whyUnreached(product, place)
		}
		if why != "" {
			d.Message = fmt.Sprintf("%s will not start on %s: %s", s.Name(), s.on.Title, why)
			d.Related = []analysis.Note{
				{Span: product.Span, Message: "it is compiled here, on " + product.Builder}, s.baseNote(),
				{Message: "to mend it, " + remedy + ", or " + product.Static},
			}
			s.report(d)
		}
		return true
	}
	return false
}

// whyRefused says why the base cannot run a program that another stage has compiled, or returns "".
func (s start) whyRefused(product guest.Product) (why, remedy string) {
	built, here := product.System, s.on.Newest()
	const sameSystem = "build and run it on the same release"
	switch {
	case s.on.IsLibcChanged() || !product.IsCopied:
		return "", ""
	case s.on.HasNoLibc():
		return fmt.Sprintf("it is linked dynamically against %s, and this base has no C library and no loader", built.Loader), "use a base that has one"
	case here == nil:
		return "", ""
	case built.Loader != here.Loader && (built.Loader == loader.Glibc || !s.on.MayHaveLibrary("musl")):
		return fmt.Sprintf("it is linked against %s, and this base has %s", built.Loader, here.Loader), sameSystem
	case built.Loader == loader.Glibc && here.Loader == loader.Glibc && built.Has(startVersion) && !here.Has(startVersion):
		_, has := target.Split(here.Newest(target.GLIBC))
		return fmt.Sprintf("it is linked on %s, so it needs glibc 2.34 (%s), and this base has glibc %s", built.Title, startVersion, has), sameSystem
	}
	for _, library := range product.Needs {
		if s.on.LacksLibrary(library) && s.copyThere(library) == "" {
			return "it needs " + library + ", which this base does not have", "use a base that has it"
		}
	}
	for _, library := range product.Own {
		if !s.on.MayHaveMade(library) && !s.on.MayFind(library, nil) && s.copyThere(path.Base(library)) == "" {
			return "it needs " + library + ", which it is linked with but which is not copied", "copy that too"
		}
	}
	return "", ""
}

// whyUnreached says which of a compiled program's own libraries lies where its loader does not look, or returns "".
func (s start) whyUnreached(product guest.Product, place string) (why, remedy string) {
	folders, areKnown := s.foldersFor(product, place)
	for _, library := range product.Own {
		file := s.libraryThere(library)
		if !areKnown || file == "" || strings.Contains(library, "/") || s.on.MayFind(library, folders) {
			continue
		}
		folder := path.Dir(file)
		switch {
		case path.Base(file) != library:
			return "it needs " + library + ", and no link of that name leads to " + file + " from a folder that is searched", "copy the library under that name to /usr/lib"
		case folder == "/usr/local/lib":
			return library + " is in " + folder + ", which is searched only once ldconfig has run", "run ldconfig after the library is put there"
		}
		return library + " is in " + folder + ", which is not searched: no rpath names it, nor does LD_LIBRARY_PATH", "add " + folder + " to LD_LIBRARY_PATH"
	}
	return "", ""
}

// libraryThere returns the path of a library that was compiled or copied, if nothing can have installed it since. Otherwise it returns "".
func (s start) libraryThere(library string) string {
	if compiled := s.on.CompiledLibrary(library); compiled != "" {
		return compiled
	}
	file := s.copyThere(library)
	if copied, isCopy := s.on.CopyOf(file); isCopy && s.on.IsUndisturbedSince(copied) {
		return file
	}
	return ""
}

// foldersFor returns the folders that a product's rpath and the launch's library path name, and whether all are known.
func (s start) foldersFor(product guest.Product, place string) (folders []string, areKnown bool) {
	value, _ := s.Env.Passed("LD_LIBRARY_PATH")
	text, known := value.Known()
	folders = strings.Split(text, ":")
	if text == "" {
		folders = nil
	}
	origin := strings.NewReplacer("$ORIGIN", path.Dir(place), "${ORIGIN}", path.Dir(place))
	for _, entry := range product.Rpaths {
		folders = append(folders, origin.Replace(entry))
	}
	for i, folder := range folders {
		folders[i] = machine.Join(s.Dir, folder)
		known = known && path.IsAbs(folders[i]) && !strings.Contains(folder, "$")
	}
	return folders, known && s.Env.Get("LD_PRELOAD").By == nil
}
