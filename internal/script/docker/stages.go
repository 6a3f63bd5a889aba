package docker

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"ldlens/internal/env"
	"ldlens/internal/guest"
	"ldlens/internal/platform"
	"ldlens/internal/script"
	"ldlens/internal/script/scan"
)

// A stage is what one FROM and the instructions after it have made.
type stage struct {
	// machine, variables and folder are those of the evaluator, as the stage ended.
	machine   *guest.Machine
	variables env.Env
	folder    string

	shell, shellOptions          string // what a SHELL instruction has chosen
	windows                      bool
	entrypoint, cmd, healthCheck *startup
	shadowed                     []shadowed
}

// machine returns the image as it is at this point.
func (b *builder) machine() *guest.Machine { return b.Site().(*guest.Machine) }

func (b *builder) endStage() {
	if b.begun {
		b.stage.machine, b.stage.variables, b.stage.folder = b.machine(), b.Env, b.Dir
	}
}

func (b *builder) enter(s *stage) {
	b.stage, b.Env, b.Dir, b.begun = s, s.variables, s.folder, true
	b.MoveTo(s.machine)
}

// from starts a stage. An argument in its base is taken to have its default.
func (b *builder) from() {
	b.endStage()
	if b.stage == b.stages[b.target] {
		b.isDone = true
		return
	}
	b.Env = env.Env{}
	for name, value := range b.global {
		b.Env = b.Env.With(name, env.Variable{Value: value, Set: env.Yes})
	}
	words := b.operands()
	if len(words) == 0 {
		words = []script.Word{scan.Unknown(b.rest)}
	}
	next := b.stages[strings.ToLower(words[0].Value.String())]
	if next == nil {
		system, _ := b.option("--platform")
		next = b.baseStage(words[0], system)
	}
	copied := *next
	b.enter(&copied)
	b.stages[strconv.Itoa(b.count)] = b.stage
	b.count++
	if len(words) == 3 {
		b.stages[strings.ToLower(words[2].Value.String())] = b.stage
	}
}

// baseStage returns what is known of an image by its name, and by a platform such as linux/arm64.
func (b *builder) baseStage(image script.Word, system string) *stage {
	base := guest.OfImage(image.Value.String())
	_, processor, _ := strings.Cut(system, "/")
	arch, _ := platform.ParseArch(strings.Split(processor, "/")[0])
	s := &stage{machine: guest.New(b.View, base, image.Span, platform.Linux, arch), variables: base.Environment(image.Span)}
	s.windows = namesWindows(system + " " + image.Value.String())
	if base.IsKnown() {
		s.folder = base.Folder()
	}
	return s
}

var windowsWords = []string{"windows", "windowsservercore", "servercore", "nanoserver", "powershell", "cmd"}

// namesWindows reports whether an image, a platform or a shell is one of Windows, by the whole words of its name.
func namesWindows(name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(windowsWords, word) })
}

// hasDrive reports whether a value in some settings starts with a drive's letter, as C:\tools does.
func hasDrive(settings string) bool {
	for value := range strings.FieldsFuncSeq(settings, func(r rune) bool { return strings.ContainsRune(` ="';`, r) }) {
		letter, rest := rune(value[0]), value[1:]
		if unicode.IsLetter(letter) && strings.HasPrefix(rest, `:\`) || unicode.IsUpper(letter) && strings.HasPrefix(rest, ":/") {
			return true
		}
	}
	return false
}
