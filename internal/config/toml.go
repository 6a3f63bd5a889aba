package config

import "ldlens/internal/source"

// A Field is one full key of a TOML file, and its value or list of values. The span of a string includes its quotes.
type Field struct {
	Key    []string
	Values []Text
	IsList bool
}

type fieldsKey struct{}

// Fields returns what another tool's TOML file sets, on the lines that can be read.
func Fields(file *source.File) []Field {
	return source.Derive(file, fieldsKey{}, func() (fields []Field) {
		for _, s := range new(Config).read(file) {
			field := Field{Values: s.values, IsList: s.list}
			for _, name := range s.key {
				field.Key = append(field.Key, name.Text)
			}
			fields = append(fields, field)
		}
		return fields
	})
}
