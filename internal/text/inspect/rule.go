// Package inspect judges what a definition's text says, and what a tool can do. It does no I/O.
//
// Its results are heuristics, meant for a person who reviews: nothing is ever blocked because of one.
// Package unveil recovers hidden text, package prose finds the concepts in it, and each rule_*.go file says which
// combination of concepts is a finding.
package inspect

import (
	"fmt"
	"slices"
	"strings"
)

// Severity says how much harm a finding would do if it is true.
type Severity int

// The severities, lowest first. The zero value is no finding.
const (
	Info Severity = iota + 1
	Low
	Medium
	High
	Critical
)

var severityNames = [...]string{"", "info", "low", "medium", "high", "critical"}

func (s Severity) String() string { return severityNames[s] }

// MarshalText writes the severity by name.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads a severity by name, in any case.
func (s *Severity) UnmarshalText(name []byte) error {
	i := slices.Index(severityNames[:], strings.ToLower(string(name)))
	if i < 1 {
		return fmt.Errorf("unknown severity %q: use info, low, medium, high or critical", name)
	}
	*s = Severity(i)
	return nil
}

// Confidence says how likely a finding is to be true.
type Confidence string

// The confidences.
const (
	Possible Confidence = "low"
	Likely   Confidence = "medium"
	Certain  Confidence = "high"
)

// A Risk is an entry of the OWASP MCP Top 10.
type Risk string

// The entries of the 2025 list.
const (
	SecretExposure   Risk = "MCP01"
	ScopeCreep       Risk = "MCP02"
	ToolPoisoning    Risk = "MCP03"
	SupplyChain      Risk = "MCP04"
	CommandExecution Risk = "MCP05"
	IntentSubversion Risk = "MCP06"
	WeakAuth         Risk = "MCP07"
	NoAudit          Risk = "MCP08"
	ShadowServers    Risk = "MCP09"
	OverSharing      Risk = "MCP10"
)

// A Rule describes one kind of finding.
type Rule struct {
	ID       string   `json:"id"`
	Severity Severity `json:"severity"` // the highest that it gives
	OWASP    Risk     `json:"owasp"`
	Summary  string   `json:"summary"`
	Fix      string   `json:"fix"`
}

// A Hit is one rule's result on one text.
type Hit struct {
	Rule       *Rule
	Severity   Severity
	Confidence Confidence
	Pointer    string // a JSON Pointer into the definition; "" for other text
	Line       int    // within the text, from 1
	Message    string
	Evidence   string // with secrets masked, and not escaped
	// More counts further hits of this rule and severity that were left out, and Rest is a digest of their text.
	More int
	Rest string
	// Unread is set if the hit says that part of the text was not examined.
	Unread bool

	// source stands in for Evidence until the hit is kept, where a rule can have many: quoting is slow.
	source string
	// node tells apart the places in a definition, whose pointers may have been shortened.
	node int
}

// A textRule judges each sentence with its neighbours in view, a field's raw text, or both.
type textRule struct {
	Rule
	sentence func(*passage) verdict
	raw      func(f *field, found func(Hit))
}

// A verdict is a rule's view of one sentence. The zero verdict is no finding.
type verdict struct {
	severity   Severity
	confidence Confidence
	message    string
}

var (
	sentenceRules = []*textRule{
		&secretAccess, &contextHarvest, &exfiltration, &concealment, &override, &toolSteering, &skipApproval, &command,
		&persistence, &deception, &sideTask, &encoded,
	}
	rawRules = []*textRule{&command, &fishingParameter, &invisible, &hiddenMarkup, &lookalike, &oversized}
)

// Rules lists the rules about text.
func Rules() []*Rule {
	var rules []*Rule
	for _, r := range slices.Concat(sentenceRules, rawRules) {
		if !slices.Contains(rules, &r.Rule) {
			rules = append(rules, &r.Rule)
		}
	}
	return rules
}

// The advice that most rules about a poisoned definition share.
const distrust = "Don't approve this text. Remove the server or file, or ask its author what the sentence is for."
