package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"ldlens/internal/fixture"
	"ldlens/internal/machine"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

func expectFiles(t *testing.T, name, content, want string) {
	t.Helper()
	files, err := filesOf(t, name, content)
	must(t, err)
	if got := listing(files); got != want || files.Err() != nil {
		t.Errorf("%s holds %s (%v), want %s", name, got, files.Err(), want)
	}
}

func TestEveryFormGivesTheSameFiles(t *testing.T) {
	entries := []string{"./", "./app/", "app/bin/run=old", "app/bin/run=go", "app/lib/liba.so.1=one", "app/lib/liba.so->liba.so.1", "app/empty="}
	plain := tarOf(t, entries...)
	saved := tarOf(t, "a.tar="+plain, "id/layer.tar->../a.tar", `c.json={"os":"linux"}`, `manifest.json=[{"Config":"c.json","Layers":["id/layer.tar"]}]`)
	for name, content := range map[string]string{
		"a.tar":           plain,
		"a.tgz":           gzipOf(t, plain),
		"runs.tgz":        gzipOf(t, plain[:700]) + gzipOf(t, plain[700:]),
		"padded.tgz":      gzipOf(t, plain) + strings.Repeat("\x00", 512),
		"a.tar.zst":       zstdOf(t, plain),
		"a.zip":           zipOf(t, entries...),
		"runnable.jar":    "#!/bin/sh\nexec java -jar $0\n" + zipOf(t, entries...),
		"saved.tar":       saved,
		"saved.tar.gz":    gzipOf(t, saved),
		"oci.tar":         imageOf(t, gzipOf(t, plain)),
		"oci.tar.zst":     zstdOf(t, imageOf(t, zstdOf(t, plain), "")),
		"no-end-mark.tar": imageOf(t, plain[:len(plain)-2*blockSize]),
	} {
		expectFiles(t, name, content, "app/bin/run=go app/empty= app/lib/liba.so->liba.so.1 app/lib/liba.so.1=one")
	}
	expectFiles(t, "site.zip", zipOf(t, `manifest.json={"name":"site"}`), `manifest.json={"name":"site"}`)
}

func TestLayers(t *testing.T) {
	lower := tarOf(t, "usr/lib/a=1", "usr/lib/sub/b=2", "lib->usr/lib", "etc/c=3", "etc/d=>etc/c")
	for _, c := range []struct{ upper, want string }{
		{"usr/.wh.lib=", "etc/c=3 etc/d=3 lib->usr/lib"},
		{"usr/lib/new=4 usr/lib/.wh..wh..opq= .wh.etc=", "lib->usr/lib usr/lib/new=4"},
		{"etc/c=5 etc/.wh.c= .wh.usr= .wh.absent= absent/.wh.x=", "etc/c=5 etc/d=3 lib->usr/lib"},
		{"lib/new=4 usr/lib/sub=file .wh.etc=", "lib->usr/lib usr/lib/a=1 usr/lib/new=4 usr/lib/sub=file"},
		{"lib/ lib/.wh..wh..opq= lib/own=6 .wh.etc=", "lib/own=6 usr/lib/a=1 usr/lib/sub/b=2"},
		{"/abs=7 up->../../usr up/in=8 hard=>lib/a usr/lib->nowhere .wh.etc=", "abs=7 hard=1 lib->usr/lib up->../../usr usr/in=8 usr/lib->nowhere"},
		{".wh..wh..opq= only=9", "only=9"},
	} {
		expectFiles(t, "image.tar", imageOf(t, lower, gzipOf(t, tarOf(t, strings.Fields(c.upper)...))), c.want)
	}
}

func TestAnIndexGivesTheLinuxImagesThatAreThere(t *testing.T) {
	l, elsewhere := &layout{TB: t}, &layout{TB: t}
	layer := tarOf(t, "a=1")
	index := manifest{Manifests: []descriptor{
		l.image("unknown", "unknown", "{}"), l.image("linux", "arm64", layer), elsewhere.image("linux", "s390x", layer),
		l.image("windows", "amd64", layer), l.image("linux", "amd64", layer),
	}}
	opened, err := open(t, "a.tar", l.archive(l.blob(l.encode(index))))
	must(t, err)
	if len(opened.Images) != 2 || opened.Images[0].Arch != platform.ARM64 || Choose(opened.Images, platform.AMD64).Cmd[0] != "/amd64" {
		t.Errorf("the images are %+v", opened.Images)
	}
}

