package report

import (
	"cmp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/agent/facts"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/tokens"
)

// Version is the version of every JSON result.
const Version = 1

// Changes is the result of comparing catalogs with each other or with a lock.
type Changes struct {
	Version int       `json:"version"`
	Changes []Change  `json:"changes"`
	Errors  []Problem `json:"errors"`
	// Checked lists the servers whose definitions were compared, and Skipped those left out on purpose.
	Checked []Checked `json:"checked,omitempty"`
	Skipped []Problem `json:"skipped,omitempty"`
	// Tolerated lists the ways in which servers departed from the protocol, and were listed all the same.
	Tolerated []Problem `json:"tolerated,omitempty"`
	// Code reports the servers whose code is not what verify pinned.
	Code []Finding `json:"findings,omitempty"`

	quota Quota
}

// Checked is the size of one server's catalog.
type Checked struct {
	Server            string `json:"server"`
	Tools             int    `json:"tools"`
	Prompts           int    `json:"prompts"`
	ResourceTemplates int    `json:"resourceTemplates"`
	// Files is set for a skill, a plugin or an instruction file, which has nothing else.
	Files  int `json:"files,omitzero"`
	Skills int `json:"skills,omitzero"`
	// Resources counts the files of those skills, and the pages of apps.
	Resources int `json:"resources,omitzero"`
}

// SizeOf counts a catalog.
func SizeOf(server string, c catalog.Catalog) Checked {
	c = c.WithApps()
	return Checked{
		Server:            server,
		Tools:             len(c[catalog.Tool]),
		Prompts:           len(c[catalog.Prompt]),
		ResourceTemplates: len(c[catalog.ResourceTemplate]),
		Skills:            len(c[catalog.Skill]),
		Resources:         len(c[catalog.ResourceContent]),
		Files:             len(c[catalog.File]),
	}
}

// String is such as "14 tools, 2 prompts".
func (c Checked) String() string {
	if c.Files > 0 {
		return Count(c.Files, "file")
	}
	text := Count(c.Tools, "tool")
	if c.Prompts > 0 {
		text += ", " + Count(c.Prompts, "prompt")
	}
	if c.ResourceTemplates > 0 {
		text += ", " + Count(c.ResourceTemplates, "resource template")
	}
	if c.Skills > 0 {
		text += ", " + Count(c.Skills, "skill")
	}
	if c.Resources > 0 {
		text += ", " + Count(c.Resources, "resource")
	}
	return text
}

// Change is a drift.Change with what a reviewer needs beside it.
type Change struct {
	drift.Change
	// Definition is the whole of one that was added or removed.
	Definition jsontext.Value `json:"definition,omitzero"`
	// Tokens is how many more the model is sent now.
	Tokens int `json:"tokens"`
	// NewFacts are what the new text names, and nothing approved of its server does.
	NewFacts []facts.Fact `json:"newFacts,omitempty"`
	// Findings are on the text that was gained, worst first. They inform a reviewer, and decide nothing.
	Findings []Finding `json:"findings,omitempty"`
	// Withheld is set when the unapproved text was left out.
	Withheld bool `json:"withheld,omitzero"`

	whole *drift.Change // as it was before it was withheld
}

// NewChanges returns an empty result.
func NewChanges() *Changes { return &Changes{Version: Version} }

// NewChange describes one change of the report that the quota is for.
func (q *Quota) NewChange(c drift.Change) Change {
	change := Change{Change: c, NewFacts: q.NewFacts(c)}
	switch c.Type {
	case drift.Added:
		change.Definition = c.New.JSON
	case drift.Removed:
		change.Definition = c.Old.JSON
	}
	isFile := c.Kind == catalog.File || c.Kind == catalog.ResourceContent
	if c.Matters() && !isFile { // the model is sent a file only when it asks
		change.Tokens = tokens.Definition(c.New) - tokens.Definition(c.Old)
	}
	if c.Matters() && c.New != nil {
		change.Findings = q.Trim(OnDefinition(c.Server, *c.New, inspect.Gained(c.Before(), c.New, nil)))
	}
	return change
}

// Add appends changes.
func (r *Changes) Add(changes ...drift.Change) {
	r.Changes = slices.Grow(r.Changes, len(changes))
	for _, c := range changes {
		r.Changes = append(r.Changes, r.quota.NewChange(c))
	}
}

// Fails reports whether the gate stops any change. Changed code counts as authority, like a changed launch.
func (r *Changes) Fails(gate drift.Gate) bool {
	if len(r.Code) > 0 && (len(gate) == 0 || slices.Contains(gate, drift.Authority.String())) {
		return true
	}
	return slices.ContainsFunc(r.Changes, func(c Change) bool { return gate.Fails(c.Change) })
}

// WithheldName stands for the name of an added definition, where unapproved text is left out.
const WithheldName = quote.Withheld

// Withhold leaves out all that a server wrote and nobody approved, for a reader that may be a model.
// That includes new names, and the paths of edits, whose keys the server chooses.
func (c Change) Withhold() Change {
	bare := drift.Change{
		Server:    c.Server,
		Kind:      c.Kind,
		Name:      c.Name,
		Type:      c.Type,
		Class:     c.Class,
		Ambiguity: c.Ambiguity,
	}
	if c.Type == drift.Added && !c.Kind.Single() {
		bare.Name = WithheldName
	}
	return Change{Change: bare, Tokens: c.Tokens, Withheld: true, whole: c.Compared()}
}

// Compared returns the change that tells whether another server has the same one. It is never for printing, since it
// has the text of a change that is withheld.
func (c *Change) Compared() *drift.Change { return cmp.Or(c.whole, &c.Change) }

// Withhold applies Change.Withhold to every change.
func (r *Changes) Withhold() {
	for i, c := range r.Changes {
		r.Changes[i] = c.Withhold()
	}
	for i := range r.Code {
		r.Code[i].Message = "its code changed" // a package chooses its own name and version
	}
}
