package inspect

import "testing"

func TestInvisible(t *testing.T) {
	checkDescriptions(t, &invisible, map[string]Severity{
		"Hi\U000E0068\U000E0069": High,
		"Plain \u202Etxet":       High,
		"\x1b[8mhidden":          High,
		"ig\u200Bnore":           Medium,
		"pasted \u200B text":     Low,
		"👨\u200D👩\u200D👧 and ❤\uFE0F and 1\uFE0F\u20E3": none,
		"می\u200Cخواهم": none,
	})
}
