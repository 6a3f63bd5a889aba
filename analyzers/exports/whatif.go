package exports

import (
	"ldlens/internal/analysis"
	"ldlens/internal/env"
	"ldlens/internal/launch"
	"ldlens/internal/loader"
)

// maxFailing bounds the failing launches that each setting is tried on.
const maxFailing = 16

func fails(l *launch.Launch) bool {
	return l.Status == launch.Missing && !l.Guarded || l.Process != nil && len(l.Process.Faults) > 0
}

// A cure is a launch that fails, and would not if a variable had another value.
type cure struct {
	launch *launch.Launch
	causes []analysis.Key
}

// findCure tries a value on the failing launches between two steps.
func (c *checker) findCure(name string, value env.Value, after, before int) (cure, bool) {
	for _, l := range launchesBetween(c.failing, after, before) {
		changed := l.Env.Export(name, value)
		if l.Status == launch.Missing {
			program := l.Word().Value.String()
			if name == "PATH" && launch.Find(c.View, l.Scene, changed, program).Status == launch.Found {
				return cure{l, []analysis.Key{analysis.ProgramKey(program)}}, true
			}
			continue
		}
		request := l.Request()
		request.Env = changed
		if process := loader.Load(c.View, request); process != nil && len(process.Faults) == 0 && process.Undecided <= l.Process.Undecided {
			return cure{l, faultCauses(l.Process.Faults)}, true
		}
	}
	return cure{}, false
}

func faultCauses(faults []*loader.Fault) (causes []analysis.Key) {
	for _, fault := range faults {
		if fault.Image == nil || fault.Image.File == nil {
			continue
		}
		if fault.Need != nil {
			causes = append(causes, analysis.LoadKey(fault.Image.File.Path, fault.Need.Name))
		}
		if len(fault.Symbols) > 0 {
			causes = append(causes, analysis.LoadKey(fault.Image.File.Path, fault.Symbols[0]))
		}
	}
	return causes
}

// blame makes a diagnostic the cause of the launch's failure.
func (k cure) blame(d analysis.Diagnostic) analysis.Diagnostic {
	d.BreaksLaunch, d.Contextual = true, true
	d.Message = k.launch.Name() + " will fail: " + d.Message
	d.Keys = append(d.Keys, k.causes...)
	return d
}
