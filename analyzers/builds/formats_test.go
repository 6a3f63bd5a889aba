package builds_test

import (
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"ldlens/analyzers"
	"ldlens/internal/analysis/analysistest"
	"ldlens/internal/source"
)

const geo = `exe /opt/geo/bin/survey needs=libgeo.so.1:geo_init
lib /opt/geo/lib/libgeo.so.1 defines=geo_init
exe /home/u/bin/tool
`

const macGeo = `exe /opt/geo/bin/survey needs=@rpath/libgeo.dylib:geo_init
lib /opt/geo/lib/libgeo.dylib id=@rpath/libgeo.dylib defines=geo_init
exe /Users/u/bin/tool
`

// A formatCase is one file, with its findings as LINE "REGEXP" lines, and its text after the fixes.
type formatCase struct{ name, path, text, want, fixed, more string }

// runFormat checks each case as it is, and if tolerant is set, also as Windows would save it.
func runFormat(t *testing.T, machine string, tolerant bool, cases []formatCase) {
	t.Helper()
	for _, c := range cases {
		run := func(name string, save func(string) string) {
			t.Run(name, func(t *testing.T) {
				files := []txtar.File{{Name: "machine", Data: []byte(machine)}, {Name: c.path, Data: []byte(save(c.text + "\n"))}}
				var want strings.Builder
				for line := range strings.Lines(c.want) {
					want.WriteString("/" + c.path + ":" + line)
				}
				files = append(files, txtar.File{Name: "want", Data: []byte(want.String())})
				if c.fixed != "" {
					files = append(files, txtar.File{Name: "fixed/" + c.path, Data: []byte(save(c.fixed + "\n"))})
				}
				analysistest.Run(t, string(txtar.Format(&txtar.Archive{Files: files}))+c.more, analyzers.All...)
			})
		}
		run(c.name, func(text string) string { return text })
		if tolerant {
			run(c.name+" with CRLF and a byte-order mark", func(text string) string { return source.BOM + strings.ReplaceAll(text, "\n", "\r\n") })
		}
	}
}

func TestCsh(t *testing.T) {
	const rc, script = "home/u/.cshrc", "home/u/run.csh"
	const guarded = "if ($?LD_LIBRARY_PATH) then\n    setenv LD_LIBRARY_PATH /opt/geo/lib:${LD_LIBRARY_PATH}\nelse\n    setenv LD_LIBRARY_PATH /opt/geo/lib\nendif"
	runFormat(t, geo, false, []formatCase{
		{name: "healthy", path: rc, text: guarded + "\nset path = (~/bin $path)\nset dir = $cwd:h\nalias ll 'ls -l'\nll\n/opt/geo/bin/survey"},
		{"modifier", rc, `setenv PATH $PATH:/opt/geo/bin`, `1 "colon-as-modifier"`, `setenv PATH ${PATH}:/opt/geo/bin`, ""},
		{"undefined", rc, `setenv LD_LIBRARY_PATH /opt/geo/lib:${LD_LIBRARY_PATH}`, `1 "undefined-variable"`, guarded, ""},
		{"one-line if", rc, `if ($?LD_LIBRARY_PATH) setenv LD_LIBRARY_PATH /opt/geo/lib:$LD_LIBRARY_PATH`, `1 "undefined-variable"`, "", ""},
		{"equals", rc, `setenv LD_LIBRARY_PATH=/opt/geo/lib`, `1 "foreign-syntax"`, `setenv LD_LIBRARY_PATH /opt/geo/lib`, ""},
		{name: "more of sh on the line", path: rc, text: "arch=$(uname -m)\n[[ -d /opt/geo ]] && export PATH=/opt/geo/bin", want: "1 \"foreign-syntax\"\n2 \"foreign-syntax\""},
		{"spaced equals", rc, `setenv LD_LIBRARY_PATH = /opt/geo/lib`, `1 "foreign-syntax"`, `setenv LD_LIBRARY_PATH /opt/geo/lib`, ""},
		{"export", rc, `export PATH=/opt/geo/bin:$PATH`, `1 "foreign-syntax"`, `setenv PATH /opt/geo/bin:$PATH`, ""},
		{"set PATH", rc, `set PATH = /opt/geo/bin:$PATH`, `1 "set-for-setenv"`, `setenv PATH /opt/geo/bin:$PATH`, ""},
		{"not exported", script, "set LD_LIBRARY_PATH = /opt/geo/lib\n/opt/geo/bin/survey", `1 "unexported"`, "setenv LD_LIBRARY_PATH /opt/geo/lib\n/opt/geo/bin/survey", ""},
		{"clobbered", rc, `set path = (/opt/geo/bin)`, `1 "clobbered-path"`, `set path = (/opt/geo/bin $path)`, ""},
		{"tilde after a colon", rc, `setenv PATH ${PATH}:~/bin`, `1 "unexpanded-text"`, `setenv PATH ${PATH}:${HOME}/bin`, ""},
		{"single quotes", rc, `setenv PATH '/opt/geo/bin:$PATH'`, `1 "unexpanded-text"`, `setenv PATH "/opt/geo/bin:${PATH}"`, ""},
		{"space", rc, `setenv GEO /opt/my geo`, `1 "unquoted-space"`, `setenv GEO "/opt/my geo"`, ""},
		{"blanks between folders", rc, `setenv PATH $PATH /opt/geo/bin`, `1 "wrong-separator"`, `setenv PATH ${PATH}:/opt/geo/bin`, ""},
		{"curly quotes", rc, `setenv PATH “/opt/geo/bin:${PATH}”`, `1 "curly-quote"`, `setenv PATH "/opt/geo/bin:${PATH}"`, ""},
		{"CRLF", rc, "setenv LD_LIBRARY_PATH /opt/geo/lib\r", `1 "carriage-return"`, "setenv LD_LIBRARY_PATH /opt/geo/lib", ""},
		{"missing library", script, "/opt/geo/bin/survey", `1 "missing-library"`, strings.Replace(guarded, "${LD_LIBRARY_PATH}", `"${LD_LIBRARY_PATH}"`, 1) + "\n/opt/geo/bin/survey", ""},
	})
}

