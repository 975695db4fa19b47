package testkit

import (
	"strings"
	"time"
)

// Converse answers questions until the program ends. A question is a last line that ends in "] ", "]: " or "not: ".
func (t *Terminal) Converse(answer func(question string) string) Result {
	t.env.T.Helper()
	deadline := time.After(Patience)
	for {
		select {
		case <-t.ended:
			return t.Wait()
		case <-deadline:
			t.env.T.Fatalf("the program neither asks nor ends:\n%s", t.Screen.String())
		case <-time.After(2 * time.Millisecond):
		}
		screen := t.Screen.String()
		line := screen[strings.LastIndexByte(screen, '\n')+1:]
		asks := strings.HasSuffix(line, "] ") || strings.HasSuffix(line, "]: ") || strings.HasSuffix(line, "not: ")
		if asks && len(screen) > t.matched {
			t.matched = len(screen)
			t.Type(answer(line) + "\n")
		}
	}
}
