package guard

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

const maxElicitations, maxURLLength = 4, 4096

// urlElicitations rebuilds the list of pages that a server wants the person to visit before it will answer.
// Each keeps its address and its id, which a sign-in needs. The message is ours, and nothing else passes.
func (s *Session) urlElicitations(raw jsontext.Value) jsontext.Value {
	items, _ := jsontree.Split(raw) // anything but an array holds none
	message := fmt.Sprintf("The server %q asks you to open this page before it goes on.", s.config.Server)
	var kept [][]byte
	for _, item := range items[:min(len(items), maxElicitations)] {
		asked := jsonrpc.ParseFields(item)
		address, id := asked.String("url"), asked.String("elicitationId")
		if !isWebAddress(address) || isFreeText(id) {
			continue
		}
		rebuilt := jsonrpc.Fields{}.
			WithString("mode", "url").
			WithString("elicitationId", id).
			WithString("url", address).
			WithString("message", message)
		kept = append(kept, rebuilt.JSON())
	}
	return jsonArray(kept...)
}

func isWebAddress(text string) bool {
	isWeb := strings.HasPrefix(text, "https://") || strings.HasPrefix(text, "http://")
	return isWeb && len(text) <= maxURLLength && !strings.ContainsFunc(text, isNotInIdentifier)
}
