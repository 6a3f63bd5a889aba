package shown

import (
	"slices"
	"strings"
	"sync"

	"ldlens/internal/env"
	"ldlens/internal/lazy"
)

func oneOf(words string) func(string) bool {
	list := sync.OnceValue(func() []string { return strings.Fields(words) })
	return func(word string) bool { return slices.Contains(list(), word) }
}

// The keywords of all formats, by what follows them.
var (
	leadsToCommand = oneOf(`if then else elif do while until ! { - time exec env sudo nohup command and or not
		RUN CMD ENTRYPOINT run command script Environment ExecStart ExecStartPre ExecStartPost ExecStop ExecReload Exec`)
	leadsToName = oneOf(`export declare local readonly typeset unset for foreach set SET setenv unsetenv override ENV ARG
		prepend-path append-path prepend_path append_path pushenv`)
	takesFolder    = oneOf("-I -L -F")
	isOtherKeyword = oneOf(`in fi done esac end endif true false on off ON OFF pipefail load activate shellenv init install build run test all clean
		FROM COPY ADD WORKDIR USER AS PROPERTIES PRIVATE PUBLIC APPEND`)
)

var (
	reference = lazy.Regexp(`\$+(?:(?:ENV)?\{(?:env:|[#!])?[\w@]+|\(\w+\)|[A-Za-z_]\w*|[\d@*#?!^]|$)|@(?:rpath|loader_path|executable_path)|^%[a-zA-Z]`)
	// A key in base64 may start with a slash too, but hardly with a folder's name in small letters.
	pathStart = lazy.Regexp(`^(?:(?:~[a-z]*|\.\.?)(?:/|$)|/(?:[a-z]*(?:32|64)?$|(?:[a-z][a-z0-9_.-]*|Users|Applications|Library|System|Volumes|Developer)/))`)
	fileName  = lazy.Regexp(`^[\w./+-]+\.(?:so[.\d]*|dylib|node|a|o|c|cc|cpp|cu|h|f90|sh|csh|py|js|jar|txt|json|ya?ml|toml|conf|cfg|csv|log)$`)
	errorWord = lazy.Regexp(`^(?:[\w.]*(?:Error|Exception)|(?i:error|warning|fatal|thread|main|no|such|file|directory|found|using|try)):?$`)
	number    = lazy.Regexp(`^\d\d?(?:\.\d\d?)*$`)
	// The value of a short option may follow it at once, as in -pWORD.
	option       = lazy.Regexp(`^(?:--[a-z][a-z0-9_-]*|-[A-Za-z]{1,3}\d?|-l[a-z][\w+-]*|-(?:rpath|rpath-link|shared|soname|install_name|arch|gencode|ccbin|fPIC))$`)
	definition   = lazy.Regexp(`^-D[\w.]+$`)
	programName  = lazy.Regexp(`^[@-]?[a-z_][a-z0-9_.+-]{0,30}$`)
	variableName = lazy.Regexp(`^(?:ENV\{\w+\}|[A-Za-z_][\w.-]*)$`)
)

func isVariableName(word string) bool { return env.IsName(word) || variableName().MatchString(word) }

// isAddress reports whether text holds a URL, any part of which may give access.
func isAddress(text string) bool { return strings.Contains(text, "://") }

// isHarmless reports whether a word may be shown wherever it stands.
func isHarmless(word string) bool {
	if strings.HasPrefix(word, "-") && option().MatchString(word) || isKnown(word) || isOtherKeyword(word) {
		return true
	}
	if len(word) > 2 && takesFolder(word[:2]) {
		word = "./" + word[2:]
	}
	// A reference starts a path as a tilde does.
	if strings.ContainsAny(word, "$@%") {
		word = reference().ReplaceAllString(word, "~")
	}
	for entry := range strings.SplitSeq(word, ":") {
		entry = strings.Trim(strings.ReplaceAll(entry, "}", ""), `{+-?%*@!\`)
		if entry != "" && !pathStart().MatchString(entry) && !fileName().MatchString(entry) && !number().MatchString(entry) {
			return false
		}
	}
	return true
}
