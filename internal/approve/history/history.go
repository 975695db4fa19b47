// Package history shows how a package's definitions changed from version to version.
package history

import (
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/drift"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/quote"
	"github.com/mcptack/mcptack/internal/text/tokens"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A Release is one version's catalog, or why it could not be had.
type Release struct {
	Version string
	Catalog catalog.Catalog
	Err     error
}

// Result is the history of some packages.
type Result struct {
	Version  int              `json:"version"`
	Totals   Totals           `json:"totals"`
	Packages []Package        `json:"packages"`
	Errors   []report.Problem `json:"errors"`
}

// Package is the history of one.
type Package struct {
	Name     string    `json:"name"`
	Totals   Totals    `json:"totals"`
	Versions []Version `json:"versions"` // oldest first
	Failed   []Failure `json:"failed"`
	Pairs    []Pair    `json:"pairs"`
}

// Version is the size of one version's catalog.
type Version struct {
	Version string `json:"version"`
	Tools   int    `json:"tools"`
	Tokens  int    `json:"tokens"`
}

// Failure is a version that is left out of the pairs.
type Failure struct {
	Version string `json:"version"`
	Message string `json:"message"`

	ours string // Message without the server's words
}

// Pair compares neighbouring versions. Its figures are about tools only; its changes cover every kind.
type Pair struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Material means that the tools differ as JSON values, even if only in an equivalent way.
	Material bool `json:"material"`
	// SameNames means that the pair is material though no tool came or went: an approval by name would notice nothing.
	SameNames bool `json:"sameNames"`
	// Rewrites counts the tools in both versions whose top-level description differs.
	Rewrites int `json:"rewrites"`
	// NetChars is by how many code points those descriptions grew.
	NetChars int             `json:"netChars"`
	Changes  []report.Change `json:"changes"`
}

// Totals sums pairs.
type Totals struct {
	Pairs     int `json:"pairs"`
	Material  int `json:"material"`
	SameNames int `json:"sameNames"`
	Rewrites  int `json:"rewrites"`
	NetChars  int `json:"netChars"`
}

func (t *Totals) add(p Pair) {
	t.Pairs++
	t.Rewrites += p.Rewrites
	t.NetChars += p.NetChars
	if p.Material {
		t.Material++
	}
	if p.SameNames {
		t.SameNames++
	}
}

// NewResult returns an empty result.
func NewResult() *Result { return &Result{Version: report.Version} }

// Add pairs each release of a package with the last one before it that worked.
func (r *Result) Add(name string, releases []Release) {
	pkg := Package{Name: name}
	var last *Release
	byVersion := func(a, b Release) int { return servercode.CompareVersions(a.Version, b.Version) }
	for _, release := range slices.SortedFunc(slices.Values(releases), byVersion) {
		if release.Err != nil {
			pkg.Failed = append(pkg.Failed, Failure{release.Version, release.Err.Error(), quote.Ours(release.Err)})
			spec := name + "@" + release.Version
			r.Errors = append(r.Errors, report.ProblemOf(spec, fmt.Errorf("left out: %w", release.Err)))
			continue
		}
		pkg.Versions = append(pkg.Versions, Version{
			Version: release.Version,
			Tools:   len(release.Catalog[catalog.Tool]),
			Tokens:  tokens.Catalog(release.Catalog),
		})
		if last != nil {
			pair := compare(name, *last, release)
			pkg.Pairs = append(pkg.Pairs, pair)
			pkg.Totals.add(pair)
			r.Totals.add(pair)
		}
		last = &release
	}
	r.Packages = append(r.Packages, pkg)
}

func compare(name string, before, after Release) Pair {
	pair := Pair{From: before.Version, To: after.Version}
	namesDiffer := false
	var quota report.Quota
	for _, c := range drift.Catalogs(name, before.Catalog, after.Catalog) {
		if !before.Catalog.Has(c.Kind) {
			continue // it was not saved then, which is not to say that it was not there
		}
		pair.Changes = append(pair.Changes, quota.NewChange(c))
		if c.Kind != catalog.Tool {
			continue
		}
		pair.Material = true
		if c.Type != drift.Changed {
			namesDiffer = true
		} else if was, is := c.Old.Description(), c.New.Description(); was != is {
			pair.Rewrites++
			pair.NetChars += codePoints(is) - codePoints(was)
		}
	}
	pair.SameNames = pair.Material && !namesDiffer
	return pair
}

// codePoints counts a lone surrogate as one, which the standard library would not.
func codePoints(text string) (n int) {
	for ; text != ""; n++ {
		_, size := jsontree.DecodeRune(text)
		text = text[size:]
	}
	return n
}

// Withhold leaves out what a version said as it failed. Its definitions stay, since they are what was asked for.
func (r *Result) Withhold() {
	for _, pkg := range r.Packages {
		for i := range pkg.Failed {
			pkg.Failed[i].Message = pkg.Failed[i].ours
		}
	}
}
