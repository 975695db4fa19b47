package catalog

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

// Two extensions of MCP serve definitions as resources: Skills has a skill's files, and Apps has its pages.
// Each such definition is named by its "uri". Any other resource is data, and is not pinned.

// ResourceKinds are the kinds that those extensions add.
var ResourceKinds = []Kind{Skill, ListedResource, ResourceContent}

// IsResource reports whether the kind is one of ResourceKinds.
func (k Kind) IsResource() bool { return slices.Contains(ResourceKinds, k) }

// NameKey is the JSON key under which a definition of this kind has its name.
func (k Kind) NameKey() string {
	if k.IsResource() {
		return "uri"
	}
	return "name"
}

// HasResources reports whether the catalog holds any definition of ResourceKinds.
func (c Catalog) HasResources() bool {
	return slices.ContainsFunc(ResourceKinds, func(kind Kind) bool { return len(c[kind]) > 0 })
}

// MaxContent is the longest file or page that is pinned in full. A longer one is pinned by its hash.
const MaxContent = 4 << 20

// ParseServed is Parse for an item as a server sends it. Content that is text is kept as text even if it came as a
// blob, so that a person can read it. Other content is replaced by its "sha256" and "size".
func ParseServed(kind Kind, raw []byte) (Definition, error) {
	def, err := Parse(kind, raw)
	if err != nil || kind != ResourceContent || def.Ambiguity != "" {
		return def, err
	}
	data, key := def.content()
	isReadable := len(data) <= MaxContent && utf8.Valid(data) && !slices.Contains(data, 0)
	if key == "" || key == "text" && len(data) <= MaxContent {
		return def, nil
	}
	fields, err := parseFields(def.JSON)
	if err != nil {
		return def, err
	}
	delete(fields, key)
	if isReadable {
		fields["text"] = jsontree.Quote(string(data))
	} else {
		fields["sha256"] = jsontree.Quote(fmt.Sprintf("%x", sha256.Sum256(data)))
		fields["size"], _ = jsontree.Marshal(len(data))
	}
	return parseFromFields(kind, fields)
}

func parseFromFields(kind Kind, fields map[string]jsontext.Value) (Definition, error) {
	text, err := jsontree.Marshal(fields)
	if err != nil {
		return Definition{}, err
	}
	return Parse(kind, text)
}

// content returns a resource's bytes, and the key that holds them. That is "" unless there is just one reading.
func (d Definition) content() (data []byte, key string) {
	tree := d.Tree()
	text, blob := tree.Get("text"), tree.Get("blob")
	switch {
	case tree.Get("sha256").Exists(), tree.Get("size").Exists():
	case text.Kind == jsontree.String && !blob.Exists():
		return []byte(text.Str()), "text"
	case blob.Kind == jsontree.String && !text.Exists():
		if data, err := base64.StdEncoding.DecodeString(blob.Str()); err == nil {
			return data, "blob"
		}
	}
	return nil, ""
}

// IsPage reports whether some content is the page of an app, which a browser runs and the model does not read.
func (d Definition) IsPage() bool {
	if d.Kind != ResourceContent {
		return false
	}
	mediaType := d.Tree().Get("mimeType").Str()
	isOfApp := strings.HasPrefix(d.Name, "ui://") || isAppType(mediaType)
	return isOfApp && strings.HasPrefix(mediaType, "text/html") && path.Ext(d.Name) != ".md"
}

// SplitFile returns some content's text as a file, for what reads or shows long text, and its other fields.
func (d Definition) SplitFile() (file, rest Definition) {
	content, tree := FileContent{Name: d.Name}, d.Tree()
	rest = d
	if fields, err := parseFields(d.JSON); err == nil && tree.Get("text").Kind == jsontree.String {
		content.Text = new(strings.ToValidUTF8(tree.Get("text").Str(), "\uFFFD"))
		delete(fields, "text")
		rest, _ = parseFromFields(d.Kind, fields) // they were parsed
	}
	if d.IsPage() && path.Ext(d.Name) != ".html" {
		content.Name += ".html"
	}
	file, _ = content.Definition() // it has a name, and valid text
	return file, rest
}

// CanBeServed is false for content that is pinned only by its hash.
func (d Definition) CanBeServed() bool {
	tree := d.Tree()
	return d.Kind != ResourceContent || tree.Get("text").Exists() || tree.Get("blob").Exists()
}

// Links returns the URIs of the resources that a definition has a client read: a tool's page, a skill's files, or
// the content of a listed resource.
func (d Definition) Links() []string {
	var uris []string
	switch d.Kind {
	case Tool:
		if !bytes.Contains(d.JSON, []byte(`"_meta"`)) {
			return nil // which spares a long catalog most of the work
		}
		meta := d.Tree().Get("_meta")
		uris = []string{
			meta.Get("ui").Get("resourceUri").Str(),
			meta.Get("ui/resourceUri").Str(),        // the spelling before 2026-01-26
			meta.Get("openai/outputTemplate").Str(), // that of OpenAI's Apps SDK
		}
	case Skill:
		uris = append(uris, d.Name)
		for file := range d.Tree().Get("resources").Items() {
			uris = append(uris, file.Get("uri").Str())
		}
	case ListedResource:
		uris = append(uris, d.Name)
	}
	slices.Sort(uris)
	return slices.DeleteFunc(slices.Compact(uris), func(uri string) bool { return uri == "" })
}

// FoldURI gives one text for all spellings that some server or client may take for the same URI.
// It only decides whether a resource is checked. An approval is always of the exact URI.
func FoldURI(uri string) string {
	if end := strings.IndexAny(uri, "?#"); end >= 0 {
		uri = uri[:end]
	}
	if unescaped, err := url.PathUnescape(uri); err == nil {
		uri = unescaped
	}
	fold := func(r rune) rune {
		switch {
		case r == '\\':
			return '/'
		case unicode.IsSpace(r), !unicode.IsPrint(r):
			return -1
		}
		return unicode.ToLower(r)
	}
	scheme, rest, _ := strings.Cut(strings.Map(fold, uri), ":")
	return scheme + ":" + path.Clean("/"+rest)
}

// A Namespace tells the resources that are definitions from those that are data. Those under ui: and skill: always
// are. Skills and pages may use any other scheme too, so it also holds their URIs, and the skills' folders.
type Namespace map[string]bool

// Add takes in what a definition is or links to.
func (n Namespace) Add(def Definition) {
	for _, uri := range def.Links() {
		n[FoldURI(uri)] = true
	}
	if def.Kind.IsResource() {
		n[FoldURI(def.Name)] = true
	}
	if folder, isInFolder := strings.CutSuffix(FoldURI(def.Name), "/skill.md"); def.Kind == Skill && isInFolder {
		n[folder] = true
	}
}

// Has reports whether a URI, however it is spelled, is in the namespace or inside a folder that is.
func (n Namespace) Has(uri string) bool {
	const deepest = 1024 // bytes of a folder's URI, so that a URI full of slashes costs little
	folded := FoldURI(uri)
	for end := range min(len(folded), deepest) {
		if folded[end] == '/' && n[folded[:end]] {
			return true
		}
	}
	return n[folded] || strings.HasPrefix(folded, "ui:") || strings.HasPrefix(folded, "skill:")
}

// Covers reports whether a listed resource or some content is a definition, by its URI or by an app's media type.
func (n Namespace) Covers(uri, mediaType string) bool {
	return n.Has(uri) || isAppType(mediaType)
}

func isAppType(mediaType string) bool {
	mediaType = strings.ToLower(mediaType)
	return strings.Contains(mediaType, "mcp-app") || strings.Contains(mediaType, "+skybridge")
}
