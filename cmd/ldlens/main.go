// Command ldlens tells whether a launch will load, and if not, which line is to blame.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"ldlens/internal/terminal"
)

// The exit statuses.
const (
	clean = iota
	problemsFound
	couldNotRun
)

// release is set by scripts/release.
var release string

// An app is one run of the command line.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	environ        []string

	flags
	status int
}

func main() {
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, environ: os.Environ()}
	// A library that prints must not corrupt the protocol or a report.
	os.Stdout = os.Stderr
	os.Exit(a.run(context.Background(), os.Args[1:]))
}

func (a *app) run(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:   "ldlens",
		Short: "Will this launch load, and if not, which line is to blame?",
		Long: "ldlens tells whether a launch will load, and if not, which line is to blame.\n" +
			"It reads scripts, build files and binaries for Linux and macOS, and runs none of them.\n\n" +
			"Exit status: 0 no errors or warnings, 1 some, 2 could not run.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(a.checkCommand(), a.fixCommand(), a.treeCommand(), a.needsCommand(), a.explainCommand(), a.doctorCommand(), a.rulesCommand(), a.serveCommand())
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return errors.Join(err, errors.New(`"`+command.CommandPath()+` --help" lists the flags`))
	})
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		a.complain(err)
		return couldNotRun
	}
	return a.status
}

// conclude sets the exit status from whether errors or warnings were found.
func (a *app) conclude(fails bool) {
	if a.status = clean; fails && !a.exitZero {
		a.status = problemsFound
	}
}

func (a *app) complain(err error) {
	out := a.buffer(a.stderr)
	for line := range strings.Lines(err.Error()) {
		if line = strings.TrimSpace(line); line != "" {
			out.Put(terminal.Red, "ldlens: ")
			out.Line(terminal.Plain, line)
		}
	}
	a.remark(out)
}

func (a *app) say(text string) {
	out := a.buffer(a.stderr)
	out.Line(terminal.Plain, text)
	a.remark(out)
}

// remark writes to standard error, whose failure there is nowhere to report.
func (a *app) remark(out *terminal.Buffer) { _, _ = a.stderr.Write(out.Bytes) }

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
