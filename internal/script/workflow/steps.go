package workflow

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/loader"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
	"ldlens/internal/script/sh"
	"ldlens/internal/script/yamltext"
	"ldlens/internal/source"
)

func (j *job) step(step yamltext.Node) {
	action, code := step.Get("uses"), step.Get("run")
	at := action.Or(code).Word().Span
	if !at.Valid() || !j.Spend(at) {
		return
	}
	declared, added := j.declared, j.added
	test := j.holds(step.Get("if"))
	j.Branch(test, at, func() {
		if action.Exists() {
			j.use(step, at)
		} else {
			j.runStep(step, at)
		}
	}, nil)
	if test == env.Maybe {
		j.declared, j.added = env.Merge(declared, j.declared, at), env.Either(added, j.added, at)
	}
}

// quietActions change neither the variables of later steps nor what is installed.
var quietActions = strings.Fields(`actions/upload-artifact actions/upload-pages-artifact actions/cache/save
	docker/login-action docker/setup-buildx-action docker/metadata-action dorny/paths-filter`)

// fetchingActions bring files, and set no variable.
var fetchingActions = strings.Fields("actions/download-artifact actions/cache actions/cache/restore")

func (j *job) use(step yamltext.Node, at source.Span) {
	for _, input := range step.Get("with").Pairs() {
		j.noteUse(input.Key.Word().Span, input.Value)
	}
	name, version, _ := strings.Cut(strings.ToLower(step.Get("uses").Text()), "@")
	switch {
	case name == "actions/checkout":
		j.checkNode(version, at)
		j.checkOut(step.Get("with"), at)
	case slices.Contains(fetchingActions, name):
		j.Raise(script.Built)
	case strings.HasPrefix(name, "actions/setup-"):
		j.setUpLanguage(name)
	case !slices.Contains(quietActions, name):
		j.Raise(script.Built)
		j.mayHaveSetAnything(at)
	}
}

// noteUse records text that goes to code which cannot be followed, so that no fix changes a variable in it.
func (j *job) noteUse(at source.Span, text yamltext.Node) {
	if j.Recording() {
		span := text.Word().Span
		j.NoteCall(script.Builtin, script.Word{Value: env.Text("uses"), Span: at}, script.Word{Value: env.Opaque(span), Span: span})
	}
}

// setUpLanguage follows one of GitHub's own actions that install a language's tools outside the workspace.
func (j *job) setUpLanguage(action string) {
	j.MoveTo(j.machine().Install(action))
	j.declared, j.Env = j.declared.Opened(), j.Env.Opened()
	j.mayHaveAddedFolders("PATH", source.Span{})
	if action == "actions/setup-python" && j.system == "Linux" {
		variable := j.Env.Get("LD_LIBRARY_PATH")
		folders := env.Text("/opt/hostedtoolcache/Python/lib")
		if variable.Set != env.No {
			folders = env.Concat(folders, env.Text(":"), variable.Value)
		}
		variable.Value, variable.Set, variable.Exported = folders, env.Yes, env.Yes
		j.Env = j.Env.With("LD_LIBRARY_PATH", variable)
	}
}

// checkNode reports a container that is too old for the Node.js with which the runner starts a version of actions/checkout.
func (j *job) checkNode(version string, at source.Span) {
	const firstOnNode20, needed = 4, "GLIBC_2.28"
	major, _ := strconv.Atoi(strings.Split(strings.TrimPrefix(version, "v"), ".")[0])
	system := j.machine().Newest()
	isReplaced := j.node.Get("container", "volumes").Exists() || j.machine().Disturbances() > 0
	if j.inContainer && !isReplaced && major >= firstOnNode20 && system != nil && system.Loader == loader.Glibc && !system.Has(needed) {
		j.Mistake(script.Mistake{
			Rule: "newer-system", Span: at,
			Message: "the action will not start: its Node.js needs glibc 2.28, and " + j.machine().Title + " stops at " + system.Newest("GLIBC"),
		})
	}
}

func (j *job) checkOut(options yamltext.Node, at source.Span) {
	below, known := j.expanded(options.Get("path")).Value.Known()
	folder := path.Clean(machine.Join(j.workspace, below))
	switch {
	case !known:
		j.Raise(script.Built)
	case options.Get("repository").Exists() || options.Get("sparse-checkout").Exists():
		j.MoveTo(j.machine().Hide(folder))
	default:
		j.MoveTo(j.machine().Lay(machine.Layer{At: folder, From: j.repository}, true, at))
	}
}

// setting returns a step's shell or working-directory, which the job or the workflow may give.
func (j *job) setting(step yamltext.Node, key string) script.Word {
	return j.expanded(step.Get(key).Or(j.node.Get("defaults", "run", key)).Or(j.top.Get("defaults", "run", key)))
}

