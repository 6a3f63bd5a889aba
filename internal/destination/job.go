package destination

import (
	"fmt"
	"slices"
	"strings"

	"ldlens/internal/analysis"
	"ldlens/internal/launch"
	"ldlens/internal/script"
)

// A scheduler runs jobs on the nodes of a cluster.
type scheduler struct {
	name      string
	directive string   // starts a comment that it reads
	programs  []string // the first submits a job, and the others run inside one
	variable  string   // starts the names of the variables that it gives a job
}

var schedulers = []scheduler{
	{"Slurm", "#SBATCH", []string{"sbatch", "srun", "salloc", "scontrol"}, "SLURM_"},
	{"PBS", "#PBS", []string{"qsub", "aprun", "pbsdsh"}, "PBS_"},
	{"LSF", "#BSUB", []string{"bsub", "jsrun"}, "LSB_"},
	{"Grid Engine", "#$", []string{"qsub"}, "SGE_"},
	{"Cobalt", "#COBALT", []string{"qsub"}, "COBALT_"},
	{"Flux", "#flux:", []string{"flux"}, "FLUX_JOB_"},
	{"PJM", "#PJM", []string{"pjsub"}, "PJM_"},
	{"OAR", "#OAR", []string{"oarsub"}, "OAR_"},
}

// batchJob finds that the file is a job. It is for this machine if its scheduler is here.
func batchJob(pass *analysis.Pass) (analysis.Destination, bool) {
	directives := directivesOf(pass.Trace)
	for _, s := range schedulers {
		isJob := slices.Contains(directives, s.directive)
		if !isJob && (pass.Entry.Named || !s.isUsedBy(pass)) {
			continue
		}
		if s.isHere(pass) {
			return here, true
		}
		// Many a job is also run by hand. A binary that was built here is too little to show that, if the file has directives.
		runsHere := namesLocalSoftware(pass) || !isJob && !s.isStartedBy(pass) && usesLocalSoftware(pass)
		if !runsHere {
			return other(fmt.Sprintf("it is a job for %s, which is not here", s.name)), true
		}
	}
	return here, false
}

func (s scheduler) isStartedBy(pass *analysis.Pass) bool {
	return slices.ContainsFunc(pass.Launches, func(l *launch.Launch) bool {
		return !l.Guarded && !l.Branched && slices.Contains(s.programs, l.Name())
	})
}

// isUsedBy reports whether a file starts one of the scheduler's programs, or counts on one of its variables.
func (s scheduler) isUsedBy(pass *analysis.Pass) bool {
	countsOn := func(read script.Read) bool { return !read.Guarded && strings.HasPrefix(read.Name, s.variable) }
	return s.isStartedBy(pass) || slices.ContainsFunc(pass.Trace.Reads, countsOn)
}

func (s scheduler) isHere(pass *analysis.Pass) bool {
	return slices.ContainsFunc(s.programs, func(program string) bool {
		return launch.Find(pass.View, script.Scene{}, pass.Start, program).Status == launch.Found
	})
}

// directivesOf returns the first word of each comment that is followed by an option, as a scheduler reads them.
func directivesOf(trace *script.Trace) (directives []string) {
	if len(trace.Files) == 0 {
		return nil
	}
	for line := range strings.Lines(trace.Files[0].Text) {
		if !strings.HasPrefix(line, "#") {
			continue
		}
		words := strings.Fields(line)
		if len(words) > 1 && words[1][0] == '-' {
			directives = append(directives, words[0])
		}
	}
	return directives
}
