package opened

// This file reads Ruby and Perl by their lines and their indentation.

import (
	"iter"
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// A codeLine is a line of Ruby or Perl.
type codeLine struct {
	words []string // without quotes, brackets, semicolons and comments
	// block is the first word of the nearest line above that is indented less, or "" at the top level.
	block string
	span  source.Span // the line itself in the user's own code, and else what leads to it
}

// lines yields the lines of a file up to its first here-document, without its documentation.
func (s *scripted) lines(file *source.File, reason source.Span) iter.Seq[codeLine] {
	return func(yield func(codeLine) bool) {
		type opener struct {
			indent int
			word   string
		}
		openers, end, isProse := []opener{{indent: -1}}, 0, false
		isOwn := file.Path != "" && isUsers(s.view, file.Path) && !(layout.Names{"gems", "perl", "perl5", "site_perl"}).In(file.Path)
		for text := range strings.Lines(file.Text) {
			start := end
			end += len(text)
			text, _, _ = strings.Cut(" "+strings.TrimPrefix(text, "\ufeff"), " # ")
			words := strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`"'();`, r) })
			switch {
			case len(words) == 0 || words[0][0] == '#':
				continue
			case strings.HasPrefix(text, " ="):
				isProse = words[0] != "=end" && words[0] != "=cut"
				continue
			case isProse:
				continue
			case s.isLost || words[0] == "__END__" || words[0] == "__DATA__" || slices.ContainsFunc(words, opensHereDocument):
				return
			}
			indent := len(text) - len(strings.TrimLeft(text, " \t"))
			for openers[len(openers)-1].indent >= indent {
				openers = openers[:len(openers)-1]
			}
			line := codeLine{words: words, block: openers[len(openers)-1].word, span: reason}
			if isOwn {
				line.span = file.Span(start, start+len(strings.TrimSpace(text))+indent-1)
			}
			s.isLost = slices.Contains(words, "exec") && isOwn
			word := words[0]
			if word == "{" || word == "BEGIN" { // such a block always runs
				word = line.block
			}
			openers = append(openers, opener{indent, word})
			if !yield(line) {
				return
			}
		}
	}
}

func opensHereDocument(word string) bool { return strings.HasPrefix(word, "<<") && word != "<<" }

// rubyPathChanges are the first words of the lines that change where Ruby finds modules.
var rubyPathChanges = layout.Names{"$:*", "$LOAD_PATH*", "gem", "Bundler.*"}

func (s *scripted) readRuby(file *source.File, reason source.Span) {
	// A gem first tries a build for this very Ruby, by a name that it works out, and then the one that was compiled here.
	triedComputed := false
	for line := range s.lines(file, reason) {
		first, name := line.words[0], line.words[len(line.words)-1]
		isFallback := triedComputed && line.block == "rescue"
		s.isLost = s.isLost || rubyPathChanges.Has(first) || strings.HasPrefix(name, "bundler/")
		switch {
		case first == "return" && line.block == "":
			return
		case len(line.words) != 2 || first != "require" && first != "require_relative":
		case line.block == "begin":
			triedComputed = strings.Contains(name, "#{")
		case isFallback:
			s.load(s.find(name+s.view.System().ExtensionSuffix), line.span)
		case line.block != "":
		case first == "require":
			s.requireRuby(name, line.span)
		case file.Path != "":
			s.load(firstOf(s.view, s.rubyFiles(path.Join(path.Dir(file.Path), name))), line.span)
		}
	}
}

func (s *scripted) rubyFiles(name string) []string {
	if stem, isExtension := strings.CutSuffix(name, ".so"); isExtension {
		return []string{stem + s.view.System().ExtensionSuffix}
	}
	return []string{strings.TrimSuffix(name, ".rb") + ".rb", name + s.view.System().ExtensionSuffix}
}

func (s *scripted) requireRuby(name string, span source.Span) {
	file := s.find(s.rubyFiles(name)...)
	if strings.HasPrefix(name, "./") && s.dir != "" || path.IsAbs(name) {
		file = firstOf(s.view, s.rubyFiles(path.Clean(machine.Join(s.dir, name))))
	}
	s.load(file, span)
}

func firstOf(view *machine.View, files []string) string {
	if i := slices.IndexFunc(files, func(file string) bool { return view.Stat(file).IsFile() }); i >= 0 {
		return files[i]
	}
	return ""
}

func (s *scripted) readPerl(file *source.File, reason source.Span) {
	module := ""
	for line := range s.lines(file, reason) {
		first, name := line.words[0], line.words[min(1, len(line.words)-1)]
		switch {
		case line.block != "" || slices.Contains(line.words, "if") || slices.Contains(line.words, "unless"):
		case first == "package" && module == "":
			module = name
		case first == "use" && name == "lib":
			s.isLost = true
		case first == "use":
			s.requirePerl(name, line.span)
		case slices.Contains([]string{"XSLoader::load", "bootstrap", "__PACKAGE__->bootstrap"}, first):
			folder := strings.ReplaceAll(module, "::", "/")
			if top, isModule := strings.CutSuffix(file.Path, folder+".pm"); isModule {
				s.load(firstFile(s.view, []string{top + "auto/" + folder}, path.Base(folder)+s.view.System().ExtensionSuffix), line.span)
			}
		}
	}
}

func (s *scripted) requirePerl(name string, span source.Span) {
	s.load(s.find(strings.ReplaceAll(name, "::", "/")+".pm"), span)
}
