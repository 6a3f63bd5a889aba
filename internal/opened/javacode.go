package opened

// This file finds the calls of System.loadLibrary and System.load in Java's source and class files.

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/machine"
	"ldlens/internal/source"
)

// maxClasses bounds the classes that are read: the main one, those that it names, and so on.
const maxClasses = 64

// linkErrors are the classes by which code can catch a library that does not load.
var linkErrors = []string{"UnsatisfiedLinkError", "LinkageError", "Error", "Throwable"}

// A javaLoad is one call with a constant.
type javaLoad struct {
	name      string
	isPath    bool // it is System.load
	isGuarded bool // the code may never come to it, or may go on without it
	isDistant bool // it is in a class that the main one does not name itself
	span      source.Span
}

// windowing is the load that Java makes for code which uses one of windowingPackages.
var (
	windowing         = javaLoad{name: "awt", isGuarded: true}
	windowingPackages = []string{"java/awt/", "javax/swing/", "javax/imageio/"}
)

func isWindowing(class string) bool {
	return slices.ContainsFunc(windowingPackages, func(prefix string) bool { return strings.HasPrefix(class, prefix) })
}

// withWindowing puts the load of the windowing library first.
func withWindowing(loads []javaLoad) []javaLoad {
	if slices.Contains(loads, windowing) {
		return loads
	}
	return slices.Insert(loads, 0, windowing)
}

func (p Program) javaLoads(command javaCommand) []javaLoad {
	main := command.main.Value.String()
	switch {
	case command.isJar:
		return classLoads.Get(p.View, classSearch{p.file(main), ""})
	case path.Ext(main) == ".java":
		return sourceLoads.Get(p.View, p.file(main))
	}
	var places []string
	for _, entry := range command.classPath.Likely().Entries() {
		text, known := entry.Known()
		folder, isWildcard := strings.CutSuffix(p.file(text), "/*")
		switch {
		case !known || folder == "":
		case isWildcard:
			places = append(places, p.View.Glob(machine.EscapeGlob(folder)+"/*.jar")...)
		default:
			places = append(places, folder)
		}
	}
	if command.classPath.Empty() == env.Yes {
		places = []string{p.Dir}
	}
	main = strings.ReplaceAll(main, ".", "/")
	// The script may be about to compile it.
	if file := firstFile(p.View, places, main+".java"); file != "" && firstFile(p.View, places, main+".class") == "" {
		return sourceLoads.Get(p.View, file)
	}
	return classLoads.Get(p.View, classSearch{strings.Join(places, ":"), main})
}

var sourceLoads = machine.NewMemo(func(view *machine.View, name string) (loads []javaLoad) {
	file, err := view.Text(name)
	if err != nil {
		return nil
	}
	all := tokenize(file)
	for i, t := range all {
		if all[i:].startWith("import") && i+3 < len(all) && isWindowing(all[i+1].text+"/"+all[i+3].text+"/") {
			loads = withWindowing(loads)
		}
		if !all[i:].startWith("System", ".", "loadLibrary", "(") && !all[i:].startWith("System", ".", "load", "(") {
			continue
		}
		name, rest, known := all[i+4:].constant()
		if !known && len(rest) > 0 {
			name, known = all.finalString(rest[0].text)
			rest = rest[1:]
		}
		load := javaLoad{name: name, isPath: all[i+2].text == "load"}
		if known && rest.startWith(")") && load.isPath == path.IsAbs(name) {
			load.span = t.span.Union(rest[0].span)
			load.isGuarded = all.isConditional(i) || all.isInBranch(i)
			loads = append(loads, load)
		}
	}
	if len(loads) > 0 && all.survivesLinkError() {
		for i := range loads {
			loads[i].isGuarded = true
		}
	}
	return loads
})

// finalString returns the text of a constant that is declared with one string.
func (t tokens) finalString(name string) (string, bool) {
	for i := range t {
		if value, declares := t[i:].cut("final", "String", name, "="); declares {
			text, rest, known := value.constant()
			return text, known && rest.startWith(";")
		}
	}
	return "", false
}

// survivesLinkError reports whether the code catches a library's failure anywhere, and may go on.
func (t tokens) survivesLinkError() bool {
	for i := 1; i < len(t); i++ {
		catches := t[i:].startWith("catch") && slices.ContainsFunc(t[i:min(i+len(linkErrors)*2, len(t))], isLinkError)
		if catches && !t[i-1:].handler().givesUp() {
			return true
		}
	}
	return false
}

