package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// A guarded remote entry is a local one. Its headers, and its URL if that may
// hold a secret, move to "env": the agent still expands them there, and they
// show on no command line.

const (
	urlVariable  = "MCPTACK_URL"
	headerPrefix = "MCPTACK_HEADER_"
)

// networkVariables are what the guard needs to find a proxy, certificates and the keyring. The list is part of the
// digest in Codex's overrides, so it must stay as it is: add to guardVariables instead.
var networkVariables = []string{
	"HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "https_proxy", "http_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR",
	"CODEX_CA_CERTIFICATE", "NODE_EXTRA_CA_CERTS", "DBUS_SESSION_BUS_ADDRESS",
}

func (s *Server) wrapRemote(a *Agent, w Wrapper) ([]tree.Edit, error) {
	f, entry := a.format.withDefaults(), s.slot()
	urlKey, url := find(entry.node, urlKeys...)
	headersKey, headers := find(entry.node, headerKeys...)
	if err := s.checkRemote(a, entry); err != nil {
		return nil, err
	}
	args := tree.Values(w.flags()...)
	var env tree.Fields
	if secret.URL(s.URL) == s.URL && !placeholderPattern().MatchString(s.URL) && w.quoted(s.URL)[0] == s.URL {
		args = append(args, "--url", url)
	} else {
		args = append(args, "--url-env", urlVariable)
		env = env.With(urlVariable, url)
	}
	if s.transportSaid {
		args = append(args, "--transport", string(s.Transport))
	}
	var edits []tree.Edit
	envKey, _ := find(entry.node, envKeys...)
	inPlace := envKey == "" && headers != nil // renaming keeps the headers' comments and layout
	for _, header := range headers.Fields() {
		variable := headerPrefix + strings.ToUpper(replaceOutside(header.Key, "", '_'))
		args = append(args, "--header-env", header.Key+"="+variable)
		if inPlace {
			edits = append(edits, tree.Rename(entry.at(headersKey, header.Key), variable))
		} else {
			env = env.With(variable, header.Value)
		}
	}
	envKey = cmp.Or(envKey, f.env)
	if inPlace {
		edits = append(edits, tree.Rename(entry.at(headersKey), envKey))
	} else if headers != nil {
		edits = append(edits, tree.Delete(entry.at(headersKey)))
	}
	flags, passed := s.inheritedHeaders()
	args = append(args, tree.Values(flags...)...)

	edits = append(edits, tree.Rename(entry.at(urlKey), f.command))
	if f.commandIsList {
		edits = append(edits, tree.Set(entry.at(f.command), append(tree.Values(w.Binary), args...), ""))
	} else {
		edits = append(edits, tree.Set(entry.at(f.command), w.Binary, ""))
		edits = append(edits, tree.Set(entry.at("args"), args, f.command))
	}
	for _, variable := range append(env, s.envForGuard()...) {
		edits = append(edits, tree.Set(entry.at(envKey, variable.Key), variable.Value, ""))
	}
	if f.passEnv != "" {
		passed = append(passed, s.guardVariables()...)
		edits = append(edits, tree.Set(entry.at(f.passEnv), tree.Values(passed...), "args"))
	}
	for _, typeKey := range entry.typeKeys() {
		edits = append(edits, tree.Set(entry.at(typeKey), f.stdio, ""))
	}
	for _, key := range f.remoteOnly {
		edits = append(edits, tree.Delete(entry.at(key)))
	}
	return edits, nil
}

// typeKeys returns each key with which the entry names its transport. An agent may read any one of them.
func (s slot) typeKeys() []string {
	return slices.DeleteFunc(slices.Clone(typeKeys), func(key string) bool { return !s.node.Get(key).Is(tree.String) })
}

func (s *Server) checkRemote(a *Agent, entry slot) error {
	_, headers := find(entry.node, headerKeys...)
	unexpanded := func(m *tree.Member) bool {
		rest := placeholderPattern().ReplaceAllStringFunc(m.Value.Text, func(written string) string {
			if s.declares(s.reference(written).name) {
				return ""
			}
			return written
		})
		return strings.Contains(rest, "${") && !a.expands.occurIn(rest)
	}
	command, _ := find(entry.node, commandKeys...)
	inheritsHeaders := s.bearerVar != "" || len(s.envHeaders) > 0
	passesVariables := a.format.passEnv != "" || s.Agent == kimi.ID && s.environmentRules().withholds == nil
	switch {
	case command != "":
		return errors.New("it has both a command and a URL")
	case s.HeadersHelper != "":
		return errors.New("its headers come from a helper command")
	case inheritsHeaders && !passesVariables, slices.ContainsFunc(headers.Fields(), unexpanded):
		return fmt.Errorf("it takes a header from a variable that %s might not pass to the guard", a.Title)
	}
	return nil
}

