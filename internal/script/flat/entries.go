package flat

import (
	"iter"
	"strings"

	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// An Entry is one Key=Value line of a file in sections.
type Entry struct {
	Section    string
	Key, Value source.Span
}

// Entries returns the settings of a file in sections, such as a unit or a desktop entry.
var Entries = scan.PerFile(func(file *source.File) (entries []Entry) {
	section := ""
	entries = make([]Entry, 0, strings.Count(file.Text, "\n")+1)
	for line := range Statements(file, "#;") {
		if text := line.Text(); text[0] == '[' {
			section = strings.Trim(text, "[]")
		} else if key, value, found := scan.Cut(line, "="); found {
			entries = append(entries, Entry{section, scan.Trim(key), scan.Trim(value)})
		}
	}
	return entries
})

// Section returns the settings under one heading, or above the first for "". It is nil if there are none.
func Section(file *source.File, heading string) (settings map[string]string) {
	for _, entry := range Entries(file) {
		if entry.Section != heading {
			continue
		}
		if settings == nil {
			settings = map[string]string{}
		}
		settings[entry.Key.Text()] = strings.Trim(entry.Value.Text(), `"`)
	}
	return settings
}

// Statements yields a file's lines that are not blank or comments. One that ends in a backslash goes on past any comment lines.
func Statements(file *source.File, comments string) iter.Seq[source.Span] {
	return func(yield func(source.Span) bool) {
		var statement source.Span
		for c := scan.Over(scan.Body(file)); !c.Done(); {
			line := scan.Trim(c.Through("\n"))
			if line.Len() == 0 || scan.Over(line).At(comments) {
				continue
			}
			statement = statement.Union(line)
			if strings.HasSuffix(line.Text(), `\`) && !strings.HasSuffix(line.Text(), `\\`) {
				continue
			}
			if !yield(statement) {
				return
			}
			statement = source.Span{}
		}
		if statement.Valid() {
			yield(statement)
		}
	}
}
