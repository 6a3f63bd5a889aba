package analysis

import (
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/source"
)

// SettingAt returns the setting in whose value a span is written, or nil.
func (p *Pass) SettingAt(at source.Span) *script.Setting {
	if p.settingsByLine == nil {
		p.settingsByLine = map[fileLine][]*script.Setting{}
		seen := map[source.Span]bool{}
		for _, setting := range p.Trace.Settings {
			if value := setting.ValueSpan; !seen[value] {
				seen[value] = true
				for line := value.Line(); line <= value.After().Line(); line++ {
					p.settingsByLine[fileLine{value.File, line}] = append(p.settingsByLine[fileLine{value.File, line}], setting)
				}
			}
		}
	}
	for _, setting := range p.settingsByLine[fileLine{at.File, at.Line()}] {
		if setting.ValueSpan.Contains(at) {
			return setting
		}
	}
	return nil
}

type fileLine struct {
	file *source.File
	line int
}

// Written returns where a range of a value's text is written out in the entry
// point's own files, which may be in the setting of another variable.
func (p *Pass) Written(value env.Value, from, to int) (source.Span, bool) {
	part := value.Slice(from, to)
	if len(part) != 1 || !part[0].Verbatim() || !p.Trace.Owns(part[0].Origin.Path()) {
		return source.Span{}, false
	}
	return part[0].Origin, true
}

// Respell returns the edit that puts other text at a span that Written gave.
func (p *Pass) Respell(at source.Span, text string) []source.Edit {
	if setting := p.SettingAt(at); setting != nil && setting.Syntax.Quote != nil {
		if quoted, ok := setting.Syntax.Quote(setting.Assignment, at, text); ok {
			return at.Replace(quoted)
		}
		return nil
	}
	if !NeedsNoQuotes(text) {
		return nil
	}
	return at.Replace(text)
}

// NeedsNoQuotes reports whether text means itself in every format.
func NeedsNoQuotes(text string) bool {
	return strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_./+-") == ""
}
