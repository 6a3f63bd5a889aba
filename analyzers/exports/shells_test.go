package exports_test

import "testing"

func TestTypos(t *testing.T) {
	const right = "\n=>\nexport PATH=$PATH:/opt/geo/bin"
	runRows(t, linux, "home/u/.bashrc", "", map[string]string{
		"no equals":          `export PATH:/opt/geo/bin # want "= is missing"` + right,
		"no name":            `export $PATH:/opt/geo/bin # want "= is missing"` + right,
		"under sudo":         `sudo export PATH=$PATH:/opt/geo/bin # want "sudo runs only programs"` + right,
		"two dollars":        `export PATH=$$PATH:/opt/geo/bin # want "process number"` + right,
		"stray dollar":       `export PATH=$PATH:$/opt/geo/bin # want "expands nothing"` + right,
		"full-width colon":   `export PATH=$PATH：/opt/geo/bin # want "full-width"` + right,
		"array":              `export PATH=($PATH /opt/geo/bin) # want "array"` + right,
		"wildcard":           `export PATH=$PATH:/opt/g*/bin # want "wildcard"` + right,
		"braces outside":     "export PATH=/opt/geo/bin:{$PATH} # want \"braces\"\n=>\nexport PATH=/opt/geo/bin:${PATH}",
		"backquotes":         "export PATH=`/opt/geo/bin:$PATH` # want \"backquotes\"\n=>\nexport PATH=\"/opt/geo/bin:$PATH\"",
		"open quote":         "export PATH=\"/opt/geo/bin:$PATH\nalias l=ls\n-- want --\n/home/u/.bashrc:1 \"unclosed-quote\"\n=>\nexport PATH=\"/opt/geo/bin:$PATH\"\nalias l=ls",
		"open brace":         "export PATH=${PATH:/opt/geo/bin\n-- want --\n/home/u/.bashrc:1 \"unclosed-quote\"\n=>\nexport PATH=${PATH}:/opt/geo/bin",
		"one export":         "export G=/opt/geo PATH=$G/bin:$PATH # want \"late-setting\"\n=>\nexport G=/opt/geo; export PATH=$G/bin:$PATH",
		"list of numbers":    "export TORCH_CUDA_ARCH_LIST=8.0;8.6 # want \"semicolon\"\n=>\nexport TORCH_CUDA_ARCH_LIST=\"8.0;8.6\"",
		"pasted source":      "source “/etc/hosts” # want \"curly-quote\"",
		"continued in quote": "export PATH=\"/opt/geo/bin:\\\n$PATH\"",
		"never set":          "export CUDA_PATH=/opt/geo\nPATH=$CUDA_HOME/bin:$PATH # want \"no start-up file sets\"",
		"set elsewhere":      "PATH=$JAVA_HOME/bin:$PATH\n-- home/u/.profile --\nexport JAVA_HOME=/opt/jdk",
		"passphrase":         "export PATH=/opt/geo/bin:$PATH\nPASSWORD=correct horse # want \"the word after this setting\"",
		"jars":               `export CLASSPATH="/opt/geo/lib/*"`,
	})
}

func TestMiswrittenFolders(t *testing.T) {
	runRows(t, linux, "home/u/.bashrc", "", map[string]string{
		"kept backslash":   "PATH=\"$PATH:/opt/Map\\ Studio/bin\" # want \"backslashes\"\n=>\nPATH=\"$PATH:/opt/Map Studio/bin\"",
		"kept quotes":      `PATH="$PATH:'/opt/Map Studio/bin'" # want "keeps its quotes"`,
		"below home":       "PATH=~/opt/geo/bin:$PATH # want \"the folder is /opt/geo/bin\"\n=>\nPATH=/opt/geo/bin:$PATH",
		"another's home":   "PATH=/Users/me/sdk/bin:$PATH # want \"home folder\"\n=>\nPATH=/home/u/sdk/bin:$PATH",
		"library folder":   "PATH=/opt/geo/lib:$PATH # want \"holds no programs\"\n=>\nPATH=/opt/geo/bin:$PATH",
		"placeholder":      `PATH=/path/to/geo/bin:$PATH # want "placeholder"`,
		"after a question": "eval \"$(conda shell.bash hook 2>/dev/null)\"\nexport LD_LIBRARY_PATH=/opt/mesh-2.1/lib # want \"lib64\"",
		"both are listed":  "PATH=/Users/me/sdk/bin:/home/u/sdk/bin:$PATH",
		"private usr":      "PATH=~/usr/bin:~/bin:$PATH",
	})
}

