//go:build linux

package accuracy

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/report"
	"ldlens/internal/script/sh"
	"ldlens/internal/testenv"
)

// A plant is a copy of a real file with one fault in it.
type plant struct {
	corpus
	kind, file, what string
	was              string // the line before the mistake
	line             int    // 0 in a binary
	content          []byte
}

// inPlace returns a wrapper under which the copy stands where the original is, and nothing can be written.
func (p plant) inPlace(t *testing.T, scratch string) []string {
	info, err := os.Stat(p.file)
	must(t, err)
	copied := filepath.Join(scratch, "copy")
	must(t, os.WriteFile(copied, p.content, 0o600))
	must(t, os.Chmod(copied, info.Mode()|0o600))
	return []string{testenv.Tool(t, "bwrap"), "--ro-bind", "/", "/", "--dev", "/dev", "--ro-bind", copied, p.file}
}

// checkFix demands that a fix of the mistake gives the line back, but for how it is quoted.
func (p plant) checkFix(t *testing.T, wrapper []string) {
	diff := run(t, command(t, slices.Concat(wrapper, []string{program, "fix", "--diff"}, p.flags(), []string{p.file})...)).stdout
	bare := strings.NewReplacer(`"`, "", "'", "", "{", "", "}", "").Replace
	if _, after, changed := strings.Cut(diff, "\n-"+p.what+"\n+"); changed && !strings.Contains(bare("\n+"+after), bare("\n+"+p.was+"\n")) {
		t.Errorf("%s:%d: %q was %q, and is fixed to %.200q", p.file, p.line, p.what, p.was, after)
	}
}

type tally struct{ planted, reported, remarked int }