func TestFish(t *testing.T) {
	const rc = "home/u/.config/fish/config.fish"
	runFormat(t, geo, true, []formatCase{
		{name: "healthy", path: rc, text: "set -gx LD_LIBRARY_PATH /opt/geo/lib $LD_LIBRARY_PATH\nfish_add_path /opt/geo/bin ~/absent\nif status is-interactive\n  survey\nend\nmy_plugin"},
		{"equals", rc, `set -gx LD_LIBRARY_PATH=/opt/geo/lib`, `1 "foreign-syntax"`, `set -gx LD_LIBRARY_PATH /opt/geo/lib`, ""},
		{"spaced equals", rc, `set -gx PATH = /opt/geo/bin $PATH`, `1 "foreign-syntax"`, `set -gx PATH /opt/geo/bin $PATH`, ""},
		{"bare assignment", rc, `LD_LIBRARY_PATH=/opt/geo/lib`, `1 "foreign-syntax"`, `set -gx LD_LIBRARY_PATH /opt/geo/lib`, ""},
		{"braces", rc, `set -gx PATH ${HOME}/bin $PATH`, `1 "foreign-syntax"`, `set -gx PATH $HOME/bin $PATH`, ""},
		{"clobbered", rc, `set -gx PATH /opt/geo/bin`, `1 "clobbered-path"`, `set -gx PATH /opt/geo/bin $PATH`, ""},
		{"quoted tilde", rc, `set -gx PATH "~/bin" $PATH`, `1 "unexpanded-text"`, `set -gx PATH "$HOME/bin" $PATH`, ""},
		{"not exported", rc, "set -g LD_LIBRARY_PATH /opt/geo/lib\n/opt/geo/bin/survey", `1 "unexported"`, "set -g -x LD_LIBRARY_PATH /opt/geo/lib\n/opt/geo/bin/survey", ""},
		{"no dollar on what may be unset", rc, `set -gx PYTHONPATH /opt/geo/lib:PYTHONPATH`, `1 "missing-dollar"`, `set -gx PYTHONPATH /opt/geo/lib:"$PYTHONPATH"`, ""},
		{"vanishing word", rc, `set -gx LD_LIBRARY_PATH /opt/geo/lib:$LD_LIBRARY_PATH`, `1 "vanishing-word"`, `set -gx LD_LIBRARY_PATH /opt/geo/lib $LD_LIBRARY_PATH`, ""},
		{"near miss", rc, `set -gx LD_LIBRARY_PATH /opt/geo/lib64`, `1 "missing-folder"`, `set -gx LD_LIBRARY_PATH /opt/geo/lib`, ""},
	})
}

