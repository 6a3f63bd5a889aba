package script

import (
	"fmt"

	"ldlens/internal/env"
	"ldlens/internal/source"
)

// The limits on one entry point. They are far above what real scripts need.
const (
	baseSteps = 50_000  // statements, and one more for each byte of the script and what it sources
	maxKept   = 120_000 // settings and launches, which stay in memory; a mistake or a long value counts for more
	// MaxMarks bounds the punctuation and runs of blanks in a script and all that it brings in. Parsing costs memory by those, not by bytes.
	MaxMarks      = 600_000
	maxFiles      = 32 // files that source or launch one another, in depth
	maxValueSize  = 256 << 10
	maxPieces     = 4096    // in one value
	maxAllPieces  = 500_000 // in all the values that have more than fewPieces
	fewPieces     = 32
	piecesPerKept = 8 // in a value with fewer
	maxWidenings  = 8 // times that a loop is evaluated again because its variables changed
)

// LimitRule is the rule under which a limit that was hit is reported.
const LimitRule = "analysis-limit"

// A run is what the processes of one entry point share.
type run struct {
	events         int // the steps that order the trace
	pieces         int // counted against maxAllPieces
	text           int // the bytes of the files that were entered
	spent, allowed int // statements
	kept           int // counted against maxKept
	effects        Effects
	doubted        env.Env // what the last call of Opaque left
	mistaken       map[mistakeKey]bool
	recorded       *Trace // the trace that gathers every call, or nil
	entered        map[*source.File]bool
	watched        []string
	writes         []Write
}

type mistakeKey struct {
	rule  string
	span  source.Span
	trace *Trace
}

// Spend counts one statement. Once it returns false, the front end must stop.
func (e *Evaluator) Spend(at source.Span) bool {
	e.run.spent++
	if e.run.spent <= e.run.allowed && e.run.kept <= maxKept {
		return true
	}
	if !e.Dead {
		e.Limit(at, fmt.Sprintf("the script takes more than %d steps, so what follows is not checked", min(e.run.allowed, maxKept)))
		e.Opaque(at)
		e.Exit()
	}
	return false
}

// Spent returns the number of statements evaluated so far.
func (e *Evaluator) Spent() int { return e.run.spent }

// Limit says, once for a trace, that a limit was hit at a span.
func (e *Evaluator) Limit(at source.Span, message string) {
	e.Mistake(Mistake{Rule: LimitRule, Weight: Remark, Span: at, Message: message})
}

// UnreadRule is the rule under which a line that cannot be parsed is reported.
const UnreadRule = "unread-line"

// hasRoomFor reports whether one more file keeps the run within MaxMarks.
func (r *run) hasRoomFor(file *source.File) bool {
	if r.text+len(file.Text) <= MaxMarks {
		return true // each mark is a byte
	}
	marks := marksIn(file)
	for other := range r.entered {
		marks += marksIn(other)
	}
	return marks <= MaxMarks
}

func marksIn(file *source.File) int {
	type key struct{}
	return source.Derive(file, key{}, func() (marks int) {
		for i := range len(file.Text) {
			c := file.Text[i]
			inWord := c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '-' && c <= '9' || c == '_' || c >= 0x80
			if !inWord && (c > ' ' || i == 0 || file.Text[i-1] > ' ') {
				marks++
			}
		}
		return marks
	})
}
