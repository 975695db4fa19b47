// Package protocol names the parts of MCP that mcptack reads or sends.
//
// MCP has two eras. Up to revision 2025-11-25 a connection starts with an initialize handshake.
// From 2026-07-28 it is stateless: each request carries the version and the client's capabilities in _meta.
package protocol

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
)

// The newest revision of each era.
const (
	HandshakeVersion = "2025-11-25"
	StatelessVersion = "2026-07-28"
)

// Methods.
const (
	Initialize    = "initialize"
	Initialized   = "notifications/initialized"
	Discover      = "server/discover"
	Ping          = "ping"
	ListRoots     = "roots/list"
	CallTool      = "tools/call"
	GetPrompt     = "prompts/get"
	ListSkills    = "skills/list"
	GetSkill      = "skills/get"
	ListResources = "resources/list"
	ReadResource  = "resources/read"
	ReadDirectory = "resources/directory/read"
	Listen        = "subscriptions/listen"
	Acknowledged  = "notifications/subscriptions/acknowledged"
	Cancelled     = "notifications/cancelled"
)

// Keys of _meta in the stateless era.
const (
	MetaVersion      = "io.modelcontextprotocol/protocolVersion"
	MetaClientInfo   = "io.modelcontextprotocol/clientInfo"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaServerInfo   = "io.modelcontextprotocol/serverInfo"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
)

// List says how one kind of definition is listed and announced.
type List struct {
	Kind       catalog.Kind
	Capability string // the key under which a server offers the list in its capabilities
	Method     string // the request for a page
	Changed    string // the notification that the list has changed
	Filter     string // the key that subscribes to that notification
}

// Lists describes every paged list of definitions.
var Lists = [...]List{
	{
		Kind:       catalog.Tool,
		Capability: "tools",
		Method:     "tools/list",
		Changed:    "notifications/tools/list_changed",
		Filter:     "toolsListChanged",
	},
	{
		Kind:       catalog.Prompt,
		Capability: "prompts",
		Method:     "prompts/list",
		Changed:    "notifications/prompts/list_changed",
		Filter:     "promptsListChanged",
	},
	{
		Kind:       catalog.ResourceTemplate,
		Capability: "resources",
		Method:     "resources/templates/list",
		Changed:    "notifications/resources/list_changed",
		Filter:     "resourcesListChanged",
	},
}

// IsStateless reports whether a request with that _meta belongs to the stateless era.
func IsStateless(meta jsonrpc.Fields) bool { return meta.Get(MetaVersion) != nil }

// NextCursor returns the cursor that follows a page, as Cursor does, or "" after the last page.
func NextCursor(page jsonrpc.Fields) string {
	return Cursor(page.Get("nextCursor"), page.Get("resultType") != nil)
}

// Cursor returns a cursor as canonical JSON, or "" if raw holds none.
// The empty string is a cursor in the stateless era. Before it, servers wrote that for the end of a list.
func Cursor(raw jsontext.Value, stateless bool) string {
	if raw.Kind() != '"' || string(raw) == `""` && !stateless {
		return ""
	}
	return string(jsonrpc.ParseID(raw))
}

// ErrBadList is returned for a list result that has no list, or more than one.
var ErrBadList = errors.New("its answer is not a list, or is ambiguous")

// PageItems returns the array of definitions in a list result.
func PageItems(kind catalog.Kind, page jsonrpc.Fields) (jsontext.Value, error) {
	array := page.Get(kind.Field())
	if array.Kind() == 'n' {
		array = jsontext.Value("[]") // how Go servers write an empty list
	}
	if array.Kind() != '[' || page.Ambiguous(kind.Field()) || page.Ambiguous("nextCursor") {
		return nil, ErrBadList
	}
	return array, nil
}
