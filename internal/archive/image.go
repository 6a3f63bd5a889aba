package archive

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"ldlens/internal/machine"
	"ldlens/internal/platform"
)

const (
	layoutFile   = "oci-layout"
	maxManifests = 1024
	maxLayers    = 1024
)

// An Image is a container image for one platform.
type Image struct {
	Name string // its tag, or ""
	Arch platform.Arch
	Config

	store  *imageStore
	layers []*machine.Info // the lowest first
}

// Config says how a container of an image starts.
type Config struct {
	Env, Entrypoint, Cmd []string
	WorkingDir, User     string
	Volumes              map[string]struct{}
}

// An imageStore is a folder of images, as docker save or the OCI layout has it.
type imageStore struct {
	view   *machine.View
	folder string
	outer  *Files // the archive that holds the folder, or nil
	disk   *meter // if outer is nil

	manifests int
	// absent is why the last image was passed over. An index often lists platforms that were never fetched.
	absent error
}

// A descriptor points at a blob.
type descriptor struct {
	Digest      string
	Size        int64
	Annotations map[string]string
}

// A manifest is an image's, or an index of others.
type manifest struct {
	Manifests []descriptor
	Config    descriptor
	Layers    []descriptor
}

// A savedImage is an item of the manifest.json of docker save.
type savedImage struct {
	Config           string
	RepoTags, Layers []string
}

// An absence is the error for a part of an image that is not there.
type absence string

func (a absence) Error() string { return "the image lacks its part " + string(a) }

func (s *imageStore) stat(name string) (*machine.Info, error) {
	info := s.view.Stat(machine.Join(s.folder, path.Clean("/" + name)[1:]))
	if !info.IsFile() {
		return nil, absence(name)
	}
	return info, nil
}

func (s *imageStore) decode(name string, into any) error {
	info, err := s.stat(name)
	if err != nil {
		return err
	}
	text, err := s.view.ReadAll(info)
	if err == nil {
		err = json.Unmarshal([]byte(text), into)
	}
	if err != nil {
		return refuse("its %s cannot be read: %v", name, err)
	}
	return nil
}

// saved returns the list that docker save writes, or nil. Many other things are called manifest.json.
func (s *imageStore) saved() (list []savedImage) {
	if s.decode("manifest.json", &list) != nil || len(list) == 0 || list[0].Config == "" {
		return nil
	}
	return list
}

func (s *imageStore) isOCI() bool { return s.view.Stat(machine.Join(s.folder, layoutFile)).IsFile() }

func (s *imageStore) images() (images []*Image, err error) {
	if s.isOCI() {
		images, err = s.indexed("index.json", "")
	}
	if len(images) == 0 && err == nil {
		images, err = s.savedImages()
	}
	if len(images) == 0 && err == nil {
		err = cmp.Or(s.absent, refuse("it holds no image for Linux"))
	}
	return images, err
}

func (s *imageStore) savedImages() (images []*Image, err error) {
	list := s.saved()
	if len(list) > maxManifests {
		return nil, refuse("it has more than the limit of %d manifests", maxManifests)
	}
	for _, saved := range list {
		found, err := s.image(append(saved.RepoTags, "")[0], saved.Config, saved.Layers)
		if err != nil {
			return nil, err
		}
		images = append(images, found...)
	}
	return images, nil
}

func (d descriptor) file() string { return "blobs/" + strings.Replace(d.Digest, ":", "/", 1) }

// indexed returns the images at and below a manifest.
func (s *imageStore) indexed(file, name string) (images []*Image, err error) {
	s.manifests++
	if s.manifests > maxManifests {
		return nil, refuse("its index has a loop, or more than the limit of %d manifests", maxManifests)
	}
	var m manifest
	if err := s.decode(file, &m); err != nil {
		return nil, err
	}
	if m.Config.Digest != "" {
		return s.imageOf(m, name)
	}
	for _, below := range m.Manifests {
		found, err := s.indexed(below.file(), cmp.Or(below.Annotations["org.opencontainers.image.ref.name"], name))
		if errors.As(err, new(absence)) {
			s.absent = err
		} else if err != nil {
			return nil, err
		}
		images = append(images, found...)
	}
	return images, nil
}

func (s *imageStore) imageOf(m manifest, name string) ([]*Image, error) {
	var layers []string
	for _, layer := range m.Layers {
		layers = append(layers, layer.file())
		if info, err := s.stat(layer.file()); err == nil && info.Size < layer.Size {
			return nil, ErrCutOff
		}
	}
	return s.image(name, m.Config.file(), layers)
}

// image returns one image, or none if the configuration is that of a signature, a bill of materials or another system.
func (s *imageStore) image(name, configFile string, layers []string) ([]*Image, error) {
	var about struct {
		OS, Architecture string
		Config           Config
	}
	if err := s.decode(configFile, &about); err != nil || about.OS != "linux" {
		return nil, err
	}
	if len(layers) > maxLayers {
		return nil, refuse("an image has more than the limit of %d layers", maxLayers)
	}
	arch, _ := platform.ParseArch(about.Architecture) // another processor keeps the image's own name for it
	image := &Image{Name: name, Arch: cmp.Or(arch, platform.Arch(about.Architecture)), Config: about.Config, store: s}
	for _, layer := range layers {
		info, err := s.stat(layer)
		if err != nil {
			return nil, err
		}
		image.layers = append(image.layers, info)
	}
	return []*Image{image}, nil
}

func (s *imageStore) open(blob *machine.Info) (*io.SectionReader, error) {
	if s.outer == nil {
		return s.disk.open(s.view.View(), blob)
	}
	reader, err := s.outer.Open(blob.Path)
	return io.NewSectionReader(reader, 0, blob.Size), err
}

// Choose returns the image that would run on a processor, or else the first.
func Choose(images []*Image, arch platform.Arch) *Image {
	return images[max(slices.IndexFunc(images, func(image *Image) bool { return image.Arch == arch }), 0)]
}
