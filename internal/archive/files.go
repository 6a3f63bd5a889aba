package archive

import (
	"cmp"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"ldlens/internal/machine"
)

// Files are the members of an archive, or an image's layers laid over each other. They are a machine.Source.
type Files struct {
	root      *node
	allowance allowance
	keeper    keeper
	device    uint64
	lastID    uint32
	steps     int // how many names have been followed
	// ownRoot means that the files are a whole system, whose absolute names and links are its own.
	ownRoot    bool
	compressed bool
	// moved gives the member's name for each file of a wheel that is installed elsewhere.
	moved   map[string]string
	failure atomic.Pointer[error]
}

// A node is a file, folder or link. Hard links share one.
type node struct {
	kind       machine.Kind
	hardLinked bool
	// precious means that analysis is likely to read the whole file.
	precious bool
	mode     uint16
	uid, id  uint32
	link     string
	children map[string]*node

	// A file's bytes lie at offset in a stream.
	stream       *stream
	offset, size int64
	excerpt      atomic.Pointer[excerpt]
}

// An entry is a name in an archive, clean and absolute.
type entry struct {
	name string
	node *node // for a hard link, its kind is Absent and its link names the other entry
}

// devices numbers the archives, far above the devices of any disk.
var devices atomic.Uint64

func newFiles(packedSize int64) *Files {
	f := &Files{root: newFolder(), device: 1<<62 + devices.Add(1)}
	f.allowance.limit = min(max(packedSize*maxRatio, leastExpansion), mostExpansion)
	return f
}

func newFolder() *node {
	return &node{kind: machine.Folder, mode: 0o755, children: map[string]*node{}}
}

// cleanName returns the absolute form of a name in the archive, unless it climbs out.
func (f *Files) cleanName(name string) (string, error) {
	if len(name) > maxPath {
		return "", refuse("a member's name is longer than the limit of %d bytes", maxPath)
	}
	relative := path.Clean(strings.TrimLeft(name, "/"))
	if climbs(relative) || path.IsAbs(name) && relative != "." && !f.ownRoot {
		return "", refuse("its entry %q climbs out of the archive", name)
	}
	return path.Join("/", relative), nil
}

func climbs(clean string) bool { return clean == ".." || strings.HasPrefix(clean, "../") }

// find returns the node at a clean path without following any link, or nil.
func (f *Files) find(name string) *node {
	at := f.root
	for part := range strings.SplitSeq(name[1:], "/") {
		if at != nil && part != "" {
			at = at.children[part]
		}
	}
	return at
}

// add puts each entry in place of whatever has its name. Only folders merge.
func (f *Files) add(entries []entry) error {
	for _, e := range entries {
		if e.name == "/" {
			continue
		}
		folder, err := f.follow(path.Dir(e.name), true)
		if err == nil && e.node.kind == machine.Absent {
			e.node, err = f.hardLinkTo(e.node.link)
		}
		if err != nil {
			return refuse("its entry %q %v", e.name[1:], err)
		}
		name := strings.Clone(path.Base(e.name))
		if old := folder.children[name]; old != nil && old.kind == machine.Folder && e.node.kind == machine.Folder {
			e.node.children = old.children
		}
		if e.node.id == 0 {
			f.lastID++
			e.node.id = f.lastID
		}
		folder.children[name] = e.node
	}
	return nil
}

func (f *Files) hardLinkTo(name string) (*node, error) {
	var file *node
	if folder, _ := f.follow(path.Dir(name), false); folder != nil {
		file = folder.children[path.Base(name)]
	}
	if file == nil || file.kind == machine.Folder {
		return nil, refusal("is a hard link to no file of the archive")
	}
	file.hardLinked = true
	return file, nil
}

// Why a path cannot be followed. Each reads well after the path.
const (
	errLoop     = refusal("leads into a loop of links")
	errClimbs   = refusal("climbs out of the archive through a link")
	errAbsolute = refusal("leaves the archive through a link")
	errNoFolder = refusal("lies below a file")
	errTooDeep  = refusal("lies deeper than the limit of 4096 bytes")
	errTangled  = refusal("is one of so many behind long links that it is past the limit")
)

// follow returns the node that a path leads to, or nil. With create set it makes the folders that are absent.
func (f *Files) follow(rest string, create bool) (*node, error) {
	const maxHops, maxSteps = 40, 64 * maxMembers
	type step struct {
		*node
		length int // of its real path
	}
	trail := []step{{f.root, 0}}
	for hops := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		at := trail[len(trail)-1]
		next := at.children[name]
		length := at.length + len(name) + 1
		f.steps++
		switch {
		case f.steps > maxSteps:
			return nil, errTangled
		case length > maxPath:
			return nil, errTooDeep
		case name == "" || name == ".":
		case name == ".." && len(trail) == 1 && !f.ownRoot:
			return nil, errClimbs
		case name == "..":
			trail = trail[:max(len(trail)-1, 1)]
		case next == nil && !create:
			return nil, nil
		case next == nil:
			if err := f.allowance.addMember(len(name)); err != nil {
				return nil, refuse("is one too many: %v", err)
			}
			next = newFolder()
			at.children[strings.Clone(name)], trail = next, append(trail, step{next, length})
		case next.kind != machine.Link && next.kind != machine.Folder && create:
			return nil, errNoFolder
		case next.kind != machine.Link:
			trail = append(trail, step{next, length})
		case hops == maxHops:
			return nil, errLoop
		case path.IsAbs(next.link) && !f.ownRoot:
			return nil, errAbsolute
		default:
			if path.IsAbs(next.link) {
				trail = trail[:1]
			}
			hops, rest = hops+1, next.link+"/"+rest
		}
	}
	return trail[len(trail)-1].node, nil
}

