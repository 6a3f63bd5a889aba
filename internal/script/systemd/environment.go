package systemd

import (
	"path"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/dotenv"
	"ldlens/internal/script/flat"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// setEnvironment builds the environment of the unit's commands, in systemd's order.
func (u *unit) setEnvironment() {
	user := u.last("User").Text()
	if u.isUsers() || user != "" && path.Base(u.Env.Likely("HOME")) == user {
		flat.Fresh(u.Evaluator, platform.Linux, u.searchPath(), "HOME", "USER")
	} else {
		flat.Fresh(u.Evaluator, platform.Linux, u.searchPath())
	}
	if u.has("RootDirectory", "RootImage", "BindPaths", "BindReadOnlyPaths", "ExtensionImages", "MountImages") {
		u.Raise(script.OtherMachine)
	}
	u.inherit()
	for _, name := range u.wordsOf("PassEnvironment") {
		u.Forget(name, source.Span{})
	}
	for _, value := range u.settings["Environment"] {
		u.environment(value)
	}
	for _, value := range u.settings["EnvironmentFile"] {
		u.environmentFile(value)
	}
	if u.has("PAMName") || u.hasIgnored {
		u.Env = u.Env.Doubted(source.Span{})
	}
	for _, word := range u.wordsOf("UnsetEnvironment") {
		name, value, onlyIf := strings.Cut(word, "=")
		if !onlyIf || scan.Is(u.Env.Get(name).Value, value) {
			u.Env = u.Env.Without(name)
		}
	}
}

func (u *unit) wordsOf(key string) (texts []string) {
	for _, value := range u.settings[key] {
		for _, word := range u.lexer().Words(value) {
			texts = append(texts, word.Value.String())
		}
	}
	return texts
}

// searchPath returns the folders in which a bare program is sought, which are also the PATH that it gets by default.
func (u *unit) searchPath() string {
	if u.has("ExecSearchPath") {
		return strings.Join(u.wordsOf("ExecSearchPath"), ":")
	}
	return platform.Linux.System().ServicePath
}

// inherit adds what the manager gives to all its units.
func (u *unit) inherit() {
	if u.manager == nil {
		return
	}
	var files []*source.File
	for _, name := range u.inHome(u.manager.settings) {
		if file, err := u.View.Text(name); err == nil {
			files = append(files, file)
		}
		files = append(files, flat.Layered(u.View, []string{name + ".d"})...)
	}
	if u.manager.user {
		dotenv.ReadSession(u.Evaluator, nil)
	}
	for _, file := range files {
		for _, entry := range flat.Entries(file) {
			if entry.Section == "Manager" && entry.Key.Text() == "DefaultEnvironment" {
				u.Enter(file, source.Span{}, func() { u.environment(entry.Value) })
			}
		}
	}
}

func (u *unit) environment(value source.Span) {
	c := scan.Over(value)
	if c.Accept("export ") {
		u.Mistake(script.Mistake{
			Rule: "foreign-syntax", Weight: script.Remark, Span: c.Since(value.Start), Message: "export means nothing to systemd",
			Title: "Remove export", Edits: c.Since(value.Start).Replace(""),
		})
	}
	settings := c.Span
	if name := c.Name(); flat.Unspaced(u.Evaluator, name, c.Span, "does not get its value") {
		return
	}
	if scan.Pasted(u.Evaluator, settings, "systemd") {
		u.Env = u.Env.Doubted(settings)
		return
	}
	words := u.lexer().Words(settings)
	isPair := false
	for i, word := range words {
		afterPair := isPair
		isPair = flat.SetPair(u.Evaluator, u.syntax, word)
		if afterPair && !isPair {
			u.reportCut(words[i-1], word)
		}
	}
}

// reportCut reports a value that ends at a space, where its author went on. Systemd drops a word that is no setting.
func (u *unit) reportCut(pair, dropped script.Word) {
	name, value, _ := strings.Cut(pair.Value.String(), "=")
	last, rest := value[strings.LastIndexByte(value, ':')+1:], dropped.Value.String()
	isRemark := scan.Over(dropped.Span).At("#;(") || !strings.ContainsAny(rest, "/:") && u.View.Stat(last).Exists()
	whole := pair.Span.Union(dropped.Span)
	if isRemark || !scan.WellKnown(name) || env.About(name).Role == env.Option || strings.ContainsAny(whole.Text(), `"'`) {
		return
	}
	mistake := script.Mistake{Rule: "unquoted-space", Span: whole, Message: name + " ends at the space, and systemd drops the rest"}
	gap := pair.Span.After().Union(dropped.Span.Before())
	switch folder, _, _ := strings.Cut(last+" "+rest, ":"); {
	case last == "" || strings.HasPrefix(rest, ":"):
		mistake.Title, mistake.Edits = "Join the two parts", gap.Replace("")
	case strings.HasPrefix(rest, "/") && env.About(name).IsList():
		mistake.Title, mistake.Edits = "Put a colon between the folders", gap.Replace(":")
	case gap.Text() == " ":
		mistake.Title, mistake.Edits = "Quote the setting", whole.Replace(`"`+whole.Text()+`"`)
		mistake.Choice = !u.View.Stat(folder).Exists()
	}
	if strings.Contains(gap.Text(), `\`) {
		mistake.Message = name + " ends at the line's end, which systemd takes for a space, and the rest is dropped"
	}
	u.Mistake(mistake)
	u.Forget(name, whole)
}

func (u *unit) environmentFile(value source.Span) {
	word, optional := u.absolutePath("EnvironmentFile", value, "systemd does not read this file")
	read := func(file *source.File) { dotenv.Systemd.Read(u.Evaluator, file) }
	pattern, known := word.Text()
	if !known || !strings.ContainsAny(pattern, "*?[") {
		u.Source(word, optional || u.guarded, read)
		return
	}
	names := u.View.Glob(pattern)
	if names == nil && u.manager == nil {
		u.Opaque(word.Span)
	}
	for _, name := range names {
		u.Source(script.Word{Value: env.Computed(name, word.Span), Span: word.Span}, true, read)
	}
}
