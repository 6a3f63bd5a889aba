package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"

	"ldlens/internal/check"
)

// A Diagnostic is a finding as JSON has it.
type Diagnostic struct {
	Location
	Severity string `json:"severity"`
	Rule     string `json:"rule"`
	Message  string `json:"message"`
	Related  []Note `json:"related"`
	Fixes    []Fix  `json:"fixes"`
	// Commands are also among the notes, for readers that know only those.
	Commands []string `json:"commands,omitempty"`
}

// A Note is a related note. One that has no place of its own takes the finding's.
type Note struct {
	Location
	Message string `json:"message"`
}

// A Fix is a proved fix. Its edits are left out, since they may hold any text of the file.
type Fix struct {
	Title     string `json:"title"`
	Preferred bool   `json:"preferred"`
}

// diagnostic returns a finding in the form for JSON, in which no list is null.
func (f Finding) diagnostic() Diagnostic {
	d := Diagnostic{f.Locate(f.Span), f.Severity.String(), f.Rule, f.Message, []Note{}, []Fix{}, f.Commands}
	for _, note := range f.Related {
		d.Related = append(d.Related, Note{cmp.Or(f.Locate(note.Span), d.Location), note.Message})
	}
	for _, command := range f.Commands {
		d.Related = append(d.Related, Note{d.Location, "run: " + command})
	}
	for _, fix := range f.Fixes {
		d.Fixes = append(d.Fixes, Fix{fix.Title, fix.Safe})
	}
	return d
}

// writeJSON writes one finding at a time, since the text of them all may take more memory than their check did.
func (r Report) writeJSON(w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10) // Flush returns the first error
	encoder := newEncoder(withoutLineEnd{out}, "    ")
	_, _ = out.WriteString("{\n  \"diagnostics\": [")
	separator, end := "", ""
	for _, f := range r.Findings {
		_, _ = out.WriteString(separator + "\n    ")
		_ = encoder.Encode(f.diagnostic())
		separator, end = ",", "\n  "
	}
	_, _ = out.WriteString(end + "],\n  \"unjudged\": ")
	_ = newEncoder(out, "  ").Encode(append([]check.Unjudged{}, r.Unjudged...))
	_, _ = out.WriteString("}\n")
	return out.Flush()
}

// withoutLineEnd drops the line feed with which an encoder ends each value.
type withoutLineEnd struct{ io.Writer }

func (w withoutLineEnd) Write(value []byte) (int, error) { return w.Writer.Write(value[:len(value)-1]) }

// WriteJSON writes a value as indented JSON.
func WriteJSON(w io.Writer, value any) error { return newEncoder(w, "").Encode(value) }

func newEncoder(w io.Writer, margin string) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, "  ")
	return encoder
}
