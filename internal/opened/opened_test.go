package opened_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ldlens/analyzers/libraries"
	"ldlens/internal/analysis"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/testenv"
	"ldlens/internal/workspace"
)

func TestFiles(t *testing.T) { analysistest.Files(t, libraries.Analyzer) }

// compare builds a folder with a shell script, and holds what is found in its run.sh against a real run.
func compare(t *testing.T, files map[string]string, build, want string) {
	t.Helper()
	folder := t.TempDir()
	for name, text := range files {
		testenv.WriteFile(t, filepath.Join(folder, name), text)
	}
	testenv.Run(t, folder, "sh", "-ec", build)
	run := exec.CommandContext(t.Context(), "./run.sh")
	run.Dir = folder
	if output, err := run.CombinedOutput(); (err != nil) != (want != "") {
		t.Fatalf("the real run does not agree with the test: %v\n%s", err, output)
	}
	w, err := workspace.New(workspace.Options{Analyzers: []*analysis.Analyzer{libraries.Analyzer}, Environ: os.Environ()}, filepath.Join(folder, "run.sh"))
	if err != nil {
		t.Fatal(err)
	}
	report, err := w.Check(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got := ""
	for _, finding := range report.Findings {
		if finding.Severity.IsProblem() {
			got += finding.Severity.String() + ": " + strings.ReplaceAll(finding.Message, folder, "") + "\n"
		}
	}
	if !strings.Contains(got, want) || want == "" && got != "" {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRealPrograms(t *testing.T) {
	const (
		build = `mkdir codecs; cc -shared -fPIC -xc /dev/null -o codecs/libogg9.so.1 -Wl,-soname,libogg9.so.1
			cc -shared -fPIC -xc /dev/null -o libgone.so; cc -shared -fPIC -xc /dev/null -o codecs/libflac9.so -L. -Wl,--no-as-needed -lgone; rm libgone.so
			cc -O1 main.c -o player`
		table = "const char *names[] = {\"libogg9.so.2\", \"libogg9.so.1\", 0};\n"
		note  = `#define J "[{\"priority\":\"%s\",\"soname\":[\"libnone.so.2\",\"libnone.so.1\"]}]"
			__attribute__((used, aligned(4), section(".note.dlopen")))
			static const struct { int a, b, c; char name[4], text[(sizeof J + 3) & ~3]; } note = {4, sizeof J, 0x407c0c0a, "FDO", J};
			`
	)
	for _, test := range []struct{ name, before, body, setting, want string }{
		{"out of reach", "", `return !dlopen("libogg9.so.1", 2);`, "", "warning: player will fail to open libogg9.so.1: libogg9.so.1 is in /codecs"},
		{"on the search path", "", `return !dlopen("libogg9.so.1", 2);`, "LD_LIBRARY_PATH=codecs", ""},
		{"wrong path", "", `return !dlopen("./lib/libogg9.so.1", 2);`, "", "the library is in /codecs"},
		{"would fail", "", `return !dlopen("codecs/libflac9.so", 2);`, "", "libgone.so, which libflac9.so needs, is not found"},
		{"optional and absent", "", `dlopen("libnone.so.1", 2);`, "", ""},
		{"only asked after", "", `dlopen("libogg9.so.1", RTLD_NOW | RTLD_NOLOAD);`, "", ""},
		{"second place", "", `return !dlopen("libogg9.so.1", 2) && !dlopen("./codecs/libogg9.so.1", 2);`, "", ""},
		{"joined to a folder", "", `char p[99]; snprintf(p, 99, "%s/../codecs/%s", "codecs", getenv("N") ?: "libogg9.so.1"); return !dlopen(p, 2);`, "", ""},
		{"computed fallback", "", `return !dlopen("libogg9.so.1", 2) && !dlopen(getenv("P"), 2);`, "P=codecs/libogg9.so.1", ""},
		{"through a helper", "__attribute__((noinline)) void *get(const char *n) { return dlopen(n, 2); }\n", `return !get("libogg9.so.1");`, "", "is in /codecs"},
		{"from a table", table, `for (int i = 0; names[i]; i++) if (dlopen(names[i], 2)) return 0; return 1;`, "", "libogg9.so.1 is in /codecs"},
		{"one of a table", table, `for (int i = 0; names[i]; i++) if (dlopen(names[i], 2)) return 0; return 1;`, "LD_LIBRARY_PATH=codecs", ""},
		{"only its link is missing", "", `return !dlopen("libogg9.so", 2);`, "LD_LIBRARY_PATH=codecs", "has another version, libogg9.so.1"},
		{"another version is optional", "", `dlopen("libogg9.so.2", 2);`, "LD_LIBRARY_PATH=codecs", ""},
		{"named by a variable", "", `return !dlopen(getenv("CODEC"), 2);`, "CODEC=codecs/libflac9.so", "libgone.so, which libflac9.so needs"},
		{"named by another's variable", "", `return !dlopen(getenv("CODEC"), 2);`, "OUTPUT=codecs/libflac9.so CODEC=codecs/libogg9.so.1", ""},
		{"required note", strings.Replace(note, "%s", "required", 1), `return !dlopen("libnone.so.1", 2);`, "", "error: player will fail to open libnone.so.2"},
		{"suggested note", strings.Replace(note, "%s", "suggested", 1), `dlopen("libnone.so.1", 2);`, "", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			testenv.Tool(t, "cc")
			compare(t, map[string]string{
				"main.c": "#include <dlfcn.h>\n#include <stdio.h>\n#include <stdlib.h>\n" + test.before + "int main(void) {" + test.body + "}\n",
				"run.sh": "#!/bin/sh\n" + test.setting + " ./player\n",
			}, build, test.want)
		})
	}
}

func TestRealPluginsAndTheirSymbols(t *testing.T) {
	const build = `mkdir -p plugins/echo; cc -shared -fPIC base.c -o plugins/base.so; cc -shared -fPIC echo.c -o plugins/echo/echo.so; cc main.c -o host`
	for flags, want := range map[string]string{"RTLD_NOW": "base.so defines it, but is opened without RTLD_GLOBAL", "RTLD_NOW | RTLD_GLOBAL": ""} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			testenv.Tool(t, "cc")
			compare(t, map[string]string{
				"base.c": "int base_rate(void) { return 1; }\n",
				"echo.c": "int base_rate(void); int echo(void) { return base_rate(); }\n",
				"main.c": "#include <dlfcn.h>\n#include <glob.h>\nint main(void) { glob_t g; glob(\"plugins/{*,*/*}.so\", GLOB_BRACE, 0, &g);\n" +
					"for (int i = 0; i < g.gl_pathc; i++) if (!dlopen(g.gl_pathv[i], " + flags + ")) return 1; }\n",
				"run.sh": "#!/bin/sh\n./host\n",
			}, build, want)
		})
	}
}

