package opened

import (
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"slices"
	"strings"

	"ldlens/internal/archive"
	"ldlens/internal/machine"
)

// This file finds the calls that load a library in Java's class files.

// maxClasses bounds the classes that are read: the main one, those that it names, and so on.
const maxClasses = 64

// A classSearch is a main class on a class path. With no class, the path is a jar that names its own.
type classSearch struct{ classPath, main string }

var classLoads = machine.NewMemo(func(view *machine.View, search classSearch) (loads []javaLoad) {
	const mostPlaces = 32
	places := strings.Split(search.classPath, ":")
	var readers []func(name string) []byte
	for _, place := range places[:min(len(places), mostPlaces)] {
		read, done := openClassPlace(view, place)
		defer done()
		readers = append(readers, read)
	}
	queue := []string{search.main}
	if search.main == "" {
		queue[0] = strings.ReplaceAll(manifestField(readers[0](manifestName), "Main-Class"), ".", "/")
	}
	redirects := false
	nearby := 1 // how many of the queue are the main class and those that it names
	for i := 0; i < min(len(queue), maxClasses); i++ {
		var class class
		for _, read := range readers {
			if data := read(queue[i] + ".class"); data != nil {
				class = parseClass(data)
				break
			}
		}
		if slices.ContainsFunc(class.uses, isWindowing) {
			loads = withWindowing(loads)
		}
		for _, load := range class.loads {
			// A class that the main one only mentions may never be used.
			load.isGuarded = load.isGuarded || !class.isInitialiser && i > 0
			load.isDistant = i >= nearby
			loads = append(loads, load)
		}
		redirects = redirects || class.redirectsJNA
		for _, used := range class.uses {
			isLibrary := strings.HasPrefix(used, "java/") || strings.HasPrefix(used, "com/sun/jna/")
			if !class.catches && !isLibrary && !slices.Contains(queue, used) {
				queue = append(queue, used)
			}
		}
		if i == 0 {
			nearby = len(queue)
		}
	}
	return slices.DeleteFunc(loads, func(load javaLoad) bool { return redirects && load.loader == byJNAName })
})

// openClassPlace returns a function that reads a file of a folder or a jar, or gives nil.
func openClassPlace(view *machine.View, place string) (read func(name string) []byte, done func()) {
	info := view.Stat(place)
	jar, done, _ := archive.Zip(view, info)
	return func(name string) []byte {
		if !info.IsFolder() {
			return readMember(jar, name)
		}
		text, err := view.ReadAll(view.Stat(place + "/" + name))
		if err != nil {
			return nil
		}
		return []byte(text)
	}, done
}

func readMember(jar fs.FS, name string) []byte {
	member, err := jar.Open(name)
	if err != nil {
		return nil
	}
	defer member.Close()
	data, _ := io.ReadAll(io.LimitReader(member, maxSourceBytes)) // a part of a class parses as nothing
	return data
}

const manifestName = "META-INF/MANIFEST.MF"

