package guard

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// Skills and app pages differ from tools: each answer about one carries its definition. So nothing is listed ahead or
// queued. The request goes to the server, and each item of the answer is judged by its own content:
//
//	the item is                  the client gets
//	data, and no definition      the item
//	approved                     the item
//	changed                      the approved form, so that an approved skill still has the files that it lists
//	anything else                nothing; an answer about that one resource becomes a refusal
//
// Content that is pinned only by its hash has no approved form to show. resourcelog.go puts what was seen on record.

// resourceQuery is what we must know of a request to judge its answer.
type resourceQuery struct {
	method string
	uri    string // "" for a list
	// meta is for the reads of our own that the answer may lead to.
	meta jsonrpc.Fields
}

// resourceAnswer says under which key the answer to a method has its items, and of which kind they may be.
func resourceAnswer(method string) (key string, kind catalog.Kind) {
	switch method {
	case protocol.ListSkills:
		return "skills", catalog.Skill
	case protocol.GetSkill:
		return "skill", catalog.Skill
	case protocol.ListResources, protocol.ReadDirectory:
		return "resources", catalog.ListedResource
	case protocol.ReadResource:
		return "contents", catalog.ResourceContent
	}
	return "", ""
}

func isResourceMethod(method string) bool {
	key, _ := resourceAnswer(method)
	return key != ""
}

func (s *Session) forwardResourceRequest(m *jsonrpc.Message, b *batch) {
	if m.Body.Ambiguous("uri") {
		const text = "mcptack refused this request: it names its resource ambiguously"
		s.reply(b, jsonrpc.Failure(m.ID, jsonrpc.CodeInvalidParams, text))
		return
	}
	meta := jsonrpc.ParseFields(bytes.Clone(m.Body.Get("_meta"))).With("progressToken", nil)
	query := &resourceQuery{method: m.Method, uri: m.Body.String("uri"), meta: meta}
	s.forward(m, request{role: resourceRequest, batch: b, resource: query})
}

// filtered is what becomes of the items of one answer.
type filtered struct {
	shown [][]byte
	// hasDefinitions is set if any item is one, or the request was for one.
	hasDefinitions bool
	// altered is set if any item was replaced or left out, and refused is the last that was left out.
	altered bool
	refused Call
}

// filterResources turns the server's answer to a resourceRequest into the one that the client gets.
func (s *Session) filterResources(req request, m *jsonrpc.Message) []byte {
	s.refreshPins()
	query, id := req.resource, req.clientID
	key, kind := resourceAnswer(query.method)
	isAboutDefinitions := kind == catalog.Skill || query.uri != "" && s.resources.namespace.Has(query.uri)
	isLenient := s.config.Policy == Warn || !s.pins.Compares(kind)
	items, err := resourceItems(m.Body, key)
	switch {
	case m.IsError && isAboutDefinitions && !isLenient:
		if file := s.droppedFile(query); file != nil {
			return jsonrpc.Result(id, s.ownContents(query, file))
		}
		return s.filterError(id, m, query.method)
	case m.IsError, err != nil && isLenient:
		return m.WithID(id)
	case err != nil:
		return s.failure(id, err)
	}
	result := s.filterItems(query, items, isAboutDefinitions)
	s.reportResources()
	if query.method == protocol.ListResources {
		s.resources.listedToClient = true
	}
	isAboutOne := query.method == protocol.GetSkill || query.method == protocol.ReadResource
	switch {
	case !result.hasDefinitions, isLenient && !result.altered:
		return m.WithID(id)
	case isAboutOne && len(result.shown) == 0 && result.altered:
		s.config.Recorder.Called(result.refused)
		return jsonrpc.Failure(id, jsonrpc.CodeInvalidParams, s.resourceRefusal(result.refused.Status))
	case m.Body.Get(key) == nil && m.Body.String("resultType") == "input_required":
		return jsonrpc.Result(id, m.Body.Only("resultType", "inputRequests", "requestState"))
	}
	value := jsonArray(result.shown...)
	if query.method == protocol.GetSkill {
		value = slices.Concat(result.shown...) // one at most, and nil for none
	}
	rebuilt := jsonrpc.Fields{}.With(key, value)
	if protocol.NextCursor(m.Body) != "" {
		rebuilt = rebuilt.With("nextCursor", m.Body.Get("nextCursor"))
	}
	return jsonrpc.Result(id, slices.Concat(rebuilt, s.commonFields(m.Body)))
}

