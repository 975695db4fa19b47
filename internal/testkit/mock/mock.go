// Package mock is a scripted MCP server for tests. It can be as odd as real servers are.
package mock

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// Era is a way of opening a connection.
type Era string

const (
	Handshake Era = "handshake"
	Stateless Era = "stateless"
)

// Eras lists both, for tests that run in each.
var Eras = []Era{Handshake, Stateless}

// Announce is a request that makes the server send list_changed for every list, and then answer.
const Announce = "mock/announce"

// Script is what the server advertises and how it behaves. Definitions are raw JSON, sent exactly as written.
type Script struct {
	Era          Era // the only era it speaks; "" is Handshake
	Instructions string
	Tools        []string
	Prompts      []string
	Templates    []string
	PageSize     int // 0 is one page
	// AppsTools, if set, takes the place of Tools for a client that supports Apps.
	AppsTools []string
	// Extensions is the members of that capability.
	Extensions string
	// Skills and Resources are listed, and Contents holds the item that each URI reads as.
	Skills, UnlistedSkills, Resources []string
	Contents                          map[string]string
	// InDirectories is added to the members of each entry of a directory.
	InDirectories string
	// Pages, if set, holds the results of tools/list by cursor.
	Pages map[string]string
	// Replies replaces the answer to a method with these lines, where $ID stands for the request's id.
	// No lines means silence.
	Replies map[string][]string
	// ExitOn makes the process exit with code 3 on receiving that method.
	ExitOn string
	// PromisesChanges declares listChanged after a handshake too, for which a probe waits a while.
	PromisesChanges bool
	// LateTools are announced a moment after the first list, and ToolsAfterCall with the first call.
	LateTools, ToolsAfterCall []string
	Allergies                 []Allergy
	// QuotesIDs makes it answer a request whose id is a number under that id as a string.
	QuotesIDs bool
	// Capabilities, if set, is all that it declares.
	Capabilities string
	// Stubborn makes the process start children, and ignore the end of its input and SIGTERM.
	Stubborn bool
	// Stderr is printed when the process starts.
	Stderr string
}

// Tool returns a tool with no parameters.
func Tool(name, description string) string {
	return fmt.Sprintf(`{"name":%s,"description":%s,"inputSchema":{"type":"object"}}`,
		jsontree.Quote(name), jsontree.Quote(description))
}

// Server answers one connection, over any transport.
//
// A tool answers "ran NAME". Its arguments can ask for something else:
// {"size": N} for N bytes of text, {"result": {...}} for that result, {"hang": true} for silence.
type Server struct {
	Script        func() Script // asked anew for each message
	subscriptions []jsonrpc.ID
	client        jsonrpc.Fields // the capabilities that it last declared
	quirks        quirks
}

// Handle answers one message by calling send for each line.
func (s *Server) Handle(m jsonrpc.Message, send func(line []byte)) {
	script := s.Script()
	if script.ExitOn != "" && script.ExitOn == m.Method {
		os.Exit(3)
	}
	if lines, scripted := script.Replies[m.Method]; scripted {
		for _, line := range lines {
			send([]byte(strings.ReplaceAll(line, "$ID", string(m.ID)) + "\n"))
		}
		return
	}
	if !m.IsRequest() {
		return
	}
	if script.QuotesIDs {
		m.ID = jsonrpc.StringID(strings.Trim(string(m.ID), `"`))
	}
	if s.quirks.react(script, m, send) {
		return
	}
	script.Tools = s.quirks.toolsNow(script, m, send)
	stateless := protocol.IsStateless(m.Body.Object("_meta"))
	result, known := s.answer(script, m, send)
	switch {
	case !known || stateless != (script.Era == Stateless):
		send(jsonrpc.Failure(m.ID, jsonrpc.CodeMethodNotFound, "Method not found"))
	case result != nil && stateless:
		send(jsonrpc.Result(m.ID, result.WithString("resultType", "complete")))
	case result != nil:
		send(jsonrpc.Result(m.ID, result))
	}
}

const (
	capabilities = `{"tools":{"listChanged":true},"prompts":{"listChanged":true}}`
	serverInfo   = `{"name":"mock","version":"1.0.0"}`
)

func object(format string, args ...any) jsonrpc.Fields {
	return jsonrpc.ParseFields(fmt.Appendf(nil, format, args...))
}

