package protocol

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
)

const official = "io.modelcontextprotocol/"

// The extensions whose definitions are pinned.
const (
	Skills = official + "skills"
	Apps   = official + "ui"
)

// MetaVariant is the key of _meta by which a request picks one of a server's variants.
const MetaVariant = official + "server-variant"

// unchecked names the extensions that carry definitions which we cannot pin. Each is a draft. Groups describe sets of
// tools, and were first called grouping. Events have types with descriptions and schemas. Interceptors are described
// too, and rewrite other messages. Each variant of a server has a description, and a catalog of its own.
var unchecked = [...]string{"groups", "grouping", "events", "interceptors", "server-variants"}

// uncheckedMethods are the prefixes of their methods. That of Skills is here for what a later revision may add.
var uncheckedMethods = [...]string{"groups/", "events/", "interceptors/", "interceptor/", "skills/"}

// IsUnchecked reports whether a method, in any case, belongs to an extension that we cannot check.
func IsUnchecked(method string) bool {
	for _, prefix := range uncheckedMethods {
		if len(method) >= len(prefix) && strings.EqualFold(method[:len(prefix)], prefix) {
			return method != ListSkills && method != GetSkill
		}
	}
	return false
}

// MentionsUnchecked is a quick test of whether JSON may declare or use such an extension.
func MentionsUnchecked(json []byte) bool {
	stems := [...]string{"group", "events", "interceptors", "server-variant"}
	return slices.ContainsFunc(stems[:], func(stem string) bool { return bytes.Contains(json, []byte(stem)) })
}

// WithoutUnchecked returns a client's or a server's capabilities without those extensions. Drafts have declared them
// at the top level and under "experimental" too.
func WithoutUnchecked(capabilities jsonrpc.Fields) jsonrpc.Fields {
	without := func(declared jsonrpc.Fields) jsonrpc.Fields {
		for _, name := range unchecked {
			declared = declared.With(name, nil).With(official+name, nil)
		}
		return declared
	}
	for _, key := range []string{"extensions", "experimental"} {
		if declared := capabilities.Object(key); declared != nil {
			capabilities = capabilities.With(key, without(declared).JSON())
		}
	}
	return without(capabilities)
}

// Extension returns the settings with which capabilities declare an extension, or nil if they don't.
func Extension(capabilities jsonrpc.Fields, id string) jsonrpc.Fields {
	if settings := capabilities.Object("extensions").Object(id); settings != nil {
		return settings
	}
	return capabilities.Object("experimental").Object(id)
}
