package transport

import "github.com/mcptack/mcptack/internal/core/protocol"

// What a Remote puts up with.
const (
	quirkCookies      protocol.Quirk = "it sets cookies, which are sent back to it for the life of the connection"
	quirkLostSession  protocol.Quirk = "it reports a lost session in another way than HTTP 404"
	quirkNewSessionID protocol.Quirk = "it sends a new session id after the handshake"
	quirkVersion      protocol.Quirk = "it refuses the MCP-Protocol-Version header, so that is left out"
	quirkContentType  protocol.Quirk = "its answers have the wrong Content-Type"
	quirkNotification protocol.Quirk = "it refuses notifications with an HTTP error"
	quirkFallback     protocol.Quirk = "it speaks HTTP+SSE, and does not refuse a POST with HTTP 400, 404 or 405"
	quirkLateEndpoint protocol.Quirk = "its stream has other events before the endpoint"
)
