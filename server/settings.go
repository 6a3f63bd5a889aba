package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.lsp.dev/protocol"

	"ldlens/internal/analysis"
	"ldlens/internal/live"
	"ldlens/internal/parallel"
	"ldlens/internal/target"
	"ldlens/internal/workspace"
)

const settingsSection = "ldlens"

// clientOptions say what the client does itself.
type clientOptions struct {
	ShowTreeCommand  string `json:"showTreeCommand"`
	LineFeedsCommand string `json:"lineFeedsCommand"`
	RuleScheme       string `json:"ruleScheme"`
}

// targetSettings are those whose change calls for a new scan.
type targetSettings struct {
	OS       string            `json:"os"`
	Arch     string            `json:"arch"`
	Root     string            `json:"root"`
	Targets  []string          `json:"targets"`
	Python   string            `json:"python"`
	Env      map[string]string `json:"env"`
	Severity map[string]string `json:"severity"`
	Exclude  []string          `json:"exclude"`
}

type settings struct {
	targetSettings
	InlayHints bool `json:"inlayHints"`
	CodeLens   bool `json:"codeLens"`
	Trusted    bool `json:"trusted"`

	initial fields // initializationOptions, which later settings override key by key
	mistake error
}

type fields = map[string]json.RawMessage

// fieldsOf returns the settings in a value, which may hold them under the section's name.
func fieldsOf(value []byte) (found fields, named bool) {
	_ = json.Unmarshal(value, &found) // anything but an object holds no settings
	if inner, ok := found[settingsSection]; ok {
		found, _ = fieldsOf(inner)
		return found, true
	}
	return found, false
}

func initialSettings(value []byte, options *clientOptions) settings {
	initial, _ := fieldsOf(value)
	s := settings{Trusted: true, initial: initial}.with(initial)
	s.mistake = errors.Join(s.mistake, decodeFields(initial, options))
	return s
}

// decodeFields stores settings in a struct one by one, so that each of the wrong type is named.
func decodeFields(values fields, into any) (mistakes error) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		one, _ := json.Marshal(fields{name: values[name]}) // it was just decoded
		if json.Unmarshal(one, into) != nil {
			mistakes = errors.Join(mistakes, fmt.Errorf("%s has a value of the wrong type", name))
		}
	}
	return mistakes
}

// with returns the settings after a change. One of the wrong type keeps its default.
func (s settings) with(change fields) settings {
	merged := fields{}
	maps.Copy(merged, s.initial)
	maps.Copy(merged, change)
	// Lua has one empty table, which Neovim sends as a list.
	maps.DeleteFunc(merged, func(_ string, value json.RawMessage) bool { return string(value) == "[]" })
	merged["trusted"] = change["trusted"] // it stays as it is until it is named
	next := settings{InlayHints: true, CodeLens: true, Trusted: s.Trusted, initial: s.initial}
	next.mistake = decodeFields(merged, &next)
	return next
}

// apply adds the settings to the command line's options, but for those that it returns as mistakes.
func (t targetSettings) apply(options *workspace.Options, folders []string) error {
	mistakes := []error{options.SetSystem(t.OS, t.Arch)}
	if root := t.Root; root != "" {
		if !filepath.IsAbs(root) && len(folders) > 0 {
			root = filepath.Join(folders[0], root)
		}
		if _, err := workspace.New(workspace.Options{Root: root}, folders...); err == nil {
			options.Root = root
		} else {
			mistakes = append(mistakes, err)
		}
	}
	targets, unknown := target.ParseAll(t.Targets)
	options.Targets, options.TargetsOnly = targets, false
	mistakes = append(mistakes, unknown)
	options.Python = t.Python
	if strings.Contains(t.Python, "/") && !filepath.IsAbs(t.Python) && len(folders) > 0 {
		options.Python = filepath.Join(folders[0], t.Python)
	}
	for name, value := range t.Env {
		options.Env = append(slices.Clip(options.Env), name+"="+value)
	}
	options.Severities = map[string]analysis.Severity{}
	for rule, name := range t.Severity {
		severity, err := analysis.ParseSeverity(name)
		_, noRule := analysis.RuleNamed(workspace.Rules(options.Analyzers), rule)
		if err == nil && noRule == nil {
			options.Severities[rule] = severity
		}
		mistakes = append(mistakes, err, noRule)
	}
	return errors.Join(append(mistakes, options.SetExclude(t.Exclude))...)
}

// restart scans the folders under the present settings.
func (s *server) restart() (err error) {
	s.restarting.Lock()
	defer s.restarting.Unlock()
	s.mu.Lock()
	running, settings, folders, phase := s.live, s.settings, s.folders, s.phase
	s.mu.Unlock()
	if phase == shutDown {
		return nil
	}
	options := s.options.Workspace
	s.warnOfSettings(settings.mistake, settings.apply(&options, folders))
	options.Login, options.Progress = true, s.beginProgress().report
	options.Reading = s.readings()
	if running != nil {
		return running.Reset(options, folders)
	}
	running, err = live.Start(options, folders, s.publish)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live = running
	return err
}

func (s *server) warnOfSettings(mistakes ...error) {
	if err := errors.Join(mistakes...); err != nil {
		s.warn(fmt.Errorf("a setting is ignored: %w", err))
	}
}

func (s *server) didChangeConfiguration(params *protocol.DidChangeConfigurationParams) {
	change, named := fieldsOf(params.Settings)
	if named || len(change) > 0 || !s.client.configuration {
		s.configure(change)
		return
	}
	go func() {
		var answer []protocol.LSPAny
		question := &protocol.ConfigurationParams{Items: []protocol.ConfigurationItem{{Section: new(settingsSection)}}}
		if _, err := s.conn.Call(s.ctx, protocol.MethodWorkspaceConfiguration, question, &answer); err == nil && len(answer) == 1 {
			change, _ := fieldsOf(answer[0])
			s.configure(change)
		}
	}()
}

func (s *server) configure(change fields) {
	s.mu.Lock()
	old := s.settings
	next := old.with(change)
	s.settings = next
	s.mu.Unlock()
	if reflect.DeepEqual(old.targetSettings, next.targetSettings) {
		s.warnOfSettings(next.mistake)
		parallel.Wake(s.changed)
	} else {
		s.warn(s.restart())
	}
}

func (s *server) currentSettings() settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}
