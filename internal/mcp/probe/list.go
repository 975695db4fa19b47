package probe

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// maxAttempts is how often a list is read, while the server announces changes to it meanwhile.
const maxAttempts = 3

const retryPause = 400 * time.Millisecond

const (
	quirkUndeclared protocol.Quirk = "it lists tools, and does not declare them in its capabilities"
	quirkSecondAsk  protocol.Quirk = "it refused a list, and sent it when asked again a little later, without params"
)

// Catalog reads all that the server advertises, every page. Part of a list is never returned, but a side list that
// the server refuses is left out.
func (c *Client) Catalog(ctx context.Context) (catalog.Catalog, error) {
	r := &listReader{Client: c, failed: sideFailures{}}
	if err := r.read(ctx); err != nil {
		return nil, err
	}
	return r.found, nil
}

// A listReader reads the lists of one connection.
type listReader struct {
	*Client
	pins *lock.Server // may be nil
	// isPunctual is set if an earlier connection has shown that no list comes late.
	isPunctual bool
	// failed is shared by the connections of one probe.
	failed sideFailures

	found catalog.Catalog
	// wasLate is set if a list changed after it was first read.
	wasLate bool
}

func (r *listReader) read(ctx context.Context) error {
	instructions, err := catalog.ParseInstructions(r.opening.Get("instructions"))
	if err != nil {
		return err
	}
	r.found = catalog.Catalog{}
	r.found.Set(catalog.Instructions, instructions)
	for _, list := range protocol.Lists {
		r.changed[list.Changed] = true
	}
	if err := r.readChanged(ctx); err != nil {
		return err
	}
	if err := r.awaitLateLists(ctx); err != nil {
		return err
	}
	if err := r.failed.ifNothingWorks(r.found); err != nil {
		return err
	}
	return r.found.CheckSize()
}

// readChanged reads the lists that were announced. Servers add tools once they learn what the client can do, and
// announce that while we are reading.
func (r *listReader) readChanged(ctx context.Context) error {
	for range maxAttempts {
		for _, list := range protocol.Lists {
			if !r.changed[list.Changed] {
				continue
			}
			r.changed[list.Changed] = false
			if err := r.readList(ctx, list); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *listReader) readList(ctx context.Context, list protocol.List) error {
	isDeclared := r.opening.Object("capabilities").Get(list.Capability).Kind() == '{'
	switch {
	case !isDeclared && list.Kind == catalog.Tool:
		return r.readUndeclaredTools(ctx, list)
	case !isDeclared:
		r.found.Set(list.Kind, nil)
		return nil
	case list.Kind != catalog.Tool:
		return r.readSideList(ctx, list)
	}
	defs, err := r.pages(ctx, list)
	if err != nil {
		return r.explain(fmt.Errorf("%s: %w", list.Method, err))
	}
	r.found.Set(list.Kind, defs)
	return nil
}

// readUndeclaredTools is for Codex, which asks for tools whatever the server declares.
func (r *listReader) readUndeclaredTools(ctx context.Context, list protocol.List) error {
	r.found.Set(list.Kind, nil)
	offersOthers := len(r.opening.Object("capabilities").Only("prompts", "resources")) > 0
	pinsNone := r.pins != nil && len(r.pins.Names(list.Kind)) == 0
	if offersOthers && (pinsNone || r.failed[list.Kind] != nil) {
		return nil // an earlier mcptack did not ask such a server, and an upgrade must cause no change
	}
	if offersOthers {
		var cancel context.CancelFunc
		ctx, cancel = r.sideContext(ctx, list.Kind)
		defer cancel()
	}
	defs, err := r.pages(ctx, list)
	_, isRefused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case isRefused && defs == nil:
		return nil
	case err != nil && offersOthers:
		return r.giveUp(list, err)
	case err != nil:
		return r.explain(fmt.Errorf("%s: %w", list.Method, err))
	case len(defs) > 0:
		r.tolerate(quirkUndeclared)
	}
	r.found.Set(list.Kind, defs)
	return nil
}

// pages reads a whole list. With an error from the server, it returns what the earlier pages held.
func (c *Client) pages(ctx context.Context, list protocol.List) ([]catalog.Definition, error) {
	answer, err := c.firstPage(ctx, list.Method)
	if isMethodNotFound(err) {
		return nil, nil
	}
	var pages catalog.Pages
	for ; err == nil; answer, err = c.nextPage(ctx, list.Method, answer) {
		page, err := c.readPage(list.Kind, answer.Body)
		if err != nil {
			return nil, err
		}
		next := protocol.NextCursor(answer.Body)
		if pages.EndsWith(page, next) {
			c.tolerate(protocol.QuirkLastCursor)
			next = ""
		}
		if err := pages.Add(page, len(answer.Raw), next); err != nil {
			return pages.Definitions, err
		}
		if next == "" {
			break
		}
	}
	if catalog.HasCopies(pages.Definitions) {
		c.tolerate(protocol.QuirkCopies)
	}
	return pages.Definitions, err
}

// firstPage asks again if it is refused. Some agents send empty params and some none, and a server may take only one of
// those. Or it may not be ready as soon after the handshake as we are, and gets longer if it says so.
func (c *Client) firstPage(ctx context.Context, method string) (jsonrpc.Message, error) {
	answer, err := c.exchange(ctx, method, jsonrpc.Fields{})
	refusal, isRefused := errors.AsType[*jsonrpc.Error](err)
	if !isRefused || isMethodNotFound(err) || c.meta != nil {
		return answer, err
	}
	retries := 1
	if notReadyWords().MatchString(refusal.Message) {
		retries = int(withinDeadline(ctx, longWait) / retryPause)
	}
	for range retries {
		if c.listen(ctx, retryPause) != nil {
			break
		}
		if later, laterErr := c.exchange(ctx, method, nil); laterErr == nil {
			c.tolerate(quirkSecondAsk)
			return later, nil
		}
	}
	return answer, err
}

var notReadyWords = lazy.Regexp(`(?i)starting|loading|initializing|not (yet )?(ready|initialized)|try again`)

func (c *Client) nextPage(ctx context.Context, method string, last jsonrpc.Message) (jsonrpc.Message, error) {
	return c.exchange(ctx, method, jsonrpc.Fields{}.With("cursor", last.Body.Get("nextCursor")))
}

func isMethodNotFound(err error) bool {
	refusal, isRefused := errors.AsType[*jsonrpc.Error](err)
	return isRefused && refusal.Code == jsonrpc.CodeMethodNotFound
}

// readPage leaves out the items that have no name, as the guard does, unless the page has no others.
func (c *Client) readPage(kind catalog.Kind, result jsonrpc.Fields) ([]catalog.Definition, error) {
	array, err := protocol.PageItems(kind, result)
	if err != nil {
		return nil, err
	}
	defs, err := catalog.ParseList(kind, array)
	if !errors.Is(err, catalog.ErrNoName) {
		return defs, err
	}
	defs = itemsOf(kind, array)
	if len(defs) == 0 {
		return nil, err
	}
	c.tolerate(protocol.QuirkNameless)
	return defs, nil
}
