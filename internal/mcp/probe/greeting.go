package probe

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// Some servers list more tools to a client that can do more, so we declare all that real agents declare.
// Only some of those support the extensions, and a server may list other tools to them.
const (
	common = `"roots":{"listChanged":true},"sampling":{},"elicitation":{"form":{},"url":{}}`

	plainClient = `{` + common + `}`
	appsClient  = `{` + common + `,"extensions":{"` + protocol.Skills + `":{},"` +
		protocol.Apps + `":{"mimeTypes":["text/html;profile=mcp-app"]}}}`
	// These two are for old SDKs, which refuse a capability or a member that they don't know.
	olderClient = `{"roots":{"listChanged":true},"sampling":{},"elicitation":{}}`
	bareClient  = `{}`
)

// What a greeting may declare and ask for, each in the order of retreat.
var (
	clients  = []string{appsClient, plainClient, olderClient, bareClient}
	versions = []string{protocol.HandshakeVersion, "2025-06-18", "2025-03-26", "2024-11-05"}
)

const (
	quirkDiscover     protocol.Quirk = "it completes the handshake only if it is not sent server/discover first"
	quirkCapabilities protocol.Quirk = "it completes the handshake only with fewer client capabilities"
	quirkVersion      protocol.Quirk = "it refuses a newer protocol version, instead of answering with its own"
	quirkSilence      protocol.Quirk = "it did not answer the handshake in time, but did answer a simpler one"
)

// A greeting is how a connection is opened.
type greeting struct {
	capabilities  string // ours, as JSON
	version       string // for initialize
	skipsDiscover bool
}

// An opener connects to one server. Agents differ in how they open a connection, and a server that works with one of
// them may not survive our richest greeting. So the opener retreats to simpler ones, and stays with the one that works.
type opener struct {
	greeting
	dial   Dial
	quirks protocol.Quirks

	// reason is the quirk that the last retreat shows, if the server then lets us in.
	reason protocol.Quirk
	// hasAnswered is set once the server has answered anything, and so is known to be able to start.
	hasAnswered bool
	isRemote    bool
}

func newOpener(dial Dial, capabilities string) *opener {
	return &opener{dial: dial, greeting: greeting{capabilities: capabilities, version: protocol.HandshakeVersion}}
}

// connect gives each greeting a new connection, since one that failed may have left the server in any state.
func (o *opener) connect(ctx context.Context) (*Client, error) {
	var firstRefusal error
	for {
		c, err := o.try(ctx)
		if err == nil {
			if o.reason != "" {
				c.tolerate(o.reason)
			}
			return c, nil
		}
		if firstRefusal == nil && errors.Is(err, errBothRefused) {
			firstRefusal = err
		}
		switch {
		case ctx.Err() == nil && o.retreat(err):
		case firstRefusal != nil:
			return nil, firstRefusal
		default:
			return nil, err
		}
	}
}

func (o *opener) try(ctx context.Context) (*Client, error) {
	conn, err := o.dial(ctx)
	if err != nil {
		return nil, err
	}
	_, o.isRemote = conn.(*transport.Remote)
	c := newClient(conn, o.greeting, &o.quirks)
	err = c.open(ctx)
	o.hasAnswered = o.hasAnswered || c.hasAnswered
	if err != nil {
		err = c.explain(err)
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// retreat simplifies the greeting after it has failed, and reports whether there is one worth trying.
func (o *opener) retreat(failure error) bool {
	refusal, isRefused := errors.AsType[*jsonrpc.Error](failure)
	hasEnded := errors.Is(failure, ErrClosed)
	switch {
	case isRefused && mayBeStateless(refusal) && o.capabilities == appsClient:
		return o.declareLess() // and server/discover is sent again
	case isRefused && refusal.Code == jsonrpc.CodeMethodNotFound:
		return false
	case isRefused && isAboutVersion(refusal):
		return o.askForOlderVersion()
	case (isRefused || hasEnded) && !o.skipsDiscover:
		o.skipsDiscover, o.reason = true, quirkDiscover
		return true
	case isRefused:
		return o.declareLess() || o.version == protocol.HandshakeVersion && o.askForOlderVersion()
	case hasEnded:
		return o.hasAnswered && o.declareLess()
	case transport.IsRejection(failure) && o.declaresAll():
		// A status says too little to be worth the whole retreat.
		o.greeting, o.reason = greeting{olderClient, o.version, o.skipsDiscover}, quirkCapabilities
		return true
	}
	return false
}

// retreatFromSilence is retreat for a greeting that timed out. Until then, a local server that chokes on a greeting
// cannot be told from one that is slow to start.
func (o *opener) retreatFromSilence() bool {
	if o.isRemote || o.reason == quirkSilence {
		return false
	}
	if o.hasAnswered && o.declaresAll() { // so it was not server/discover that it choked on
		o.capabilities = olderClient
	}
	o.skipsDiscover, o.reason = true, quirkSilence
	return true
}

func (o *opener) declaresAll() bool {
	return o.capabilities == appsClient || o.capabilities == plainClient
}

func (o *opener) declareLess() bool {
	o.reason = quirkCapabilities
	return advance(&o.capabilities, clients)
}

func (o *opener) askForOlderVersion() bool {
	o.reason = quirkVersion
	return advance(&o.version, versions)
}

// advance replaces a value by the next one in a series, and reports false at its end.
func advance(value *string, series []string) bool {
	next := slices.Index(series, *value) + 1
	if next == len(series) {
		return false
	}
	*value = series[next]
	return true
}

// mayBeStateless reports whether an answer to initialize is what a server with no handshake at all would give.
func mayBeStateless(refusal *jsonrpc.Error) bool {
	return refusal.Code == jsonrpc.CodeMethodNotFound || refusal.Code == jsonrpc.CodeUnsupportedVersion
}

func isAboutVersion(refusal *jsonrpc.Error) bool {
	text := strings.ToLower(refusal.Message)
	namesIt := strings.Contains(text, "protocol") && strings.Contains(text, "version")
	return namesIt || refusal.Code == jsonrpc.CodeUnsupportedVersion
}