func manifestField(manifest []byte, field string) string {
	unfolded := strings.NewReplacer("\r\n ", "", "\n ", "").Replace(string(manifest))
	for line := range strings.Lines(unfolded) {
		if value, found := strings.CutPrefix(line, field+":"); found {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// A class is what matters here of a class file.
type class struct {
	loads         []javaLoad
	uses          []string // the classes that it names
	catches       bool     // it names one of linkErrors
	isInitialiser bool     // it has a static initialiser
	redirectsJNA  bool
}

// The tags of a class file's constants.
const (
	utf8Tag, longTag, doubleTag, classTag, stringTag, methodTag = 1, 5, 6, 7, 8, 10
	// constantSizes holds the size of each kind of constant, by its tag.
	constantSizes = "\x00\x02\x00\x04\x04\x08\x08\x02\x02\x04\x04\x04\x04\x00\x00\x03\x02\x04\x04\x02\x02"
)

// A pool holds a class file's constants by their number, each with its tag first.
type pool [][]byte

// follow returns the constant whose number is at an offset in another, or nil.
func (p pool) follow(constant []byte, at int) []byte {
	if len(constant) < at+2 || int(binary.BigEndian.Uint16(constant[at:])) >= len(p) {
		return nil
	}
	return p[binary.BigEndian.Uint16(constant[at:])]
}

// text returns the text that a class, a string or a name and type starts with.
func (p pool) text(constant []byte) string {
	if text := p.follow(constant, 1); len(text) > 3 && text[0] == utf8Tag {
		return string(text[3:])
	}
	return ""
}

// parsePool returns the constants, and the rest of the file. Both are nil if it is damaged.
func parsePool(data []byte) (pool, []byte) {
	const headerSize = 10
	if len(data) < headerSize || string(data[:4]) != "\xca\xfe\xba\xbe" {
		return nil, nil
	}
	constants, rest := make(pool, binary.BigEndian.Uint16(data[8:])), data[headerSize:]
	for i := 1; i < len(constants); i++ {
		if len(rest) < 3 || int(rest[0]) >= len(constantSizes) {
			return nil, nil
		}
		tag, size := rest[0], 1+int(constantSizes[rest[0]])
		if tag == utf8Tag {
			size += int(binary.BigEndian.Uint16(rest[1:]))
		}
		if size > len(rest) {
			return nil, nil
		}
		constants[i], rest = rest[:size], rest[size:]
		if tag == longTag || tag == doubleTag {
			i++ // these take two numbers
		}
	}
	return constants, rest
}

func parseClass(data []byte) (c class) {
	constants, code := parsePool(data)
	choosesBySystem, exits := false, false
	for number, constant := range constants {
		switch {
		case constant == nil:
		case constant[0] == utf8Tag:
			c.isInitialiser = c.isInitialiser || string(constant[3:]) == "<clinit>"
			c.redirectsJNA = c.redirectsJNA || slices.Contains(jnaRedirections, string(constant[3:]))
		case constant[0] == stringTag:
			choosesBySystem = choosesBySystem || slices.Contains([]string{"os.name", "os.arch"}, constants.text(constant))
		case constant[0] == classTag:
			c.uses = append(c.uses, constants.text(constant))
			c.catches = c.catches || slices.Contains(linkErrors, strings.TrimPrefix(constants.text(constant), "java/lang/"))
		case constant[0] == methodTag:
			owner, name := constants.text(constants.follow(constant, 1)), constants.text(constants.follow(constant, 3))
			exits = exits || owner == systemClass && name == "exit"
			for _, method := range javaMethods {
				if method.class == owner && method.name == name {
					c.loads = append(c.loads, constants.loads(code, uint16(number), method)...)
				}
			}
		}
	}
	// A class that has no other way to get its library, and can end the program, catches the failure only to word it.
	survives := c.catches && (!exits || len(c.loads) != 1 || slices.Contains(c.uses, "java/io/File"))
	for i := range c.loads {
		c.loads[i].isGuarded = c.loads[i].isGuarded || survives || choosesBySystem
	}
	return c
}

// The instructions that matter.
const (
	push, pushWide, callStatic                 = 0x12, 0x13, 0xb8
	firstBranch, lastBranch, ifNull, ifNotNull = 0x99, 0xa7, 0xc6, 0xc7
)

// loads returns the places where code pushes a constant string, perhaps with a class, and at once calls a method by its number.
func (p pool) loads(code []byte, number uint16, method javaMethod) (loads []javaLoad) {
	pieces := bytes.Split(code, binary.BigEndian.AppendUint16([]byte{callStatic}, number))
	for _, piece := range pieces[:len(pieces)-1] {
		constant, before := p.lastPush(piece)
		if constant != nil && constant[0] == classTag {
			constant, before = p.lastPush(before)
		}
		load, isLoad := method.load(p.text(constant))
		if isLoad && constant[0] == stringTag {
			load.isGuarded = endsInBranch(before)
			loads = append(loads, load)
		}
	}
	return loads
}

// lastPush returns the constant with whose push some code ends, or nil, and the code before that.
func (p pool) lastPush(code []byte) (constant, before []byte) {
	end := len(code)
	switch {
	case end >= 3 && code[end-3] == pushWide && p.follow(code, end-2) != nil:
		return p.follow(code, end-2), code[:end-3]
	case end >= 2 && code[end-2] == push:
		return p.follow([]byte{0, code[end-1]}, 0), code[:end-2]
	}
	return nil, code
}

func endsInBranch(code []byte) bool {
	const branchSize = 3
	if len(code) < branchSize {
		return false
	}
	instruction := code[len(code)-branchSize]
	return instruction >= firstBranch && instruction <= lastBranch || instruction == ifNull || instruction == ifNotNull
}