func TestRealNode(t *testing.T) {
	const build = `mkdir -p vendor node_modules/scale/build/Release; cc -shared -fPIC -xc /dev/null -o vendor/libpan.so
		cc -shared -fPIC addon.c -o node_modules/scale/build/Release/scale.node -Lvendor -Wl,--no-as-needed -lpan`
	const addon, failure = `require("./build/Release/scale")`, "libpan.so, which scale.node needs, is in /vendor"
	for _, test := range []struct{ name, code, command, want string }{
		{"exports", addon, "node main.js", failure},
		{"npm start", addon, "npm start", failure},
		{"with its search path", addon, "LD_LIBRARY_PATH=vendor npm start", ""},
		{"no debug build to fall back on", "try { " + addon + ` } catch (e) { require("./build/Debug/scale") }`, "node main.js", failure},
		{"for this platform", `if (process.platform === "win32") {} else if (process.platform == "linux") { ` + addon + " }", "node main.js", failure},
		{"for another platform", `if (process.platform === "darwin") { ` + addon + " }", "node main.js", ""},
		{"after an open test", `if (!process.env.FAST) {} else if (process.platform === "linux") { ` + addon + " }", "node main.js", ""},
		{"a fallback", "try { " + addon + ` } catch (e) { require("./plain") }`, "node main.js", ""},
		{"thrown again", "try { " + addon + ` } catch (e) { throw new Error("no addon") }`, "node main.js", failure},
		{"thrown only if asked", "try { " + addon + ` } catch (e) { if (process.env.STRICT) throw e }`, "node main.js", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			testenv.Tool(t, "npm")
			compare(t, map[string]string{
				"addon.c":                         "void *napi_register_module_v1(void *env, void *exports) { return exports; }\n",
				"package.json":                    `{"scripts": {"start": "node main.js"}}`,
				"main.js":                         `require("scale")`,
				"node_modules/scale/package.json": `{"exports": {".": {"import": "./plain.js", "require": "./native.js"}}}`,
				"node_modules/scale/native.js":    test.code,
				"node_modules/scale/plain.js":     "",
				"run.sh":                          "#!/bin/sh\nexport npm_config_update_notifier=false\n" + test.command + "\n",
			}, build, test.want)
		})
	}
}

