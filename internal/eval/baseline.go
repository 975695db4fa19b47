package eval

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// BaselineVersion is the version of the baseline format.
const BaselineVersion = 1

// A Baseline is the scores of a suite and the catalogs that they were reached with.
// It holds no time, path or answer, so the same behaviour gives the same bytes.
type Baseline struct {
	Version int            `json:"version"`
	Agent   string         `json:"agent"`
	Cases   []baselineCase `json:"cases"`
	// Servers is as in the output of "mcptack dump".
	Servers jsontext.Value `json:"servers"`

	catalogs catalog.Servers
}

type baselineCase struct {
	ID     string `json:"id"`
	Prompt string `json:"prompt"`
	// Called lists the tools that the agent called in any run, as SERVER/NAME.
	Called []string        `json:"called"`
	Checks []baselineCheck `json:"checks"`
}

type baselineCheck struct {
	Check string `json:"check"`
	// Passed is a pointer since a missing score must not read as zero, which nothing can be worse than.
	Passed *int `json:"passed"`
	Runs   int  `json:"runs"`
}

func (k baselineCheck) impossible() bool {
	return k.Passed == nil || *k.Passed < 0 || *k.Passed > k.Runs || k.Runs < 1
}

// A Score is how often a check passed.
type Score struct {
	Passed int `json:"passed"`
	Runs   int `json:"runs"`
}

func (s Score) share() float64 { return float64(s.Passed) / float64(s.Runs) }

func (s Score) String() string { return fmt.Sprintf("%d/%d", s.Passed, s.Runs) }

// ReadBaseline reads what WriteBaseline wrote.
func ReadBaseline(file string) (*Baseline, error) {
	data, err := textfile.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no baseline at %s: make one with --write-baseline", file)
	}
	if err != nil {
		return nil, err
	}
	b, err := parseBaseline(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return b, nil
}

func parseBaseline(data []byte) (*Baseline, error) {
	damaged := func(cause error) error {
		return fmt.Errorf("not a usable baseline (%w): "+
			"restore it, or delete it and make a new one with --write-baseline", cause)
	}
	version := jsontree.Read(jsonrpc.ParseFields(data).Get("version"))
	if version.Kind == jsontree.Number && version.Text() != fmt.Sprint(BaselineVersion) {
		return nil, fmt.Errorf("the baseline is in format version %s, and this mcptack reads version %d: "+
			"upgrade mcptack", version.Text(), BaselineVersion)
	}
	var b Baseline
	if err := jsontree.Unmarshal(data, &b); err != nil {
		return nil, damaged(jsontree.Explain(data, err))
	}
	if b.Version != BaselineVersion || len(b.Cases) == 0 || b.Servers.Kind() != '{' {
		return nil, damaged(errors.New("it lacks a version, cases or servers"))
	}
	for _, c := range b.Cases {
		if slices.ContainsFunc(c.Checks, baselineCheck.impossible) {
			return nil, damaged(fmt.Errorf("the case %q has an impossible score", c.ID))
		}
	}
	saved, err := catalog.ParseSaved(fmt.Appendf(nil, `{"version":%d,"servers":%s}`, catalog.SavedVersion, b.Servers))
	if err != nil {
		return nil, damaged(err)
	}
	b.catalogs = saved.Servers
	return &b, nil
}

// WriteBaseline makes the result the baseline in file. It replaces nothing but an earlier baseline.
func (r *Result) WriteBaseline(file string) error {
	if len(r.Errors) > 0 {
		return fmt.Errorf("%s was not written, since not everything could be run", file)
	}
	if old, err := textfile.Read(file); err == nil && len(bytes.TrimSpace(old)) > 0 {
		if _, err := parseBaseline(old); err != nil {
			return fmt.Errorf("%s was not written, since it exists and is not a baseline that this mcptack can read: "+
				"delete it first", file)
		}
	}
	b := r.next
	saved, err := b.catalogs.Marshal()
	if err != nil {
		return err
	}
	b.Servers = jsonrpc.ParseFields(saved).Get("servers")
	data, err := jsontree.MarshalIndent(b)
	if err != nil {
		return err
	}
	return store.WriteFile(file, data, 0o644)
}

// find accepts a nil Baseline, which has no cases.
func (b *Baseline) find(id string) *baselineCase {
	if b == nil {
		return nil
	}
	if i := slices.IndexFunc(b.Cases, func(c baselineCase) bool { return c.ID == id }); i >= 0 {
		return &b.Cases[i]
	}
	return nil
}

// score returns nil for a check, or a case, that the baseline doesn't have.
func (c *baselineCase) score(label string) *Score {
	if c == nil {
		return nil
	}
	if i := slices.IndexFunc(c.Checks, func(k baselineCheck) bool { return k.Check == label }); i >= 0 {
		return &Score{*c.Checks[i].Passed, c.Checks[i].Runs}
	}
	return nil
}