// inheritedHeaders returns the guard's flags for headers that come from the agent's own environment,
// and those variables.
func (s *Server) inheritedHeaders() (flags, variables []string) {
	for _, name := range slices.Sorted(maps.Keys(s.envHeaders)) {
		flags = append(flags, "--header-env", name+"="+s.envHeaders[name])
		variables = append(variables, s.envHeaders[name])
	}
	if s.bearerVar != "" {
		flags = append(flags, "--bearer-env", s.bearerVar)
		variables = append(variables, s.bearerVar)
	}
	return flags, variables
}

func (s *Server) unwrapRemote(a *Agent, before *Server) []tree.Edit {
	f, entry := a.format.withDefaults(), s.slot()
	var old *tree.Node
	if before != nil {
		old = before.slot().node
	}
	commandKey, _ := find(entry.node, commandKeys...)
	urlKey, oldURL := find(old, urlKeys...)
	urlKey = cmp.Or(urlKey, f.url)
	var url tree.Value = s.URL
	if oldURL.Str() == s.URL {
		url = oldURL
	}
	edits := []tree.Edit{
		tree.Set(entry.at(commandKey), url, ""),
		tree.Rename(entry.at(commandKey), urlKey),
		tree.Delete(entry.at("args")),
	}
	edits = append(edits, s.restoreHeaders(f, entry, old)...)
	for _, typeKey := range entry.typeKeys() {
		var kind tree.Value = f.http
		if old.Get(typeKey) != nil {
			kind = old.Get(typeKey)
		} else if s.Transport == transport.SSE {
			kind = f.sse
		}
		edits = append(edits, tree.Set(entry.at(typeKey), kind, ""))
	}
	if f.passEnv != "" {
		edits = append(edits, tree.Delete(entry.at(f.passEnv)))
		edits = append(edits, restoreInherited(s, entry, urlKey)...)
	}
	for _, key := range f.remoteOnly {
		if old.Get(key) != nil && f.passEnv == "" {
			edits = append(edits, tree.Set(entry.at(key), old.Get(key), ""))
		}
	}
	return edits
}

// restoreHeaders moves the headers back out of "env".
func (s *Server) restoreHeaders(f format, entry slot, old *tree.Node) []tree.Edit {
	envKey, env := find(entry.node, envKeys...)
	headersKey, oldHeaders := find(old, headerKeys...)
	headersKey = cmp.Or(headersKey, f.headers)
	persons := slices.DeleteFunc(slices.Collect(maps.Keys(s.Env)), isForGuard)
	inPlace := len(persons) == 0 && old.Get(envKey) == nil && (len(s.headerOf) > 0 || oldHeaders != nil)
	var edits []tree.Edit
	for _, variable := range env.Fields() {
		header, isHeader := s.headerOf[variable.Key]
		switch {
		case slices.Contains(persons, variable.Key): // it stays
		case isHeader && inPlace:
			edits = append(edits, tree.Rename(entry.at(envKey, variable.Key), header))
		case isHeader:
			edits = append(edits, tree.Set(entry.at(headersKey, header), variable.Value, ""))
			fallthrough
		default:
			edits = append(edits, tree.Delete(entry.at(envKey, variable.Key)))
		}
	}
	switch {
	case env == nil:
	case inPlace:
		edits = append(edits, tree.Rename(entry.at(envKey), headersKey))
	case old.Get(envKey) == nil:
		edits = append(edits, tree.DeleteIfEmpty(entry.at(envKey)))
	}
	for _, name := range s.literalHeaders {
		edits = append(edits, tree.Set(entry.at(headersKey, name), s.Headers[name], ""))
	}
	return edits
}

// restoreInherited undoes inheritedHeaders.
func restoreInherited(s *Server, entry slot, urlKey string) []tree.Edit {
	var edits []tree.Edit
	for _, name := range slices.Sorted(maps.Keys(s.envHeaders)) {
		edits = append(edits, tree.Set(entry.at("env_http_headers", name), s.envHeaders[name], ""))
	}
	if s.bearerVar != "" {
		edits = append(edits, tree.Set(entry.at("bearer_token_env_var"), s.bearerVar, urlKey))
	}
	return edits
}
