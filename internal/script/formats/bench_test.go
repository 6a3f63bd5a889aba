package formats_test

import (
	"fmt"
	"strings"
	"testing"

	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/machine"
	"ldlens/internal/script/makefile"
	"ldlens/internal/source"
)

func BenchmarkRecipes(b *testing.B) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "o%d.o: s%[1]d.c\n\t@echo CC $@\n\t@mkdir -p out && $(CC) $(CFLAGS) -O2 -Wall -c $< -o $@\n", i)
	}
	m, err := machine.New(machine.Options{})
	if err != nil {
		b.Fatal(err)
	}
	name := b.TempDir() + "/Makefile"
	start := []string{"PATH=/usr/bin:/bin"}
	for i := range 40 {
		start = append(start, fmt.Sprintf("VARIABLE_%d=value", i))
	}
	for b.Loop() {
		launch.Script(m.View(), makefile.Format, name, source.NewFile(name, text.String()), env.FromList(start))
	}
}
