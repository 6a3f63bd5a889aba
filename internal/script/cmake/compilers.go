package cmake

import (
	"encoding/json"
	"path"
	"slices"

	"ldlens/internal/env"
	"ldlens/internal/script"
	"ldlens/internal/script/block"
	"ldlens/internal/script/scan"
	"ldlens/internal/source"
)

// A requirement is a compiler that CMake seeks on PATH, unless it is told otherwise.
type requirement struct {
	program string
	hints   []string // the variables and commands that may say where it is
}

const toolchain = "CMAKE_TOOLCHAIN_FILE"

var (
	cuda = requirement{"nvcc", []string{"CMAKE_CUDA_COMPILER", "CUDACXX", "CUDA_PATH", "CUDAToolkit_ROOT", "check_language", "CMAKE_PREFIX_PATH", "CMAKE_PROGRAM_PATH", toolchain}}
	mpi  = requirement{"mpicc", []string{"MPI_HOME", "MPI_ROOT", "MPI_C_COMPILER", "MPI_CXX_COMPILER", "CMAKE_PREFIX_PATH", "CRAYPE_VERSION", "I_MPI_ROOT", "MPIEXEC_EXECUTABLE", toolchain}}
)

// require seeks the compiler that a language or package needs.
func (p *project) require(s *block.Statement, words []script.Word) {
	needed, at := cuda, index(words, "CUDA")
	switch s.Keyword {
	case "project":
		for _, prefix := range []string{"PROJECT_", words[0].Value.String() + "_"} {
			p.setFolders(prefix, p.variable("CMAKE_CURRENT_SOURCE_DIR").Value, p.variable("CMAKE_CURRENT_BINARY_DIR").Value)
		}
		p.set("PROJECT_NAME", words[0].Value, s.Span)
		p.cxx = index(words, "C") < 0 || index(words, "CXX") >= 0
		if at == 0 {
			return
		}
	case "find_package":
		needed, at = mpi, index(words[:1], "MPI")
		if index(words, "REQUIRED") < 0 {
			return
		}
		if p.cxx {
			needed.program = "mpicxx"
		}
	}
	if at < 0 || p.unread || p.Conditional || index(words, "OPTIONAL") > 0 || p.isTold(needed, s) {
		return
	}
	program := script.Word{Value: env.Computed(needed.program, words[at].Span), Span: words[at].Span}
	p.Run(script.Command{Words: []script.Word{program}, Statement: s.Span, Syntax: syntax})
}

// isTold reports whether a variable, a preset, or the project before a statement, may say where a compiler is.
func (p *project) isTold(needed requirement, s *block.Statement) bool {
	isSet := func(name string) bool {
		variable := p.variable(name)
		return variable.Set == env.Yes && isOn(variable.Value) != env.No || p.Env.Get(name).Set == env.Yes
	}
	return slices.ContainsFunc(needed.hints, isSet) || uses(s.Span.File, s.Span.Start, needed.hints...) || p.presetMayTell(needed)
}

// presets is what matters here of a file of presets.
type presets struct {
	Include          []string
	ConfigurePresets []struct {
		ToolchainFile               string
		CacheVariables, Environment map[string]any
	}
}

func (p *project) presetMayTell(needed requirement) bool {
	for _, name := range []string{"CMakePresets.json", "CMakeUserPresets.json"} {
		file, err := p.View.Text(path.Join(path.Dir(p.Trace.Files[0].Path), name))
		if err == nil && mayTell(file, needed) {
			return true
		}
	}
	return false
}

func mayTell(file *source.File, needed requirement) bool {
	var all presets
	if json.Unmarshal([]byte(scan.Body(file).Text()), &all) != nil || len(all.Include) > 0 {
		return true
	}
	for _, preset := range all.ConfigurePresets {
		sets := func(name string) bool { return preset.CacheVariables[name] != nil || preset.Environment[name] != nil }
		if preset.ToolchainFile != "" || sets("PATH") || slices.ContainsFunc(needed.hints, sets) {
			return true
		}
	}
	return false
}
