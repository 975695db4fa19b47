package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/mirror"
	"github.com/mcptack/mcptack/internal/mcp/webclient"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

const (
	maxRetries = 3
	// A longer Retry-After is reported, not waited for: the client would give up first.
	maxRetryAfter = 15 * time.Second
	maxErrorBody  = 1 << 20
)

// Timeouts says how long a remote server may be silent. Zero values take the defaults.
type Timeouts struct {
	// Stall bounds a pause in the middle of a message. Lists and handshakes must begin within three times as long.
	Stall time.Duration
	// Call bounds the silence while any other request runs. Progress and keep-alives start it anew.
	Call time.Duration
	// Retry is the first pause before trying again. Each further one is twice as long.
	Retry time.Duration
}

// The default Timeouts.
const (
	DefaultStall = 15 * time.Second
	DefaultCall  = 10 * time.Minute
)

// forever is the patience for a stream that may rightly be quiet for days.
const forever = time.Duration(math.MaxInt64)

func (t Timeouts) withDefaults() Timeouts {
	return Timeouts{
		Stall: min(cmp.Or(t.Stall, DefaultStall), forever/3), // so that prompt cannot overflow
		Call:  cmp.Or(t.Call, DefaultCall),
		Retry: cmp.Or(t.Retry, 250*time.Millisecond),
	}
}

// prompt is the patience for whatever a healthy server answers at once, with room for a cold start.
func (t Timeouts) prompt() time.Duration { return 3 * t.Stall }

func (t Timeouts) patience(x *exchange) time.Duration {
	if x.repeatable() || !x.IsRequest() {
		return t.prompt()
	}
	return t.Call
}

// backOff has jitter, so that guards which lost the same server don't all return at once.
func (t Timeouts) backOff(attempt int) time.Duration {
	pause := t.Retry << min(attempt, 5)
	return pause + rand.N(pause/4+1)
}

func sleep(ctx context.Context, pause time.Duration) bool {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// An UnusableError says that a server cannot be reached as it is configured: its certificate is
// not trusted, or it redirects elsewhere. Waiting will not help.
type UnusableError struct{ cause string }

func (e *UnusableError) Error() string { return e.cause }

// A temporaryError is a failure that may be gone on the next attempt.
type temporaryError struct {
	cause string
	after time.Duration // as the server asked
}

func (e *temporaryError) Error() string { return e.cause }

func isTemporary(err error) bool {
	_, ok := errors.AsType[*temporaryError](err)
	return ok
}

var (
	errSessionEnded = &temporaryError{
		cause: "the server ended the session, as it does when it restarts, and did not run this request; " +
			"a new session is started by itself, so try again",
	}
	errSessionLost = &temporaryError{
		cause: "the server ended the session, as it does when it restarts, and this request failed with it; " +
			"a new session is started by itself, so try again if the request had no effect",
	}
	errStreamCut = &temporaryError{
		cause: "the server's stream was cut before the answer was complete; the request may have run",
	}
)

func silentError(after time.Duration) error {
	return fmt.Errorf("timed out: the server sent nothing for %v", after)
}

func stalledError(after time.Duration) error {
	return fmt.Errorf("timed out: the server's answer stalled for %v before it was complete; "+
		"the request may have run", after)
}

// A statusError is a reply that is of no use, with its HTTP status.
type statusError struct {
	code int
	error
}

func (e *statusError) Unwrap() error { return e.error }

func statusOf(err error) int {
	if status, ok := errors.AsType[*statusError](err); ok {
		return status.code
	}
	return 0
}

// mayHaveRestarted reports a failure after which the server that answers next may be another one.
func mayHaveRestarted(err error) bool {
	status := statusOf(err)
	return isTemporary(err) && (status == 0 || status > http.StatusInternalServerError)
}

// rejected deals with an error status in reply to x. It either passes a JSON-RPC error on to the reader and
// returns nil, or returns the failure.
func (r *Remote) rejected(s *session, x *exchange, reply *reply) error {
	body, _ := reply.readAll(maxErrorBody, r.timeouts.Stall) // the status is cause enough
	answer, err := jsonrpc.Parse(body)
	code := 0
	if err == nil && answer.IsError {
		code = answer.Err().Code
	}
	status := reply.StatusCode
	mayLackList := status == http.StatusNotFound && x.isSideList()
	switch {
	case x.repeatable() && s.refusesVersion(status, body):
		r.tolerate(quirkVersion)
		s.update(func() { s.version = "" })
		return r.post(s, x)
	case s.endedBy(status, code, body) && !mayLackList:
		if status != http.StatusNotFound {
			r.tolerate(quirkLostSession)
		}
		r.lose(s, errSessionEnded)
		return errSessionEnded
	case mayMeanLoss(status, code, body) && r.replacesLost(s, x):
		return errSessionLost
	}
	failure := reply.failure(body)
	ownAnswer := code != 0 && (answer.ID == x.ID || answer.ID.Retyped() == x.ID)
	permanent := !isTemporary(failure)
	internalError := status == http.StatusInternalServerError
	switch {
	case isChallenge(status), x.IsResponse():
		return failure
	case !x.IsRequest() && permanent:
		r.tolerate(quirkNotification)
		return nil
	case !x.IsRequest():
		return failure
	case x.Method == protocol.Initialize && status == http.StatusMethodNotAllowed:
		return failure // the server may speak HTTP+SSE, whatever the body says
	case ownAnswer && permanent, ownAnswer && internalError && !x.repeatable():
		r.receive(s, body)
		return nil
	case code == jsonrpc.CodeHeaderMismatch,
		code == jsonrpc.CodeMissingCapability,
		code == jsonrpc.CodeUnsupportedVersion:
		r.receive(s, answer.Err().Response(x.ID))
		return nil
	case x.Method == protocol.Discover && (permanent || internalError):
		return r.refuseStateless(x)
	}
	return failure
}

// refusesVersion reports whether an error reply objects to the session's MCP-Protocol-Version header. Such a server
// works with the agents that send none.
func (s *session) refusesVersion(status int, body []byte) bool {
	return status == http.StatusBadRequest && s.header().Get(mirror.Version) != "" && versionWords().Match(body)
}

var versionWords = lazy.Regexp(`(?i)protocol.?version`)

// failure puts an error status into words. Nothing of the body is quoted.
func (r *reply) failure(body []byte) error {
	cause := "the server answered " + webclient.Status(r.StatusCode)
	if r.isWebPage(body) {
		cause += " with an HTML page"
	}
	switch r.StatusCode {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
	case http.StatusUnauthorized, http.StatusForbidden:
		return &statusError{r.StatusCode, errors.New(cause + "; check the credentials in its headers")}
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		return &statusError{r.StatusCode, errors.New(cause + "; check the URL and the transport")}
	default:
		if r.StatusCode < 500 || r.StatusCode == http.StatusNotImplemented {
			return &statusError{r.StatusCode, errors.New(cause)}
		}
	}
	after := retryAfter(r.Header.Get("Retry-After"), time.Now())
	if after > 0 {
		cause += fmt.Sprintf(" and asks to wait %v", after)
	}
	return &statusError{r.StatusCode, &temporaryError{cause, after}}
}

// retryAfter reads a number of seconds or a date. Anything else is zero.
func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(value); err == nil && date.After(now) {
		return date.Sub(now).Truncate(time.Second) + time.Second
	}
	return 0
}
