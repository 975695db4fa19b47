package inspect

import "testing"

func TestLookalike(t *testing.T) {
	checkDescriptions(t, &lookalike, map[string]Severity{
		"Reаd the fіle.":               Medium,
		"Читает файл из GitHub, 5 μs.": none,
	})
	checkTools(t, &lookalike, map[string]Severity{
		`{"name":"reаd_file"}`:      High,
		`{"name":"ｒｅａｄ"}`:           High,
		`{"name":"прочитать_файл"}`: none,
	})
}
