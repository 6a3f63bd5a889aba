package docker

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"ldlens/internal/machine"
	"ldlens/internal/script"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// option returns the value of one of the present instruction's options, and whether it is given. An argument is taken to have its default.
func (b *builder) option(name string) (string, bool) {
	for _, option := range b.options {
		given, value, _ := strings.Cut(b.lexer("").Word(scan.Over(option)).Value.Likely().String(), "=")
		if given == name {
			return value, true
		}
	}
	return "", false
}

// operands returns the present instruction's words after its options. An argument is taken to have its default.
func (b *builder) operands() []script.Word {
	lexer, words := b.lexer(""), execForm(b.rest)
	for i, word := range words {
		words[i] = flat.Lexer{Special: lexer.Special, Expand: lexer.Expand}.Word(scan.Over(word.Span))
	}
	if words == nil {
		words = lexer.Words(b.rest)
	}
	for i := range words {
		words[i].Value = words[i].Value.Likely()
	}
	return words
}

// A destination is where a COPY or ADD instruction puts its sources.
type destination struct {
	path     string
	isFolder bool // it is spelt as one
}

// copy carries out a COPY or ADD instruction.
func (b *builder) copy() {
	words := b.operands()
	if len(words) < 2 {
		return
	}
	written := words[len(words)-1].Value
	name, known := b.Absolute(written)
	if _, keepsParents := b.option("--parents"); !known || keepsParents {
		b.Raise(script.Built)
		return
	}
	last := path.Base(written.String())
	to := destination{path.Clean(name), strings.HasSuffix(name, "/") || last == "." || len(words) > 2 || b.machine().IsFolder(path.Clean(name))}
	from, isFromImage := b.option("--from")
	_, excludes := b.option("--exclude")
	for _, word := range words[:len(words)-1] {
		name, known := word.Text()
		switch other := b.stages[strings.ToLower(from)]; {
		case known && other != nil && other.machine != nil && !strings.ContainsAny(name, wildcards):
			b.MoveTo(b.machine().CopyFrom(other.machine, path.Join("/", name), to.path, to.isFolder, word.Span))
		case !known || isFromImage || excludes || !b.copyFromContext(word, to):
			b.MoveTo(b.machine().Unknown(to.path))
		}
	}
	if mode, _ := b.option("--chmod"); strings.ContainsAny(mode, "1357xX…") {
		b.MoveTo(b.machine().Chmod(to.path))
	}
}

const wildcards = "*?["

// unpacked are the endings of what ADD unpacks.
var unpacked = strings.Fields(".tar .gz .tgz .bz2 .tbz2 .xz .txz .zst")

// copyFromContext lays the files that a word names, and reports whether those are all that it will name.
func (b *builder) copyFromContext(word script.Word, to destination) bool {
	home, name := b.View.Home(), path.Join("/", word.Value.String())
	if b.context == "" || b.verb == "ADD" && slices.Contains(unpacked, path.Ext(name)) {
		return false
	}
	ignored := ignoredIn(home, b.context, b.keyword.File)
	matches := home.Glob(machine.EscapeGlob(b.context) + strings.TrimSuffix(name, "/"))
	for _, match := range matches {
		info := home.Stat(match)
		if !machine.Within(info.Path, b.context) {
			return false
		}
		layer := machine.Layer{At: to.path, From: info.Path}
		if ignored != nil {
			layer.Omit = ignored
		}
		isIntoFolder := to.isFolder || len(matches) > 1
		if !info.IsFolder() && isIntoFolder {
			layer.At = path.Join(to.path, path.Base(match))
		}
		b.MoveTo(b.machine().Lay(layer, info.IsFolder(), word.Span))
	}
	return len(matches) > 0
}

// An ignoreFile is what a .dockerignore keeps out of a context.
type ignoreFile struct {
	context string
	mu      sync.Mutex // the matcher compiles its patterns as it goes
	matcher *patternmatcher.PatternMatcher
}

// ignoredIn returns what is kept out of a Dockerfile's context, or nil.
func ignoredIn(view *machine.View, context string, dockerfile *source.File) *ignoreFile {
	file, err := view.Text(dockerfile.Path + ".dockerignore")
	if err != nil {
		file, err = view.Text(context + "/.dockerignore")
	}
	if err != nil {
		return nil
	}
	type key struct{ context string }
	return source.Derive(file, key{context}, func() *ignoreFile {
		patterns, _ := ignorefile.ReadAll(strings.NewReader(file.Text)) // a build would stop at what cannot be read
		matcher, err := patternmatcher.New(patterns)
		if err != nil {
			return nil
		}
		return &ignoreFile{context: context, matcher: matcher}
	})
}

// Omits reports whether a real path is kept out. An exception may bring back something below a folder, so then only files are.
func (f *ignoreFile) Omits(name string, isFolder bool) bool {
	if name == f.context || isFolder && f.matcher.Exclusions() {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	matches, _ := f.matcher.MatchesOrParentMatches(strings.TrimPrefix(name, f.context+"/"))
	return matches
}
