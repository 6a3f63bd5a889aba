package fish

import (
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/listshell"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

var (
	// listSyntax is for a value written as words, and joinedSyntax for one word with colons in it.
	listSyntax = &env.Syntax{
		Reader: "fish", Separator: " ", Quote: listshell.QuoteItem, Expand: scan.Expander("$", ""), Export: export, Prepend: prepend, Source: "source",
		KeepOld: func(a *env.Assignment) []source.Edit { return a.ValueSpan.After().Replace(" $" + a.Name) },
	}
	joinedSyntax = &env.Syntax{
		Reader: "fish", Separator: ":", Quote: listshell.Quote, Expand: expandInWord, Export: export, KeepOld: scan.KeepOld("$", ""),
		Guard: ownWord,
	}
)

// expandInWord quotes a search path that may be unset, since it would otherwise take the rest of its word with it.
func expandInWord(a *env.Assignment, at source.Span, name string) []source.Edit {
	if name == a.Name && a.Old.Set != env.Yes && scan.QuoteAt(a.ValueSpan, at) == 0 {
		return at.Replace(`"$` + name + `"`)
	}
	return scan.Expander("$", "")(a, at, name)
}

// ownWord makes an expansion a word of its own, in place of the colon that joins it to the rest.
func ownWord(a *env.Assignment, at source.Span, name string) []source.Edit {
	switch text, quote := a.ValueSpan.Text(), strings.Trim(string(scan.QuoteAt(a.ValueSpan, at)), "\x00"); {
	case !strings.HasPrefix(a.Span.Text(), "set "):
	case strings.HasSuffix(text, ":$"+name+quote):
		return a.ValueSpan.Slice(len(text)-len(":$"+name+quote), len(text)).Replace(quote + " $" + name)
	case strings.HasPrefix(text, quote+"$"+name+":"):
		return a.ValueSpan.Slice(0, len(quote+"$"+name+":")).Replace("$" + name + " " + quote)
	}
	return nil
}

func export(a *env.Assignment) []source.Edit {
	if !strings.HasPrefix(a.Span.Text(), "set") {
		return nil
	}
	return a.NameSpan.Before().Replace("-x ")
}

func prepend(statement source.Span, name, folder string) []source.Edit {
	quoted, ok := listshell.Quote(&env.Assignment{}, source.Span{}, folder)
	if !ok || !scan.StartsLine(statement) {
		return nil
	}
	return scan.InsertLine(statement, "set -gx "+name+" "+quoted+" $"+name)
}

// isPath reports whether fish splits a variable at colons, and joins it with them.
func isPath(name string) bool { return strings.HasSuffix(name, "PATH") }

func joined(name string, items []script.Word) env.Value {
	if isPath(name) {
		return listshell.SearchPath(items)
	}
	return env.Join(scan.Values(items), " ")
}

func (sh *shell) lookup(name string, at source.Span, assigning string) []script.Word {
	switch {
	case name == "argv":
		return sh.Args
	case name == "PWD" && sh.Dir != "":
		return []script.Word{{Value: env.Computed(sh.Dir, at)}}
	case !env.IsName(name) || name == "PWD":
		return []script.Word{scan.Unknown(at)}
	}
	// An unset variable takes the word that it is in with it, so it can leave no stray text.
	variable := sh.Lookup(name, at, name == assigning)
	if isPath(name) && variable.Items == nil && variable.Set != env.No && variable.Value.Empty() != env.Yes {
		return listshell.Folders(variable.Value, name, at, assigning)
	}
	return listshell.Listed(variable, name, at, assigning)
}

var longOptions = map[string]string{
	"--export": "x", "--unexport": "u", "--global": "g", "--universal": "U", "--local": "l", "--function": "f", "--erase": "e", "--query": "q",
	"--append": "a", "--prepend": "p", "--path": "P", "--move": "m", "--": "",
}

// options returns a command's options as letters, with ? for one that is not known, and the words after them.
func options(words []source.Span) (letters string, rest []source.Span) {
	for ; len(words) > 0 && strings.HasPrefix(words[0].Text(), "-"); words = words[1:] {
		letter, known := longOptions[words[0].Text()]
		letters += letter
		if !known {
			letters += strings.ReplaceAll(words[0].Text()[1:], "-", "?")
		}
	}
	return letters, words
}

func (sh *shell) set(s *block.Statement) env.Truth {
	flags, words := options(s.Words)
	has := func(letters string) bool { return strings.ContainsAny(flags, letters) }
	if len(words) == 0 || has("Sn") && !has("?") || scan.Misassigned(sh.Evaluator, "fish's set", words) {
		return env.Maybe
	}
	name := env.NamePrefix(words[0].Text())
	whole := name == words[0].Text()
	switch {
	case has("q") && whole && len(words) == 1 && flags == "q":
		return sh.Lookup(name, words[0], true).Set
	case has("q"):
	case name == "" || !whole && words[0].Text()[len(name)] != '[':
		sh.Opaque(s.Span)
	case has("e") && len(words) == 1 && whole && flags == "e" && !sh.isLocal(name):
		sh.Env = sh.Env.Without(name)
	case has("e?P") || !whole:
		for _, word := range words {
			sh.Forget(env.NamePrefix(word.Text()), s.Span)
		}
	default:
		sh.assign(s.Span, words[0], words[1:], flags)
	}
	return env.Maybe
}

// Beside set's own options, a setting's flags may have these marks, which no option is.
const (
	forOneCommand = "1"
	// unwritten is the variable of a loop, or a function's argument.
	unwritten = "*"
)

func (sh *shell) assign(statement, name source.Span, value []source.Span, flags string) {
	a := listshell.Assignment(statement, name, value, listSyntax)
	if strings.Contains(a.ValueSpan.Text(), ":") || len(value) == 1 && !strings.HasPrefix(statement.Text(), "set ") {
		a.Syntax = joinedSyntax
	}
	items := sh.Words(value, a.Name)
	if len(items) == 0 && sh.Env.Get(a.Name).Set == env.No && a.Syntax == joinedSyntax && env.About(a.Name).IsList() && strings.Contains(a.ValueSpan.Text(), "$"+a.Name) {
		sh.Mistake(script.Mistake{
			Rule: "vanishing-word", Span: a.ValueSpan, Title: "Make $" + a.Name + " a word of its own", Edits: ownWord(a, a.ValueSpan, a.Name),
			Message: a.Name + " ends up empty: it is not set yet, and fish drops the whole word that holds an unset variable",
		})
		items = []script.Word{scan.Unknown(a.ValueSpan)}
	}
	if strings.Contains(flags, "a") {
		items = slices.Concat(sh.lookup(a.Name, name, a.Name), items)
	} else if strings.Contains(flags, "p") {
		items = slices.Concat(items, sh.lookup(a.Name, name, a.Name))
	}
	sh.store(a, items, flags)
}

func (sh *shell) store(a *env.Assignment, items []script.Word, flags string) {
	has := func(letters string) bool { return strings.ContainsAny(flags, letters) }
	setting := script.Setting{Assignment: a, Export: has("x")}
	_, exists := sh.Env.Lookup(a.Name)
	switch {
	case has(forOneCommand):
		setting.Scope = script.OneCommand
	case has("l"):
		setting.Scope = script.Local
		sh.Locals = append(sh.Locals, sh.hidden(a.Name))
	case has("f") || !has("gU") && !exists:
		if sh.inFunction != nil {
			setting.Scope = script.Local
			*sh.inFunction = append(*sh.inFunction, sh.hidden(a.Name))
		}
	}
	if has(unwritten) {
		setting.Scope = script.Loop
	}
	if a.Name == "PATH" {
		items = slices.Clone(items)
		for i := range items {
			if items[i].Value.Empty() == env.Yes {
				items[i].Value = env.Computed(".", items[i].Span)
			}
		}
	}
	a.Value = joined(a.Name, items)
	sh.Assign(setting)
	if !isPath(a.Name) || len(items) == 0 {
		sh.SetItems(a.Name, items)
	}
	switch {
	case has("u"):
		sh.SetExported(a.Name, env.No)
	case has("U") && a.Old.Set == env.Yes, has("gU") && sh.isLocal(a.Name):
		sh.Forget(a.Name, a.Span) // a variable of a narrower scope hides it
	}
	switch a.Name {
	case "argv":
		sh.Args = items
	case "fish_user_paths":
		sh.Forget("PATH", a.Span)
	}
}

// hidden returns a variable as it is, before a local one hides it.
func (sh *shell) hidden(name string) block.Local {
	return block.Local{Name: name, Outer: sh.Env.Get(name)}
}

func (sh *shell) isLocal(name string) bool {
	return slices.ContainsFunc(sh.Locals, func(local block.Local) bool { return local.Name == name })
}

// pair splits NAME=VALUE as written.
func pair(word source.Span) (name source.Span, value []source.Span, ok bool) {
	name, rest, found := scan.Cut(word, "=")
	return name, []source.Span{rest}, found && env.IsName(name.Text())
}

// exportPairs is fish's function for those who are used to sh.
func (sh *shell) exportPairs(s *block.Statement) {
	for _, word := range s.Words {
		name, value, ok := pair(word)
		switch {
		case env.IsName(word.Text()):
			sh.SetExported(word.Text(), env.Yes)
		case !ok:
			sh.Opaque(word)
		case len(sh.Words(value, name.Text())) != 1 || strings.HasPrefix(value[0].Text(), "~"):
			sh.Forget(name.Text(), word) // it runs once for each combination
			sh.SetExported(name.Text(), env.Yes)
		default:
			sh.assign(s.Span, name, value, "gx")
		}
	}
}

// addPath is fish_add_path, which passes over a folder that does not exist.
func (sh *shell) addPath(s *block.Statement) {
	flags, words := options(s.Words)
	old := sh.Env.Get("PATH").Value
	var added []script.Word
	for _, folder := range sh.Words(words, "") {
		name, _ := folder.Text()
		exists, listed := sh.TestFile('d', folder.Value), scan.Contains(scan.Items(old), folder.Value)
		if exists == env.Yes && listed == env.No && path.IsAbs(name) && path.Clean(name) == name {
			added = append(added, folder)
		} else if exists != env.No {
			added = append(added, scan.Unknown(folder.Span))
		}
	}
	if added == nil {
		return
	}
	items := slices.Concat(added, listshell.Folders(old, "PATH", s.Span, "PATH"))
	if strings.ContainsAny(flags, "a?n") {
		items = []script.Word{{Value: listshell.SearchPath(items).Doubted(s.Span)}}
	}
	sh.store(&env.Assignment{Name: "PATH", Span: s.Span, NameSpan: s.Head(), ValueSpan: scan.Cover(words), Syntax: listSyntax}, items, "gx")
}
