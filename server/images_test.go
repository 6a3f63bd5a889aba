package server

import (
	"os"
	"testing"

	"ldlens/internal/testenv"
)

func TestImagesAndWorkflowsFollowEditsAndRebuilds(t *testing.T) {
	const dockerfile, workflow = "/Dockerfile", "/.github/workflows/ci.yml"
	const onAlpine = "FROM alpine:3.20\nCOPY kiln /\nCMD [\"/kiln\"]\n"
	const job = "jobs:\n  j:\n    runs-on: ubuntu-24.04\n    container: debian:11\n    steps:\n      - uses: actions/checkout@v4\n      - run: ./kiln\n"
	e, link := copying(t)
	link()
	e.open(dockerfile, onAlpine)
	contains(t, e.expect(dockerfile, "refused-on-target")[0].Message, "musl")
	e.change(dockerfile, object{"text": "FROM debian:11\nCOPY kiln /\nCMD [\"/kiln\"]\n"})
	contains(t, e.expect(dockerfile, tooNew)[0].Message, "GLIBC_2.34")
	link("-static")
	e.expect(dockerfile)

	e.open(workflow, job)
	e.expect(workflow)
	link()
	e.expect(workflow, tooNew)

	e.open("/compose.yaml", "services:\n  s:\n    image: alpine:3.20\n    command: bash -c true\n")
	e.expect("/compose.yaml", "missing-program")
}

// copying starts a server in a project that links the program kiln with some options.
func copying(t *testing.T) (e *editor, link func(options ...string)) {
	t.Helper()
	e, _ = shipping(t)
	must(t, os.Remove(e.root+"/ldlens.toml"))
	testenv.WriteFile(t, e.root+"/kiln.c", "int main(void) { return 0; }\n")
	return e, func(options ...string) { testenv.Run(t, e.root, "cc", append(options, "-o", "kiln", "kiln.c")...) }
}
