package python

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"ldlens/internal/layout"
	"ldlens/internal/machine"
)

// The options of pytest. After any other, a word that names no file is taken for its value.
var (
	pytestValued = []string{
		"-k", "-m", "-c", "-o", "-p", "-n", "-r", "-W", "--tb", "--rootdir", "--basetemp", "--cov", "--cov-config", "--cov-report",
		"--junitxml", "--junit-xml", "--html", "--log-file", "--confcutdir", "--deselect", "--config-file",
	}
	pytestIgnoring = []string{"--ignore", "--ignore-glob"}
	// With these it imports no tests, or finds them in another way.
	pytestOtherwise = []string{"-h", "--help", "-V", "--version", "--pyargs", "--fixtures", "--markers", "--lf", "--last-failed"}
)

// maxTests bounds the files and folders that a collection looks at.
const maxTests = 2000

// IsTest reports whether pytest would import a file that it comes across.
func IsTest(file string) bool {
	return layout.Names{"test_*", "*_test.py", "conftest.py"}.Has(path.Base(file)) && path.Ext(file) == ".py"
}

// RunsPytest reports whether the command's program is pytest.
func (c Command) RunsPytest() bool {
	return c.Module == "pytest" || path.Base(c.File) == "pytest" || path.Base(c.File) == "py.test" || path.Base(c.File) == "pytest-3"
}

// A collection gathers the files that pytest imports.
type collection struct {
	view     *machine.View
	root     string
	ignored  []string
	patterns []string // python_files, if it is set
	files    []string
	seen     int
}

// Collect returns the files that pytest imports, in order, when it is given some arguments in
// a folder. It also returns the folders that its settings put on the path for modules.
func Collect(view *machine.View, dir string, args []string) (files, folders []string) {
	c := collection{view: view}
	operands, understood := c.readArguments(dir, args)
	if !understood {
		return nil, nil
	}
	settings := c.readSettings(dir, operands)
	if _, understood := c.readArguments(c.root, settings["addopts"]); !understood {
		return nil, nil
	}
	for _, folder := range settings["pythonpath"] {
		folders = append(folders, path.Join(c.root, folder))
	}
	if operands == nil && dir == c.root {
		for _, folder := range settings["testpaths"] {
			operands = append(operands, path.Join(c.root, folder))
		}
	}
	if operands == nil && settings["testpaths"] == nil {
		operands = []string{dir}
	}
	c.ignored, c.patterns = append(c.ignored, settings["norecursedirs"]...), settings["python_files"]
	for _, operand := range operands {
		c.addConfiguration(path.Dir(operand))
		if view.Stat(operand).IsFile() {
			c.add(operand)
		} else {
			c.walk(operand)
		}
	}
	return c.files, folders
}

func (c *collection) readArguments(dir string, args []string) (operands []string, understood bool) {
	for i := 0; i < len(args); i++ {
		option, attached, hasValue := strings.Cut(args[i], "=")
		ignores := slices.Contains(pytestIgnoring, option)
		if !hasValue && (ignores || slices.Contains(pytestValued, option)) && i+1 < len(args) {
			i++
			attached = args[i]
		}
		file, _, _ := strings.Cut(args[i], "::")
		switch {
		case slices.Contains(pytestOtherwise, option) || option == Unknown:
			return nil, false
		case ignores:
			c.ignored = append(c.ignored, attached, path.Clean(machine.Join(dir, attached)))
		case strings.HasPrefix(option, "-"):
		case c.view.Stat(machine.Join(dir, file)).Exists():
			operands = append(operands, path.Clean(machine.Join(dir, file)))
		case i == 0 || !strings.HasPrefix(args[i-1], "--") || path.Ext(file) == ".py":
			return nil, false // pytest stops at a file that is not there
		}
	}
	return operands, true
}

