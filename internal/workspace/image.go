package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/archive"
	"ldlens/internal/check"
	"ldlens/internal/config"
	"ldlens/internal/container"
	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/platform"
	"ldlens/internal/shown"
)

// unpacked returns an image's files as a machine, on which everything starts with the image's environment.
func (w *Workspace) unpacked(p *project, file string, image *archive.Image) (*contents, error) {
	files, err := image.Files()
	if err != nil {
		return nil, err
	}
	root := p.checker.Machine.HostPath(file) + archive.Mark
	m, err := machine.New(machine.Options{Source: files, Root: root, OS: platform.Linux, Arch: image.Arch})
	if err != nil {
		return nil, err
	}
	start := w.configured(shown.Environment(container.Environment(image.Config)), &config.Config{})
	checker := &check.Checker{
		Machine: m, Severities: p.checker.Severities, GPUs: p.checker.GPUs,
		Analyzers: append(slices.Clip(p.checker.Analyzers), container.Analyzer(image.Config)),
		Start:     func(*machine.View, analysis.Entry) env.Env { return start },
	}
	return &contents{checker: checker, files: files, image: image, file: file}, nil
}

// checkImages checks each image from its entry point: those for one processor, if the user has named one.
func (w *Workspace) checkImages(p *project, images []*archive.Image, whole *check.Result) error {
	if p.checker.Shipment.IsOnly() {
		return errors.New("an image runs on its own files, and not on a --target; to judge a program of it there, give the image as --root")
	}
	arch := w.options.Arch
	images = slices.DeleteFunc(images, func(image *archive.Image) bool { return arch != "" && image.Arch != arch })
	if len(images) == 0 {
		return fmt.Errorf("it holds no image for %s", arch)
	}
	for _, image := range images {
		label := labelOf(image, images)
		if why := whyUnjudged(image); why != "" {
			whole.Unjudged = append(whole.Unjudged, check.Unjudged{Path: whole.Path, Why: why + label})
			continue
		}
		in, err := w.unpacked(p, whole.Path, image)
		if err != nil {
			return err
		}
		earlier := len(whole.Diagnostics)
		in.relay(container.Check(in.checker, image.Config), whole)
		if in.files.Err() != nil {
			return in.files.Err()
		}
		for i := earlier; i < len(whole.Diagnostics); i++ {
			whole.Diagnostics[i].Message += label
		}
	}
	return nil
}

func whyUnjudged(image *archive.Image) string {
	switch {
	case !image.Arch.IsTarget():
		return "the image is for " + string(image.Arch) + ", which is not a processor that ldlens checks"
	case len(image.Entrypoint)+len(image.Cmd) == 0:
		return "the image has no entry point or command; name its programs with --root"
	}
	return ""
}

// labelOf returns what tells an image from the others of its archive, to end a message with.
func labelOf(image *archive.Image, all []*archive.Image) string {
	var traits []string
	if image.Name != "" && slices.ContainsFunc(all, func(other *archive.Image) bool { return other.Name != image.Name }) {
		traits = append(traits, image.Name)
	}
	if slices.ContainsFunc(all, func(other *archive.Image) bool { return other.Arch != image.Arch }) {
		traits = append(traits, "for "+string(image.Arch))
	}
	if traits == nil {
		return ""
	}
	return " (in the image " + strings.Join(traits, " ") + ")"
}

// IsArchive reports whether a path of this computer is an archive or an image.
func IsArchive(name string) bool {
	host, err := machine.New(machine.Options{})
	file, noFolder := filepath.Abs(name)
	return name != "" && err == nil && noFolder == nil && archive.Is(host.View(), file)
}

// A rootArchive is a root that is an image, or an archive of a whole system. It is zero for any other root.
type rootArchive struct {
	file  string
	files *archive.Files
	env   []string
	dir   string
}

// enterRoot makes the root's files the target's, if the root is an image or an archive of a whole system.
func (w *Workspace) enterRoot() error {
	view, file := w.host.View(), under(w.cwd, w.options.Root)
	if w.options.Root == "" || w.options.Source != nil || !archive.Is(view, file) {
		return nil
	}
	name := filepath.Clean(w.options.Root)
	opened, done, err := w.openArchive(context.Background(), view, file)
	defer done()
	if err != nil {
		return fmt.Errorf("root: %s: %w", name, err)
	}
	files := opened.Files
	if files == nil {
		image := archive.Choose(opened.Images, cmp.Or(w.options.Arch, w.host.Arch))
		if w.options.Arch != "" && image.Arch != w.options.Arch {
			return fmt.Errorf("root: %s holds no image for %s", name, w.options.Arch)
		}
		if files, err = image.Files(); err != nil {
			return fmt.Errorf("root: %s: %w", name, err)
		}
		w.options.OS, w.options.Arch = platform.Linux, image.Arch
		w.root.env, w.root.dir = container.Environment(image.Config), image.WorkingDir
	}
	w.root.file, w.root.files = file, files
	w.options.Source, w.options.Root = files, w.root.file+archive.Mark
	w.spellings[w.options.Root] = name + archive.Mark
	return nil
}

// inRoot returns this computer's name for a path that was given, when the root is an archive. The path is the
// target's, and a relative one counts from the image's working folder. What the target lacks may be the user's own file.
func (w *Workspace) inRoot(name string) string {
	isSpeltInFull := machine.Within(under(w.cwd, name), w.options.Root)
	if w.root.file == "" || isSpeltInFull {
		return name
	}
	member, own := under(path.Join("/", w.root.dir), name), under(w.cwd, name)
	isOwn := !w.base.View().Lstat(member).Exists() && w.host.View().Stat(own).Exists() && !machine.BelongsToSystem(own)
	if isOwn {
		return name
	}
	return filepath.Join(w.spellings[w.options.Root], member)
}
