package quote_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/quote"
)

// shouting rewords its cause.
type shouting struct{ error }

func (s shouting) Error() string { return strings.ToUpper(s.error.Error()) }
func (s shouting) Unwrap() error { return s.error }

func TestOursLeavesOutOnlyTheServersWords(t *testing.T) {
	said := quote.Errorf("it said %.4q at %s: %w", quote.Words("hello"), "noon", io.EOF)
	refusal := &jsonrpc.Error{Code: 7, Message: "no"}
	for _, c := range []struct {
		err         error
		whole, ours string
	}{
		{io.EOF, "EOF", "EOF"},
		{said, `it said "hell" at noon: EOF`, "it said (withheld) at noon: EOF"},
		{fmt.Errorf("a: %w; no retry", refusal), "a: no (code 7); no retry", "a: (withheld) (code 7); no retry"},
		{quote.Errorf("a: %v", refusal), "a: no (code 7)", "a: (withheld) (code 7)"},
		{errors.Join(io.EOF, refusal), "EOF\nno (code 7)", "EOF\n(withheld) (code 7)"},
		{shouting{refusal}, "NO (CODE 7)", "(withheld) (code 7)"},
		{quote.Edit(refusal, strings.ToUpper), "NO (CODE 7)", "(WITHHELD) (CODE 7)"},
	} {
		if whole, ours := c.err.Error(), quote.Ours(c.err); whole != c.whole || ours != c.ours {
			t.Errorf("got %q and %q, want %q and %q", whole, ours, c.whole, c.ours)
		}
	}
	if !errors.Is(quote.Edit(said, strings.ToUpper), io.EOF) {
		t.Error("the cause was lost")
	}
}
