package python

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ldlens/internal/source"
)

const preamble = "import ctypes, os, platform, sys, os.path as osp\nfrom ctypes import *\nfrom pathlib import Path\n"

// openings are programs, and their steps apart from imports.
var openings = map[string]string{
	`CDLL("liba.so"); ctypes.cdll.LoadLibrary(name="/x/libb.so"); CDLL(None)`:            "liba.so /x/libb.so",
	`CDLL(osp.join(osp.dirname(osp.abspath(__file__)), os.pardir, "lib" "a.so"))`:        "/home/u/app/../liba.so",
	`CDLL(Path(__file__).resolve().parents[1] / "lib" / "liba.so")`:                      "/home/u/lib/liba.so",
	`CDLL(str(Path(__file__).with_name("liba.so")))`:                                     "/home/u/app/liba.so",
	`CDLL(str(Path("./liba.so")))`:                                                       "liba.so",
	`CDLL(os.getcwd() + "/liba.so"); CDLL(Path.home() / "libb.so")`:                      "/work/liba.so /home/u/libb.so",
	`d, n = "/x", 3; CDLL(f"{d}/liba.so.{n}"); CDLL("%s/b" % d); CDLL("{}/c".format(d))`: "/x/liba.so.3 /x/b /x/c",
	`CDLL(os.environ.get("GEO_LIB", "/x/liba.so")); CDLL(os.environ["GEO_LIB"])`:         "/x/liba.so",
	`CDLL({"Darwin": "a.dylib", "Linux": "a.so"}[platform.system()])`:                    "a.so",
	`CDLL("a.dll" if os.name == "nt" else "a.so")`:                                       "a.so",
	`CDLL(sys.argv[1]); CDLL(f"{sys.argv[1]}/a.so"); CDLL(find("a"))`:                    "",

	`CDLL(Path(__file__).with_suffix(".so")); CDLL(__file__.replace("main.py", "a.so"))`:     "/home/u/app/main.so /home/u/app/a.so",
	`CDLL("{d}/{}".format("a", d="/x")); cdll["b.so"]; CDLL(osp.expandvars("$HOME/c"))`:      "/x/a b.so /home/u/c",
	`[CDLL(n) for n in ("a", "b")]; [CDLL("c") for n in x]`:                                  "a b c?",
	"@functools.cache\ndef f():\n CDLL('a')\n@other\n@cache\ndef g():\n CDLL('b')\nf(); g()": "a",
	"class G:\n @staticmethod\n def f(n):\n  CDLL(n)\nG().f('a')":                            "a",
	"os.symlink(a, b)\nCDLL('/x/a.so')":                                                      "/x/a.so?",
	"sys.path.insert(0, Path('/a'))":                                                         "",

	`CDLL(osp.dirname(inspect.getsourcefile(lambda: 0)) + "/a.so")`: "/home/u/app/a.so",

	"n = 'a.so'\nif x:\n n = 'b.so'\nCDLL(n)":                                           "",
	"n = 'a.so'\nif x:\n n = 'b.so'\n raise E\nCDLL(n)":                                 "a.so",
	"n = 'a.so'\nn *= 2\nCDLL(n)":                                                       "",
	"n = 'a.so'\ntry:\n n = f()\nexcept KeyError:\n pass\nCDLL(n)":                      "",
	"for n in ['a', 'b']:\n CDLL(n + '.so')":                                            "a.so b.so",
	"for n in ['a', 'b']:\n try:\n  CDLL(n)\n  break\n except OSError:\n  pass":         "a? b?",
	"if os.path.exists('/x/a.so'):\n CDLL('/x/a.so')":                                   "",
	"x and CDLL('a.so')\nf = lambda: CDLL('b.so')":                                      "a.so?",
	"try:\n CDLL('a.so')\nexcept ImportError:\n pass":                                   "a.so",
	"try:\n CDLL('a.so')\nexcept OSError:\n sys.exit(0)":                                "a.so?",
	"def die():\n sys.exit(1)\ntry:\n CDLL('a.so')\nexcept OSError:\n die()":            "a.so",
	"match x:\n case 1:\n  CDLL('a.so')":                                                "a.so?",
	"os.system('make')\nCDLL('./a.so')":                                                 "/work/a.so?",
	"def load(n, d='/x'):\n return CDLL(d + n)\nload('/a').area.argtypes = []":          "/x/a /x/a[area]",
	"class G:\n N = 'a.so'\n def __init__(self):\n  self.c = CDLL(self.N)\nG().c.f()":   "a.so a.so[f]",
	"c = None\ndef get():\n global c\n if c is None:\n  c = CDLL('a.so')\nget()\nget()": "a.so",

	"def load():\n try:\n  CDLL('a.so')\n except OSError:\n  raise ImportError\ntry:\n load()\nexcept ImportError:\n pass": "a.so?",

	"with open('a.so', 'wb') as f:\n f.write(data)\nCDLL('./a.so')":               "/work/a.so?",
	"Path('a.so').write_bytes(data)\nCDLL('./a.so')":                              "/work/a.so?",
	"def fill(l):\n l.append('b')\nn = []\nfill(n)\nif not n: CDLL('a')":          "a?",
	"n = ['a', 'b']\ndel n[0]\nCDLL(n[0]); CDLL('c', handle=h)":                   "",
	"os.environ['A'] = '1'\ndel os.environ['A']\nif 'A' in os.environ: CDLL('a')": "A[/work/1] A a?",
	"class G:\n n = 1\nG.n -= 1\nif G.n: CDLL('a')":                               "a?",
	"n = 5\nif 1 < n < 3: CDLL('a')":                                              "a?",
	"try:\n CDLL('a')\nexcept OSError:\n raise SystemExit(0)":                     "a?",

	"if platform.uname()[0] == 'Linux' and sys.platform[:3] == 'lin': CDLL('a')":                        "a",
	"if not getattr(sys, 'frozen', False) and not hasattr(sys, '_MEIPASS'): CDLL('a')":                  "a",
	"def g():\n yield 'a'\n if os.name == 'nt':\n  yield 'b'\n yield from ['c']\nfor n in g(): CDLL(n)": "a c",
	"def g():\n if x:\n  yield 'a'\nfor n in g(): CDLL(n)":                                              "",
	"def g():\n yield CDLL('a')\ng()":                                                                   "a?",

	"def f(a, *more, k='k'):\n for n in more: CDLL(n + k)\ndef g(*all):\n f(*all)\ng('a', 'b', 'c'); g('d', *x)": "bk ck",

	"n = 'a'\ndef f():\n global n\n if x: return\n n = 'b'\nf()\nCDLL(n)":              "",
	"def g():\n yield 'a'\n if x: return\n yield 'b'\nfor n in g(): CDLL(n)":           "",
	"try: import a\nexcept ImportError: ok = False\nelse: ok = True\nif ok: CDLL('a')": "a?",

	"sys.path.insert(0, 'a'); sys.path += ['/b']; sys.path = ['/c'] + sys.path": "/work/a /b /c",
	"os.environ['LD_LIBRARY_PATH'] = '/x:' + rest":                              "LD_LIBRARY_PATH[/x]",
	"os.system('export LD_LIBRARY_PATH=/x:$LD_LIBRARY_PATH')":                   "LD_LIBRARY_PATH[/x]",
}