func TestAWheelIsLaidOutAsItIsInstalled(t *testing.T) {
	expectFiles(t, "p-1-cp312-abi3-any.whl", zipOf(t, "p/a=1", "p-1.data/platlib/p/b=2", "p/link->a"), "p/a=1 p/b=2 p/link=a")
	wheel := zipOf(t, "p/a=1", "p-1.data/scripts/tool=2", "p-1.data/data/lib/libp.so=3")
	expectFiles(t, "p-1-cp312-abi3-any.whl", wheel, "bin/tool=2 lib/libp.so=3 lib/python3.12/site-packages/p/a=1")
}

// claiming returns the start of a tar file whose one member has a size.
func claiming(t testing.TB, size int64) string {
	var out bytes.Buffer
	must(t, tar.NewWriter(&out).WriteHeader(&tar.Header{Name: "zeros", Size: size}))
	return out.String()
}

func zipClaiming(t testing.TB, header zip.FileHeader, count int) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := range count {
		member := header
		member.Name = fmt.Sprint(i)
		_, err := w.CreateRaw(&member)
		must(t, err)
	}
	must(t, w.Close())
	return out.String()
}

type hostile struct{ name, content, refusal string }

func hostileArchives(t testing.TB) []hostile {
	good := tarOf(t, "a="+strings.Repeat("text ", 400), "b=2")
	packed, wheel := gzipOf(t, good), zipOf(t, "a=1")
	damaged := []byte(packed)
	damaged[len(damaged)-6]++
	short, looped := &layout{TB: t}, &layout{TB: t, entries: []string{`blobs/sha256/a={"manifests":[{"digest":"sha256:a"}]}`}}
	shortImage := short.image("linux", "amd64", good)
	short.entries[1] = short.entries[1][:len(short.entries[1])-2*blockSize]
	return []hostile{
		{"up.tar", tarOf(t, "a/../../evil=1"), `"a/../../evil" climbs out`},
		{"absolute.tar", tarOf(t, "/etc/evil=1"), "climbs out"},
		{"up.whl", zipOf(t, "../evil=1"), "climbs out"},
		{"backslash.zip", zipOf(t, `..\evil=1`), "climbs out"},
		{"hard.tar", tarOf(t, "a=>../etc/passwd"), "climbs out"},
		{"link.tar", tarOf(t, "a/b->../../etc"), "climbs out of the archive through a link"},
		{"chain.tar", tarOf(t, "here->.", "up->here/.."), "climbs out of the archive through a link"},
		{"through.tar", tarOf(t, "a->/etc", "a/evil=1"), "leaves the archive through a link"},
		{"layer.tar", imageOf(t, tarOf(t, "../evil=1")), "in layer 1: its entry"},
		{"loop.tar", tarOf(t, "a->b", "b->a"), "loop of links"},
		{"loop.zip", zipOf(t, "a->a/b"), "loop of links"},
		{"below-loop.tar", imageOf(t, tarOf(t, "a->a", "a/b=1")), "loop of links"},
		{"dangling.tar", tarOf(t, "a=>b", "b=>a"), "hard link to no file"},
		{"below-file.tar", tarOf(t, "a=1", "a/b=2"), "below a file"},
		{"long.tar", tarOf(t, strings.Repeat("a/", 3000)+"b=1"), "limit of 4096 bytes"},
		{"deep.tar", tarOf(t, "l->"+strings.Repeat("a/", 1500), "l/m->"+strings.Repeat("b/", 1500), "l/m/c=1"), "deeper than the limit"},
		{"in-member.tar", good[:1000], "cut off"},
		{"between-members.tar", good[:5*blockSize], "cut off"},
		{"empty.tar", "", "cut off"},
		{"cut.tgz", packed[:len(packed)/2], "cut off"},
		{"no-checksum.tgz", packed[:len(packed)-4], "cut off"},
		{"cut.tar.zst", zstdOf(t, good)[:30], "cut off"},
		{"cut.whl", wheel[:len(wheel)-10], "cut off"},
		{"cut-layer.tar", imageOf(t, packed[:len(packed)/2]), "cut off"},
		{"short-layer.tar", short.archive(shortImage), "cut off"},
		{"checksum.tgz", string(damaged), "damaged"},
		{"text.whl", "<html>Not found</html>", "not a zip file"},
		{"text.tgz", gzipOf(t, strings.Repeat("text ", 400)), "no tar archive"},
		{"a.tar.xz", "\xfd7zXZ\x00\x00\x04", "xz"},
		{"bomb.tgz", gzipOf(t, claiming(t, 9<<30)), "limit of 8 GiB"},
		{"bomb-layer.tar", imageOf(t, zstdOf(t, claiming(t, 1<<50))), "limit of 8 GiB"},
		{"bomb.zip", zipClaiming(t, zip.FileHeader{UncompressedSize64: 1 << 30}, 9), "limit of 8 GiB"},
		{"locked.zip", zipClaiming(t, zip.FileHeader{Flags: 1}, 1), "encrypted"},
		{"index-loop.tar", looped.archive(descriptor{Digest: "sha256:a"}), "index has a loop"},
		{"many.tar", tarOf(t, "manifest.json=["+strings.Repeat(`{"Config":"c"},`, maxManifests)+"{}]"), "limit of 1024 manifests"},
		{"no-blob.tar", (&layout{TB: t}).archive(descriptor{Digest: "sha256:../../../a"}), "lacks its part"},
	}
}

