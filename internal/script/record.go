package script

import "ldlens/internal/source"

// A Call is one use of words by a script, whether or not it starts a program.
type Call struct {
	Kind  CallKind
	Words []Word
	Dir   string // the working folder; "" if unknown
	// Unreached means that this run does not come to it. Its words are as they would be at the script's end.
	Unreached bool
}

// A CallKind says what takes a call's words.
type CallKind uint8

// The kinds of call.
const (
	Program     CallKind = iota
	Builtin              // a built-in command or a function
	Redirection          // the operator, then the file or the here-document
	LoopList             // the items of a for loop
)

// Record makes the evaluation fill in Trace.Commands, which costs time and memory.
func (e *Evaluator) Record() { e.run.recorded = e.Trace }

// Recording reports whether Record was called.
func (e *Evaluator) Recording() bool { return e.run.recorded != nil }

// NoteCall adds to the entry point's Trace.Commands, if they are being recorded.
func (e *Evaluator) NoteCall(kind CallKind, words ...Word) {
	if _, aside := e.Host.(idleHost); e.Recording() && (!aside || e.rehearsing) {
		e.run.recorded.Commands = append(e.run.recorded.Commands, Call{kind, words, e.Dir, e.rehearsing})
	}
}

// NoteStream adds to the entry point's Trace.Streams. It is only for an evaluation that is being recorded.
func (e *Evaluator) NoteStream(statement source.Span) {
	e.run.recorded.Streams = append(e.run.recorded.Streams, statement)
}

// Rehearse records the calls of code that this run does not come to, as if it ran at the script's end.
func (e *Evaluator) Rehearse(body func()) {
	e.Unrecorded(func() {
		e.State, e.rehearsing = Join(e.State, e.exited, source.Span{}), true
		e.Dead = false
		body()
	})
}
