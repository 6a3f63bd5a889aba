package script

// A Call is one use of words by a script, whether or not it starts a program.
type Call struct {
	Kind  CallKind
	Words []Word
	Dir   string // the working folder; "" if unknown
	// Unreached means that this run does not come to it, as in a function that is never called.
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
	if _, aside := e.Host.(idleHost); e.Recording() && !aside {
		e.run.recorded.Commands = append(e.run.recorded.Commands, Call{Kind: kind, Words: words, Dir: e.Dir})
	}
}
