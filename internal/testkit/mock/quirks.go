package mock

import (
	"bytes"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// A Reaction is what a server does with a request that it cannot take.
type Reaction string

const (
	Refuse Reaction = "refuse"
	Exit   Reaction = "exit"
	Ignore Reaction = "ignore"
	// Freeze ignores the request and all that follow it.
	Freeze Reaction = "freeze"
)

// An Allergy is to the requests that hold Text. Message is for a refusal.
type Allergy struct {
	Text     string
	Reaction Reaction
	Message  string
}

// lateness is how long after its first list a server announces its late tools.
const lateness = 200 * time.Millisecond

// quirks is what a connection has been through.
type quirks struct {
	isFrozen, wasListed, wasCalled bool
	isUp                           atomic.Bool
}

// react reports whether one of the script's allergies has dealt with a request.
func (q *quirks) react(script Script, m jsonrpc.Message, send func([]byte)) bool {
	i := slices.IndexFunc(script.Allergies, func(a Allergy) bool { return bytes.Contains(m.Raw, []byte(a.Text)) })
	if q.isFrozen || i < 0 {
		return q.isFrozen
	}
	switch allergy := script.Allergies[i]; allergy.Reaction {
	case Refuse:
		send(jsonrpc.Failure(m.ID, jsonrpc.CodeInvalidParams, allergy.Message))
	case Exit:
		os.Exit(3)
	case Freeze:
		q.isFrozen = true
	}
	return true
}

// toolsNow returns the tools that the connection has reached, and announces those that a request adds.
func (q *quirks) toolsNow(script Script, m jsonrpc.Message, send func([]byte)) []string {
	tools := protocol.Lists[0]
	announcement := jsonrpc.Notification(tools.Changed, nil)
	if m.Method == tools.Method && len(script.LateTools) > 0 && !q.wasListed {
		q.wasListed = true
		time.AfterFunc(lateness, func() {
			q.isUp.Store(true)
			send(announcement)
		})
		return script.Tools
	}
	if m.Method == protocol.CallTool && len(script.ToolsAfterCall) > 0 && !q.wasCalled {
		q.wasCalled = true
		send(announcement)
	}
	listed := script.Tools
	if q.isUp.Load() {
		listed = slices.Concat(listed, script.LateTools)
	}
	if q.wasCalled {
		listed = slices.Concat(listed, script.ToolsAfterCall)
	}
	return listed
}