func TestRealRubyAndPerl(t *testing.T) {
	const build = `mkdir -p vendor gems/gems/scale-1.0/lib/scale lib/auto/Shop/Scale; cc -shared -fPIC -xc /dev/null -o vendor/libpan.so
		for file in gems/gems/scale-1.0/lib/scale/native.so lib/auto/Shop/Scale/Scale.so; do
			cc -shared -fPIC native.c -o $file -Lvendor -Wl,--no-as-needed -lpan
		done`
	const ruby, perl = "ruby main.rb", "perl -Ilib main.pl"
	const native, boot, failure = "require 'scale/native'\n", "XSLoader::load('Shop::Scale');\n", "is in /vendor"
	for _, test := range []struct{ name, tool, code, command, want string }{
		{"gem", "ruby", native, ruby, failure},
		{"gem with its search path", "ruby", native, "LD_LIBRARY_PATH=vendor " + ruby, ""},
		{"inline", "ruby", native, `ruby -e 'require "scale"; puts 1'`, failure},
		{"relative", "ruby", "require_relative 'scale/native.so'\n", ruby, failure},
		{"rescued", "ruby", "begin\n  " + native + "rescue LoadError\nend\n", ruby, ""},
		{"second choice", "ruby", "begin\n  require \"scale/#{RUBY_VERSION}/native\"\nrescue LoadError\n  " + native + "end\n", ruby, failure},
		{"only if asked", "ruby", "require 'scale/native' if ENV['FAST']\n", ruby, ""},
		{"in prose", "ruby", "=begin\n" + native + "=end\nUSAGE = <<END\n" + native + "END\n", ruby, ""},
		{"syntax check", "ruby", native, "ruby -c main.rb", ""},
		{"module", "perl", boot, perl, failure},
		{"module with its search path", "perl", boot, "LD_LIBRARY_PATH=vendor " + perl, ""},
		{"by an option", "perl", "BEGIN {\n  " + boot + "}\n", "PERL5LIB=lib perl -MShop::Scale -e 1", failure},
		{"tried", "perl", "eval {\n  " + boot + "};\n", perl, ""},
		{"tried in a block", "perl", "eval {\n  {\n    " + boot + "  }\n};\n", perl, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			testenv.Tool(t, test.tool)
			compare(t, map[string]string{
				"native.c":                              "void Init_native(void) {} void boot_Shop__Scale(void) {}\n",
				"main.rb":                               "require 'scale'\n",
				"gems/gems/scale-1.0/lib/scale.rb":      test.code,
				"gems/specifications/scale-1.0.gemspec": `Gem::Specification.new { |s| s.name = "scale"; s.version = "1.0" }`,
				"main.pl":                               "use strict;\nuse Shop::Scale;\n",
				"lib/Shop/Scale.pm":                     "package Shop::Scale;\nuse XSLoader;\n" + test.code + "1;\n",
				"run.sh":                                "#!/bin/sh\nexport GEM_HOME=$PWD/gems\n" + test.command + "\n",
			}, build, test.want)
		})
	}
}