// droppedFile returns the approved file that a read asks for, if a changed skill no longer has it. The client was shown
// the approved entry, which still lists it.
func (s *Session) droppedFile(query *resourceQuery) *catalog.Definition {
	file, skills := s.pins.Pin(catalog.ResourceContent, query.uri), s.resources.seen[catalog.Skill]
	isBarred := s.barred(catalog.ResourceContent, query.uri) != ""
	if query.method != protocol.ReadResource || file == nil || skills == nil || isBarred {
		return nil
	}
	for name, live := range skills.byName {
		entry := s.pins.Pin(catalog.Skill, name)
		if entry == nil || entry.Has(live.Digest) || slices.Contains(live.Links(), query.uri) {
			continue
		}
		if slices.Contains(entry.Approved().Links(), query.uri) && file.Approved().CanBeServed() {
			return file.Approved()
		}
	}
	return nil
}

// ownContents is the result of a read that the server gave none for.
func (s *Session) ownContents(query *resourceQuery, file *catalog.Definition) jsonrpc.Fields {
	result := jsonrpc.Fields{}.With("contents", jsonArray(file.JSON))
	if protocol.IsStateless(query.meta) {
		return slices.Concat(result, s.commonFields(jsonrpc.Fields{}.WithString("resultType", "complete")))
	}
	return result
}

func resourceItems(result jsonrpc.Fields, key string) ([]jsontext.Value, error) {
	value := result.Get(key)
	switch {
	case result.Ambiguous(key):
		return nil, protocol.ErrBadList
	case value == nil, value.Kind() == 'n':
		return nil, nil
	case key == "skill":
		return []jsontext.Value{value}, nil
	}
	items, err := jsontree.Split(value)
	if err != nil {
		return nil, protocol.ErrBadList
	}
	return items, nil
}

func (s *Session) filterItems(query *resourceQuery, items []jsontext.Value, areDefinitions bool) filtered {
	result := filtered{hasDefinitions: areDefinitions}
	replaced := map[string]bool{} // so that many short items cannot each bring a long approved one
	for _, item := range items {
		fields := jsonrpc.ParseFields(item)
		if !areDefinitions && !s.isDefinition(fields) {
			result.shown = append(result.shown, item)
			continue
		}
		result.hasDefinitions = true
		shown, judged := s.judgeResource(query, item)
		switch uri := fields.String("uri"); {
		case shown == nil:
			result.altered, result.refused = true, judged
		case bytes.Equal(shown, item):
			result.shown = append(result.shown, item)
		case !replaced[uri]:
			result.altered, replaced[uri] = true, true
			result.shown = append(result.shown, shown)
		}
	}
	return result
}

// isDefinition is also true of an item that another parser might take for one.
func (s *Session) isDefinition(item jsonrpc.Fields) bool {
	isAmbiguous := item.Ambiguous("uri") || item.Ambiguous("mimeType")
	return isAmbiguous || s.resources.namespace.Covers(item.String("uri"), item.String("mimeType"))
}

// judgeResource puts an item on record. It returns what the client may have in its place, or nil, and why.
func (s *Session) judgeResource(query *resourceQuery, item jsontext.Value) (jsontext.Value, Call) {
	_, kind := resourceAnswer(query.method)
	live, named := readItem(kind, item)
	judged := Call{Client: s.client, Kind: kind, Name: live.Name, Digest: live.Digest}
	judged.Status = s.barred(kind, live.Name)
	if judged.Status != "" {
		return nil, judged
	}
	verdict := Decide(s.pins, s.config.Policy, kind, live.Name, &live)
	judged.Status = verdict.Status
	if s.pinsErr != nil {
		judged.Status = NoLock
	}
	isInDirectory := query.method == protocol.ReadDirectory
	if named && !isInDirectory {
		s.sawResource(live, verdict.Status, query.meta)
	}
	switch {
	case verdict.Show == &live:
		return bytes.ToValidUTF8(item, []byte("\uFFFD")), judged // as it was hashed
	case verdict.Show != nil && verdict.Show.CanBeServed():
		return verdict.Show.JSON, judged
	case isInDirectory:
		return s.resources.directory[live.Name], judged
	}
	return nil, judged
}

// resourceRefusal quotes no URI, since that may be the server's own text.
func (s *Session) resourceRefusal(status Status) string {
	server := s.config.Server
	switch status {
	case NoLock:
		return s.config.Advice.CannotCheck(server, status, s.pinsErr)
	case Off, LaunchBlocked:
		return s.refusal("resource", "", status, nil)
	}
	const text = "mcptack refused this request: the server %q sent a skill or an app's page that is not approved. %s"
	return fmt.Sprintf(text, server, s.config.Advice.Step(server, Added, Waits))
}
