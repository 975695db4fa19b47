// Package transport carries JSON-RPC messages to and from MCP servers and clients. It knows nothing of pins.
package transport

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Conn is a connection that carries whole messages.
// One goroutine may read while another writes, and any may close.
type Conn interface {
	// Read returns the next message, which may be stray output or a batch. It is valid until the next Read.
	// After a *RequestError the Conn is still usable; any other error is final.
	Read() ([]byte, error)
	// Write sends one message, with or without a final line feed, and doesn't keep the slice.
	Write(message []byte) error
	// Close ends the connection, and a Read that is waiting. It may be called twice.
	Close() error
}

// RequestError says that one message was lost, and which request is left without an answer.
type RequestError struct {
	ID jsonrpc.ID // "" if unknown
	// Incoming is set when the lost message was the peer's own request, so that the peer is the one who waits.
	Incoming bool
	// Cause may be shown to a model, so it is in our own words and quotes nothing that the server sent.
	Cause error
}

func (e *RequestError) Error() string { return e.Cause.Error() }
func (e *RequestError) Unwrap() error { return e.Cause }

// Kind is a way to reach a server.
type Kind string

const (
	Stdio Kind = "stdio"
	HTTP  Kind = "http"
	SSE   Kind = "sse"
)

// Endpoint says how to reach one server, with every placeholder resolved. It holds secrets: never print it.
type Endpoint struct {
	Command string
	Args    []string
	Env     []string // KEY=VALUE, on top of what it inherits
	Dir     string   // "" is our own working directory

	Inherited Inherited

	URL       string
	Transport Kind // of a URL; "" tries Streamable HTTP and then SSE
	Header    http.Header
	Auth      Authorizer // nil sends no token
	CAFile    string     // more certificate authorities to trust, as PEM
	Timeouts  Timeouts
	// Client, if set, is used in place of a new one, so that many connections to a server share their sockets.
	Client *http.Client
}

// Inherited is how the environment that a server's agent hands down differs from ours. For a remote server, that
// environment names the proxy and the certificates.
type Inherited struct {
	Added    []string // KEY=VALUE
	Withheld []string // names
}

// Environ returns the server's whole environment. Of two values for one name, the later counts.
func (e Endpoint) Environ() []string {
	ours := (&exec.Cmd{Dir: e.Dir}).Environ() // which has the right PWD
	inherited := slices.DeleteFunc(append(ours, e.Inherited.Added...), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(e.Inherited.Withheld, name)
	})
	return slices.Concat(inherited, e.Env)
}

// Getenv returns a variable of Environ, or "".
func (e Endpoint) Getenv(name string) string {
	for _, variable := range slices.Backward(e.Environ()) {
		key, value, _ := strings.Cut(variable, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// Secrets returns the secrets that the server is given, so that they can be masked in what it says.
// They include the tokens of its login that were sent so far.
func (e Endpoint) Secrets() secret.Known {
	return secret.Collect(os.Environ(), nil).With(e.OwnSecrets()...).With(e.Tokens()...)
}

// Tokens returns the secrets of the server's login, as far as they were used.
func (e Endpoint) Tokens() []string {
	if login, ok := e.Auth.(interface{ Secrets() []string }); ok {
		return login.Secrets()
	}
	return nil
}

// OwnSecrets returns the secrets in the endpoint's variables, headers, arguments and URL.
func (e Endpoint) OwnSecrets() secret.Known {
	variables := slices.Concat(e.Inherited.Added, e.Env)
	for name, values := range e.Header {
		for _, value := range values {
			variables = append(variables, name+"="+value)
		}
	}
	return secret.Collect(variables, append(slices.Clone(e.Args), e.URL))
}

// Options are what a connection needs beside its Endpoint.
type Options struct {
	// Stderr receives a local server's standard error, and notes on a remote one. Nil discards it.
	Stderr io.Writer
}

// A NoteTaker is an Options.Stderr that takes the notes on a remote server as errors, so that it can tell the server's
// words in them from ours.
type NoteTaker interface{ Note(note error) }

func writeNote(stderr io.Writer, note error) {
	if taker, ok := stderr.(NoteTaker); ok {
		taker.Note(note)
		return
	}
	fmt.Fprintf(stderr, "mcptack: %v\n", note)
}

// Open starts or dials a server.
func Open(_ context.Context, endpoint Endpoint, options Options) (Conn, error) {
	if endpoint.URL != "" {
		remote, err := Dial(endpoint, options.Stderr)
		if err != nil {
			return nil, err
		}
		return remote, nil
	}
	process, err := Start(endpoint, options.Stderr)
	if err != nil {
		return nil, err
	}
	return process, nil
}
