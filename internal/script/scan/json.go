package scan

import (
	"encoding/json"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/source"
)

// JSONText returns the value of text that stands between JSON's quotes.
func JSONText(inside source.Span) (value env.Value) {
	for c := Over(inside); !c.Done(); {
		value = Append(value, c.Until(`\`))
		if c.Done() {
			break
		}
		size := len(`\n`)
		if c.Sees(`\u`) {
			size = len(`\u0000`)
		}
		escape, text := c.Take(size), ""
		if json.Unmarshal([]byte(`"`+escape.Text()+`"`), &text) != nil || text == "\uFFFD" { // half of a surrogate pair
			value = append(value, env.Opaque(escape)...)
		} else {
			value = append(value, env.Computed(text, escape)...)
		}
	}
	return value
}

// EscapeJSON is the script.Escape of text between JSON's quotes.
func EscapeJSON(_ source.Span, text string) (string, bool) {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(text)
	return strings.TrimSuffix(strings.TrimPrefix(quoted.String(), `"`), "\"\n"), err == nil
}
