package archive

import (
	"bytes"
	"io"
	"maps"
	"slices"
	"sync"

	"ldlens/internal/object"
)

const (
	pageSize = 1 << 10
	headSize = 256 // what tells a file's format
	// The largest files that are kept whole.
	largestText, largestPrecious = 256 << 10, 2 << 20
)

// An excerpt is the part of a compressed file that analysis is expected to read: the tables of
// a binary, the whole of a text, and the first bytes of anything else. It is immutable.
type excerpt struct {
	data []byte
	// pages are the numbers of the pages in data, in order. If it is nil, data is the start of the file.
	pages []int64
	// headOnly means that the rest was dropped to save memory.
	headOnly bool
}

// copyTo fills a buffer from an offset of the file, and reports whether it could. The excerpt may be nil.
func (e *excerpt) copyTo(buffer []byte, offset int64) bool {
	if e == nil || offset < 0 {
		return false
	}
	if e.pages != nil {
		first, last := offset/pageSize, (offset+int64(len(buffer))-1)/pageSize
		i, found := slices.BinarySearch(e.pages, first)
		end := i + int(last-first)
		if !found || end >= len(e.pages) || e.pages[end] != last {
			return false
		}
		offset = int64(i)*pageSize + offset%pageSize
	}
	return offset+int64(len(buffer)) <= int64(len(e.data)) && copy(buffer, e.data[offset:]) == len(buffer)
}

// excerptOf reads as much of a file as its excerpt takes.
func excerptOf(content io.Reader, file *node) (*excerpt, error) {
	head := make([]byte, min(file.size, headSize))
	if _, err := io.ReadFull(content, head); err != nil {
		return nil, err
	}
	isText := !bytes.Contains(head, []byte{0})
	switch {
	case file.precious && file.size <= largestPrecious, isText && file.size <= largestText:
		whole := append(make([]byte, 0, file.size), head...)[:file.size]
		_, err := io.ReadFull(content, whole[len(head):])
		return &excerpt{data: whole}, err
	case object.Sniff(string(head)) != 0:
		return tablesOf(io.MultiReader(bytes.NewReader(head), content), file.size)
	}
	return &excerpt{data: head}, nil
}

// A passage reads a binary that can only be read forwards, and notes the pages that are asked for.
// It holds the start of the file, where most tables are, and a window that moves towards the end.
type passage struct {
	content       io.Reader
	size          int64
	start, window []byte
	windowAt      int64
	pages         map[int64]int // the place of each in asked
	asked         []byte
	err           error
}

const startSize, windowSize = 8 << 20, 4 << 20

var passages = sync.Pool{New: func() any { return &passage{pages: map[int64]int{}} }}

func tablesOf(content io.Reader, size int64) (*excerpt, error) {
	p := passages.Get().(*passage)
	defer passages.Put(p)
	clear(p.pages)
	p.content, p.size, p.window, p.asked = content, size, p.window[:0], p.asked[:0]
	p.windowAt = min(size, startSize)
	p.start = slices.Grow(p.start[:0], int(p.windowAt))[:p.windowAt]
	_, p.err = io.ReadFull(content, p.start)
	if p.err == nil {
		object.Rehearse(p, size)
	}
	kept := &excerpt{data: make([]byte, 0, len(p.asked)), pages: slices.Sorted(maps.Keys(p.pages))}
	for _, number := range kept.pages {
		kept.data = append(kept.data, p.asked[p.pages[number]:][:min(pageSize, size-number*pageSize)]...)
	}
	p.content = nil
	return kept, p.err
}

// ReadAt fails for what has been passed, and once the excerpt would be too large. The parser then gives up.
func (p *passage) ReadAt(buffer []byte, offset int64) (done int, err error) {
	const largestTables = 12 << 20
	for done < len(buffer) {
		at := offset + int64(done)
		page := p.page(at / pageSize)
		if int64(len(page)) <= at%pageSize || len(p.asked) > largestTables {
			return done, io.ErrNoProgress
		}
		done += copy(buffer[done:], page[at%pageSize:])
	}
	return done, nil
}