func TestModulefiles(t *testing.T) {
	const tcl, lua = "opt/modulefiles/geo/1.0", "opt/modulefiles/geo/1.0.lua"
	const modules = "-- env --\nMODULEPATH=/opt/modulefiles\n-- opt/modulefiles/geo/2.lua --\nlocal root = \"/opt/\" .. myModuleName()\nprepend_path(\"PATH\", pathJoin(root, \"bin\"))\n"
	runFormat(t, geo, true, []formatCase{
		{name: "healthy Tcl", path: tcl, text: "#%Module\nset root /opt/geo\nprepend-path LD_LIBRARY_PATH $root/lib\nprepend-path PATH $env(HOME)/bin"},
		{"near miss", tcl, "#%Module\nset root /opt/geo\nprepend-path LD_LIBRARY_PATH $root/lib64", `3 "missing-folder"`, "#%Module\nset root /opt/geo\nprepend-path LD_LIBRARY_PATH $root/lib", ""},
		{"shell variable", tcl, "#%Module\nprepend-path PATH $HOME/bin", `2 "foreign-syntax"`, "#%Module\nprepend-path PATH $env(HOME)/bin", ""},
		{"clobbered", tcl, "#%Module\nsetenv PATH /opt/geo/bin", `2 "clobbered-path"`, "#%Module\nprepend-path PATH /opt/geo/bin", ""},
		{name: "healthy Lua", path: lua, text: "help([[Geo]])\nprepend_path('PATH', os.getenv('HOME') .. '/bin') -- tools\nfor i = 1, 2 do setenv('PATH', 'x') end"},
		{name: "Lmod expands a tilde", path: lua, text: `prepend_path("PATH", "~/bin") prepend_path("PATH", pathJoin("/opt/absent", "bin"))`},
		{"literal in Lua", lua, `prepend_path("PATH", "$HOME/bin")`, `1 "unexpanded-text"`, `prepend_path("PATH", os.getenv("HOME") .. "/bin")`, ""},
		{"literal that may be unset", lua, `setenv("PYTHONPATH", "/opt/geo:$PYTHONPATH")`, `1 "unexpanded-text"`, `setenv("PYTHONPATH", "/opt/geo:" .. (os.getenv("PYTHONPATH") or ""))`, ""},
	})
	runFormat(t, geo, false, []formatCase{
		{name: "not on MODULEPATH", path: "job.sh", text: "module load geo\nsurvey"},
		{"loaded", "job.sh", "module load geo\nsurvey", `2 "missing-library"`, "", modules},
		{name: "loaded in full", path: "job.csh", text: "ml geo\nsurvey", more: modules + "if isDir(root) then append_path('LD_LIBRARY_PATH', root .. '/lib') end\n"},
		{"removed version", "job.sh", "module load geo/1.0\nsurvey", `1 "missing-module" "version 2"`, "", modules},
	})
}

func TestNameValueFiles(t *testing.T) {
	const dotenv, login = "home/u/app/.env", "etc/environment"
	runFormat(t, geo, true, []formatCase{
		{name: "healthy .env", path: dotenv, text: "# caf\xe9\nexport GEO=/opt/geo # root\nKEY=\"a\nPATH=b\"\nSECRET='$x~'\nLD_LIBRARY_PATH = ${GEO}/lib\nPATH=~/bin:$PATH"},
		{"quoted tilde", dotenv, `PATH="~/bin:$PATH"`, `1 "unexpanded-text"`, `PATH="${HOME}/bin:$PATH"`, ""},
		{"single quotes", dotenv, "GEO=/opt/geo\nLD_LIBRARY_PATH='$GEO/lib'", `2 "unexpanded-text"`, "GEO=/opt/geo\nLD_LIBRARY_PATH=\"${GEO}/lib\"", ""},
		{"used before set", dotenv, "LD_LIBRARY_PATH=$GEO/lib\nGEO=/opt/geo", `1 "late-setting"`, "", ""},
		{name: "healthy /etc/environment", path: login, text: "PATH=\"/opt/geo/bin:/usr/bin:/bin\"\nPS1=$x"},
		{"old value", login, `PATH="$PATH:/opt/geo/bin"`, `1 "pam_env does not expand"`, `PATH="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/geo/bin"`, ""},
		{"spaces", login, `LD_LIBRARY_PATH = /opt/geo/lib`, `1 "space-around-equals"`, `LD_LIBRARY_PATH=/opt/geo/lib`, ""},
		{name: "environment.d expands", path: "home/u/.config/environment.d/geo.conf", text: "PATH=/opt/geo/bin:$PATH\nLD_LIBRARY_PATH=/opt/geo/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"},
	})
}

