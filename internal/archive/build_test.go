package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tarOf makes a tar file of entries such as "dir/", "file=text", "link->target" and "hard=>target".
func tarOf(t testing.TB, entries ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, e := range entries {
		name, text, isFile := strings.Cut(e, "=")
		header := &tar.Header{Name: name, Mode: 0o755, Size: int64(len(text))}
		if target, isHard := strings.CutPrefix(text, ">"); isHard {
			header.Typeflag, header.Linkname, header.Size, text = tar.TypeLink, target, 0, ""
		} else if link, target, isLink := strings.Cut(e, "->"); isLink && !isFile {
			header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, link, target
		}
		must(t, w.WriteHeader(header))
		_, err := io.WriteString(w, text)
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

// zipOf is like tarOf, without hard links.
func zipOf(t testing.TB, entries ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, e := range entries {
		name, text, isFile := strings.Cut(e, "=")
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if link, target, isLink := strings.Cut(e, "->"); isLink && !isFile {
			header.Name, text = link, target
			header.SetMode(fs.ModeSymlink | 0o777)
		}
		member, err := w.CreateHeader(header)
		must(t, err)
		_, err = io.WriteString(member, text)
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

func gzipOf(t testing.TB, text string) string {
	var out bytes.Buffer
	w, err := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	must(t, err)
	_, err = io.WriteString(w, text)
	must(t, err)
	must(t, w.Close())
	return out.String()
}

func zstdOf(t testing.TB, text string) string {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	must(t, err)
	return string(w.EncodeAll([]byte(text), nil))
}

// A layout gathers the entries of an OCI archive.
type layout struct {
	testing.TB
	entries []string
}

func (l *layout) blob(text string) descriptor {
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	l.entries = append(l.entries, "blobs/sha256/"+sum+"="+text)
	return descriptor{Digest: "sha256:" + sum, Size: int64(len(text))}
}

func (l *layout) encode(value any) string {
	text, err := json.Marshal(value)
	must(l, err)
	return string(text)
}

func (l *layout) image(system, arch string, layers ...string) descriptor {
	m := manifest{Config: l.blob(fmt.Sprintf(`{"os":%q,"architecture":%q,"config":{"Cmd":["/%s"]}}`, system, arch, arch))}
	for _, layer := range layers {
		m.Layers = append(m.Layers, l.blob(layer))
	}
	return l.blob(l.encode(m))
}

func (l *layout) archive(images ...descriptor) string {
	return tarOf(l, append(l.entries, "oci-layout={}", "index.json="+l.encode(manifest{Manifests: images}))...)
}

func imageOf(t testing.TB, layers ...string) string {
	l := &layout{TB: t}
	return l.archive(l.image("linux", "amd64", layers...))
}

func open(t testing.TB, name, content string) (*Archive, error) {
	source, options := fixture.InMemory(t, "")
	source.Put("/"+name, 0o644, []byte(content))
	m, err := machine.New(options)
	must(t, err)
	return Open(t.Context(), m.View(), "/"+name, nil)
}

// filesOf opens an archive, or its first image, as a check does.
func filesOf(t testing.TB, name, content string) (*Files, error) {
	opened, err := open(t, name, content)
	switch {
	case err != nil:
		return nil, err
	case opened.Files == nil:
		return opened.Images[0].Files()
	}
	return opened.Files, opened.Files.CheckLinks()
}

func read(files *Files, name string, offset, size int64) (string, error) {
	reader, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	text, err := io.ReadAll(io.NewSectionReader(reader, offset, size))
	return string(text), err
}

// listing describes the files and links in the form that tarOf takes.
func listing(files *Files) string {
	var lines []string
	walk(files.root, "", func(e entry) {
		switch e.node.kind {
		case machine.File:
			text, _ := read(files, e.name, 0, 1024) // Files.Err has the failure
			lines = append(lines, e.name[1:]+"="+text)
		case machine.Link:
			lines = append(lines, e.name[1:]+"->"+e.node.link)
		}
	})
	return strings.Join(lines, " ")
}
