package archive

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"ldlens/internal/machine"
)

// maxLayersAtOnce bounds the memory that decoders and buffers take.
const maxLayersAtOnce = 3

// Files reads the image's layers, and lays them over each other.
func (image *Image) Files() (*Files, error) {
	var size int64
	blobs := make([]*io.SectionReader, len(image.layers))
	for i, layer := range image.layers {
		blob, err := image.store.open(layer)
		if err != nil {
			return nil, err
		}
		blobs[i], size = blob, size+layer.Size
	}
	files := newFiles(size)
	files.ownRoot = true
	if outer := image.store.outer; outer != nil {
		files.allowance.limit = outer.allowance.limit
	}
	layers, err := image.list(files, blobs)
	for i := 0; i < len(layers) && err == nil; i++ {
		err, layers[i] = files.apply(layers[i]), nil
	}
	return files, err
}

// list reads the entries of each layer: the largest layers first, or in the order of a compressed archive that holds them.
func (image *Image) list(files *Files, blobs []*io.SectionReader) ([][]entry, error) {
	seekable := image.store.outer == nil || !image.store.outer.compressed
	order, places := make([]int, len(blobs)), make(chan struct{}, 1)
	for i := range order {
		order[i] = i
	}
	if seekable {
		places = make(chan struct{}, maxLayersAtOnce)
		slices.SortFunc(order, func(a, b int) int { return cmp.Compare(blobs[b].Size(), blobs[a].Size()) })
	} else {
		slices.SortFunc(order, func(a, b int) int { return cmp.Compare(image.layers[a].ID.Inode, image.layers[b].ID.Inode) })
	}
	layers, failures := make([][]entry, len(blobs)), make([]error, len(blobs))
	var readers sync.WaitGroup
	for _, i := range order {
		places <- struct{}{}
		readers.Go(func() {
			layers[i], failures[i] = files.listTar(blobs[i], seekable)
			if blob, _, _ := blobs[i].Outer(); !seekable {
				blob.(io.Closer).Close()
			}
			<-places
		})
	}
	readers.Wait()
	if i := slices.IndexFunc(failures, func(err error) bool { return err != nil }); i >= 0 {
		return nil, fmt.Errorf("in layer %d: %w", i+1, reworded(failures[i]))
	}
	return layers, nil
}

const whiteout, opaque = ".wh.", ".wh..wh..opq"

// apply lays a layer over the files. Its whiteouts act only on what lies below it, wherever they stand in it.
func (f *Files) apply(layer []entry) error {
	for _, e := range layer {
		hidden, hides := strings.CutPrefix(path.Base(e.name), whiteout)
		if !hides {
			continue
		}
		switch folder := f.find(path.Dir(e.name)); {
		case folder == nil || folder.kind != machine.Folder:
		case path.Base(e.name) == opaque:
			clear(folder.children)
		default:
			delete(folder.children, hidden)
		}
	}
	return f.add(slices.DeleteFunc(layer, func(e entry) bool { return strings.Contains(e.name, "/"+whiteout) }))
}
