package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"ldlens/analyzers"
	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/report"
	"ldlens/internal/target"
	"ldlens/internal/terminal"
	"ldlens/internal/workspace"
)

// flags are those that several commands share.
type flags struct {
	root, system, arch string
	line               string // of --command
	env, exclude       []string
	targets            []string
	format             report.Format
	colour             string
	exitZero, unjudged bool
}

// A choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value *T
	words []string
}

func (c choice[T]) String() string { return string(*c.value) }

func (c choice[T]) Type() string { return strings.Join(c.words, "|") }

func (c choice[T]) Set(word string) error {
	if !slices.Contains(c.words, word) {
		return fmt.Errorf("use one of %s", strings.Join(c.words, ", "))
	}
	*c.value = T(word)
	return nil
}

// addChoice adds a flag whose default is the first of its words.
func addChoice[T ~string](command *cobra.Command, name string, value *T, usage string, words ...T) {
	*value = words[0]
	c := choice[T]{value: value}
	for _, word := range words {
		c.words = append(c.words, string(word))
	}
	command.Flags().Var(c, name, usage)
	complete(command, name, cobra.ShellCompDirectiveNoFileComp, c.words...)
}

func complete(command *cobra.Command, flag string, directive cobra.ShellCompDirective, words ...string) {
	// It fails only for a flag that is not defined, which the test of completion would show.
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(words, directive))
}

func (a *app) addTargetFlags(command *cobra.Command) {
	set := command.Flags()
	set.StringVar(&a.root, "root", "", "take `DIR` as the target's /, in place of this computer")
	set.StringVar(&a.system, "os", "", "the target's `SYSTEM`: linux, macos or macos@VERSION")
	set.StringVar(&a.arch, "arch", "", "the target's `ARCH`: x86_64 or arm64")
	set.StringArrayVar(&a.env, "env", nil, "add `NAME=VALUE` to the starting environment (repeatable)")
	complete(command, "root", cobra.ShellCompDirectiveFilterDirs)
	complete(command, "os", cobra.ShellCompDirectiveNoFileComp, string(platform.Linux), string(platform.MacOS))
	complete(command, "arch", cobra.ShellCompDirectiveNoFileComp, string(platform.AMD64), string(platform.ARM64))
}

// addBatchFlags adds the flags of a command that examines a target, reports and ends.
func (a *app) addBatchFlags(command *cobra.Command, formats ...report.Format) {
	a.addTargetFlags(command)
	addChoice(command, "format", &a.format, "the form of the output", formats...)
	addChoice(command, "color", &a.colour, "when to colour text", "auto", "always", "never")
	command.Flags().BoolVar(&a.exitZero, "exit-zero", false, "exit with 0 even if there are errors or warnings")
	command.PreRun = func(_ *cobra.Command, args []string) { paceCollector(pacingFor(args)) }
}

func (a *app) addScanFlags(command *cobra.Command) {
	a.addBatchFlags(command, report.Formats...)
	command.Flags().StringArrayVar(&a.exclude, "exclude", nil, "skip what matches `PATTERN` below each folder (repeatable)")
	command.Flags().StringArrayVar(&a.targets, "target", nil, "judge the paths as if only they were copied to a clean `NAME`, such as ubuntu@20.04 (repeatable)")
	// It fails only for a flag that is not defined. The names are listed only when they are asked for.
	_ = command.RegisterFlagCompletionFunc("target", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		return target.Names(), cobra.ShellCompDirectiveNoFileComp
	})
	command.Flags().BoolVar(&a.unjudged, "unjudged", false, "also list the places that could not be judged")
}

func (a *app) options() (workspace.Options, error) {
	options := workspace.Options{Analyzers: analyzers.All, Root: a.root, Environ: a.environ, Env: a.env, Command: a.line, TargetsOnly: true}
	badSystem, badPatterns := options.SetSystem(a.system, a.arch), options.SetExclude(a.exclude)
	var badEnv, badTargets error
	for i, pair := range a.env {
		if name, _, ok := strings.Cut(pair, "="); !ok || !env.IsName(name) {
			badEnv = fmt.Errorf("--env number %d is not NAME=VALUE", i+1) // its text may be a secret
		}
	}
	options.Targets, badTargets = target.ParseAll(a.targets)
	return options, cmp.Or(errors.Join(badSystem, badEnv, badTargets), badPatterns)
}

// batchOptions are the options of a command that a person waits for.
func (a *app) batchOptions() (workspace.Options, error) {
	options, err := a.options()
	options.Reading = func(_ string, _, total int64) { saveMemory(total) }
	if a.isTerminal(a.stderr) {
		meter := &progress{w: a.stderr, next: time.Now().Add(progressDelay)}
		options.Progress, options.Reading = meter.update, meter.read
	}
	return options, err
}

func (a *app) workspace(paths ...string) (*workspace.Workspace, error) {
	options, err := a.batchOptions()
	if err != nil {
		return nil, err
	}
	return workspace.New(options, paths...)
}

func (a *app) getenv(name string) string {
	for _, pair := range a.environ {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

func (a *app) isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && a.getenv("TERM") != "dumb" && term.IsTerminal(int(file.Fd()))
}

func (a *app) coloured(w io.Writer) bool {
	return a.colour == "always" || a.colour != "never" && a.getenv("NO_COLOR") == "" && a.isTerminal(w)
}

func (a *app) buffer(w io.Writer) *terminal.Buffer { return &terminal.Buffer{Coloured: a.coloured(w)} }