func TestRealJava(t *testing.T) {
	const build = `mkdir native; cc -shared -fPIC -xc /dev/null -o native/libscale.so; javac -d classes Main.java; jar cfe shop.jar shop.Main -C classes .`
	for _, test := range []struct{ name, load, arguments, want string }{
		{"jar", `System.loadLibrary("scale");`, "-jar shop.jar", "libscale.so is in /native, which is not in java.library.path"},
		{"class path", `System.loadLibrary("scale");`, "-Djava.library.path=native -cp classes shop.Main", ""},
		{"ended", `try { System.loadLibrary("scale"); } catch (UnsatisfiedLinkError e) { System.exit(1); }`, "-jar shop.jar", "is in /native"},
		{"two classes away", `new Pan(); } static class Pan { static { System.loadLibrary("scale"); }`, "-jar shop.jar", "is in /native"},
		{"caught", `try { System.loadLibrary("scale"); } catch (UnsatisfiedLinkError e) {}`, "-cp classes shop.Main", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			testenv.Tool(t, "javac")
			compare(t, map[string]string{
				"Main.java": "package shop; public class Main { public static void main(String[] a) { new Scale(); } }\n" +
					"class Scale { static long zero = 12345678901L; static { " + test.load + " } }\n",
				"run.sh": "#!/bin/sh\njava " + test.arguments + "\n",
			}, build, test.want)
		})
	}
}

func TestRealJNA(t *testing.T) {
	const jar = "/usr/share/java/jna.jar"
	const build = `mkdir -p native broken versioned shipped/linux-x86-64 shipped/linux-aarch64; cc -shared -fPIC -xc /dev/null -o native/libscale.so
		cp native/libscale.so versioned/libscale.so.2; for folder in shipped/*; do cp native/libscale.so $folder; done; jar cf shipped.jar -C shipped .
		cc -shared -fPIC -xc /dev/null -o libpan.so; cc -shared -fPIC -xc /dev/null -o broken/libscale.so -L. -Wl,--no-as-needed -lpan; rm libpan.so
		javac -cp ` + jar + ` -d classes Main.java`
	const load, classes = `Native.load("scale", Scale.class);`, " -cp " + jar + ":classes"
	for _, test := range []struct{ name, code, arguments, want string }{
		{"on Java's path only", load, "-Djava.library.path=native" + classes + " Main", "which is not in jna.library.path"},
		{"from source", load, classes + " Main.java", "which is not in jna.library.path"},
		{"on its path", load, "-Djna.library.path=native" + classes + " Main", ""},
		{"lacks a library", load, "-Djna.library.path=broken" + classes + " Main", "libpan.so, which libscale.so needs"},
		{"with a version", load, "-Djna.library.path=versioned" + classes + " Main", ""},
		{"in a jar", load, classes + ":shipped.jar Main", ""},
		{"set by the code", `System.setProperty("jna.library.path", "native");` + load, classes + " Main", ""},
		{"the system's", `Native.load("c", Scale.class);`, classes + " Main", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			testenv.Tool(t, "javac")
			testenv.Files(t, jar)
			compare(t, map[string]string{
				"Main.java": "import com.sun.jna.*; public class Main { interface Scale extends Library {} public static void main(String[] a) { " + test.code + " } }\n",
				"run.sh":    "#!/bin/sh\njava " + test.arguments + "\n",
			}, build, test.want)
		})
	}
}
