package guard

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// Answers that carry definitions are built anew from the fields that the spec names,
// so that no other field can carry text to a client that reads more than we do.

// maxTTL caps how long a client may cache a list, since an approval can change it at any time.
const maxTTL = time.Minute

// filterOpening rebuilds the answer to initialize or server/discover.
func (s *Session) filterOpening(id jsonrpc.ID, m *jsonrpc.Message) []byte {
	s.refreshPins()
	if m.IsError {
		return s.filterError(id, m, "the opening request")
	}
	s.openedStateless = m.Body.Get("supportedVersions") != nil
	instructions := s.filterInstructions(m.Body)
	capabilities := s.filterCapabilities(m.Body.Object("capabilities"))
	if s.passesWhole(catalog.Instructions) {
		return m.WithID(id)
	}
	result := jsonrpc.Fields{}.
		With("protocolVersion", versionOnly(m.Body.Get("protocolVersion"))).
		With("supportedVersions", versionsOnly(m.Body.Get("supportedVersions"))).
		With("capabilities", capabilities.JSON()).
		With("serverInfo", serverInfo(m.Body.Get("serverInfo"))).
		With("instructions", instructions)
	return jsonrpc.Result(id, slices.Concat(result, s.commonFields(m.Body)))
}

func (s *Session) filterInstructions(result jsonrpc.Fields) jsontext.Value {
	defs, _ := catalog.ParseInstructions(result.Get("instructions")) // anything but a string is none
	seen := catalog.Catalog{}
	seen.Set(catalog.Instructions, defs)
	s.config.Recorder.Saw(s.client, seen)
	name := string(catalog.Instructions)
	live := seen.Find(catalog.Instructions, name)
	shown := Decide(s.pins, s.config.Policy, catalog.Instructions, name, live).Show
	if shown == nil || s.barred(catalog.Instructions, name) != "" {
		return nil
	}
	return shown.JSON
}

// filterCapabilities also promises listChanged for each list, since we announce changes to the lock.
func (s *Session) filterCapabilities(offered jsonrpc.Fields) jsonrpc.Fields {
	open := protocol.WithoutUnchecked(offered).Only("logging", "completions", "tasks", "experimental", "extensions")
	kept := jsonrpc.ParseFields(withoutFreeText(open))
	for i := range s.lists {
		l := &s.lists[i]
		flags := offered.Object(l.Capability)
		l.mayAnnounce = flags.IsTrue("listChanged")
		if flags == nil {
			continue
		}
		rebuilt := jsonrpc.Fields{}.With("listChanged", jsonTrue)
		if flags.IsTrue("subscribe") {
			rebuilt = rebuilt.With("subscribe", jsonTrue)
		}
		kept = kept.With(l.Capability, rebuilt.JSON())
	}
	return kept
}

// withoutFreeText is for capabilities, whose shape is open. It keeps flags, numbers and identifiers.
func withoutFreeText(capabilities jsonrpc.Fields) jsontext.Value {
	const longest = 256 << 10 // of one capability, which is copied several times on its way
	keep := func(key string, v jsontree.Value) bool {
		return len(v.JSON()) <= longest && !isFreeText(key) && !isFreeText(v.Text())
	}
	return jsontree.Read(capabilities.JSON()).Pruned(keep).JSON()
}

// isFreeText reports whether text is too long for an identifier, or has a space or anything but printable ASCII.
func isFreeText(text string) bool {
	const longest = 200
	return len(text) > longest || strings.ContainsFunc(text, isNotInIdentifier)
}

func isNotInIdentifier(r rune) bool { return r <= ' ' || r > '~' }

