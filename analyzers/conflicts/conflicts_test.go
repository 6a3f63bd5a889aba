package conflicts_test

import (
	"fmt"
	"os"
	"testing"

	"ldlens/analyzers/conflicts"
	"ldlens/analyzers/libraries"
	"ldlens/internal/analysis/analysistest"
)

func TestFiles(t *testing.T) { analysistest.Files(t, conflicts.Analyzer, libraries.Analyzer) }

func TestNoSuggestionCreatesAConflict(t *testing.T) {
	data, err := os.ReadFile("testdata/suggestion.txtar")
	if err != nil {
		t.Fatal(err)
	}
	archive := string(data)
	if steps := analysistest.Run(t, archive, libraries.Analyzer).Plan.Steps; len(steps) != 1 {
		t.Fatalf("without the rules for conflicts, got %d suggestions, want the one that adds the folder", len(steps))
	}
	for _, step := range analysistest.Run(t, archive, libraries.Analyzer, conflicts.Analyzer).Plan.Steps {
		t.Errorf("%q is suggested, and would bring in a second version", step.Fix.Title)
	}
}

func TestReplacedOpenSSL(t *testing.T) {
	const machine = `
-- home/u/.bashrc --
export LD_LIBRARY_PATH=$HOME/conda/lib %s
-- machine --
exe /usr/bin/ssh needs=libcrypto.so.3:OpenSSL_version_num@OPENSSL_3.0.0 constants=OpenSSH_%s
lib /usr/lib/libcrypto.so.3 defines=OpenSSL_version_num@OPENSSL_3.0.0,b@OPENSSL_3.0.9
lib /home/u/conda/lib/libcrypto.so.3 defines=OpenSSL_version_num@OPENSSL_3.0.0,b@OPENSSL_%s
`
	for _, test := range []struct{ ssh, openSSL, want string }{
		{"8.9p1", "3.4.0", `# want warning "replaced-openssl: ssh, .* is OpenSSL 3.4, and hides the system's 3.0"`},
		{"8.9p1", "3.0.3", ""},
		{"9.6p1", "3.4.0", ""},
	} {
		t.Run(test.ssh+" with "+test.openSSL, func(t *testing.T) {
			analysistest.Run(t, fmt.Sprintf(machine, test.want, test.ssh, test.openSSL), conflicts.Analyzer)
		})
	}
}
