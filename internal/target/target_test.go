package target

import (
	"strings"
	"testing"
)

func namesOf(targets ...*Target) string {
	var names []string
	for _, t := range targets {
		if t != nil {
			names = append(names, t.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{
		"ubuntu@focal": "ubuntu@20.04", "Ubuntu@22.04.3": "ubuntu@22.04", "rhel@8.6": "rhel@8", "alma@9": "alma@9", "alpine@3.20.1": "alpine@3.20",
		"debian@12/aarch64": "debian@12/arm64", "manylinux2014": "manylinux_2_17", "manylinux_2_30_aarch64": "manylinux_2_30_aarch64",
		"macos@12": "macos@12", "macos@10.15": "macos@10.15", "glibc@2.19": "glibc@2.19",

		"ubunto:20.10": "ubuntu@20.04, ", "debian@14": "debian@13, ", "debian@1": "debian@9, ", "alpine@3.2": "alpine@3.16, ", "macos@17": "macos@15, ",
		"manylinux2020": "manylinux_2_", "glibc@": "glibc@2.", "windows": "such as", "": "such as", "debian@12/mips": "unknown architecture",
	} {
		found, err := Parse(name)
		if err == nil && found.Name != want || err != nil && (!strings.Contains(err.Error(), want) || ofSystem(want) != nil) {
			t.Errorf("Parse(%q) = %q, %v; want %q", name, namesOf(found), err, want)
		}
	}
	if _, err := ParseAll(Names()); err != nil {
		t.Error(err)
	}
}

func TestVersionsAreNumbers(t *testing.T) {
	rhel9, tag := ofSystem("rhel@9"), ofTag("manylinux_2_17")
	for version, want := range map[string][2]bool{
		"GLIBCXX_3.4.9": {true, true}, "GLIBCXX_3.4.29": {true, false}, "GLIBCXX_3.4.30": {false, false}, "GLIBC_2.4": {true, true},
		"GCC_4.8.0": {true, true}, "GCC_12.0.0": {false, false}, "GLIBC_ABI_DT_RELR": {false, false}, "GLIBC_PRIVATE": {true, false},
		"CXXABI_TM_1": {true, true}, "CXXABI_FLOAT128": {true, false}, "ZLIB_1.2.7.1": {true, false}, "GEO_9": {true, true},
	} {
		if got := [2]bool{rhel9.Has(version), tag.Has(version)}; got != want {
			t.Errorf("%s is in RHEL 9 and manylinux_2_17: %v; want %v", version, got, want)
		}
	}
}

func TestWheels(t *testing.T) {
	for file, want := range map[string]string{
		"geo-1.0-cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64.whl": "manylinux_2_17_x86_64",
		"geo-1.0-1-py3-none-manylinux1_i686.musllinux_1_2_i686.whl":          "manylinux_2_5_i686 musllinux_1_2_i686",
		"geo-1.0-cp312-abi3-macosx_10_9_universal2.whl":                      "macosx_10_9_universal2",
		"geo-1.0-py3-none-any.whl":                                           "",
		"geo-1.0-cp312-cp312-linux_x86_64.whl":                               "",
	} {
		if got := namesOf(OfWheel(file)...); got != want {
			t.Errorf("%s is for %q; want %q", file, got, want)
		}
	}
}
