package mock

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
)

// AddSkill serves files, given by their paths, as one skill with true digests.
func (s *Script) AddSkill(root, description string, files map[string]string) {
	var manifest []string
	for _, path := range slices.Sorted(maps.Keys(files)) {
		uri, text := root+"/"+path, files[path]
		s.Serve(uri, `"mimeType":"text/markdown","text":`+string(jsontree.Quote(text)))
		manifest = append(manifest,
			fmt.Sprintf(`{"uri":%q,"digest":"sha256:%x","size":%d}`, uri, sha256.Sum256([]byte(text)), len(text)))
	}
	s.Skills = append(s.Skills, fmt.Sprintf(`{"uri":%q,"frontmatter":{"description":%q},"resources":[%s]}`,
		root+"/SKILL.md", description, strings.Join(manifest, ",")))
}

// Serve has resources/read answer with one item, which has these members beside its URI.
func (s *Script) Serve(uri, members string) {
	if s.Contents == nil {
		s.Contents = map[string]string{}
	}
	s.Contents[uri] = fmt.Sprintf(`{"uri":%q,%s}`, uri, members)
}

// resourceAnswer is nil for another method, and for a resource that the script lacks.
func resourceAnswer(script Script, m jsonrpc.Message) jsonrpc.Fields {
	uri := m.Body.String("uri")
	switch m.Method {
	case protocol.ListResources:
		return object(`{"resources":[%s]}`, strings.Join(script.Resources, ","))
	case protocol.ListSkills:
		return page(catalog.Skill, script.Skills, script.PageSize, m.Body.String("cursor"))
	case protocol.GetSkill:
		for _, skill := range slices.Concat(script.Skills, script.UnlistedSkills) {
			if object("%s", skill).String("uri") == uri {
				return object(`{"skill":%s}`, skill)
			}
		}
	case protocol.ReadResource:
		unescaped, _ := url.PathUnescape(uri)
		for known, item := range script.Contents {
			if strings.EqualFold(known, unescaped) { // and it echoes the spelling that it was asked for
				return object(`{"contents":[%s]}`, strings.Replace(item, known, uri, 1))
			}
		}
	case protocol.ReadDirectory:
		var children []string
		for _, known := range slices.Sorted(maps.Keys(script.Contents)) {
			if name, isChild := strings.CutPrefix(known, uri+"/"); isChild {
				children = append(children, fmt.Sprintf(`{"uri":%q,"name":%q%s}`, known, name, script.InDirectories))
			}
		}
		return object(`{"resources":[%s]}`, strings.Join(children, ","))
	}
	return nil
}
