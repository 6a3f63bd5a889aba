package live

import (
	"os"
	"runtime"
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/workspace"
	"ldlens/watch"
)

const mistake = "#!/bin/sh\nexport PATH = /opt\n"

func (s *screen) symlink(text, path string) {
	must(s.t, os.Symlink(text, s.root+"/new-link"))
	must(s.t, os.Rename(s.root+"/new-link", s.root+path))
}

func TestLinkedScriptIsFollowed(t *testing.T) {
	t.Parallel()
	s := show(t, "-- p/keep --\n-- o/one.sh --\n"+mistake, nil)
	s.symlink("../o/one.sh", "/p/env.sh")
	s.await("/p/env.sh:2 space-around-equals")
	must(t, os.Remove(s.root+"/o/one.sh"))
	s.await()
	s.write("/o/one.sh", "\n"+mistake)
	s.await("/p/env.sh:3 space-around-equals")
	s.write("/o/two.sh", mistake)
	s.symlink("two.sh", "/o/one.sh")
	s.await("/p/env.sh:2 space-around-equals")
}

func TestLinkedBuildFolderIsFollowed(t *testing.T) {
	t.Parallel()
	s := show(t, "-- p/pkg/a.sh --\n"+mistake, nil)
	s.symlink("pkg", "/p/dist")
	s.symlink("../scratch", "/p/build")
	s.await("/p/pkg/a.sh:2 space-around-equals")
	s.write("/p/pkg/b.sh", mistake)
	s.build("exe /scratch/app needs=libgone.so")
	s.await("/p/pkg/a.sh:2 space-around-equals", "/p/pkg/b.sh:2 space-around-equals", "/scratch/app:0 missing-library")
}

func TestWorkspaceThatIsALinkIsFollowed(t *testing.T) {
	t.Parallel()
	s := show(t, "-- v1/a.sh --\n"+mistake+"-- v2/b.sh --\n"+mistake, nil)
	s.symlink("v1", "/p")
	s.await("/p/a.sh:2 space-around-equals")
	s.symlink("v2", "/p")
	s.await("/p/b.sh:2 space-around-equals")
}

func TestWriteByAnotherHardLinkIsNoticed(t *testing.T) {
	t.Parallel()
	s := show(t, "-- p/a.sh --\n"+mistake, nil)
	must(t, os.Link(s.root+"/p/a.sh", s.root+"/p/b.sh"))
	s.await("/p/a.sh:2 space-around-equals")
	must(t, os.WriteFile(s.root+"/p/b.sh", []byte("\n"+mistake), 0o600))
	s.await("/p/a.sh:3 space-around-equals")
}

func TestWriteByAHardLinkOutsideTheWorkspaceIsNoticed(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only inotify is known to report a write under every name of a file")
	}
	root, target := fixture.Build(t, "-- p/a.sh --\n"+mistake+"-- away/keep --\n")
	must(t, os.Link(root+"/p/a.sh", root+"/away/a"))
	s := newScreen(t, target, workspace.Options{}, watch.SystemBudget())
	s.await("/p/a.sh:2 space-around-equals")
	must(t, os.WriteFile(root+"/away/a", []byte("#!/bin/sh\n"), 0o600))
	s.await()
}

func TestEveryTabOfAFileShowsItsFindings(t *testing.T) {
	t.Parallel()
	s := show(t, "-- machine --\nlink /p/b.sh a.sh\n-- p/a.sh --\n"+mistake, nil)
	s.SetDocument(Document{Name: s.root + "/p/a.sh", Text: mistake})
	s.SetDocument(Document{Name: s.root + "/p/b.sh", Text: mistake})
	s.await("/p/a.sh:2 space-around-equals", "/p/b.sh:2 space-around-equals")
	s.SetDocument(Document{Name: s.root + "/p/b.sh", Text: "\n" + mistake, Version: 1})
	s.await("/p/a.sh:2 space-around-equals", "/p/b.sh:3 space-around-equals")
	s.CloseDocument(s.root + "/p/a.sh")
	s.await("/p/b.sh:3 space-around-equals")
	s.CloseDocument(s.root + "/p/b.sh")
	s.await("/p/a.sh:2 space-around-equals")
}

func TestFileThatIsFilledByALaterHardLinkIsNoticed(t *testing.T) {
	t.Parallel()
	s := show(t, "-- p/job --\n", nil)
	s.await()
	must(t, os.Link(s.root+"/p/job", s.root+"/p/notes.txt"))
	must(t, os.WriteFile(s.root+"/p/notes.txt", []byte(mistake), 0o600))
	s.await("/p/job:2 space-around-equals")
}
