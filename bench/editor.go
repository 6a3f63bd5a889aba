package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/textproto"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

type object = map[string]any

type message struct {
	ID     json.RawMessage
	Method string
	Error  *struct{ Message string }
	Params struct {
		URI         string
		Version     int
		Diagnostics []struct{ Severity int }
		Items       []struct{}
	}
	Result json.RawMessage
}

// An editor is the least LSP client that both servers accept.
type editor struct {
	server       *exec.Cmd
	input        io.Writer
	output       *textproto.Reader
	version, ids int
}

func (b *bench) startEditor(folder, program string, args ...string) *editor {
	server := exec.Command(program, args...)
	server.Env = b.plainEnvironment(program)
	e := &editor{server: server, input: value(server.StdinPipe()), output: textproto.NewReader(bufio.NewReader(value(server.StdoutPipe())))}
	must(server.Start())
	e.call("initialize", object{"rootUri": "file://" + folder, "capabilities": object{}})
	e.send(object{"method": "initialized", "params": object{}})
	return e
}

func (e *editor) stop() {
	must(e.server.Process.Kill())
	_ = e.server.Wait() // it reports the kill
}

func (e *editor) send(body object) {
	body["jsonrpc"] = "2.0"
	data := value(json.Marshal(body))
	value(fmt.Fprintf(e.input, "Content-Length: %d\r\n\r\n%s", len(data), data))
}

// await reads messages until one is wanted. A server that stays silent is killed, which ends the run.
func (e *editor) await(wanted func(*message) bool) *message {
	patience := time.AfterFunc(time.Minute, func() { _ = e.server.Process.Kill() })
	defer patience.Stop()
	for {
		data := make([]byte, value(strconv.Atoi(value(e.output.ReadMIMEHeader()).Get("Content-Length"))))
		value(io.ReadFull(e.output.R, data))
		var m message
		must(json.Unmarshal(data, &m))
		if m.ID != nil && m.Method != "" {
			e.send(object{"id": m.ID, "result": nil})
		} else if wanted(&m) {
			return &m
		}
	}
}

func (e *editor) call(method string, params object) json.RawMessage {
	e.ids++
	e.send(object{"id": e.ids, "method": method, "params": params})
	reply := e.await(func(m *message) bool { return string(m.ID) == strconv.Itoa(e.ids) })
	if reply.Error != nil {
		log.Panicf("%s: %s", method, reply.Error.Message)
	}
	return reply.Result
}

func (e *editor) execute(command string, argument object) json.RawMessage {
	return e.call("workspace/executeCommand", object{"command": command, "arguments": []object{argument}})
}

// awaitRest returns once the server has stopped using the processor. It reads what the server sends meanwhile.
func (e *editor) awaitRest() {
	const pause, negligible = 500 * time.Millisecond, 2 * time.Millisecond
	for before := -time.Hour; e.cpuTime()-before > negligible; time.Sleep(pause) {
		e.execute("ldlens.status", object{})
		before = e.cpuTime()
	}
}

func (m *message) publishes(file string) bool {
	return m.Method == "textDocument/publishDiagnostics" && m.Params.URI == "file://"+file
}

func (e *editor) awaitVersion(file string) {
	e.await(func(m *message) bool { return m.publishes(file) && m.Params.Version == e.version })
}

func (e *editor) open(file, text string) {
	e.version++
	document := object{"uri": "file://" + file, "languageId": "shellscript", "version": e.version, "text": text}
	e.send(object{"method": "textDocument/didOpen", "params": object{"textDocument": document}})
	e.awaitVersion(file)
}

func (e *editor) change(file, text string) {
	e.version++
	params := object{"textDocument": object{"uri": "file://" + file, "version": e.version}, "contentChanges": []object{{"text": text}}}
	e.send(object{"method": "textDocument/didChange", "params": params})
	e.awaitVersion(file)
}

func (e *editor) procFile(name string) string {
	return string(value(os.ReadFile(fmt.Sprintf("/proc/%d/%s", e.server.Process.Pid, name))))
}

// memory returns one of the kernel's figures for the server, in kilobytes.
func (e *editor) memory(field string) int64 {
	_, rest, _ := strings.Cut(e.procFile("status"), field+":")
	return value(strconv.ParseInt(strings.Fields(rest)[0], 10, 64))
}

// cpuTime returns the processor time that the server's threads have used.
func (e *editor) cpuTime() (total time.Duration) {
	for _, thread := range value(os.ReadDir(fmt.Sprintf("/proc/%d/task", e.server.Process.Pid))) {
		total += time.Duration(value(strconv.Atoi(strings.Fields(e.procFile("task/" + thread.Name() + "/schedstat"))[0])))
	}
	return total
}
