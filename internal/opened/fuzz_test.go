package opened

import (
	"testing"

	"ldlens/internal/source"
)

func FuzzCode(f *testing.F) {
	f.Add("const a = require(path.join(__dirname, 'a') + `b`)('c'); import x from \"y\" }")
	f.Add("\xca\xfe\xba\xbe\x00\x00\x00\x3d\x00\x08\x0a\x00\x02\x00\x03\x07\x00\x04\x0c\x00\x05\x00\x05\x01\x00\x10java/lang/System" +
		"\x01\x00\x0bloadLibrary\x08\x00\x07\x01\x00\x01z\x12\x06\xb8\x00\x01")
	f.Fuzz(func(t *testing.T, text string) {
		for _, required := range readRequires("Linux", source.NewFile("/a/b.js", text)) {
			if required.span.Start < 0 || required.span.End > len(text) {
				t.Errorf("%q lies outside the text", required.name)
			}
		}
		for _, load := range parseClass([]byte(text)).loads {
			if load.name == "" {
				t.Error("a load has no name")
			}
		}
	})
}