func (p *passage) page(number int64) []byte {
	from := number * pageSize
	size := min(pageSize, p.size-from)
	place, noted := p.pages[number]
	var page []byte
	switch {
	case noted:
		return p.asked[place:][:size]
	case from < int64(len(p.start)):
		page = p.start[from:]
	case from >= p.windowAt && size > 0 && p.reach(from):
		page = p.window[from-p.windowAt:]
	default:
		return nil
	}
	p.pages[number], p.asked = len(p.asked), append(p.asked, page[:size]...)
	return page[:size]
}

// reach moves the window to have an offset in its middle, unless it holds that already.
func (p *passage) reach(offset int64) bool {
	passed := p.windowAt + int64(len(p.window))
	if offset >= passed && p.err == nil {
		p.windowAt = max(passed, min(offset-windowSize/2, (p.size-windowSize+pageSize-1)/pageSize*pageSize))
		size := min(windowSize, p.size-p.windowAt)
		p.window = slices.Grow(p.window[:0], int(size))[:size]
		p.err = skip(p.content, p.windowAt-passed)
		if p.err == nil {
			_, p.err = io.ReadFull(p.content, p.window)
		}
	}
	return p.err == nil
}

// How much memory the excerpts of one archive may take.
const (
	programsBudget = 28 << 20 // binaries, scripts and the loader's own files
	textsBudget    = 8 << 20
	headsBudget    = 8 << 20
	wholeBudget    = 64 << 20 // those, and what has been read a second time
)

// A keeper decides which excerpts stay in memory.
type keeper struct {
	mu              sync.Mutex
	programs, texts shelf
	headBytes       int
	recalled        []shelved // the oldest first
	recalledBytes   int
}

// A shelf holds excerpts that nobody has asked for yet. When it is full the largest go, so that most files stay.
type shelf struct {
	items   []shelved
	bytes   int
	largest int // 0 until it has been full
}

type shelved struct {
	file *node
	kept *excerpt
}

func (e *excerpt) cost() int {
	const overhead = 96
	return overhead + cap(e.data) + 8*cap(e.pages)
}

// keep takes an excerpt that was made on the first pass through a stream.
func (k *keeper) keep(file *node, kept *excerpt) {
	k.mu.Lock()
	defer k.mu.Unlock()
	s, budget := &k.texts, textsBudget
	if file.precious || kept.pages != nil || bytes.HasPrefix(kept.data, []byte("#!")) {
		s, budget = &k.programs, programsBudget
	}
	if s.largest > 0 && kept.cost() > s.largest {
		k.keepHead(shelved{file, kept})
		return
	}
	file.excerpt.Store(kept)
	s.items, s.bytes = append(s.items, shelved{file, kept}), s.bytes+kept.cost()
	for s.bytes > budget {
		if s.largest == 0 {
			s.largest = budget
		}
		s.largest = max(s.largest*3/4, 1)
		s.items = slices.DeleteFunc(s.items, func(item shelved) bool {
			goes := item.kept.cost() > s.largest
			if goes {
				s.bytes -= item.kept.cost()
				k.keepHead(item)
			}
			return goes
		})
	}
}

// keepHead drops an excerpt, but for its first bytes if there is room for those.
func (k *keeper) keepHead(item shelved) {
	var head *excerpt
	if k.headBytes < headsBudget {
		head = &excerpt{data: bytes.Clone(item.kept.data[:min(len(item.kept.data), headSize)]), headOnly: true}
		k.headBytes += head.cost()
	}
	item.file.excerpt.Store(head)
}

// keepRecalled takes an excerpt that was read on demand, and drops the oldest of those to make room.
func (k *keeper) keepRecalled(file *node, kept *excerpt) {
	k.mu.Lock()
	defer k.mu.Unlock()
	file.excerpt.Store(kept)
	k.recalled, k.recalledBytes = append(k.recalled, shelved{file, kept}), k.recalledBytes+kept.cost()
	for k.recalledBytes > wholeBudget-k.programs.bytes-k.texts.bytes-k.headBytes {
		oldest := k.recalled[0]
		k.recalled[0], k.recalled, k.recalledBytes = shelved{}, k.recalled[1:], k.recalledBytes-oldest.kept.cost()
		k.keepHead(oldest)
	}
}
