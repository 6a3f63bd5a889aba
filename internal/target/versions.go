package target

import (
	"slices"
	"strconv"
	"strings"
)

// The families of symbol versions that people know by number.
const (
	GLIBC   = "GLIBC"
	GLIBCXX = "GLIBCXX"
)

// Numbered returns a symbol version as it is, unless it is a name: then it gives the version that came with it.
func Numbered(version string) string {
	switch version {
	case "GLIBC_ABI_DT_RELR":
		return "GLIBC_2.36"
	case "GLIBC_ABI_GNU2_TLS", "GLIBC_ABI_GNU_TLS", "GLIBC_ABI_DT_X86_64_PLT":
		return "GLIBC_2.42"
	case "CXXABI_TM_1":
		return "CXXABI_1.3.6"
	case "CXXABI_FLOAT128":
		return "CXXABI_1.3.9"
	}
	return version
}

// Split returns the two parts of a symbol version: GLIBCXX_3.4.30 is "3.4.30" of GLIBCXX.
// One with no number is a family of its own.
func Split(version string) (family, number string) {
	version = Numbered(version)
	at := strings.LastIndexByte(version, '_')
	if at < 0 || strings.Trim(version[at+1:], "0123456789.") != "" {
		return version, ""
	}
	return version[:at], version[at+1:]
}

// Family returns the first part of a symbol version.
func Family(version string) string {
	family, _ := Split(version)
	return family
}

// CompareVersions orders two symbol versions of one family by their numbers.
func CompareVersions(a, b string) int { return slices.Compare(numbersOf(a), numbersOf(b)) }

// numbersOf leaves out the zeros at the end, so that GCC_7 is GCC_7.0.0.
func numbersOf(version string) []int {
	_, text := Split(version)
	numbers := make([]int, 0, 4)
	for part := range strings.SplitSeq(text, ".") {
		number, _ := strconv.Atoi(part) // what is no number counts as 0
		numbers = append(numbers, number)
	}
	for len(numbers) > 0 && numbers[len(numbers)-1] == 0 {
		numbers = numbers[:len(numbers)-1]
	}
	return numbers
}
