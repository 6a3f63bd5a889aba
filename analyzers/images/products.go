package images

import (
	"fmt"

	"ldlens/internal/analysis"
	"ldlens/internal/guest"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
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
		if why, remedy := s.whyRefused(product); why != "" {
			s.report(analysis.Diagnostic{
				Rule: "wrong-base", Message: fmt.Sprintf("%s will not start on %s: %s", s.Name(), s.on.Title, why),
				Keys: []analysis.Key{analysis.LoadKey(s.pass.Entry.Path, place)},
				Related: []analysis.Note{
					{Span: product.Span, Message: "it is compiled here, on " + product.Builder}, s.baseNote(),
					{Message: "to mend it, " + remedy + ", or " + product.Static},
				},
			})
		}
		return true
	}
	return false
}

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
		if !s.on.MayHaveMade(library) && s.copyThere(library) == "" {
			return "it needs " + library + ", which is built with it but is not copied", "copy that too"
		}
	}
	return "", ""
}