func TestShortLivedSettings(t *testing.T) {
	const set, survey = "LD_LIBRARY_PATH=/opt/geo/lib", "/opt/geo/bin/survey"
	runRows(t, linux, "home/u/run.sh", "#!/bin/bash\n", map[string]string{
		"local":           "f() { declare -x " + set + "; } # want \"declare makes\"\nf\n" + survey + "\n=>\nf() { export " + set + "; }\nf\n" + survey,
		"local and used":  "f() { local -x " + set + "; " + survey + "; }\nf",
		"first command":   set + " cd /opt && " + survey + " # want \"first command\"\n=>\nexport " + set + "; cd /opt && " + survey,
		"own words":       "G=/opt/tools $G/bin/plot # want \"still empty\"\n=>\nexport G=/opt/tools; $G/bin/plot",
		"cut off":         set + " \\ \n" + survey + "\n-- want --\n/home/u/run.sh:2 \"backslash\"",
		"export as env":   "export " + set + " " + survey + " # want \"is not run\"\n=>\nexport " + set + "; " + survey,
		"after nohup":     "exec " + set + " " + survey + " # want \"program's name\"\n=>\nexec env " + set + " " + survey,
		"env -i":          "export " + set + " # want \"told by -i\"\nenv -i " + survey,
		"set -u":          "set -u\nexport " + set + ":$LD_LIBRARY_PATH # want \"set -u stops\"\n" + survey,
		"own spelling":    "GEO=/opt/geo\n$GEO/bin/survey # want \"missing-library\"\n=>\nGEO=/opt/geo\nexport LD_LIBRARY_PATH=\"$GEO/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}\"\n$GEO/bin/survey",
		"not on sudo's":   "PATH=/opt/tools/bin:$PATH\nsudo plot # want \"secure_path\"\n=>\nPATH=/opt/tools/bin:$PATH\nsudo /opt/tools/bin/plot",
		"starts again":    "if [ -z \"$AGAIN\" ]; then export AGAIN=1 " + set + "; exec \"$0\"; fi\n" + survey,
		"space in a path": "/opt/Map Studio/bin/mapper -v # want \"first space\"\n=>\n\"/opt/Map Studio/bin/mapper\" -v",
	})
}

func TestOtherShells(t *testing.T) {
	const machine = linux + `link /bin/sh dash
exe /usr/bin/srun
-- home/u/env.sh --
export LD_LIBRARY_PATH=/opt/geo/lib
-- home/u/job.sh --
#!/bin/bash
source /home/u/env.sh
/opt/geo/bin/survey
-- home/u/.bashrc --
case $- in *i*) ;; *) return;; esac
export LD_LIBRARY_PATH=/opt/geo/lib
`
	const survey = "\n/opt/geo/bin/survey"
	runRows(t, machine, "home/u/run.sh", "", map[string]string{
		"source in dash":   "#!/bin/sh\nsource ./env.sh # want \"wrong-shell\"" + survey + "\n=>\n#!/bin/sh\n. ./env.sh" + survey,
		"one not exported": "export GEO=/opt/geo\nLD_LIBRARY_PATH=$GEO/lib # want \"unexported\"",
		"there to source":  "#!/bin/sh\nexport PATH=$(dirname ${BASH_SOURCE[0]}):$PATH",
		"run by sh":        "#!/bin/bash\nsh job.sh # want \"dash has no source\"\n=>\n#!/bin/bash\nbash job.sh",
		"bash elsewhere":   "#!/usr/local/bin/bash\n. ./env.sh" + survey + "\n-- want --\n/home/u/run.sh:1 \"interpreter\"",
		"env with option":  "#!/usr/bin/env bash -e\n. ./env.sh" + survey + "\n-- want --\n/home/u/run.sh:1 \"one word\"",
		"option on #!":     "#!/bin/bash -a\nLD_LIBRARY_PATH=/opt/geo/lib" + survey,
		"early return":     "#!/bin/bash\n. ~/.bashrc" + survey + ` # want "missing-library"`,
		"spooled":          "#!/bin/bash\n#SBATCH -n 1\n. $(dirname $0)/env.sh # want \"spool\"" + survey,
		"nothing for srun": "#!/bin/bash\n#SBATCH --export=NONE\nexport LD_LIBRARY_PATH=/opt/geo/lib # want \"export=NONE\"\nsrun /opt/geo/bin/survey",
		"own module":       "#!/bin/bash\nmodule() { export LD_LIBRARY_PATH=/opt/$2/lib; }\nmodule load tools" + survey + ` # want "missing-library"`,
	})
}

