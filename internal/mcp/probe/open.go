package probe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

const clientInfo = `{"name":"mcptack","version":"1"}`

// discoverPatience is how long server/discover may go unanswered before initialize is sent as well.
// A slow server then finds both, and the first good answer counts.
const discoverPatience = 2 * time.Second

const discoverID jsonrpc.ID = "0"

var errBothRefused = errors.New("it refused both server/discover and initialize")

// Dial opens a connection to a server. It is called again whenever the server has to be started afresh.
type Dial func(context.Context) (transport.Conn, error)

// Connect opens a server in whichever era it speaks. The caller closes the Client.
func Connect(ctx context.Context, dial Dial) (*Client, error) {
	return newOpener(dial, plainClient).connect(ctx)
}

func (c *Client) open(ctx context.Context) error {
	if c.skipsDiscover {
		return c.initialize(ctx, false)
	}
	return c.discover(ctx)
}

func (c *Client) statelessMeta() jsonrpc.Fields {
	return jsonrpc.Fields{}.WithString(protocol.MetaVersion, protocol.StatelessVersion).
		With(protocol.MetaClientInfo, []byte(clientInfo)).With(protocol.MetaCapabilities, []byte(c.capabilities))
}

func (c *Client) discover(ctx context.Context) error {
	params := jsonrpc.Fields{}.With("_meta", c.statelessMeta().JSON())
	c.send(ctx, jsonrpc.Request(discoverID, protocol.Discover, params))
	soon, cancel := context.WithTimeout(ctx, withinDeadline(ctx, discoverPatience))
	defer cancel()
	answer, err := c.await(soon, discoverID)
	switch {
	case errors.Is(err, ErrClosed), ctx.Err() != nil:
		return err
	case err == nil && c.acceptDiscovery(answer):
		return nil
	}
	// Any other outcome may be a handshake server's: they answer an unknown request in many ways, or not at all.
	fallback := c.initialize(ctx, soon.Err() != nil)
	if _, lost := errors.AsType[*transport.RequestError](err); lost && errors.Is(fallback, errBothRefused) {
		return err // a stateless server that was only out of reach
	}
	return fallback
}

func (c *Client) acceptDiscovery(answer jsonrpc.Message) bool {
	versions := jsontree.Read(answer.Body.Get("supportedVersions"))
	if answer.IsError || !versions.Contains(jsontree.NewString(protocol.StatelessVersion)) {
		return false
	}
	c.opening = answer.Body
	c.meta = c.statelessMeta()
	return true
}

const initializeID jsonrpc.ID = "1"

func (c *Client) initialize(ctx context.Context, discoveryPending bool) error {
	c.lastID = 1
	params := jsonrpc.Fields{}.
		WithString("protocolVersion", c.version).
		With("capabilities", []byte(c.capabilities)).
		With("clientInfo", []byte(clientInfo))
	c.isOpening = !discoveryPending
	c.send(ctx, jsonrpc.Request(initializeID, protocol.Initialize, params))
	answer, err := c.await(ctx, initializeID)
	c.isOpening = false
	if err == nil && !answer.IsError {
		c.opening = answer.Body
		c.send(ctx, jsonrpc.Notification(protocol.Initialized, nil))
		return nil
	}
	if discoveryPending {
		soon, cancel := context.WithTimeout(ctx, discoverPatience)
		defer cancel()
		if late, lateErr := c.await(soon, discoverID); lateErr == nil && c.acceptDiscovery(late) {
			return nil
		}
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("%w: %w", errBothRefused, answer.Err())
}

// explain adds how a local server ended, and what it printed where its messages belong.
func (c *Client) explain(err error) error {
	if process, local := c.conn.(*transport.Process); local && errors.Is(err, ErrClosed) {
		_ = process.Close()
		err = exitError{process.ExitCode()}
	}
	if c.strayLines > 0 {
		err = quote.Errorf("%w; %v", err, c.Warning())
	}
	return err
}

type exitError struct{ code int }

func (e exitError) Error() string {
	return fmt.Sprintf("it exited with code %d before it answered", e.code)
}
func (e exitError) Unwrap() error { return ErrClosed }

// Warning describes the stray output that was skipped so far, or is nil.
func (c *Client) Warning() error {
	if c.strayLines == 0 {
		return nil
	}
	return quote.Errorf("skipped stray output on stdout that is not JSON-RPC (lines: %d, the first: %q)",
		c.strayLines, quote.Words(c.firstStray))
}
