package probe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// Most resources are data, and a server may have millions. So only the start of their list is searched.
const (
	searchedPages  = 50
	searchPatience = 10 * time.Second
)

const quirkNoResources protocol.Quirk = "it declares resources, and refuses to list them"

var skillURI = lazy.Regexp(`skill://[^\s"'<>()]+/SKILL\.md`)

// resourceReader adds a server's skills and app pages to its catalog.
type resourceReader struct {
	*listReader

	bytes   int // of all answers
	warning error
}

func (r *resourceReader) read(ctx context.Context) error {
	for _, kind := range catalog.ResourceKinds {
		r.found.Set(kind, nil)
	}
	offers := r.opening.Object("capabilities")
	if protocol.Extension(offers, protocol.Skills) != nil || len(r.pins.Names(catalog.Skill)) > 0 {
		if err := r.readSkills(ctx); err != nil {
			return err
		}
	}
	if offers.Get("resources") != nil {
		if err := r.searchList(ctx); err != nil {
			return err
		}
	}
	if err := r.readContents(ctx); err != nil {
		return fmt.Errorf("%s: %w", protocol.ReadResource, err)
	}
	return nil
}

// ask has no result, and no error, if the server answers with one: it then does not serve what was asked for.
func (r *resourceReader) ask(ctx context.Context, method string, params jsonrpc.Fields) (jsonrpc.Fields, error) {
	answer, err := r.exchange(ctx, method, append(jsonrpc.Fields{}, params...))
	if _, isRefused := errors.AsType[*jsonrpc.Error](err); isRefused {
		return nil, nil
	}
	r.bytes += len(answer.Raw)
	if r.bytes > catalog.MaxBytes {
		return nil, catalog.ErrTooLarge
	}
	return answer.Body, err
}

func withURI(uri string) jsonrpc.Fields { return jsonrpc.Fields{}.WithString("uri", uri) }

// itemsOf leaves out what has no name or URI, as the guard does.
func itemsOf(kind catalog.Kind, array []byte) (defs []catalog.Definition) {
	items, _ := jsontree.Split(array)
	for _, item := range items {
		if def, err := catalog.ParseServed(kind, item); err == nil {
			defs = append(defs, def)
		}
	}
	return defs
}

// readSkills also gets those that are pinned or that the instructions name, since the list need not be complete.
func (r *resourceReader) readSkills(ctx context.Context) error {
	if err := r.readSideList(ctx, protocol.List{Kind: catalog.Skill, Method: protocol.ListSkills}); err != nil {
		return err
	}
	if failure := r.failed[catalog.Skill]; failure != nil && len(r.pins.Names(catalog.Skill)) > 0 {
		return failure // its pins would otherwise look removed
	}
	skills := r.found[catalog.Skill]
	for _, uri := range sortedSet(r.pins.Names(catalog.Skill), r.namedInInstructions()) {
		if r.found.Find(catalog.Skill, uri) != nil {
			continue
		}
		result, err := r.ask(ctx, protocol.GetSkill, withURI(uri))
		if err != nil {
			return fmt.Errorf("%s: %w", protocol.GetSkill, err)
		}
		if skill, err := catalog.Parse(catalog.Skill, result.Get("skill")); err == nil && skill.Name == uri {
			skills = append(skills, skill)
		}
	}
	r.found.Set(catalog.Skill, skills)
	return nil
}

func (r *resourceReader) namedInInstructions() []string {
	return skillURI().FindAllString(r.opening.String("instructions"), -1)
}

func sortedSet(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// searchList finds the entries of resources/list that are definitions.
func (r *resourceReader) searchList(ctx context.Context) error {
	if r.failed[catalog.ListedResource] != nil {
		delete(r.found, catalog.ListedResource)
		return nil
	}
	namespace := r.pins.Namespace()
	for _, def := range r.found.All() {
		namespace.Add(def)
	}
	soon, cancel := context.WithTimeoutCause(ctx, withinDeadline(ctx, searchPatience), errSideTimeout)
	defer cancel()
	var listed []catalog.Definition
	var params jsonrpc.Fields
	isWhole := false
	for page := 0; page < searchedPages && !isWhole && len(listed) <= catalog.MaxDefinitions; page++ {
		result, err := r.ask(soon, protocol.ListResources, params)
		if err != nil && (page == 0 || ctx.Err() != nil) {
			delete(r.found, catalog.ListedResource)
			return r.giveUp(protocol.List{Kind: catalog.ListedResource, Method: protocol.ListResources}, err)
		}
		if page == 0 && result == nil {
			r.tolerate(quirkNoResources)
		}
		if err != nil {
			break // a server that was listed before its resources were must not fail for them
		}
		for _, def := range itemsOf(catalog.ListedResource, result.Get("resources")) {
			if namespace.Covers(def.Name, def.Tree().Get("mimeType").Str()) {
				listed = append(listed, def)
			}
		}
		isWhole = protocol.NextCursor(result) == ""
		params = jsonrpc.Fields{}.With("cursor", result.Get("nextCursor"))
	}
	r.found.Set(catalog.ListedResource, listed)
	if !isWhole && len(r.pins.Names(catalog.ListedResource))+len(listed) > 0 {
		r.warning = errors.New("only the start of its resources was searched for skills and app pages")
	}
	return nil
}

// readContents reads all that the definitions link to.
func (r *resourceReader) readContents(ctx context.Context) error {
	uris := slices.Concat(r.pinnedWithoutLink(), r.namedInInstructions())
	for _, def := range r.found.All() {
		uris = append(uris, def.Links()...)
	}
	contents := map[catalog.Digest]catalog.Definition{} // two reads may bring the same item
	for _, uri := range sortedSet(uris) {
		result, err := r.ask(ctx, protocol.ReadResource, withURI(uri))
		if err != nil {
			return err
		}
		for _, def := range itemsOf(catalog.ResourceContent, result.Get("contents")) {
			contents[def.Digest] = def
		}
		if len(contents) > catalog.MaxDefinitions {
			return catalog.ErrTooManyDefinitions
		}
	}
	r.found.Set(catalog.ResourceContent, slices.Collect(maps.Values(contents)))
	return nil
}

// pinnedWithoutLink returns the content that was approved only because a client asked for it.
func (r *resourceReader) pinnedWithoutLink() []string {
	isLinked := map[string]bool{}
	for _, def := range r.pins.Catalog().All() {
		for _, uri := range def.Links() {
			isLinked[uri] = true
		}
	}
	return slices.DeleteFunc(r.pins.Names(catalog.ResourceContent), func(uri string) bool { return isLinked[uri] })
}
