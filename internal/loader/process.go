// Package loader models glibc's ld.so, musl's and dyld: which file each library
// name leads to, and whether every imported symbol is then bound.
//
// Invariant: a search ends Found, Missing or Undecidable. Whatever an unknown
// entry or an unreadable file could change is Undecidable, and nothing that
// follows from it is a Fault. A Process is immutable, and shared between launches.
package loader

import (
	"ldlens/internal/env"
	"ldlens/internal/object"
	"ldlens/internal/platform"
)

// A Request is a launch, as the loader sees it.
type Request struct {
	// Program is the path as executed. A library or plugin here is loaded on its
	// own, for a host that is not known.
	Program string
	Dir     string // the working folder; "" if unknown
	Env     env.Env
	Plugins []Plugin // opened in order, once the program has started
	// Arch is the slice of a fat Mach-O to run, as under arch -x86_64; "" for the one that macOS would choose.
	Arch platform.Arch
	// Interpreter is the ELF loader that was started by hand with Program as its argument, or "".
	Interpreter string
	NoCache     bool // that loader was given --inhibit-cache
	// StandIn means that Program only stands in for a host that is not known. It
	// is never restricted, and what the real host could supply is no Fault.
	StandIn bool
}

// A Plugin is one call of dlopen.
type Plugin struct {
	Name   string
	Global bool // RTLD_GLOBAL
	Lazy   bool // RTLD_LAZY
	// Caller is the real path of the loaded file that makes the call, whose run path counts; "" for the program.
	Caller string
}

// A Model is one loader.
type Model string

// The loaders.
const (
	Glibc Model = "glibc"
	Musl  Model = "musl"
	Dyld  Model = "dyld"
)

// A Restriction is why a loader ignores its variables. It reads well after "the program is".
type Restriction string

// The restrictions.
const (
	Unrestricted Restriction = ""
	Setuid       Restriction = "setuid or setgid"
	Capabilities Restriction = "given file capabilities"
	Marked       Restriction = "marked as restricted"
	SIP          Restriction = "protected by System Integrity Protection (SIP)"
	Hardened     Restriction = "signed with the hardened runtime"
)

// A Process is the outcome of loading a program.
type Process struct {
	Model      Model
	Images     []*Image // in load order; the program is first
	Preloads   []*Need
	Plugins    []*Need // one for each of Request.Plugins
	Restricted Restriction
	// Standalone means that Images[0] is a library or plugin. What a host could supply is no Fault.
	Standalone bool
	Faults     []*Fault
	// Undecided counts the searches that ended Undecidable.
	Undecided int
	// Exhausted means that some did so because MaxPlaces was passed.
	Exhausted bool

	launch  launch
	rules   rules
	usedDir bool // some search depended on the working folder
}

// hostUnknown reports whether the program that really runs could bring symbols and folders of its own.
func (p *Process) hostUnknown() bool { return p.Standalone || p.launch.standIn }

// An Image is a loaded file.
type Image struct {
	Path     string       // as the search spelt it
	File     *object.File // nil for a library that is only in dyld's shared cache
	LoadedBy *Need        // the first request for it; nil for the program
	Needs    []*Need      // one for each of File.Needs

	parent    *Image // whose run paths come after its own
	index     int    // in Process.Images
	descended bool   // dyld has begun to load its needs
}

// An Outcome is how a search ended.
type Outcome uint8

// The outcomes.
const (
	Undecidable Outcome = iota
	Found
	Missing
)

// A Role is how a library came to be asked for.
type Role uint8

// The roles.
const (
	Linked        Role = iota // by DT_NEEDED or a load command
	Preloaded                 // by LD_PRELOAD or DYLD_INSERT_LIBRARIES
	SystemPreload             // by /etc/ld.so.preload
	Opened                    // by dlopen
)

// A Need is one request for a library, and its search.
type Need struct {
	Name    string
	By      *Image // the requester; the program for a preload or plugin
	Weak    bool
	Role    Role
	Outcome Outcome
	Image   *Image // if Found
	Winner  Step   // if Found, the step that found it
}

// A Source is why a place was searched.
type Source string

// The sources.
const (
	AlreadyLoaded Source = "already loaded"
	OwnPath       Source = "its own path"
	Rpath         Source = "rpath"
	Runpath       Source = "runpath"
	Variable      Source = "variable"
	Embedded      Source = "LC_DYLD_ENVIRONMENT" // Owner sets Variable to a list that holds Entry
	Cache         Source = "ld.so.cache"
	SharedCache   Source = "the shared cache"
	Default       Source = "default path"
)

// A Verdict is what the loader made of one place.
type Verdict uint8

// The verdicts.
const (
	Absent     Verdict = iota
	Usable             // the first one is loaded; later ones are hidden by it
	WrongArch          // or the wrong class
	NotLibrary         // text, a folder, a program, a cut-off file
	Refused            // a library, but barred by a policy or a check of the loader
	NotKnown           // an unknown entry, or a place that cannot be read
)

// A Step is one place in a search.
type Step struct {
	Path   string // the candidate file; "" for an unknown entry
	Source Source
	// Variable and Index name the entry, in Env.Passed(Variable).Entries(), of a Variable step.
	Variable string
	Index    int
	// Owner has Entry, as written, in its run path, for an Rpath or Runpath step.
	Owner     *Image
	Entry     string
	Verdict   Verdict
	Stops     bool         // the loader gives up at this bad file, and tries no later place
	tentative bool         // a NotKnown step that counts only if no other place has the library
	Why       string       // the verdict's reason in words, as in "is i386, not x86_64"
	File      *object.File // the candidate, if it is a binary
}

// A FaultKind is a way for a load to go wrong.
type FaultKind uint8

// The kinds of fault.
const (
	MissingLibrary     FaultKind = iota // Need ended Missing, past Step if one file was skipped; for an ld.so preload, the launch goes on
	BadLibrary                          // Need stopped at Step, a file that cannot be loaded
	MissingSymbol                       // Image imports Symbols; Need is the library that should have them, if one is named
	MissingVersion                      // Need's library lacks Version, under which Image imports Symbols
	TooOld                              // Need's library has too low a compatibility version
	MissingInterpreter                  // the program's PT_INTERP, in Detail, is absent
	WrongProgram                        // the program cannot run on the target's system or processor
	RefusedImage                        // Image fails a check: its signature, load commands or stack flags
	TooNew                              // Image was built for a later macOS: a hazard, not a refusal
	OverriddenSystem                    // Need, a system library, was replaced through a variable by a copy known to break its users
	NoVersionInfo                       // Need's library has no versions at all, and Image asks for Version: glibc warns and goes on
)

// A Fault is one reason why a launch fails or is likely to.
type Fault struct {
	Kind    FaultKind
	Image   *Image // the file whose need, import or content is at fault
	Need    *Need
	Step    Step
	Symbols []string // in the file's order; Mach-O names keep their underscore
	Version string
	Lazy    bool   // the failure waits for the first call
	Detail  string // what the fields above do not say, in words
}
