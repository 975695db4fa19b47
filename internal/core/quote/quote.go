// Package quote keeps a server's words apart from ours in an error. A person is shown the whole error. A model is shown
// what Ours returns, which still has our cause and our advice.
package quote

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// Withheld stands where a server's words were.
const Withheld = "(withheld)"

// Words is text that a server chose and nobody approved. Pass it to Errorf.
type Words string

// A quoter is an error that holds a server's words.
type quoter interface {
	// Ours is the error's text without them.
	Ours() string
}

type quotingError struct {
	whole, ours string
	cause       error // may be nil
}

func (e *quotingError) Error() string { return e.whole }
func (e *quotingError) Ours() string  { return e.ours }
func (e *quotingError) Unwrap() error { return e.cause }

// New returns an error with one text for a person and another for a model.
func New(whole, ours string) error { return &quotingError{whole: whole, ours: ours} }

// Errorf is fmt.Errorf for a message that has Words among its arguments.
func Errorf(format string, args ...any) error {
	whole := fmt.Errorf(format, args...)
	bare := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case Words:
			bare[i] = gap{}
		case error:
			bare[i] = errors.New(Ours(arg))
		default:
			bare[i] = arg
		}
	}
	return &quotingError{whole: whole.Error(), ours: fmt.Errorf(format, bare...).Error(), cause: whole}
}

// gap prints as Withheld, whatever the verb.
type gap struct{}

func (gap) Format(w fmt.State, _ rune) { _, _ = io.WriteString(w, Withheld) }

// Edit applies edit to both texts of an error.
func Edit(err error, edit func(string) string) error {
	return &quotingError{whole: edit(err.Error()), ours: edit(Ours(err)), cause: err}
}

// Ours returns an error's text without a server's words. It finds them through any wrapping with %w, but not in an
// error that was turned into a string on the way.
func Ours(err error) string {
	if q, ok := err.(quoter); ok { //nolint:errorlint // each layer has words of its own
		return q.Ours()
	}
	text := err.Error()
	for _, cause := range causesOf(err) {
		whole, ours := cause.Error(), Ours(cause)
		if whole == ours {
			continue
		}
		if !strings.Contains(text, whole) {
			return ours // this layer has reworded its cause, so there is no telling which words are whose
		}
		text = strings.ReplaceAll(text, whole, ours)
	}
	return text
}

func causesOf(err error) []error {
	if many, ok := err.(interface{ Unwrap() []error }); ok { //nolint:errorlint // one layer at a time
		return many.Unwrap()
	}
	if cause := errors.Unwrap(err); cause != nil {
		return []error{cause}
	}
	return nil
}
