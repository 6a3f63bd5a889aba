package editors

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/config"
	"ldlens/internal/report"
	"ldlens/internal/source"
	"ldlens/internal/target"
	"ldlens/internal/workspace"
)

var update = flag.Bool("update", false, "write the rules and the targets into the schema")

const schemaFile = "vscode/schemas/ldlens.json"

type object = map[string]any

func readSchema(t *testing.T) (text []byte, schema, settings object) {
	t.Helper()
	text, err := os.ReadFile(schemaFile)
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	return text, schema, schema["properties"].(object)
}

func TestSchemaIsCurrent(t *testing.T) {
	saved, schema, settings := readSchema(t)
	rules := object{}
	for _, rule := range workspace.Rules(analyzers.All) {
		rules[rule.Name] = object{"description": rule.Summary(), "$ref": "#/definitions/severity"}
	}
	settings["severity"].(object)["properties"] = rules
	settings["targets"].(object)["items"].(object)["examples"] = target.Names()
	var current bytes.Buffer
	err := report.WriteJSON(&current, schema)
	switch {
	case err == nil && *update:
		err = os.WriteFile(schemaFile, current.Bytes(), 0o644)
	case !bytes.Equal(saved, current.Bytes()):
		t.Error(schemaFile, "is out of date: go test ./editors -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestSchemaHasEverySetting(t *testing.T) {
	_, _, settings := readSchema(t)
	// The mistake for an unknown setting lists the known ones.
	_, listed, _ := strings.Cut(config.Parse(source.NewFile("/ldlens.toml", "unknown = 1\n")).Mistakes[0].Message, "the settings are ")
	want := slices.Sorted(strings.SplitSeq(listed, ", "))
	if got := slices.Sorted(maps.Keys(settings)); !slices.Equal(got, want) {
		t.Errorf("%s describes %q, and the settings are %q", schemaFile, got, want)
	}
}
