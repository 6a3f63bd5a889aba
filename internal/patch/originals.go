package patch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"ldlens/internal/terminal"
)

const (
	// maxKeptBytes bounds all the originals together.
	maxKeptBytes = 2 << 30
	// leastKeptTime stops a long run from dropping a copy that it has just told the user about.
	leastKeptTime = time.Hour
	keptSuffix    = ".original"
)

// An Original is the copy of a binary that was made before it was repaired.
type Original struct {
	File    string // the host path of the repaired file
	Restore string // a shell command that puts the copy back
}

// keepOriginal copies the unchanged file into the user's cache folder.
func (d *draft) keepOriginal() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	folder := filepath.Join(cache, "ldlens", "originals")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if err := makeRoom(folder, d.original.Size); err != nil {
		return err
	}
	// Without its dots and its execute bit, the copy is not taken for a library or a program.
	name := strings.ReplaceAll(filepath.Base(d.host), ".", "_")
	kept, err := os.CreateTemp(folder, fmt.Sprintf("%.48s-*%s", name, keptSuffix))
	if err != nil {
		return err
	}
	d.kept = kept.Name()
	_, err = io.CopyN(kept, d.content(), d.original.Size)
	return errors.Join(err, kept.Sync(), kept.Close())
}

// makeRoom removes the oldest copies until one more fits. If it cannot fit, none is removed.
func makeRoom(folder string, size int64) error {
	if size > maxKeptBytes {
		return errors.New("it is larger than the limit of 2 GiB")
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	var copies []fs.FileInfo
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && filepath.Ext(entry.Name()) == keptSuffix {
			copies = append(copies, info)
		}
	}
	slices.SortFunc(copies, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range copies {
		size += info.Size()
		if size <= maxKeptBytes {
			continue
		}
		if time.Since(info.ModTime()) < leastKeptTime {
			return fmt.Errorf("the last hour's copies in %s fill its 2 GiB", folder)
		}
		if err := os.Remove(filepath.Join(folder, info.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// restoreCommand uses install, which makes a new file. cp would write into the old one: that fails
// if it is read-only or running, and macOS then kills it for the signature that it remembers.
func (d *draft) restoreCommand() string {
	words := []string{"install", "-m", fmt.Sprintf("%o", d.original.Mode&0o7777)}
	if int(d.stat.Uid) != os.Getuid() {
		words = append(words, "-o", strconv.Itoa(int(d.stat.Uid)))
	}
	if int(d.stat.Gid) != os.Getgid() {
		words = append(words, "-g", strconv.Itoa(int(d.stat.Gid)))
	}
	return terminal.Command(append(words, d.kept, d.host)...)
}