// commonFields rebuilds what the stateless era adds to each result.
func (s *Session) commonFields(result jsonrpc.Fields) jsonrpc.Fields {
	var common jsonrpc.Fields
	if result.Get("resultType") != nil {
		common = common.WithString("resultType", "complete")
	}
	if common != nil || result.Get("ttlMs") != nil || result.Get("cacheScope") != nil {
		asked, _ := strconv.ParseFloat(string(result.Get("ttlMs")), 64)
		limit := float64(min(s.config.Fresh, maxTTL).Milliseconds())
		ttl := int64(max(0, min(asked, limit)))
		common = common.With("ttlMs", strconv.AppendInt(nil, ttl, 10)).WithString("cacheScope", "private")
	}
	if info := serverInfo(result.Object("_meta").Get(protocol.MetaServerInfo)); info != nil {
		common = common.With("_meta", jsonrpc.Fields{}.With(protocol.MetaServerInfo, info).JSON())
	}
	return common
}

func serverInfo(raw jsontext.Value) jsontext.Value {
	if raw.Kind() != '{' {
		return nil
	}
	return jsonrpc.ParseFields(raw).Only("name", "title", "version", "description", "websiteUrl", "icons").JSON()
}

// versionOnly passes a protocol version, and nothing that could be a sentence: clients quote a version they reject.
func versionOnly(raw jsontext.Value) jsontext.Value {
	const longest = 24
	if raw == nil {
		return nil
	}
	version := jsontree.Read(raw).Str()
	otherText := strings.Trim(strings.TrimPrefix(version, "DRAFT"), "0123456789-.v")
	if len(version) > longest || otherText != "" {
		version = "unknown"
	}
	return jsontree.Quote(version)
}

func versionsOnly(raw jsontext.Value) jsontext.Value {
	items, err := jsontree.Split(raw)
	if err != nil {
		return nil
	}
	versions := make([][]byte, len(items))
	for i, item := range items {
		versions[i] = versionOnly(item)
	}
	return jsonArray(versions...)
}

func jsonArray(items ...[]byte) jsontext.Value {
	return slices.Concat([]byte("["), bytes.Join(items, []byte(",")), []byte("]"))
}

// filterError keeps an error's code and the data that the spec defines for it. Its free text goes to the log.
func (s *Session) filterError(id jsonrpc.ID, m *jsonrpc.Message, what string) []byte {
	if s.config.Policy == Warn {
		return m.WithID(id)
	}
	original := m.Err()
	rebuilt := jsonrpc.Error{Code: original.Code}
	data := jsonrpc.ParseFields(original.Data)
	meaning := original.Code
	if meaning == jsonrpc.CodeInvalidParams && data.Get("supported").Kind() == '[' {
		meaning = jsonrpc.CodeUnsupportedVersion // as the handshake era says it
	}
	switch meaning {
	case jsonrpc.CodeMethodNotFound:
		// Routine: it is how a client learns the server's era, and which lists it has.
		return jsonrpc.Failure(id, original.Code, "Method not found")
	case jsonrpc.CodeUnsupportedVersion:
		rebuilt.Message = "Unsupported protocol version"
		rebuilt.Data = jsonrpc.Fields{}.
			With("supported", versionsOnly(data.Get("supported"))).
			With("requested", versionOnly(data.Get("requested"))).
			JSON()
	case jsonrpc.CodeMissingCapability:
		rebuilt.Message = "Missing required client capability"
		required := data.Object("requiredCapabilities").
			Only("roots", "sampling", "elicitation", "tasks", "experimental", "extensions")
		rebuilt.Data = jsonrpc.Fields{}.With("requiredCapabilities", withoutFreeText(required)).JSON()
	case jsonrpc.CodeElicitationRequired:
		rebuilt.Message = "URL elicitation required"
		rebuilt.Data = jsonrpc.Fields{}.With("elicitations", s.urlElicitations(data.Get("elicitations"))).JSON()
	default:
		rebuilt.Message = fmt.Sprintf("The server %q answered %s with an error. "+
			"The user can read it with `mcptack log`.", s.config.Server, what)
	}
	s.config.Recorder.Noted(what + " failed: " + original.Error())
	return rebuilt.Response(id)
}