func TestHostileArchivesAreRefused(t *testing.T) {
	for _, c := range hostileArchives(t) {
		if _, err := filesOf(t, c.name, c.content); err == nil || !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.refusal)
		}
	}
}

func TestADamagedMemberIsRemembered(t *testing.T) {
	files, err := filesOf(t, "a.zip", zipClaiming(t, zip.FileHeader{Method: zip.Deflate, UncompressedSize64: 9}, 1))
	must(t, err)
	if listing(files); files.Err() == nil || !strings.Contains(files.Err().Error(), `member "0" cannot be read`) {
		t.Errorf("got %v", files.Err())
	}
}

func TestWhatIsNotKeptIsReadAgain(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := make([]byte, 12<<20)
	for i := range letters {
		letters[i] = 'a' + byte(random.UintN(4))
	}
	texts, entries := map[string]string{"large": string(letters)}, []string{"large=" + string(letters)}
	for i := range 2 * textsBudget / largestText {
		name := fmt.Sprint("text", i)
		texts[name] = string(letters[i:][:largestText-i])
		entries = append(entries, name+"="+texts[name])
	}
	plain := tarOf(t, entries...)
	for name, content := range map[string]string{"a.tgz": gzipOf(t, plain), "a.tar.zst": zstdOf(t, plain), "a.zip": zipOf(t, entries[0])} {
		files, err := filesOf(t, name, content)
		must(t, err)
		if files.keeper.texts.bytes > textsBudget {
			t.Errorf("%s: %d bytes of text are kept", name, files.keeper.texts.bytes)
		}
		paths := files.Paths()
		for i := range 24 {
			member := paths[i%2*random.IntN(len(paths))]
			want := texts[member[1:]]
			offset := random.IntN(len(want))
			got, err := read(files, member, int64(offset), 5000)
			if err != nil || got != want[offset:min(offset+5000, len(want))] {
				t.Fatalf("%s: %s differs at %d (%v)", name, member, offset, err)
			}
		}
		if resumed := len(files.find("/large").stream.marks) > 0; resumed == (name == "a.tar.zst") {
			t.Errorf("%s: has marks to resume from: %v", name, resumed)
		}
	}
}

func TestABinaryIsLoadedFromItsExcerpt(t *testing.T) {
	for _, system := range []machine.Options{{OS: platform.Linux, Arch: platform.AMD64}, {OS: platform.MacOS, Arch: platform.ARM64, Version: platform.Version{14}}} {
		library := string(fixture.Bytes(t, system, "lib /libtide defines=ebb undefined=flood")) + strings.Repeat("code", 1<<20)
		files, err := filesOf(t, "a.tgz", gzipOf(t, tarOf(t, "libtide="+library)))
		must(t, err)
		file := files.find("/libtide")
		file.stream = nil // so that any other read fails
		m, err := machine.New(machine.Options{Source: files, Root: Mark})
		must(t, err)
		binary, err := object.Open(m.View(), "/libtide")
		must(t, err)
		if imports := binary.Slices[0].Imports(m.View()); !strings.Contains(strings.Join(imports, " "), "flood") || file.excerpt.Load().cost() > 64<<10 {
			t.Errorf("%s: the imports are %v, from %d bytes", system.OS, imports, file.excerpt.Load().cost())
		}
	}
}

// FuzzOpen demands that anything is either refused, or gives files with clean names that can be read without a crash.
func FuzzOpen(f *testing.F) {
	for _, c := range hostileArchives(f) {
		f.Add([]byte(c.content))
	}
	program := "p=" + string(fixture.Bytes(f, machine.Options{OS: platform.Linux, Arch: platform.AMD64}, "exe /p needs=liba.so:a"))
	f.Add([]byte(zipOf(f, program, "l->p")))
	f.Add([]byte(imageOf(f, gzipOf(f, tarOf(f, program)), tarOf(f, ".wh.p=", "l->p"))))
	f.Fuzz(func(t *testing.T, content []byte) {
		files, err := filesOf(t, "a", string(content))
		if err != nil {
			return
		}
		for _, name := range files.Paths() {
			if strings.Contains(name+"/", "/../") || !files.Lstat(name).IsFile() {
				t.Errorf("%q is listed", name)
			}
		}
		listing(files)
	})
}