func TestSystemd(t *testing.T) {
	const unit, user = "etc/systemd/system/geo.service", "home/u/.config/systemd/user/geo.service"
	const start = "ExecStart=/opt/geo/bin/survey"
	const healthy = "[Service]\nEnvironment=LD_LIBRARY_PATH=/opt/geo/lib\n" + start
	runFormat(t, geo, true, []formatCase{
		{name: "healthy", path: unit, text: "[Service]\n" + start + " $ARGS ${A}\nExecStartPre=-/absent\nEnvironmentFile=-/absent\nEnvironment=\"A=b c\" \\\n# note\n  LD_LIBRARY_PATH=/opt/geo/lib"},
		{name: "for another machine", path: "home/u/deploy/geo.service", text: "[Service]\nEnvironmentFile=/etc/absent\nExecStart=/srv/geo/absent", more: "-- scan --\n/home/u/deploy/geo.service\n"},
		{name: "drop-in", path: unit, text: "[Service]\n" + start, more: "-- " + unit + ".d/lib.conf --\n[Service]\nEnvironment=LD_LIBRARY_PATH=/opt/geo/lib\n"},
		{name: "file", path: unit, text: "[Service]\nEnvironmentFile=/etc/default/geo\n" + start, more: "-- etc/default/geo --\nLD_LIBRARY_PATH=\"/opt/geo/lib\"\n"},
		{name: "export in a file", path: unit, text: "[Service]\nEnvironmentFile=/etc/default/geo\n" + start,
			more: "-- etc/default/geo --\nexport LD_LIBRARY_PATH=/opt/geo/lib # want \"foreign-syntax\"\n"},
		{"no path", unit, "[Service]\n" + start, `2 "missing-library"`, "[Service]\nEnvironment=\"LD_LIBRARY_PATH=/opt/geo/lib\"\n" + start, ""},
		{"literal", unit, "[Service]\nEnvironment=LD_LIBRARY_PATH=/opt/geo/lib:$LD_LIBRARY_PATH\n" + start, `2 "unexpanded-text"`, healthy, ""},
		{"misspelt key", unit, strings.Replace(healthy, "Environment", "Enviroment", 1), `2 "ignored-setting"`, healthy, ""},
		{"no key", unit, strings.Replace(healthy, "Environment=", "", 1), `2 "ignored-setting"`, healthy, ""},
		{"wrong section", unit, "[Service]\n" + start + "\n[Install]\nEnvironment=LD_LIBRARY_PATH=/opt/geo/lib", `4 "ignored-setting"`, "", ""},
		{"assignment", unit, "[Service]\nExecStart=LD_LIBRARY_PATH=/opt/geo/lib /opt/geo/bin/survey", `2 "assignment-as-program"`,
			"[Service]\nExecStart=/usr/bin/env LD_LIBRARY_PATH=/opt/geo/lib /opt/geo/bin/survey", ""},
		{"own PATH", unit, "[Service]\nEnvironment=PATH=/home/u/bin:/usr/bin\nExecStart=tool", `3 "unsearched-path"`, "[Service]\nEnvironment=PATH=/home/u/bin:/usr/bin\nExecStart=/home/u/bin/tool", ""},
		{"variable for the program", unit, "[Service]\nEnvironment=A=/home/u\nExecStart=${A}/bin/tool", `3 "unexpanded-program"`, "[Service]\nEnvironment=A=/home/u\nExecStart=/home/u/bin/tool", ""},
		{"tilde", user, "[Service]\nExecStart=~/bin/tool", `2 "unexpanded-program"`, "[Service]\nExecStart=%h/bin/tool", ""},
	})
}