// readSettings finds the root folder, and returns the words of each setting there.
func (c *collection) readSettings(dir string, operands []string) map[string][]string {
	c.root = dir
	for folder := cmp.Or(append(slices.Clip(operands), dir)...); folder != "/"; folder = path.Dir(folder) {
		for _, name := range []string{"pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"} {
			if file, err := c.view.Text(folder + "/" + name); err == nil {
				c.root = folder
				if settings := settingsIn(file.Text); settings != nil {
					return settings
				}
			}
		}
		if c.root == folder && folder != dir || layout.IsRepository(c.view, folder) {
			break
		}
	}
	return nil
}

// settingsIn reads pytest's section of an INI or TOML file. The settings that matter are all lists of words.
func settingsIn(text string) (settings map[string][]string) {
	name, inside := "", false
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		if strings.HasPrefix(line, "[") {
			inside = slices.Contains([]string{"[pytest]", "[tool:pytest]", "[tool.pytest]", "[tool.pytest.ini_options]"}, strings.TrimSpace(line))
			continue
		}
		if !inside {
			continue
		}
		if key, rest, assigns := strings.Cut(line, "="); assigns && firstWord(key) != "" {
			name, line = firstWord(key), rest
		}
		if settings == nil {
			settings = map[string][]string{}
		}
		settings[name] = append(settings[name], strings.FieldsFunc(line, func(r rune) bool { return r <= ' ' || strings.ContainsRune(`[],"'`, r) })...)
	}
	return settings
}

func (c *collection) collects(file string) bool {
	if c.patterns == nil {
		return IsTest(file)
	}
	return path.Ext(file) == ".py" && slices.ContainsFunc(c.patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, path.Base(file))
		return matches
	})
}

func (c *collection) add(file string) {
	if !slices.Contains(c.files, file) && c.view.Stat(file).IsFile() {
		c.files = append(c.files, file)
	}
}

// addConfiguration adds the conftest.py files from the root down to a folder.
func (c *collection) addConfiguration(folder string) {
	if !machine.Within(folder, c.root) {
		return
	}
	if folder != c.root {
		c.addConfiguration(path.Dir(folder))
	}
	c.add(machine.Join(folder, "conftest.py"))
}

func (c *collection) walk(folder string) {
	c.addConfiguration(folder)
	choosesTests := func(file string) bool {
		above := path.Base(file) == "conftest.py" && machine.Within(folder, path.Dir(file))
		return above && uses(c.view.Contents(file), "collect_ignore", "pytest_ignore_collect")
	}
	if slices.ContainsFunc(c.files, choosesTests) {
		return
	}
	for _, name := range c.view.List(folder) {
		file := machine.Join(folder, name.Name)
		isIgnored := func(pattern string) bool {
			matches, _ := path.Match(path.Base(pattern), name.Name)
			return matches && (!path.IsAbs(pattern) || path.Dir(pattern) == folder)
		}
		switch {
		case c.seen > maxTests || slices.ContainsFunc(c.ignored, isIgnored):
		case name.Kind != machine.Folder:
			if c.collects(file) {
				c.seen++
				c.add(file)
			}
		case !(layout.Names{".*", "*.egg", "build", "dist", "node_modules", "venv", "__pycache__"}).Has(name.Name) && !layout.IsVenv(c.view, file) && !layout.IsConda(c.view, file):
			c.seen++
			c.walk(file)
		}
	}
}

// Unittests returns the files that "python -m unittest" imports when it is given some arguments in a folder.
// Of the options, only those that choose no files are understood.
func Unittests(view *machine.View, dir string, args []string) (files []string) {
	args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return slices.Contains([]string{"discover", "-v", "-q", "-f", "-b"}, arg) })
	if len(args) == 2 && args[0] == "-s" {
		args = args[1:]
	}
	if len(args) == 0 {
		args = []string{"."}
	}
	for _, arg := range args {
		name := path.Join(dir, arg)
		switch {
		case strings.HasPrefix(arg, "-") || arg == Unknown:
			return nil
		case view.Stat(name).IsFolder():
			files = append(files, view.Glob(machine.EscapeGlob(name)+"/test*.py")...)
		default:
			files = append(files, path.Join(dir, strings.ReplaceAll(strings.TrimSuffix(arg, ".py"), ".", "/")+".py"))
		}
	}
	return files
}
