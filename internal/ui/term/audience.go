package term

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// agentVariables are set by agents in the shells that they run commands in.
var agentVariables = []string{
	"AI_AGENT",
	"AMP_CURRENT_THREAD_ID",
	"ANTIGRAVITY_AGENT",
	"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT",
	"CLINE_ACTIVE",
	"CODEX_CI", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_THREAD_ID",
	"COPILOT_AGENT", "COPILOT_CLI",
	"CURSOR_AGENT",
	"GEMINI_CLI",
	"GOOSE_TERMINAL",
	"OPENCODE",
	"QWEN_CODE",
	"ROO_ACTIVE",
}

// Why there is nobody to ask. Neither names a way round, since an agent may be the reader.
var (
	ErrNoTerminal = errors.New("this needs a person at a terminal")
	ErrAgentShell = errors.New("this cannot be done from an agent's shell: a person must run it in their own terminal")
)

// Audience is who runs a command and reads its output: a person at a terminal, an agent, or else a script.
// The zero Audience is a script.
type Audience struct {
	agent  bool
	person *Person
}

// FindAudience tells the audience from the environment and the standard streams.
// An agent's shell is never a person, even if it has a terminal.
func FindAudience(stdin io.Reader, stderr io.Writer) Audience {
	isSet := func(name string) bool { return os.Getenv(name) != "" }
	switch {
	case slices.ContainsFunc(agentVariables, isSet):
		return Audience{agent: true}
	case IsTerminal(stdin) && IsTerminal(stderr):
		return Audience{person: &Person{in: bufio.NewReader(stdin), tty: stdin.(*os.File), Out: stderr}}
	}
	return Audience{}
}

// IsAgent reports whether a model may read the output.
func (a Audience) IsAgent() bool { return a.agent }

// Person returns whoever is at the terminal, or nil.
func (a Audience) Person() *Person { return a.person }

// RequirePerson returns why there is nobody to ask, or nil if there is a person.
func (a Audience) RequirePerson() error {
	switch {
	case a.agent:
		return ErrAgentShell
	case a.person == nil:
		return ErrNoTerminal
	}
	return nil
}

// RefuseAgent stops an agent from approving something or weakening the protection. People and scripts get nil.
// The error starts with outcome, such as "nothing was changed".
func (a Audience) RefuseAgent(outcome string) error {
	if a.agent {
		return fmt.Errorf("%s: %w", outcome, ErrAgentShell)
	}
	return nil
}
