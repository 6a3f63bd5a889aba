package running

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A Process is what the kernel says of a running program.
type Process struct {
	PID     int
	Dir     string   // its working folder now, or ""
	Environ []string // as it was started
	// Files are the program, and then the libraries in about the order in which they were mapped.
	Files []*Mapping
}

// A Mapping is a file whose code is mapped.
type Mapping struct {
	Path   string
	Change Change
}

// A Change is what has happened to a file since it was mapped.
type Change string

// The changes.
const (
	Unchanged   Change = ""
	Replaced    Change = "replaced" // by another file of that name, as a linker or a package manager does
	Removed     Change = "removed"
	Overwritten Change = "overwritten" // in place
	Superseded  Change = "superseded"  // it is still there, but its name now leads to another file
)

// deletedMark follows the name of a file that has been unlinked.
const deletedMark = " (deleted)"

// Read returns a process, or an error that says why it cannot be examined.
func Read(pid int) (*Process, error) {
	if runtime.GOOS != "linux" {
		return nil, errors.New("--pid works only on Linux, where /proc shows what a process has mapped")
	}
	p := &Process{PID: pid}
	err := p.read()
	_, missing := os.Stat(p.file(""))
	switch {
	case err == nil:
		return p, nil
	case missing != nil:
		return nil, fmt.Errorf("there is no process %d: it has ended, or never ran", pid)
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("process %d is another user's, or is privileged: permission denied; run ldlens as its user or as root", pid)
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH):
		return nil, fmt.Errorf("process %d has no program mapped: it has ended, or is a thread of the kernel", pid)
	}
	return nil, fmt.Errorf("process %d: %w", pid, err)
}

func (p *Process) file(name string) string { return fmt.Sprintf("/proc/%d/%s", p.PID, name) }

func (p *Process) read() error {
	program, errProgram := os.Readlink(p.file("exe"))
	environ, errEnviron := os.ReadFile(p.file("environ"))
	maps, errMaps := os.ReadFile(p.file("maps"))
	if err := cmp.Or(errProgram, errEnviron, errMaps); err != nil {
		return err
	}
	if !isSameFile(p.file("root/"), "/") {
		return errors.New("it has another root folder, as in a container; run ldlens in there")
	}
	p.Environ = strings.FieldsFunc(string(environ), func(r rune) bool { return r == 0 })
	p.Dir, _ = os.Readlink(p.file("cwd")) // without it, relative entries stay undecided
	names := []string{program}
	// The kernel places each new mapping below the earlier ones.
	for _, line := range slices.Backward(strings.Split(string(maps), "\n")) {
		if name, isCode := parseMapping(line); isCode && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		p.Files = append(p.Files, examine(name))
	}
	p.findOverwritten()
	return nil
}

func isSameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// parseMapping returns the name on a line of maps, and whether that is the code of a file on disk.
func parseMapping(line string) (name string, isCode bool) {
	numbers, name, isNamed := strings.Cut(line, " /")
	fields := strings.Fields(numbers)
	if !isNamed || len(fields) < 2 {
		return "", false
	}
	isAnonymous := strings.HasPrefix(name, "memfd:") || strings.HasPrefix(name, "dev/") || strings.HasPrefix(name, "SYSV")
	return "/" + strings.ReplaceAll(name, `\012`, "\n"), !isAnonymous && strings.HasSuffix(fields[1], "xp")
}

func examine(name string) *Mapping {
	exists := func(name string) bool {
		_, err := os.Stat(name)
		return !errors.Is(err, fs.ErrNotExist)
	}
	file, deleted := strings.CutSuffix(name, deletedMark)
	switch {
	case !deleted || exists(name):
		return &Mapping{name, Unchanged}
	case exists(file):
		return &Mapping{file, Replaced}
	}
	return &Mapping{file, Removed}
}

// findOverwritten finds the files that were cut and written again. A date does not prove that, since a library may be
// built after its process starts. But cutting a file also takes away the pages that the loader had relocated.
func (p *Process) findOverwritten() {
	started := p.started()
	var relocated map[string]bool
	for _, file := range p.Files {
		info, err := os.Stat(file.Path)
		if file.Change != Unchanged || err != nil || info.ModTime().Before(started) {
			continue
		}
		if relocated == nil {
			relocated = p.relocatedFiles()
		}
		if has, listed := relocated[file.Path]; listed && !has {
			file.Change = Overwritten
		}
	}
}

// started returns a time shortly before the process started, or zero.
func (p *Process) started() time.Time {
	const startField, tick = 19, 10 * time.Millisecond // counted from the field after the name
	stat, _ := os.ReadFile(p.file("stat"))
	uptime, _ := os.ReadFile("/proc/uptime")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	seconds, _, _ := strings.Cut(string(uptime), " ")
	sinceBoot, err := time.ParseDuration(seconds + "s")
	if err != nil || len(fields) <= startField {
		return time.Time{}
	}
	ticks, _ := strconv.Atoi(fields[startField])
	return time.Now().Add(time.Duration(ticks)*tick - sinceBoot - time.Second)
}

// relocatedFiles says of each mapped file whether the process has pages of its own in it.
func (p *Process) relocatedFiles() map[string]bool {
	relocated, current := map[string]bool{}, ""
	details, _ := os.ReadFile(p.file("smaps")) // without it, no file is called overwritten
	for line := range strings.SplitSeq(string(details), "\n") {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			current, _ = parseMapping(line)
		case fields[0] == "Anonymous:" || fields[0] == "Swap:":
			relocated[current] = relocated[current] || fields[1] != "0"
		}
	}
	return relocated
}