// shellOf returns the program that runs a step, or "" if it is none of sh's family or is not known.
func (j *job) shellOf(step yamltext.Node) (shell string, readsProfile bool) {
	words := strings.Fields(j.setting(step, "shell").Value.String())
	switch {
	case len(words) > 0 && sh.IsShell(words[0]):
		isLogin := func(word string) bool {
			return word == "--login" || word[0] == '-' && !strings.HasPrefix(word, "--") && strings.ContainsAny(word, "li")
		}
		return words[0], slices.ContainsFunc(words, isLogin)
	case len(words) > 0:
		return "", false
	case j.inContainer:
		return "sh", false
	case j.system == "" && !j.isSelfHosted:
		return "", false // it may be Windows
	}
	return "bash", false
}

func (j *job) runStep(step yamltext.Node, at source.Span) {
	shell, readsProfile := j.shellOf(step)
	if shell == "" {
		j.Skip(at, "its shell is not known to be one of sh's family")
		j.noteUse(at, step.Get("run"))
		j.Raise(script.Built)
		j.mayHaveSetAnything(at)
		return
	}
	outer, declared, disturbances := j.State, j.declared, j.machine().Disturbances()
	j.setAll(step.Get("env"))
	if folder := j.setting(step, "working-directory"); folder.Value.Empty() != env.Yes {
		j.Dir, _ = j.Absolute(j.insideContainer(folder.Value))
		if j.Dir != "" {
			j.Dir = path.Clean(j.Dir)
		}
	}
	if readsProfile || j.Env.Get("BASH_ENV").By != nil {
		j.Opaque(at)
	}
	j.checkShell(shell, at)
	code := step.Get("run")
	line := sh.Line{Text: j.expanded(code).Value, Span: at, Escape: code.Escape, Shell: shell, Options: j.setting(step, "shell").Value.String()}
	line.Guarded = step.Get("continue-on-error").Exists() && j.holds(step.Get("continue-on-error")) != env.No
	var last *sh.Export
	settings, reads := len(j.Trace.Settings), len(j.Trace.Reads)
	writes := j.Watching([]string{envFile, pathFile, "GITHUB_ENV", "GITHUB_PATH"}, func() { last = sh.Evaluate(j.Evaluator, line) })
	j.checkLostVariables(j.Trace.Settings[settings:], j.Trace.Reads[reads:])
	j.State, j.declared = outer, declared
	if j.machine().Disturbances() > disturbances {
		j.mayHaveSetAnything(at)
	}
	j.readAll(writes, at)
	if last != nil && len(writes) == 0 {
		j.Mistake(script.Mistake{
			Rule: "export-in-own-shell", Weight: script.Likely, Span: last.Setting,
			Message: last.Name + " is lost when this step ends, since each step has a new shell: write it to " + FileFor(last.Name),
		})
	}
}

// checkLostVariables reports a variable that a step reads, and that only an earlier step's shell had.
func (j *job) checkLostVariables(settings []*script.Setting, reads []script.Read) {
	for _, setting := range settings {
		delete(j.lost, setting.Name)
	}
	for _, read := range reads {
		setting := j.lost[read.Name]
		if _, isGiven := j.Env.Lookup(read.Name); setting != nil && !isGiven && !read.Guarded && !j.declared.Open() {
			j.Mistake(script.Mistake{
				Rule: "export-in-own-shell", Weight: script.Likely, Span: setting.NameSpan,
				Message: read.Name + " is lost when this step ends, and a later step reads it: write it to GITHUB_ENV",
			})
		}
	}
	for _, setting := range settings {
		if setting.Scope == script.Global && setting.Export && !scan.WellKnown(setting.Name) {
			j.lost[setting.Name] = setting
		}
	}
}

// checkShell reports a shell that the container lacks, and the variables that a Mac takes from it.
func (j *job) checkShell(shell string, at source.Span) {
	m := j.machine()
	if name := path.Base(shell); j.inContainer && m.Lacks(name) && !m.IsChanged("/bin/"+name) {
		j.Mistake(script.Mistake{Rule: "missing-program", Span: at.Before(), Message: "the step will not start: its shell is " + name + ", which " + m.Title + " does not have"})
	}
	// SIP is off on GitHub's own Macs. A bash that is sought on PATH may be Homebrew's, which SIP leaves alone.
	if j.system != "macOS" || !j.isSelfHosted {
		return
	}
	for name, variable := range j.Env.All() {
		if facts := env.About(name); facts.System != platform.MacOS || facts.Role == env.Option || variable.By == nil {
			continue
		}
		if path.Dir(shell) == "/bin" || shell == "sh" {
			j.Mistake(script.Mistake{
				Rule: "dropped-variable", Weight: script.Likely, Span: variable.By.NameSpan,
				Message: "the step never gets " + name + ": its shell " + shell + " is " + string(loader.SIP) + "; set it inside run",
			})
		}
		j.Forget(name, at)
	}
}
