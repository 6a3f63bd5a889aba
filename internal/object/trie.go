package object

import "cmp"

// maxEmptyEdges ends a walk round a loop. Every other edge uses up some of the name.
const maxEmptyEdges = 16

// findInTrie walks a Mach-O export trie as dyld does, along the first edge that matches.
// An edge may be empty: Apple's linker hangs _curl_url from one, beside _curl_url_set.
func findInTrie(trie []byte, name string) Export {
	if len(trie) == 0 {
		return Export{}
	}
	node, rest := trie, name
	for range len(name) + maxEmptyEdges {
		s := stream{rest: node}
		size := s.number()
		switch {
		case s.broken || size >= uint64(len(s.rest)):
			return Export{Damaged: true}
		case rest == "" && size > 0:
			return readExport(s.rest[:size], name)
		case size == 0 && s.rest[0] == 0: // only an empty root leads nowhere and holds nothing
			return Export{Damaged: len(node) < len(trie)}
		}
		edges := s.rest[size]
		s.rest, node = s.rest[size+1:], nil
		for ; edges > 0 && node == nil; edges-- {
			label, child := s.text(), s.number()
			if s.broken || child == 0 || child >= uint64(len(trie)) {
				return Export{Damaged: true}
			}
			fits := len(label) <= len(rest) && (len(label) == 0 || label[0] == rest[0]) // most edges differ at once
			if fits && rest[:len(label)] == string(label) {
				node, rest = trie[child:], rest[len(label):]
			}
		}
		if node == nil {
			return Export{}
		}
	}
	return Export{Damaged: true}
}

func readExport(terminal []byte, name string) Export {
	const reexport = 0x08
	s := stream{rest: terminal}
	if s.number()&reexport == 0 {
		return Export{Found: true}
	}
	ordinal, other := s.number(), s.text()
	if s.broken || ordinal == 0 || ordinal > maxNeeds {
		return Export{Damaged: true}
	}
	return Export{Found: true, Forward: cmp.Or(string(other), name), Need: int(ordinal - 1)}
}