func TestMacShells(t *testing.T) {
	const machine = `
-- machine --
macos 11.6 arm64
exe /opt/homebrew/opt/ruby/bin/ruby
exe /usr/bin/ruby
exe /usr/bin/readlink
-- etc/zprofile --
eval $(/usr/libexec/path_helper -s)
`
	runRows(t, machine, "Users/u/.zshrc", "", map[string]string{
		"Intel prefix":   "PATH=/usr/local/opt/ruby/bin:$PATH # want \"Intel\"\n=>\nPATH=/opt/homebrew/opt/ruby/bin:$PATH",
		"path as string": "path=/opt/homebrew/opt/ruby/bin:$path # want \"is an array\"\n=>\nPATH=/opt/homebrew/opt/ruby/bin:$PATH",
		"local path":     "f() { local path=$1; ls $path; } # want \"zsh-tied-path\"\nf /tmp",
		"BASH_SOURCE":    `PATH=$(dirname ${BASH_SOURCE[0]}):$PATH # want "wrong-shell"`,
		"old readlink":   `HERE=$(readlink -f /opt) # want "12.3"`,
		"with fallback":  `HERE=$(readlink -f /opt || echo /opt)`,
		"launchctl":      "launchctl setenv A=b # want \"no =\"\n=>\nlaunchctl setenv A b",
	})
	runRows(t, machine, "Users/u/.zshenv", "", map[string]string{
		"reordered": `PATH=/opt/homebrew/opt/ruby/bin:$PATH # want "path_helper"`,
		"appended":  `PATH=$PATH:/opt/homebrew/opt/ruby/bin`,
	})
	runRows(t, machine, "etc/paths.d/ruby", "", map[string]string{
		"a folder":    "/opt/homebrew/opt/ruby/bin",
		"a variable":  "$HOME/bin\n-- want --\n/etc/paths.d/ruby:1 \"path_helper does not expand\"",
		"a statement": "export PATH=/opt/x\n-- want --\n/etc/paths.d/ruby:1 \"one folder\"",
	})
	runRows(t, machine, "etc/launchd.conf", "", map[string]string{"unread": "setenv A b\n-- want --\n/etc/launchd.conf:1 \"10.10\""})
}

func TestOtherFormats(t *testing.T) {
	const machine = linux + "-- home/u/env.sh --\nexport GEO=${HOME}\n"
	runRows(t, machine, "home/u/.cshrc", "", map[string]string{
		"no parentheses": "set path = /opt/geo/bin $path # want \"parentheses\"\n=>\nset path = (/opt/geo/bin $path)",
		"not exported":   `set LD_LIBRARY_PATH = /opt/geo/lib # want "needs setenv"`,
		"a file for sh":  `source /home/u/env.sh # want "sh's syntax"`,
	})
	runRows(t, machine, "home/u/.config/fish/config.fish", "", map[string]string{"not exported": `set -g LD_LIBRARY_PATH /opt/geo/lib # want "needs -x"`})
	runRows(t, machine, "home/u/modulefiles/geo/1.lua", "", map[string]string{
		"misspelt": "setenv(\"LD_LIBARY_PATH\", \"/opt/geo/lib\")\n-- want --\n/home/u/modulefiles/geo/1.lua:1 \"misspelt\"\n=>\nsetenv(\"LD_LIBRARY_PATH\", \"/opt/geo/lib\")",
	})
	runRows(t, machine, "home/u/Makefile", "", map[string]string{
		"trailing space": "GEO = /opt/geo # want \"keeps the space\"\nall:\n\t$(GEO)/bin/survey",
		"own shell": "all:\n\texport LD_LIBRARY_PATH=/opt/geo/lib\n\t/opt/geo/bin/survey\n-- want --\n/home/u/Makefile:2 \"own-shell\"\n=>\n" +
			"all:\n\texport LD_LIBRARY_PATH=/opt/geo/lib; \\\n\t/opt/geo/bin/survey",
	})
	runRows(t, machine, "home/u/Dockerfile", "FROM debian\n", map[string]string{
		"command in ENV":  "ENV LD_LIBRARY_PATH=$(pwd)/lib\n-- want --\n/home/u/Dockerfile:2 \"runs no command\"",
		"lone activation": "RUN . /v/bin/activate\n-- want --\n/home/u/Dockerfile:2 \"activate\"",
		"activated, used": "RUN . /v/bin/activate && pip install x",
		"stub stays":      "RUN ln -s libcuda.so /c/stubs/libcuda.so.1\nENV LD_LIBRARY_PATH=/c/stubs\n-- want --\n/home/u/Dockerfile:3 \"cuda-stub-library\"",
		"stub in a stage": "RUN ln -s libcuda.so /c/stubs/libcuda.so.1\nENV LD_LIBRARY_PATH=/c/stubs\nFROM debian",
	})
}
