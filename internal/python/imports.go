package python

import "strings"

// An importing is one module named by an import statement.
type importing struct {
	module  string   // with the leading dots of a relative import
	members []string // after "from module import"; any may be a submodule
	// aliases are the names after "as", or "": the module's, or one for each member.
	aliases []string
}

// parseImport reads an import statement. Any other gives nothing.
func parseImport(text string) (imports []importing) {
	keyword := firstWord(text)
	if keyword != "import" && keyword != "from" {
		return nil
	}
	// The words are copied, so that what is kept does not hold the whole file.
	var plain strings.Builder
	plain.Grow(len(text))
	for line := range strings.Lines(text[len(keyword):]) {
		line, _, _ = strings.Cut(line, "#")
		plain.WriteString(line)
		plain.WriteByte(' ')
	}
	list := plain.String()
	var from importing
	if keyword == "from" {
		from.module, list = cutImport(list)
		count := strings.Count(list, ",") + 1
		from.members, from.aliases = make([]string, 0, count), make([]string, 0, count)
	}
	for item := range strings.SplitSeq(list, ",") {
		words, alias := strings.FieldsFunc(item, isFiller), ""
		if len(words) == 3 && words[1] == "as" {
			alias = words[2]
		}
		switch {
		case len(words) == 0:
		case keyword == "from":
			from.members, from.aliases = append(from.members, words[0]), append(from.aliases, alias)
		default:
			imports = append(imports, importing{module: words[0], aliases: []string{alias}})
		}
	}
	if from.module != "" && len(from.members) > 0 {
		return []importing{from}
	}
	return imports
}

func isFiller(r rune) bool { return r <= ' ' || r == '(' || r == ')' || r == '\\' }

// cutImport splits what follows "from" at the word import.
func cutImport(text string) (module, list string) {
	for at := 0; at < len(text); {
		word := firstWord(text[at:])
		if word == "import" {
			return strings.Join(strings.FieldsFunc(text[:at], isFiller), ""), text[at+len(word):]
		}
		at += max(len(word), 1)
	}
	return "", ""
}