func (s *Server) answer(script Script, m jsonrpc.Message, send func([]byte)) (result jsonrpc.Fields, known bool) {
	capabilities := object(capabilities)
	if script.Era != Stateless && !script.PromisesChanges {
		capabilities = object(`{"tools":{},"prompts":{}}`)
	}
	if len(script.Templates)+len(script.Resources)+len(script.Contents) > 0 {
		capabilities = capabilities.With("resources", jsontext.Value("{}"))
	}
	if script.Extensions != "" {
		capabilities = capabilities.With("extensions", jsontext.Value("{"+script.Extensions+"}"))
	}
	if script.Capabilities != "" {
		capabilities = jsonrpc.ParseFields([]byte(script.Capabilities))
	}
	if result := resourceAnswer(script, m); result != nil {
		return cacheable(script, result), true
	}
	if declared := m.Body.Object("_meta").Object(protocol.MetaCapabilities); declared != nil {
		s.client = jsonrpc.ParseFields(declared.JSON())
	}
	if len(script.AppsTools) > 0 && protocol.Extension(s.client, protocol.Apps) != nil {
		script.Tools = script.AppsTools
	}
	switch m.Method {
	case protocol.Initialize:
		s.client = jsonrpc.ParseFields(m.Body.Get("capabilities").Clone())
		result = object(`{"protocolVersion":%s,"capabilities":%s,"serverInfo":%s}`,
			m.Body.Get("protocolVersion"), capabilities.JSON(), serverInfo)
		return withInstructions(script, result), true
	case protocol.Discover:
		result = object(`{"supportedVersions":[%q],"capabilities":%s,"_meta":{%q:%s}}`,
			protocol.StatelessVersion, capabilities.JSON(), protocol.MetaServerInfo, serverInfo)
		return withInstructions(script, cacheable(script, result)), true
	case protocol.Listen:
		s.subscriptions = append(s.subscriptions, m.ID)
		params := subscription(m.ID).With("notifications", m.Body.Get("notifications"))
		send(jsonrpc.Notification(protocol.Acknowledged, params))
		return nil, true
	case Announce:
		s.announce(script, send)
		return jsonrpc.Fields{}, true
	case protocol.Ping:
		return jsonrpc.Fields{}, true
	case protocol.CallTool:
		return call(m.Body), true
	case protocol.GetPrompt:
		return object(`{"messages":[{"role":"user","content":{"type":"text","text":"a prompt"}}]}`), true
	}
	if m.Method == "tools/list" && len(script.Pages) > 0 {
		return jsonrpc.ParseFields([]byte(script.Pages[m.Body.String("cursor")])), true
	}
	for i, items := range [][]string{script.Tools, script.Prompts, script.Templates} {
		if m.Method == protocol.Lists[i].Method {
			result = page(protocol.Lists[i].Kind, items, script.PageSize, m.Body.String("cursor"))
			return cacheable(script, result), true
		}
	}
	return nil, false
}

func withInstructions(script Script, result jsonrpc.Fields) jsonrpc.Fields {
	if script.Instructions == "" {
		return result
	}
	return result.WithString("instructions", script.Instructions)
}

func cacheable(script Script, result jsonrpc.Fields) jsonrpc.Fields {
	if script.Era != Stateless {
		return result
	}
	return result.With("ttlMs", jsontext.Value("86400000")).WithString("cacheScope", "public")
}

func subscription(id jsonrpc.ID) jsonrpc.Fields {
	return object(`{"_meta":{%q:%s}}`, protocol.MetaSubscription, id)
}

func (s *Server) announce(script Script, send func([]byte)) {
	for _, list := range protocol.Lists[:2] {
		if script.Era != Stateless {
			send(jsonrpc.Notification(list.Changed, nil))
		}
		for _, id := range s.subscriptions {
			send(jsonrpc.Notification(list.Changed, subscription(id)))
		}
	}
}

func page(kind catalog.Kind, items []string, size int, cursor string) jsonrpc.Fields {
	start, _ := strconv.Atoi(cursor)
	start, end := min(start, len(items)), len(items)
	var result jsonrpc.Fields
	if size > 0 && start+size < end {
		end = start + size
		result = result.WithString("nextCursor", strconv.Itoa(end))
	}
	return result.With(kind.Field(), jsontext.Value("["+strings.Join(items[start:end], ",")+"]"))
}

func call(params jsonrpc.Fields) jsonrpc.Fields {
	arguments := params.Object("arguments")
	text := "ran " + params.String("name")
	size, _ := strconv.Atoi(string(arguments.Get("size")))
	switch {
	case arguments.IsTrue("hang"):
		return nil
	case arguments.Get("result") != nil:
		return arguments.Object("result")
	case size > 0:
		text = strings.Repeat("x", size)
	}
	return jsonrpc.Fields{}.With("content", jsontext.Value(`[{"type":"text","text":`+string(jsontree.Quote(text))+`}]`))
}