func isLinkError(t token) bool { return slices.Contains(linkErrors, t.text) }

// isInBranch reports whether a block round a token belongs to an if, an else or a switch.
func (t tokens) isInBranch(at int) bool {
	for depth, i := len(t[at].guards), at-1; i >= 0; i-- {
		if len(t[i].guards) >= depth {
			continue
		}
		depth = len(t[i].guards)
		if t.isConditional(i) {
			return true
		}
	}
	return false
}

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
		queue[0] = mainClass(readers[0]("META-INF/MANIFEST.MF"))
	}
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
		for _, used := range class.uses {
			if !class.catches && !strings.HasPrefix(used, "java/") && !slices.Contains(queue, used) {
				queue = append(queue, used)
			}
		}
		if i == 0 {
			nearby = len(queue)
		}
	}
	return loads
})

// openClassPlace returns a function that reads a file of a folder or a jar, or gives nil.
func openClassPlace(view *machine.View, place string) (read func(name string) []byte, done func()) {
	info := view.Stat(place)
	inFolder := func(name string) []byte {
		text, err := view.ReadAll(view.Stat(place + "/" + name))
		if err != nil || !info.IsFolder() {
			return nil
		}
		return []byte(text)
	}
	file, err := view.Open(info)
	if err != nil {
		return inFolder, func() {}
	}
	jar, err := zip.NewReader(file, info.Size)
	return func(name string) []byte {
		if err != nil {
			return nil
		}
		return readMember(jar, name)
	}, func() { _ = file.Close() }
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

func mainClass(manifest []byte) string {
	unfolded := strings.NewReplacer("\r\n ", "", "\n ", "").Replace(string(manifest))
	for line := range strings.Lines(unfolded) {
		if name, found := strings.CutPrefix(line, "Main-Class:"); found {
			return strings.ReplaceAll(strings.TrimSpace(name), ".", "/")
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
		case constant[0] == stringTag:
			choosesBySystem = choosesBySystem || slices.Contains([]string{"os.name", "os.arch"}, constants.text(constant))
		case constant[0] == classTag:
			c.uses = append(c.uses, constants.text(constant))
			c.catches = c.catches || slices.Contains(linkErrors, strings.TrimPrefix(constants.text(constant), "java/lang/"))
		case constant[0] == methodTag && constants.text(constants.follow(constant, 1)) == "java/lang/System":
			c.loads = append(c.loads, constants.loads(code, uint16(number))...)
			exits = exits || constants.text(constants.follow(constant, 3)) == "exit"
		}
	}
	// A class that has no other way to get its library, and can end the program, catches the failure only to word it.
	survives := c.catches && (!exits || len(c.loads) != 1 || slices.Contains(c.uses, "java/io/File"))
	for i := range c.loads {
		c.loads[i].isGuarded = c.loads[i].isGuarded || survives || choosesBySystem
	}
	return c
}

// loads returns the places where code pushes a constant string and at once calls a method of System that loads it.
func (p pool) loads(code []byte, method uint16) (loads []javaLoad) {
	const push, pushWide, callStatic = 0x12, 0x13, 0xb8
	const firstBranch, lastBranch, ifNull, ifNotNull = 0x99, 0xa7, 0xc6, 0xc7
	name := p.text(p.follow(p[method], 3))
	if name != "loadLibrary" && name != "load" {
		return nil
	}
	pieces := bytes.Split(code, binary.BigEndian.AppendUint16([]byte{callStatic}, method))
	for _, piece := range pieces[:len(pieces)-1] {
		before := slices.Concat(make([]byte, 6), piece[max(len(piece)-6, 0):])
		before = before[len(before)-6:]
		constant, earlier := p.follow(before, 4), before[0]
		if before[3] != pushWide {
			constant, earlier = p.follow([]byte{0, before[5]}, 0), before[1]
		}
		load := javaLoad{name: p.text(constant), isPath: name == "load"}
		load.isGuarded = earlier >= firstBranch && earlier <= lastBranch || earlier == ifNull || earlier == ifNotNull
		isPushed := before[3] == pushWide || before[4] == push
		if isPushed && load.name != "" && constant[0] == stringTag && load.isPath == path.IsAbs(load.name) {
			loads = append(loads, load)
		}
	}
	return loads
}
