// Package config reads ldlens.toml.
//
// Invariant: settings only describe a target and choose files. None names
// something to run, and a mistake in one leaves the others in force.
package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"ldlens/internal/env"
	"ldlens/internal/platform"
	"ldlens/internal/source"
)

// FileName is the name of the settings file.
const FileName = "ldlens.toml"

// A Config is one ldlens.toml. The zero Config is the defaults.
type Config struct {
	OS         platform.OS
	Version    platform.Version
	Arch       platform.Arch
	Root       Text   // a folder of this computer, from the file's own
	Targets    []Text // names of systems, not yet validated
	Build      []Text // more folders of binaries
	Exclude    []Pattern
	GPUs       []int // compute capabilities, as in 86
	Env        []Pair
	Severities []Pair // rule and severity, neither yet validated
	Hosts      []Host
	Mistakes   []Mistake
}

// A Text is a string of the file, and where it is written.
type Text struct {
	Text string
	Span source.Span
}

// A Pair is a key of a table and its value.
type Pair struct{ Key, Value Text }

// A Host is a program and the plugins that it opens.
type Host struct {
	Program Text
	Plugins []Pattern
}

// A Mistake is a setting that is ignored. Its message never quotes a variable's value.
type Mistake struct {
	Span    source.Span
	Message string
}

// Parse reads the settings, once for each version of the file.
func Parse(file *source.File) *Config {
	type key struct{}
	return source.Derive(file, key{}, func() *Config {
		c := &Config{}
		seen := map[[2]string]bool{}
		for _, s := range c.read(file) {
			if id := [2]string{s.Key[0], s.name().Text}; seen[id] {
				c.mistake(s.name().Span, "%s is set twice, and the first is used", s.name().Text)
			} else {
				seen[id] = true
				c.apply(s)
			}
		}
		return c
	})
}

func (c *Config) mistake(at source.Span, format string, args ...any) {
	c.Mistakes = append(c.Mistakes, Mistake{at, fmt.Sprintf(format, args...)})
}

var (
	plainKeys = []string{"os", "arch", "root", "targets", "build", "exclude", "gpus"}
	tables    = []string{"env", "severity", "hosts"}
)

func (c *Config) apply(s Field) {
	first, name := s.Key[0], s.name()
	switch {
	case slices.Contains(plainKeys, first) && len(s.Key) == 1:
		c.applyPlain(s)
	case slices.Contains(tables, first) && len(s.Key) == 1:
		c.mistake(name.Span, "%s is a table: write [%[1]s], with its keys on the lines below", first)
	case slices.Contains(tables, first) && len(s.Key) > 2:
		c.mistake(s.spans[1].Union(name.Span), "a key of [%s] that has a dot in it needs quotes", first)
	case slices.Contains(tables, first) && slices.Contains(plainKeys, name.Text):
		c.mistake(name.Span, "%s is in the table [%s] here: move it above the first table", name.Text, first)
	case first == "hosts":
		c.Hosts = append(c.Hosts, Host{name, c.patterns(s)})
	case first == "env" && !env.IsName(name.Text):
		c.mistake(name.Span, "%q cannot be the name of a variable", name.Text)
	case first == "env" && c.single(s):
		c.Env = append(c.Env, Pair{name, s.Values[0]})
	case first == "severity" && c.single(s):
		c.Severities = append(c.Severities, Pair{name, s.Values[0]})
	case !slices.Contains(tables, first):
		known := strings.Join(slices.Concat(plainKeys, tables), ", ")
		c.mistake(s.spans[0], "unknown setting %q: the settings are %s", first, known)
	}
}

func (c *Config) single(s Field) bool {
	if s.IsList {
		c.mistake(s.name().Span, "%s takes one value, not a list", s.name().Text)
	}
	return !s.IsList
}

func (c *Config) applyPlain(s Field) {
	var err error
	switch name := s.name().Text; {
	case name == "targets":
		c.Targets = s.Values
	case name == "build":
		c.Build = s.Values
	case name == "exclude":
		c.Exclude = c.patterns(s)
	case name == "gpus":
		c.applyGPUs(s.Values)
	case !c.single(s):
	case name == "os":
		c.OS, c.Version, err = platform.ParseOS(s.Values[0].Text)
	case name == "arch":
		c.Arch, err = platform.ParseArch(s.Values[0].Text)
	case name == "root":
		c.Root = s.Values[0]
	}
	if err != nil {
		c.mistake(s.Values[0].Span, "%v", err)
	}
}

func (c *Config) applyGPUs(values []Text) {
	for _, value := range values {
		digits := strings.TrimPrefix(value.Text, "sm_")
		if major, minor, ok := strings.Cut(digits, "."); ok && len(minor) == 1 {
			digits = major + minor
		}
		if capability, err := strconv.Atoi(digits); err == nil && capability >= 10 && capability < 1000 {
			c.GPUs = append(c.GPUs, capability)
		} else {
			c.mistake(value.Span, `%q is not a compute capability: write one as "8.6" or "sm_86"`, value.Text)
		}
	}
}

func (c *Config) patterns(s Field) (patterns []Pattern) {
	for _, value := range s.Values {
		if pattern, err := ParsePattern(value.Text); err != nil {
			c.mistake(value.Span, "%v", err)
		} else {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}
