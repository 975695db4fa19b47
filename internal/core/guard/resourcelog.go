package guard

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// A client reads skills and pages one by one, so a session puts on record all that it has seen of them so far.
//
// A changed skill's entry has only the digests of its files, and a changed tool only the URI of its page. A person
// must be able to read what those stand for, and the client is never sent them. So the guard reads them for itself,
// one at a time. Nothing waits for these reads.

// Bounds on what a session keeps of each kind, and on the reads of its own. What is beyond them is judged all the same.
const maxSeen, maxSeenBytes, maxFetches = 4096, 32 << 20, 2048

// resources is what a Session knows of skills and app pages.
type resources struct {
	// namespace follows from the pins, and from the skills that were seen.
	namespace catalog.Namespace
	directory map[string]jsontext.Value // an entry for each approved file and each folder above it, by URI

	seen           map[catalog.Kind]*seenResources
	listedToClient bool // the client may hold a copy of resources/list

	fetches []fetch // the first is under way
	// fetchedFor holds the definitions whose links have been read.
	fetchedFor map[catalog.Digest]bool
}

type seenResources struct {
	byName     map[string]catalog.Definition
	bytes      int
	unreported bool
}

// fetch is a read of our own.
type fetch struct {
	uri  string
	meta jsonrpc.Fields
}

func newResources() resources {
	r := resources{namespace: catalog.Namespace{}, fetchedFor: map[catalog.Digest]bool{}}
	r.seen = map[catalog.Kind]*seenResources{}
	return r
}

// resourcePinsChanged keeps what follows from the old pins while the lock cannot be read.
func (s *Session) resourcePinsChanged(oldPins *lock.Server) {
	r := &s.resources
	r.namespace = s.lastPins.Namespace()
	if skills := r.seen[catalog.Skill]; skills != nil {
		for _, skill := range skills.byName {
			r.namespace.Add(skill)
		}
	}
	r.directory = map[string]jsontext.Value{}
	for _, name := range s.lastPins.Names(catalog.ResourceContent) {
		r.addToDirectory(s.lastPins.Pin(catalog.ResourceContent, name).Approved())
	}
	listed := catalog.ListedResource
	if r.listedToClient && !catalog.SameDigests(oldPins.Catalog()[listed], s.pins.Catalog()[listed]) {
		s.announce(s.listingOf(catalog.ResourceTemplate)) // the two lists have one notification
	}
}

func (r *resources) addToDirectory(file *catalog.Definition) {
	const deepest = 32
	uri, mediaType := file.Name, file.Tree().Get("mimeType").JSON()
	for range deepest {
		entry := jsonrpc.Fields{}.WithString("uri", uri).WithString("name", path.Base(uri))
		r.directory[uri] = entry.With("mimeType", mediaType).JSON()
		uri, mediaType = uri[:max(strings.LastIndexByte(uri, '/'), 0)], jsontext.Value(`"inode/directory"`)
		if uri == "" || strings.HasSuffix(uri, "/") {
			return
		}
	}
}

// sawResource keeps a definition for the next report. If it is not approved, what it links to is read.
func (s *Session) sawResource(def catalog.Definition, status Status, meta jsonrpc.Fields) {
	r := &s.resources
	if r.seen[def.Kind] == nil {
		r.seen[def.Kind] = &seenResources{byName: map[string]catalog.Definition{}}
	}
	seen := r.seen[def.Kind]
	old, isKnown := seen.byName[def.Name]
	size := seen.bytes - len(old.JSON) + len(def.JSON)
	if size > maxSeenBytes || !isKnown && len(seen.byName) >= maxSeen {
		return
	}
	seen.byName[def.Name], seen.bytes, seen.unreported = def, size, true
	if def.Kind == catalog.Skill && len(r.namespace) < catalog.MaxDefinitions {
		r.namespace.Add(def)
	}
	if status == Added || status == Changed {
		s.fetchLinks(def, meta)
	}
}

// reportResources tells the Recorder of each kind of which more has been seen.
func (s *Session) reportResources() {
	for _, kind := range catalog.ResourceKinds {
		if seen := s.resources.seen[kind]; seen != nil && seen.unreported {
			seen.unreported = false
			part := catalog.Catalog{}
			part.Set(kind, slices.Collect(maps.Values(seen.byName)))
			s.config.Recorder.Saw(s.client, part)
		}
	}
}

// fetchPagesOf reads the pages of the tools that are not approved.
func (s *Session) fetchPagesOf(l *listing) {
	for _, e := range l.evidence {
		s.fetchLinks(e.definition, l.meta)
	}
}

func (s *Session) fetchLinks(def catalog.Definition, meta jsonrpc.Fields) {
	const longestURI = 4096
	r := &s.resources
	if s.pins == nil || !s.pins.RecordsResources() || r.fetchedFor[def.Digest] || len(r.fetchedFor) >= maxFetches {
		return
	}
	wasIdle := len(r.fetches) == 0
	for _, uri := range def.Links() {
		if len(r.fetches) < maxFetches && len(uri) <= longestURI {
			r.fetches = append(r.fetches, fetch{uri, meta})
			r.fetchedFor[def.Digest] = true
		}
	}
	if wasIdle && len(r.fetches) > 0 {
		s.startFetch()
	}
}

func (s *Session) startFetch() {
	if len(s.resources.fetches) == 0 || s.serverErr != nil || s.view.Standing != Current {
		s.resources.fetches = nil
		s.reportResources()
		return
	}
	next := s.resources.fetches[0]
	params := jsonrpc.Fields{}.WithString("uri", next.uri)
	if len(next.meta) > 0 {
		params = params.With("_meta", next.meta.JSON())
	}
	id := s.ids.next() // the server has answered a request, so there is a series to go on with
	s.pending[id] = request{role: ownRead}
	s.out.ToServer(jsonrpc.Request(id, protocol.ReadResource, params))
}

// takeFetched takes the answer to a read of our own. An error has no contents, and leaves nothing to review.
func (s *Session) takeFetched(m *jsonrpc.Message) {
	items, _ := resourceItems(m.Body, "contents")
	for _, item := range items {
		if def, named := readItem(catalog.ResourceContent, item); named {
			s.sawResource(def, "", nil)
		}
	}
	s.fetchNext()
}

func (s *Session) fetchNext() {
	s.resources.fetches = s.resources.fetches[1:]
	s.startFetch()
}
