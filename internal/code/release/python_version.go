package release

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// leadingNumbers returns the first three numbers of a version such as "3.12.1rc1".
func leadingNumbers(version string) (numbers [3]int) {
	copy(numbers[:], versionKey(version)[1])
	return numbers
}

// pythonVersion matches a version in its normal form: epoch, release, pre-release, post-release, development, local.
var pythonVersion = lazy.Regexp(
	`^(?:(\d+)!)?(\d+(?:\.\d+)*)(?:(a|b|rc)(\d+))?(?:\.post(\d+))?(?:\.dev(\d+))?(?:\+[a-z0-9]+(?:\.[a-z0-9]+)*)?$`)

// comparePythonVersions orders versions as PEP 440 does, but for their local parts.
func comparePythonVersions(a, b string) int {
	return slices.CompareFunc(versionKey(a), versionKey(b), slices.Compare)
}

func versionKey(version string) [][]int {
	match := pythonVersion().FindStringSubmatch(version)
	if match == nil {
		return [][]int{nil, nil}
	}
	number := func(digits string, otherwise int) int {
		if n, err := strconv.Atoi(digits); err == nil {
			return n
		}
		return otherwise
	}
	var numbers []int
	for digits := range strings.SplitSeq(match[2], ".") {
		numbers = append(numbers, number(digits, 0))
	}
	for len(numbers) > 0 && numbers[len(numbers)-1] == 0 {
		numbers = numbers[:len(numbers)-1]
	}
	const last = 1<<31 - 1
	stage := slices.Index([]string{"a", "b", "rc", ""}, match[3])
	if match[3] == "" && match[5] == "" && match[6] != "" {
		stage = -1
	}
	suffixes := []int{stage, number(match[4], 0), number(match[5], -1), number(match[6], last)}
	return [][]int{{number(match[1], 0)}, numbers, suffixes}
}
