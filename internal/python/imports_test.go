package python

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/source"
)

func emptyView(t testing.TB) *machine.View {
	t.Helper()
	m, err := machine.New(machine.Options{Root: t.TempDir(), OS: platform.Linux, Arch: platform.AMD64})
	if err != nil {
		t.Fatal(err)
	}
	return m.View()
}

// stepsOf evaluates a text as the program /home/u/app/main.py, on a Linux machine that has no files.
func stepsOf(t testing.TB, text string) []step {
	t.Helper()
	w := &world{view: emptyView(t), dir: "/work", variables: map[string]value{"HOME": textOf("/home/u")}}
	return w.evaluate(source.NewFile("/home/u/app/main.py", text), "/home/u/app/main.py", identity{name: mainName}).steps
}

// describe lists steps, with a question mark after each whose failure does not stop the program.
func describe(steps []step) string {
	var words []string
	for _, i := range steps {
		if i.kind == callStep || i.kind == patchStep {
			continue
		}
		word := i.name
		if i.members != nil {
			word += fmt.Sprint(i.members)
		}
		if i.caught&map[stepKind]failures{importStep: badImport, openStep: badLibrary, symbolStep: noSymbol, guessStep: anyFailure}[i.kind] != 0 || i.fallbackFor != nil {
			word += "?"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func TestImportsOf(t *testing.T) {
	for text, want := range map[string]string{
		"import a, b.c as d; from .e import (f as g, # h, i\n j)\nfrom..import*":    "a b.c .e[f j] ..[*]",
		"from important \\\n import x":                                              "important[x]",
		"'''\nimport a\n'''\nx = \"\\\"; import b\" # ; import c\nimport d":         "d",
		"def f(a: int = 1,\nb={1:2}):\n\timport a\n# c\n\n\timport b\nimport c":     "c",
		"def f(): import a; import b\nclass C:\n  x = '''\nimport c\n'''\nimport d": "d",
		"# a\rimport b\rimport c":                                                   "b c",
		"x = 'not closed\nimport a":                                                 "a",

		"try: import a\nexcept ImportError: import b\nelse: import c\nfinally: import d":     "a? b? a? c? d",
		"try:\n import a\nexcept (ImportError, OSError) as e:\n print(e)\n raise":            "a",
		"try:\n import a\nexcept Exception:\n if strict:\n  raise":                           "a?",
		"try:\n import a\nexcept:\n sys.exit('install a')":                                   "a",
		"try:\n import a\nexcept ModuleNotFoundError:\n pass":                                "a",
		"with suppress(ImportError):\n import a\nwith warnings.catch_warnings():\n import b": "a? b",

		"def f():\n import a\ndef main():\n f()\n import b\nif __name__ == '__main__':\n sys.exit(main())": "a b",
		"def main():\n if x:\n  return\n import a\nmain()":                                                 "a?",
		"def main():\n import a\ntry: main()\nexcept: pass":                                                "a?",
		"@command\ndef main():\n import a\nmain()\nimport b":                                               "b",
		"def main():\n import a\n main()\nmain()":                                                          "a",

		"m = importlib.import_module('a.b')\nimportlib.import_module(name)\nf = lambda: importlib.import_module('c')": "a.b",
		"if x:\n import a\nfor i in y:\n import b":                     "a? b?",
		"if x:\n import a, b\nelif y:\n raise E\nelse:\n import b":     "a? b",
		"if TYPE_CHECKING:\n import a\nelse:\n import b":               "b",
		"if sys.platform != \"win32\":\n import a\nelse:\n import b":   "a",
		"if TYPE_CHECKING or x:\n import a":                            "a?",
		"if __name__ == '__main__':\n import a\nif (n := x): import b": "a b?",
		"import a\nraise SystemExit\nimport b":                         "a",
	} {
		for _, saved := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
			if got := describe(stepsOf(t, saved)); got != want {
				t.Errorf("%q: got %q, want %q", saved, got, want)
			}
		}
	}
	imported := evaluator{}
	imported.block(statements("if __name__ == '__main__': import a", false))
	if got := imported.steps; got != nil {
		t.Errorf("an imported file ran its main block: %v", got)
	}
}

func TestParseCommand(t *testing.T) {
	for line, want := range map[string]Command{
		"x.py -m y":            {File: "x.py"},
		"-u -W ignore -Xdev x": {File: "x", At: 4, Flags: "u"},
		"-Im pkg.mod -c":       {Module: "pkg.mod", At: 1, Flags: "I"},
		"-cpass":               {Code: "pass"},
		"--version":            {},
		"-V x.py":              {},
		"-u":                   {},
		Unknown + " x.py":      {},
	} {
		if got, ok := ParseCommand(strings.Fields(line)); ok != (want != Command{}) || ok && got != want {
			t.Errorf("%q: got %+v, %t", line, got, ok)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add("try:\n from .a import (b,\n c)\nexcept: raise\nif x: import d\nelse:\n\tCDLL('''/x/liby.so''')\\")
	for text := range openings {
		f.Add(preamble + text)
	}
	f.Add(strings.Repeat("if x:", 300) + "import a")
	f.Fuzz(func(t *testing.T, text string) {
		importsOnly(emptyView(t), sourceKey{}, text)
		for _, s := range stepsOf(t, text) {
			if s.start > s.end || s.end > len(text) {
				t.Errorf("%+v lies outside the text", s)
			}
		}
	})
}

func TestSkimmingFindsTheImportsThatEvaluationDoes(t *testing.T) {
	for text, want := range map[string]string{
		"import a\ndef f():\n    x = [\n1]\n    import b\nimport c":                      "a c",
		"if True:\n    def f():\n        s = '''\nimport a\\'''\n'''\n# c\n    import b": "b",
		"class C:\n\tx = 1 + \\\n2 # '\n\timport a\r\n\r\nimport b":                      "b",
		"match x:\n    case 1:\n        import a":                                        "a?",
		"if __package__ or '.' in __name__:\n    from . import _a\nelse:\n    import _a": ".[_a]",
		"if sys.version_info[:2] >= (3, 9):\n    import a\nelse:\n    import b":          "a",
		"if sys.version_info.major < 3 or sys.version_info > (3, 12):\n    import a":     "",
		"if sys.version_info >= (3, 11, 4):\n    import a":                               "a?",
		"import_module('._c', __package__)":                                              "geo._c",
	} {
		key := sourceKey{identity: identity{"geo.wrap", "geo"}, version: "3.11"}
		if got := describe(importsOnly(emptyView(t), key, text).steps); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestMarksAreFoundAtEveryOffset(t *testing.T) {
	for _, mark := range slices.Concat(actions, ownActions, heededVariables) {
		for offset := range 2 * wordSize {
			padding := strings.Repeat(" ", offset)
			if !mayAct(padding+mark, true) || mayAct(padding+mark[:len(mark)-1], true) {
				t.Errorf("%q at offset %d", mark, offset)
			}
		}
	}
	if mayAct("# CDLL(x)\nos.environ['A']", false) {
		t.Error("a comment, or a package's use of os.environ, counted")
	}
}