func TestWhatAProgramOpens(t *testing.T) {
	for text, want := range openings {
		for _, saved := range []string{preamble + text, "\uFEFF" + strings.ReplaceAll(preamble+text, "\n", "\r\n")} {
			steps := slices.DeleteFunc(stepsOf(t, saved), func(s step) bool { return s.kind == importStep })
			if got := describe(steps); got != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
	}
}

func TestValuesThatDoubleAreBounded(t *testing.T) {
	text := "s = 'a'\nl = [s]\ndef f():\n g(); g()\n" + strings.Repeat("s = s + s; l = [l, l]; m = l + l\n", 200) + "import last"
	if got := describe(stepsOf(t, text)); got != "last" {
		t.Errorf("got %q", got)
	}
}

func TestCallsGiveTheirArguments(t *testing.T) {
	file := source.NewFile("/p/setup.py", `from setuptools import Extension as E
import os
folders = ["/opt/lib"]
folders.append(os.path.dirname(__file__) + "/" + tag)
if fast:
    E("geo", library_dirs=folders, **more)`)
	calls := Calls(emptyView(t), file, "Extension")
	if len(calls) != 1 || !calls[0].Spread || calls[0].Callee.Line() != 6 {
		t.Fatalf("got %+v", calls)
	}
	folders := calls[0].Named["library_dirs"].Items
	if got := fmt.Sprint(calls[0].Positional, folders); got != "[[geo]] [/opt/lib /p/…]" {
		t.Errorf("got %s", got)
	}
	if written := folders[0][0].Origin; written.Text() != "/opt/lib" || folders[0].Span().Line() != 6 {
		t.Errorf("the first folder is written as %q, and used on line %d", written.Text(), folders[0].Span().Line())
	}
}