func TestDesktopEntries(t *testing.T) {
	const entry, head = "home/u/.local/share/applications/geo.desktop", "[Desktop Entry]\nName[fr]=Géo\n"
	const healthy = head + "Exec=env LD_LIBRARY_PATH=/opt/geo/lib /opt/geo/bin/survey %U"
	runFormat(t, geo, true, []formatCase{
		{name: "healthy", path: entry, text: healthy},
		{name: "through a shell", path: entry, text: head + `Exec=sh -c "LD_LIBRARY_PATH=/opt/geo/lib /opt/geo/bin/survey"`},
		{name: "optional", path: entry, text: head + "TryExec=/opt/absent\nExec=/opt/absent"},
		{"assignment", entry, strings.Replace(healthy, "env ", "", 1), `3 "assignment-as-program"`, healthy, ""},
		{"no path", entry, head + "Exec=/opt/geo/bin/survey %U", `3 "missing-library"`, healthy, ""},
		{"literal", entry, strings.Replace(healthy, "/lib ", "/lib:$LD_LIBRARY_PATH ", 1), `3 "unexpanded-text"`, healthy, ""},
		{"tilde", entry, head + "Exec=~/bin/tool", `3 "unexpanded-program"`, head + "Exec=/home/u/bin/tool", ""},
	})
}

func plist(lines ...string) string {
	return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist><dict><!-- caf\xe9 -->\n  " + strings.Join(lines, "\n  ") + "\n</dict></plist>"
}

func TestPropertyLists(t *testing.T) {
	const login, agent = "Users/u/.MacOSX/environment.plist", "Users/u/Library/LaunchAgents/geo.plist"
	const program = "<key>ProgramArguments</key><array><string>/opt/geo/bin/survey</string></array>"
	variable := func(name, value string) string { return "<key>" + name + "</key><string>" + value + "</string>" }
	runFormat(t, "macos 10.6.8 x86_64\n"+macGeo, true, []formatCase{
		{name: "healthy", path: login, text: plist(variable("PATH", "/opt/geo/bin:/usr/bin:/bin"))},
		{"tilde", login, plist(variable("PATH", "/usr/bin:~/bin")), `3 "unexpanded-text"`, plist(variable("PATH", "/usr/bin:/Users/u/bin")), ""},
		{"clobbered", login, plist(variable("PATH", "/opt/geo/bin")), `3 "clobbered-path"`, plist(variable("PATH", "/opt/geo/bin:/usr/bin:/bin:/usr/sbin:/sbin")), ""},
	})
	runFormat(t, "macos 14.5 arm64\n"+macGeo+"exe /Applications/Geo.app/Contents/MacOS/Geo needs=@rpath/libgeo.dylib:geo_init\n", true, []formatCase{
		{"never read", login, plist(variable("PATH", "~/bin")), `3 "unread-file" "10.8"`, "", ""},
		{name: "healthy job", path: agent, text: plist(program, "<key>EnvironmentVariables</key><dict>", variable("DYLD_LIBRARY_PATH", "/opt/geo/lib"), "</dict>")},
		{"no path", agent, plist(program), `3 "missing-library"`,
			plist("<key>EnvironmentVariables</key>", "<dict>", "  <key>DYLD_LIBRARY_PATH</key>", "  <string>/opt/geo/lib</string>", "</dict>", program), ""},
		{"tilde", agent, plist(variable("Program", "~/bin/tool")), `3 "unexpanded-program"`, plist(variable("Program", "/Users/u/bin/tool")), ""},
		{"one string", agent, plist(variable("Program", "/Users/u/bin/tool --all")), `3 "unsplit-command"`, "", ""},
		{"application", "Applications/Geo.app/Contents/Info.plist",
			plist(variable("CFBundleExecutable", "Geo"), "<key>LSEnvironment</key><dict>", variable("DYLD_LIBRARY_PATH", "/opt/geo/lib64"), "</dict>"), `5 "/opt/geo/lib64"`,
			plist(variable("CFBundleExecutable", "Geo"), "<key>LSEnvironment</key><dict>", variable("DYLD_LIBRARY_PATH", "/opt/geo/lib"), "</dict>"), ""},
		{name: "Xcode's settings", path: "Users/u/geo/Info.plist", text: plist("<key>LSEnvironment</key><dict>", variable("DYLD_LIBRARY_PATH", "$(SRCROOT)/lib"), "</dict>")},
	})
}

