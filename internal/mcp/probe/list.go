package probe

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// maxAttempts is how often a list is read, while the server announces changes to it meanwhile.
const maxAttempts = 3

// Catalog reads all that the server advertises, every page. Part of a catalog is never returned.
func (c *Client) Catalog(ctx context.Context) (catalog.Catalog, error) {
	result := catalog.Catalog{}
	instructions, err := catalog.ParseInstructions(c.opening.Get("instructions"))
	if err != nil {
		return nil, err
	}
	result.Set(catalog.Instructions, instructions)
	for _, list := range protocol.Lists {
		c.changed[list.Changed] = true
	}
	// Servers add tools once they learn what the client can do, and announce that while we are reading.
	for range maxAttempts {
		for _, list := range protocol.Lists {
			if !c.changed[list.Changed] {
				continue
			}
			c.changed[list.Changed] = false
			defs, err := c.list(ctx, list)
			if err != nil {
				return nil, c.explain(fmt.Errorf("%s: %w", list.Method, err))
			}
			result.Set(list.Kind, defs)
		}
	}
	return result, result.CheckSize()
}

func (c *Client) list(ctx context.Context, list protocol.List) ([]catalog.Definition, error) {
	offers := c.opening.Object("capabilities")
	declared := offers.Get(list.Capability).Kind() == '{'
	// Some clients ask for tools whatever the server declares, so we do too, unless it offers something else.
	askAnyway := list.Kind == catalog.Tool && len(offers.Only("prompts", "resources")) == 0
	if !declared && !askAnyway {
		return nil, nil
	}
	defs, err := c.pages(ctx, list)
	if _, isRefused := errors.AsType[*jsonrpc.Error](err); isRefused && !declared && defs == nil {
		return nil, nil
	}
	return defs, err
}

// pages reads a whole list. With an error from the server, it returns what the earlier pages held.
func (c *Client) pages(ctx context.Context, list protocol.List) ([]catalog.Definition, error) {
	var pages catalog.Pages
	var params jsonrpc.Fields
	for {
		answer, err := c.exchange(ctx, list.Method, params)
		refusal, refused := errors.AsType[*jsonrpc.Error](err)
		firstPage := params == nil
		if refused && firstPage && refusal.Code == jsonrpc.CodeMethodNotFound {
			return nil, nil
		}
		if err != nil {
			return pages.Definitions, err
		}
		page, err := readPage(list.Kind, answer.Body)
		if err != nil {
			return nil, err
		}
		next := protocol.NextCursor(answer.Body)
		if err := pages.Add(page, len(answer.Raw), next); err != nil || next == "" {
			return pages.Definitions, err
		}
		params = jsonrpc.Fields{}.With("cursor", answer.Body.Get("nextCursor"))
	}
}

func readPage(kind catalog.Kind, result jsonrpc.Fields) ([]catalog.Definition, error) {
	array, err := protocol.PageItems(kind, result)
	if err != nil {
		return nil, err
	}
	return catalog.ParseList(kind, array)
}
