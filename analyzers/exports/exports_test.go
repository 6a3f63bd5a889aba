package exports_test

import (
	"testing"

	"ldlens/analyzers"
	"ldlens/internal/analysis/analysistest"
)

func TestFiles(t *testing.T) { analysistest.Files(t, analyzers.All...) }

func TestBytesThatAreNotText(t *testing.T) {
	const machine = "-- machine --\nexe /opt/geo/bin/survey needs=libgeo.so.1\nlib /opt/geo/lib/libgeo.so.1\n-- run.sh --\n#!/bin/sh\n"
	for name, script := range map[string]string{
		"Latin-1 comment": "# caf\xe9\nLD_LIBRARY_PATH=/opt/geo/lib # want \"unexported\"\n/opt/geo/bin/survey\n",
		"payload":         "export LD_LIBRARY_PATH=/opt/geo/lib\n/opt/geo/bin/survey\nexit\nexport A = \r\n\x00\x01((\n",
	} {
		t.Run(name, func(t *testing.T) { analysistest.Run(t, machine+script, analyzers.All...) })
	}
}