// measure checks some plants, and fails if fewer than a percentage of them get a new error or warning in the right place.
func measure(t *testing.T, count, percent int, next func() (plant, bool)) {
	scratch, kinds := t.TempDir(), map[string]tally{}
	for tries := 0; kinds["all"].planted < count && tries < 50*count; tries++ {
		p, ok := next()
		if !ok {
			continue
		}
		wrapper := p.inPlace(t, scratch)
		if p.line == 0 && p.system == "linux" && len(complaints(t, wrapper, p.file)) <= len(complaints(t, nil, p.file)) {
			continue // the real loader does not mind
		}
		before, _ := check(t, nil, append(p.flags(), p.file)...)
		after, _ := check(t, wrapper, append(p.flags(), p.file)...)
		after = slices.DeleteFunc(after, func(d report.Diagnostic) bool {
			return d.File != p.file || d.Line != p.line || slices.ContainsFunc(before, func(old report.Diagnostic) bool { return old.Message == d.Message })
		})
		if p.line > 0 {
			p.checkFix(t, wrapper)
		}
		reported := slices.ContainsFunc(after, isProblem)
		if !reported {
			t.Logf("missed (%d remarks) %s: %s:%d: %.120q", len(after), p.kind, p.file, p.line, p.what)
		}
		for _, kind := range []string{p.kind, "all"} {
			sum := kinds[kind]
			if sum.planted++; reported {
				sum.reported++
			} else if len(after) > 0 {
				sum.remarked++
			}
			kinds[kind] = sum
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		t.Logf("%s: %+v", kind, kinds[kind])
	}
	if all := kinds["all"]; all.planted < count || all.reported*100 < percent*count {
		t.Errorf("want %d%% of %d", percent, count)
	}
}

func pick[T any](random *rand.Rand, items []T) T { return items[random.IntN(len(items))] }

func sampleSize(quick, large int) int {
	if *full {
		return large
	}
	return quick
}

// mistakes are mistakes that people make in a line that sets a search path.
var mistakes = []struct{ kind, from, to string }{
	{"space after =", `PATH=(\S)`, "PATH= $1"},
	{"spaces round =", `PATH=(\S)`, "PATH = $1"},
	{"$ on the name", `(\w*PATH=)`, "$$$1"},
	{"$ left out", `(PATH=(?:[^+]*:|"?))\$(\w*PATH\b|\{\w*PATH\})`, "$1$2"},
	{"curly quotes", `PATH="([^"]*)"`, "PATH=“$1”"},
	{"single quotes", `PATH="([^"']*\$[^"']*)"`, "PATH='$1'"},
	{"no-break space", `export `, "export\u00a0"},
	{"carriage return", `([^;\\])$`, "$1\r"},
	{"semicolon", `(PATH="?[^ {]*\w):([/$])`, "$1;$2"},
	{"space after colon", `(PATH="?[^ {]*\w):([/$])`, "$1: $2"},
	{"misspelt", `LIBRARY_PATH=`, "LIBARY_PATH="},
}

func TestFaultsPlantedInScripts(t *testing.T) {
	host, err := machine.New(machine.Options{})
	must(t, err)
	var plants []plant
	for _, c := range corpora(t) {
		texts, _ := c.files(t)
		for _, file := range texts {
			if launch.FormatOf(host.View(), file) != sh.Format {
				continue
			}
			text, _ := os.ReadFile(file)
			lines := strings.Split(string(text), "\n")
			for _, line := range linesThatSetPaths(text) {
				plants = append(plants, mistakesIn(plant{corpus: c, file: file, line: line}, lines)...)
			}
		}
	}
	t.Logf("%d faults are possible", len(plants))
	random := rand.New(rand.NewPCG(*seed, 0))
	random.Shuffle(len(plants), func(i, j int) { plants[i], plants[j] = plants[j], plants[i] })
	measure(t, max(1, min(sampleSize(60, 600), len(plants))), 85, func() (p plant, ok bool) {
		if ok = len(plants) > 0; ok {
			p, plants = plants[0], plants[1:]
		}
		return p, ok
	})
}

// linesThatSetPaths finds them with the parser alone, so it makes no difference whether ldlens would come to them.
func linesThatSetPaths(text []byte) (lines []int) {
	file, err := syntax.NewParser().Parse(bytes.NewReader(text), "")
	if err != nil {
		return nil
	}
	names := []string{"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONPATH", "PKG_CONFIG_PATH"}
	for node := range syntax.Preorder(file) {
		if assign, ok := node.(*syntax.Assign); ok && assign.Name != nil && assign.Value != nil && slices.Contains(names, assign.Name.Value) {
			lines = append(lines, int(assign.Pos().Line()))
		}
	}
	return slices.Compact(lines)
}

func mistakesIn(p plant, lines []string) (plants []plant) {
	line := lines[p.line-1]
	p.was = line
	for _, mistake := range mistakes {
		from := regexp.MustCompile(mistake.from)
		harmless := mistake.kind == "semicolon" && strings.Contains(line, "LD_LIBRARY_PATH=\"") // glibc splits there too
		if at := from.FindStringSubmatchIndex(line); at != nil && !harmless {
			p.kind, p.what = mistake.kind, line[:at[0]]+string(from.ExpandString(nil, mistake.to, line, at))+line[at[1]:]
			p.content = []byte(strings.Join(slices.Concat(lines[:p.line-1], []string{p.what}, lines[p.line:]), "\n"))
			plants = append(plants, p)
		}
	}
	return plants
}

func TestFaultsPlantedInBinaries(t *testing.T) {
	const largest = 8 << 20
	var files []plant
	for _, c := range corpora(t) {
		// On Apple silicon any change breaks the signature, and would be found for that reason.
		if _, binaries := c.files(t); c.arch != platform.ARM64 {
			for _, file := range binaries {
				if info, err := os.Stat(file); err == nil && info.Size() < largest && info.Mode()&(os.ModeSetuid|os.ModeSetgid) == 0 {
					files = append(files, plant{corpus: c, file: file})
				}
			}
		}
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	measure(t, sampleSize(60, 600), 80, func() (plant, bool) {
		p := pick(random, files)
		p.content, _ = os.ReadFile(p.file)
		kind, names, table := namesIn(p.content, random.IntN(3))
		if len(names) == 0 {
			return p, false
		}
		p.kind, p.what = kind, pick(random, names)
		at := bytes.Index(table, []byte(p.what+"\x00"))
		// A Mac's own libraries are in its shared cache, so from here any name among them is taken to exist.
		if at < 0 || p.what == "" || p.system != "linux" && machine.BelongsToSystem(p.what) {
			return p, false
		}
		// One letter of the last name changes, so nothing else in the file moves.
		table[at+len(p.what)-1-min(len(filepath.Base(p.what))/2, len(p.what)-1)] = 'Q'
		return p, true
	})
}

// namesIn returns the dependencies, the run path or the imports of a binary, and the part of the file that spells them.
func namesIn(content []byte, choice int) (kind string, names []string, table []byte) {
	if file, err := macho.NewFile(bytes.NewReader(content)); err == nil {
		names, _ = file.ImportedLibraries()
		return "Mach-O dependency", names, content[:file.Cmdsz+32]
	}
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil || file.Section(".dynstr") == nil {
		return "", nil, nil
	}
	section, of := file.Section(".dynstr"), " of a library"
	if file.Section(".interp") != nil {
		of = " of a program"
	}
	table = content[section.Offset:][:section.Size]
	switch choice {
	case 0:
		names, _ = file.ImportedLibraries()
		return "dependency" + of, names, table
	case 1:
		names, _ = file.DynString(elf.DT_RUNPATH)
		old, _ := file.DynString(elf.DT_RPATH)
		return "run path" + of, append(names, old...), table
	}
	symbols, _ := file.ImportedSymbols()
	for _, symbol := range symbols {
		names = append(names, symbol.Name)
	}
	return "import" + of, names, table
}
