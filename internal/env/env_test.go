package env_test

import (
	"fmt"
	"slices"
	"testing"

	"ldlens/internal/env"
	"ldlens/internal/source"
)

func entryTexts(value env.Value) (texts []string) {
	for _, entry := range value.Entries() {
		texts = append(texts, entry.String())
	}
	return texts
}

func TestEntries(t *testing.T) {
	unknown, old := env.Opaque(source.Span{}), env.Text("/a:/b")
	for name, row := range map[string]struct {
		value env.Value
		want  []string
	}{
		"empty":           {nil, nil},
		"empty entries":   {env.Text(":/a::"), []string{"", "/a", "", ""}},
		"unknown part":    {env.Concat(env.Text("/a:"), unknown, env.Text("/lib:/b")), []string{"/a", "…/lib", "/b"}},
		"maybe prepended": {env.Either(env.Concat(env.Text("/x:"), old), old, source.Span{}), []string{"…", "/a", "/b"}},
		"maybe appended":  {env.Either(old, env.Concat(old, env.Text(":/x")), source.Span{}), []string{"/a", "/b", "…"}},
		"maybe extended":  {env.Either(old, env.Concat(old, env.Text("/x")), source.Span{}), []string{"/a", "/b…"}},
	} {
		if got := entryTexts(row.value); !slices.Equal(got, row.want) {
			t.Errorf("%s: got %q, want %q", name, got, row.want)
		}
	}
}

func TestEntriesKeepTheirSource(t *testing.T) {
	file := source.NewFile("/f", "X=/one:/two")
	entry := env.Literal(file.Span(2, 11)).Entries()[1]
	if entry.Span().Text() != "/two" || entry.Before().Span().Start != 6 {
		t.Errorf("the entry is at %q", entry.Span().Text())
	}
}

func TestEnvironmentsFork(t *testing.T) {
	var pairs []string
	for i := range 200 {
		pairs = append(pairs, fmt.Sprintf("V%d=%d", i, i))
	}
	base := env.FromList(pairs)
	left := base.With("V7", env.Variable{Value: env.Text("x"), Set: env.Yes, Exported: env.Yes}).Without("V9")
	right := base.With("NEW", env.Variable{Value: env.Text("y"), Set: env.Yes, Exported: env.No})
	if changed := left.Changed(right); !slices.Equal(changed, []string{"NEW", "V7", "V9"}) {
		t.Errorf("changed: %q", changed)
	}
	merged := env.Merge(left, right, source.Span{})
	for name, want := range map[string]string{"V7": "…", "V8": "8", "V9": "…", "NEW": "…", "NEVER": "…", "LD_LIBRARY_PATH": ""} {
		if got := merged.Get(name).Value.String(); got != want {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
	if base.Get("V7").Value.String() != "7" || right.Inherited().Get("NEW").Set == env.Yes {
		t.Error("a fork changed its parent, or a child got what was not exported")
	}
}

func TestOpaqueCodeLeavesOnlyGuesses(t *testing.T) {
	doubted := env.FromList([]string{"HOME=/h", "PATH=/bin"}).Doubted(source.Span{})
	path := doubted.Get("PATH").Value
	if _, known := path.Known(); known || path.Likely().String() != "/bin" || doubted.Get("LD_PRELOAD").Set != env.Maybe || doubted.Get("HOME").Value.String() != "/h" {
		t.Errorf("PATH is %q, likely %q", path, path.Likely())
	}
}
