package main

import (
	"archive/tar"
	"archive/zip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// wheel packs some real extension modules, of Python, NumPy and SciPy, as a wheel.
func (b *bench) wheel(libraries int) string {
	var files []string
	must(filepath.WalkDir(value(filepath.EvalSymlinks(treesFolder()+"/py/lib")), func(path string, entry fs.DirEntry, err error) error {
		if entry.Type().IsRegular() && strings.Contains(path, ".cpython-") && strings.HasSuffix(path, ".so") && len(files) < libraries {
			files = append(files, path)
		}
		return err
	}))
	name := b.write("wheel/geo-1.0-py3-none-linux_x86_64.whl", "")
	file := value(os.Create(name))
	archive := zip.NewWriter(file)
	add := func(member string, data []byte) { value(value(archive.Create(member)).Write(data)) }
	var record strings.Builder
	for _, path := range files {
		_, below, _ := strings.Cut(path, "/lib/python")
		add("geo/"+below, value(os.ReadFile(path)))
		record.WriteString("geo/" + below + ",,\n")
	}
	add("geo-1.0.dist-info/WHEEL", []byte("Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n"))
	add("geo-1.0.dist-info/RECORD", []byte(record.String()))
	must(archive.Close())
	must(file.Close())
	return name
}

// image writes what "docker save" would for one layer of about some bytes: a minimal Debian, and then this system's libraries.
func (b *bench) image(size int64) (image, layer string) {
	layer = b.write("image/layer.tar", "")
	writeTar(layer, func(archive *tar.Writer) {
		size -= addTree(archive, treesFolder()+"/debian-13", "", size)
		addTree(archive, "/usr/lib", "opt/more", size)
	})
	b.write("image/manifest.json", `[{"Config": "config.json", "RepoTags": ["bench:latest"], "Layers": ["layer.tar"]}]`)
	b.write("image/config.json", `{"architecture": "amd64", "os": "linux", "config": {"Env": ["PATH=/usr/bin"], "Cmd": ["apt-get"]}}`)
	image = b.write("image.tar", "")
	writeTar(image, func(archive *tar.Writer) { must(archive.AddFS(os.DirFS(filepath.Dir(layer)))) })
	return image, layer
}

func writeTar(name string, fill func(*tar.Writer)) {
	file := value(os.Create(name))
	archive := tar.NewWriter(file)
	fill(archive)
	must(archive.Close())
	must(file.Close())
}

// addTree adds a folder's readable files and links below a prefix until they pass a size, and returns their size.
func addTree(archive *tar.Writer, top, prefix string, most int64) (added int64) {
	must(filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if added > most {
			return fs.SkipAll
		}
		if err != nil || path == top || entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return nil // what may not be read is left out
		}
		var content io.Reader = strings.NewReader("")
		if entry.Type().IsRegular() {
			file, err := os.Open(path)
			if err != nil {
				return nil // as above
			}
			defer file.Close()
			content = file
		}
		link, _ := os.Readlink(path) // only a link has one
		header := value(tar.FileInfoHeader(value(entry.Info()), link))
		header.Name = filepath.Join(prefix, path[len(top)+1:])
		must(archive.WriteHeader(header))
		added += value(io.Copy(archive, content))
		return nil
	}))
	return added
}