func TestVSCode(t *testing.T) {
	const launch, tasks = "opt/geo/.vscode/launch.json", "opt/geo/.vscode/tasks.json"
	configuration := func(first, rest string) string {
		return "{ // caf\xe9\n\"configurations\": [{" + first + "\n  \"request\": \"launch\", \"program\": \"${workspaceFolder}/bin/survey\",\n  " + rest + ",\n}]}"
	}
	task := func(command, variables string) string {
		return `{"tasks": [{"type": "shell", "command": "` + command + `", "options": {"env": {` + variables + `}}}]}`
	}
	runFormat(t, geo, true, []formatCase{
		{name: "healthy", path: launch, text: configuration("", `"type": "lldb", "linux": {"env": {"LD_LIBRARY_PATH": "${workspaceFolder}/lib"}}`)},
		{name: "envFile", path: launch, text: configuration("", `"type": "cppdbg", "envFile": "${workspaceFolder}/.env"`), more: "-- opt/geo/.env --\nLD_LIBRARY_PATH=/opt/geo/lib\n"},
		{name: "remote", path: launch, text: configuration("", `"type": "cppdbg", "miDebuggerServerAddress": "board:2000"`)},
		{name: "undecided", path: launch, text: configuration("", `"type": "lldb", "env": {"LD_LIBRARY_PATH": "${command:cmake.buildDirectory}"}`)},
		{"no path", launch, configuration("", `"type": "cppdbg"`), `3 "missing-library"`,
			configuration("\n  "+`"environment": [{ "name": "LD_LIBRARY_PATH", "value": "/opt/geo/lib" }],`, `"type": "cppdbg"`), ""},
		{"shell variable", launch, configuration("", `"type": "node", "env": {"PATH": "/opt/geo/bin:${PATH}"}`), `4 "unexpanded-text"`,
			configuration("", `"type": "node", "env": {"PATH": "/opt/geo/bin:${env:PATH}"}`), ""},
		{"half typed", launch, `{"configurations": [{"env": `, `1 info "unread-line"`, "", ""},
		{name: "healthy task", path: tasks, text: task("cd bin && LD_LIBRARY_PATH=$PWD/../lib ./survey; absent", "")},
		{"task", tasks, task("bin/survey", ""), `1 "missing-library"`, task("bin/survey", `"LD_LIBRARY_PATH": "/opt/geo/lib"`), ""},
	})
}

func TestDockerfile(t *testing.T) {
	const file = "home/u/image/Dockerfile"
	runFormat(t, geo, true, []formatCase{
		{name: "healthy", path: file, text: "FROM debian AS base\nARG V=1\nENV ROOT=/opt/geo\nFROM base\nENV ROOT=/opt/x \\\n# note\n  PATH=$ROOT/bin:$PATH\n" +
			"ENV LD_LIBRARY_PATH /opt/geo/lib64:${LD_LIBRARY_PATH}\nRUN export PATH=/x:$PATH && absent\nRUN <<END\nENV PATH = x\nEND"},
		{name: "scratch", path: file, text: "FROM scratch\nENV PATH=/app"},
		{"own variable", file, "FROM debian\nENV A=/a \\\n    PATH=$A/bin:$PATH", `3 "set-in-same-instruction"`, "FROM debian\nENV A=/a\nENV PATH=$A/bin:$PATH", ""},
		{"clobbered", file, "FROM debian\nENV PATH=/opt/app/bin", `2 "clobbered-path"`, "FROM debian\nENV PATH=/opt/app/bin:${PATH}", ""},
		{"spaces", file, "FROM debian\nENV PATH = /a:$PATH", `2 "space-around-equals"`, "FROM debian\nENV PATH=/a:$PATH", ""},
		{"export", file, "FROM debian\nRUN export PATH=/a:$PATH", `2 "export-in-own-shell"`, "FROM debian\nENV PATH=/a:$PATH", ""},
		{"tilde is left for the author", file, "FROM debian\nENV PATH=~/bin:$PATH", `2 "unexpanded-text"`, "", ""},
		{"HOME", file, "FROM python:3\nENV PATH=$HOME/bin:$PATH", `2 "unset-in-image"`, "", ""},
		{"argument before FROM", file, "ARG V=1\nFROM debian\nENV PATH=/opt/$V/bin:$PATH", `3 "unset-in-image"`, "ARG V=1\nFROM debian\nARG V\nENV PATH=/opt/$V/bin:$PATH", ""},
		{name: "set by the image", path: file, text: "ARG CUDA_VERSION\nFROM nvidia/cuda:12\nENV PATH=/opt/$CUDA_VERSION:$PATH"},
		{"used before set", file, "FROM debian\nENV PATH=$A/bin:$PATH\nENV A=/a", `2 "late-setting"`, "", ""},
		{name: "HOME of another image", path: file, text: "FROM jupyter/base-notebook\nENV PATH=$HOME/bin:$PATH"},
	})
}
