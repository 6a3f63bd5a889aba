package workspace

import (
	"path"
	"slices"
	"strings"
	"sync"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/script/formats"
)

// These tables settle by its name that something is not worth opening.
const (
	skippedEndings = "o obj a lib lo la rlib rmeta d gch pch pcm mod smod bc ll gcno gcda debug dbg dwo dwp pdb core ko cubin fatbin ptx " +
		"c cc cpp cxx h hh hpp hxx inl tcc def cu cuh f f77 f90 for m mm s asm rs go java class jar kt swift cs py pyc pyi pyx pxd " +
		"js mjs cjs jsx ts tsx map css scss html htm rb pl pm pod php lua r el vim " +
		"md rst tex pdf json jsonl yaml yml toml xml ini cfg csv tsv lock log pc cmake ninja po mo pem crt " +
		"png jpg jpeg gif svg ico icns webp tif tiff ttf otf woff woff2 mp3 mp4 wav ogg npy npz pkl pt h5 nc parquet " +
		"gz tgz bz2 xz zst zip tar whl deb rpm dll " +
		"patch diff rej swp swo " + vagueEndings
	// These say nothing of the language.
	vagueEndings = "conf inc txt in tmpl template j2 orig bak tmp sample"
)

var skippedEnding = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for ending := range strings.FieldsSeq(skippedEndings) {
		set[ending] = true
	}
	return set
})

func skipsFolder(name string) bool { return layout.Bookkeeping.Has(name) || name == ".cache" }

func showsRunningSystem(m *machine.Machine, folder string) bool {
	return slices.Contains([]string{"/dev", "/proc", "/sys"}, strings.TrimPrefix(folder, m.Root))
}

func isOtherLanguage(file string) bool {
	ending := strings.ToLower(strings.TrimPrefix(path.Ext(file), "."))
	if strings.Contains(file, "/ld.so.conf") || path.Base(file) == "crontab" {
		return true
	}
	return skippedEnding()[ending] && !slices.Contains(strings.Fields(vagueEndings), ending)
}

// skipsFile reports whether a file's path shows that it is no entry point.
func skipsFile(file string) bool {
	name := path.Base(file)
	ending := strings.TrimPrefix(path.Ext(name), ".")
	switch {
	case strings.HasSuffix(name, "~") || strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#"):
		return true
	case strings.HasPrefix(ending, "tmp") && len(ending) == len("tmpXXXXXXX"):
		return true // lld writes its output under such a name
	}
	if !skippedEnding()[strings.ToLower(ending)] {
		return false
	}
	format := formats.ByName(file)
	return format == nil || format.OnRequest
}
