// Package term is how mcptack deals with a person: whether one is there, questions, and progress.
package term

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Width returns the columns of a terminal, or 80 for anything else.
func Width(stream any) int {
	if file, ok := stream.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return 80
}

func takesEscapes(stream io.Writer) bool {
	return IsTerminal(stream) && os.Getenv("TERM") != "dumb" && enableEscapes(stream.(*os.File))
}

// HasColor reports whether output to a stream should be coloured.
func HasColor(stream io.Writer) bool { return os.Getenv("NO_COLOR") == "" && takesEscapes(stream) }

// Person is someone at a terminal.
type Person struct {
	in  *bufio.Reader
	tty *os.File
	// Out is their screen.
	Out io.Writer
}

// Ask shows a prompt and returns the line that was typed. It returns io.EOF when input has ended.
func (p *Person) Ask(prompt string) (string, error) {
	fmt.Fprint(p.Out, prompt, " ")
	return p.ReadLine()
}

// ReadLine is Ask with no prompt.
func (p *Person) ReadLine() (string, error) {
	line, err := p.in.ReadString('\n')
	if err != nil {
		fmt.Fprintln(p.Out)
		return "", err
	}
	return strings.TrimSpace(line), nil
}

// AskSecret is Ask without showing what is typed.
func (p *Person) AskSecret(prompt string) ([]byte, error) {
	fmt.Fprint(p.Out, prompt, " ")
	defer fmt.Fprintln(p.Out)
	return term.ReadPassword(int(p.tty.Fd()))
}

// Confirm asks a question to which anything but yes is no.
func (p *Person) Confirm(question string) bool {
	answer, _ := p.Ask(question + " [y/N]")
	return IsYes(answer)
}

// IsYes is for a question that has further answers.
func IsYes(answer string) bool {
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

// DiscardTyped throws away what was typed and not yet read.
func (p *Person) DiscardTyped() error {
	_, _ = p.in.Discard(p.in.Buffered())
	return discardInput(p.tty)
}

// ConfirmByWord asks a question to which only one word is yes. Whatever was typed before the question appeared was no
// answer to it, and is thrown away.
func (p *Person) ConfirmByWord(question, word string) bool {
	if err := p.DiscardTyped(); err != nil {
		fmt.Fprintln(p.Out, "Cannot ask, since what was typed ahead could not be thrown away:", err)
		return false
	}
	answer, _ := p.Ask(question)
	return strings.EqualFold(answer, word)
}