// walk visits everything below a folder, in order.
func walk(folder *node, name string, visit func(entry)) {
	for _, child := range slices.Sorted(maps.Keys(folder.children)) {
		below := entry{name + "/" + child, folder.children[child]}
		visit(below)
		walk(below.node, below.name, visit)
	}
}

// CheckLinks refuses links that climb out or form a loop. An absolute link may stand, as a virtual environment has them.
func (f *Files) CheckLinks() (refused error) {
	walk(f.root, "", func(e entry) {
		if e.node.kind != machine.Link || refused != nil {
			return
		}
		if _, err := f.follow(e.name, false); err != nil && err != errAbsolute { //nolint:errorlint // never wrapped
			refused = refuse("its entry %q %v", e.name[1:], err)
		}
	})
	return refused
}

// Paths returns one path for each regular file, in the order in which they are quickest to read.
func (f *Files) Paths() []string {
	var files []entry
	walk(f.root, "", func(e entry) {
		if e.node.kind == machine.File {
			files = append(files, e)
		}
	})
	slices.SortStableFunc(files, func(a, b entry) int { return cmp.Compare(a.node.id, b.node.id) })
	files = slices.CompactFunc(files, func(a, b entry) bool { return a.node == b.node })
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.name
	}
	return paths
}

// Err returns the first failure to read a member. Whatever was concluded from the files is then in doubt.
func (f *Files) Err() error {
	if failure := f.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// Lstat implements machine.Source.
func (f *Files) Lstat(name string) *machine.Info {
	n := f.find(name)
	if n == nil {
		return &machine.Info{Path: name, Err: syscall.ENOENT}
	}
	info := &machine.Info{Path: name, Kind: n.kind, Mode: uint32(n.mode), UID: n.uid, Link: n.link}
	if n.kind == machine.File {
		info.Size, info.HardLinked, info.ID = n.size, n.hardLinked, machine.FileID{Device: f.device, Inode: uint64(n.id)}
	}
	return info
}

// List implements machine.Source.
func (f *Files) List(folder string) ([]machine.Name, error) {
	n := f.find(folder)
	if n == nil || n.kind != machine.Folder {
		return nil, syscall.ENOTDIR
	}
	names := make([]machine.Name, 0, len(n.children))
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		names = append(names, machine.Name{Name: name, Kind: n.children[name].kind})
	}
	return names, nil
}

// Open implements machine.Source.
func (f *Files) Open(name string) (machine.Reader, error) {
	n := f.find(name)
	if n == nil || n.kind != machine.File {
		return nil, syscall.ENOENT
	}
	return &memberReader{files: f, name: name, node: n}, nil
}

// A memberReader reads one member: from what is kept of it if it can, and otherwise from its stream.
type memberReader struct {
	files *Files
	name  string
	node  *node

	mu     sync.Mutex
	kept   *excerpt
	cursor *cursor
}

func (r *memberReader) ReadAt(buffer []byte, offset int64) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	wanted := buffer[:max(min(int64(len(buffer)), r.node.size-offset), 0)]
	if err := r.fill(wanted, offset); err != nil {
		err = refuse("its member %q cannot be read: %v", r.files.Member(r.name)[1:], reworded(err))
		r.files.failure.CompareAndSwap(nil, &err)
		return 0, err
	}
	if len(wanted) < len(buffer) {
		return len(wanted), io.EOF
	}
	return len(wanted), nil
}

func (r *memberReader) fill(buffer []byte, offset int64) (err error) {
	n, s := r.node, r.node.stream
	r.kept = cmp.Or(r.kept, n.excerpt.Load())
	switch {
	case len(buffer) == 0 || r.kept.copyTo(buffer, offset):
		return nil
	case s == nil:
		return refuse("it is stored as a sparse file")
	case s.direct:
		_, err = s.packed.ReadAt(buffer, n.offset+offset)
		return err
	case r.kept == nil || r.kept.headOnly:
		if r.kept, err = s.recall(n, &r.files.keeper); err != nil {
			return err
		}
		return r.fill(buffer, offset)
	}
	if r.cursor, err = s.seek(r.cursor, n.offset+offset); err != nil {
		return err
	}
	_, err = io.ReadFull(r.cursor, buffer)
	return err
}

// Close gives up the reader's place in the stream. The reader may still be used.
func (r *memberReader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cursor != nil {
		r.node.stream.park(r.cursor)
		r.cursor = nil
	}
	return nil
}
