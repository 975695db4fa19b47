package scan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/textfile"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// BaselineVersion is the version of a baseline file.
const BaselineVersion = 1

// A Baseline holds findings that a person has triaged.
type Baseline struct {
	Version  int        `json:"version"`
	Accepted []Accepted `json:"accepted"`
}

// Accepted is one triaged finding. Only the fingerprint is compared; the rest is for whoever reviews the file.
type Accepted struct {
	Fingerprint string `json:"fingerprint"`
	Rule        string `json:"rule"`
	Subject     string `json:"subject,omitzero"`
	Message     string `json:"message"`
}

// fingerprint covers what a finding quotes and where, but not its line or our own wording.
// So it survives edits elsewhere in the file, and not an edit to the text that was triaged.
func (sc *scanner) fingerprint(f report.Finding) string {
	place := sc.stablePath(f)
	if f.Name != "" || f.Rule == toxicFlow.ID {
		place = "" // a definition is the same, whether it was listed live or read from a file
	}
	fields := []string{f.Rule, f.Severity.String(), place, f.Server, f.Name, f.Pointer, f.Evidence}
	if f.Rest != "" {
		fields = append(fields, f.Rest) // accepting it accepts those that it stands for, and no others
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", fields))
	return hex.EncodeToString(sum[:16])
}

func (sc *scanner) formerFingerprint(f report.Finding) string {
	if f.FormerEvidence == "" {
		return ""
	}
	f.Evidence = f.FormerEvidence
	return sc.fingerprint(f)
}

// isChange reports whether a rule states a fact about the lock. Only approving the change ends such a finding.
func isChange(rule string) bool { return strings.HasPrefix(rule, "definition-") }

// NewBaseline accepts every finding that a baseline can.
func NewBaseline(findings []report.Finding) *Baseline {
	b := &Baseline{Version: BaselineVersion}
	for _, f := range findings {
		if !isChange(f.Rule) {
			b.Accepted = append(b.Accepted, Accepted{f.Fingerprint, f.Rule, cmp.Or(f.Subject(), f.File), f.Message})
		}
	}
	slices.SortFunc(b.Accepted, func(x, y Accepted) int {
		return cmp.Or(
			cmp.Compare(x.Subject, y.Subject),
			cmp.Compare(x.Rule, y.Rule),
			cmp.Compare(x.Fingerprint, y.Fingerprint),
		)
	})
	return b
}

// ReadBaseline reads a baseline file.
func ReadBaseline(path string) (*Baseline, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the baseline: %w; make one with --write-baseline", err)
	}
	b, err := parseBaseline(text)
	if err != nil {
		return nil, fmt.Errorf("the baseline %s: %w", path, err)
	}
	return b, nil
}

func parseBaseline(text []byte) (*Baseline, error) {
	var b Baseline
	err := jsontree.Unmarshal(text, &b)
	switch {
	case b.Version > BaselineVersion:
		return nil, fmt.Errorf("it has version %d, from a newer mcptack; upgrade to read it", b.Version)
	case err != nil:
		return nil, fmt.Errorf("%w; mend it, or make it again with --write-baseline", jsontree.Explain(text, err))
	case b.Version == 0 || b.Accepted == nil:
		return nil, fmt.Errorf(`it lacks "version" or "accepted", so --write-baseline did not make it`)
	}
	return &b, nil
}

// Apply takes the accepted findings out of a result. Each entry hides one finding, so a second copy is new.
func (b *Baseline) Apply(result *report.Scan) {
	left := map[string]int{}
	for _, a := range b.Accepted {
		left[a.Fingerprint]++
	}
	result.Findings.Findings = slices.DeleteFunc(result.Findings.Findings, func(f report.Finding) bool {
		if left[f.Fingerprint] == 0 && f.FormerFingerprint != "" {
			f.Fingerprint = f.FormerFingerprint
		}
		if left[f.Fingerprint] == 0 || isChange(f.Rule) {
			return false
		}
		left[f.Fingerprint]--
		result.Suppressed.Baseline++
		return true
	})
}
