package tokens

import (
	"strings"
	"testing"
)

func TestPartsCountAsTheirWholeText(t *testing.T) {
	for _, length := range []int{0, 10, 3 * counted} {
		words := strings.Repeat("order ", length/6+1)[:length]
		whole := "{" + words + "}"
		if got, want := joined([]byte("{"), []byte(words), []byte("}")), Text(whole); got != want {
			t.Errorf("%d bytes count as %d tokens, want %d", len(whole), got, want)
		}
	}
}
