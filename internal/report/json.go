package report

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

// Diagnostics returns findings in the form for JSON, in which no list is null.
func Diagnostics(findings []Finding) []Diagnostic {
	diagnostics := make([]Diagnostic, len(findings))
	for i, f := range findings {
		d := Diagnostic{f.Locate(f.Span), f.Severity.String(), f.Rule, f.Message, []Note{}, []Fix{}, f.Commands}
		for _, note := range f.Related {
			at := d.Location
			if note.Span.Path() != "" {
				at = f.Locate(note.Span)
			}
			d.Related = append(d.Related, Note{at, note.Message})
		}
		for _, command := range f.Commands {
			d.Related = append(d.Related, Note{d.Location, "run: " + command})
		}
		for _, fix := range f.Fixes {
			d.Fixes = append(d.Fixes, Fix{fix.Title, fix.Safe})
		}
		diagnostics[i] = d
	}
	return diagnostics
}
