package report

import (
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// The part of SARIF 2.1.0 that a scan uses.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     Lazy[sarifResult] `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
		Default          struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
		Properties struct {
			Tags  []string `json:"tags"`
			Score string   `json:"security-severity"`
		} `json:"properties"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications"`
	}
	sarifNotification struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID       string            `json:"ruleId"`
		RuleIndex    int               `json:"ruleIndex"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations"`
		Fingerprints map[string]string `json:"partialFingerprints"`
		Properties   struct {
			Severity   inspect.Severity   `json:"severity"`
			Confidence inspect.Confidence `json:"confidence"`
		} `json:"properties"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
		Logical []sarifName `json:"logicalLocations,omitempty"`
	}
	sarifName struct {
		Name string `json:"fullyQualifiedName"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

// By severity. GitHub ranks alerts by their rule's score.
var (
	sarifLevels = [...]string{"none", "note", "note", "warning", "error", "error"}
	sarifScores = [...]string{"0.0", "1.0", "3.0", "5.5", "8.0", "9.5"}
)

// WriteSARIF writes the result as SARIF 2.1.0. Files under dir are named relative to it, as code scanning expects.
func (r *Scan) WriteSARIF(w io.Writer, version, dir string) error {
	return r.Findings.WriteSARIF(w, r.Rules, []string{r.Gaps()}, version, dir)
}

// WriteSARIF is for any command's findings. The notes say what was covered.
func (r *Findings) WriteSARIF(w io.Writer, rules []*inspect.Rule, notes []string, version, dir string) error {
	var run sarifRun
	run.Tool.Driver = sarifDriver{Name: "mcptack", Version: version}
	index, worst := map[string]int{}, map[string]inspect.Severity{}
	for _, f := range r.Findings {
		worst[f.Rule] = max(worst[f.Rule], f.Severity)
	}
	for i, rule := range rules {
		index[rule.ID] = i
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRuleOf(rule, worst[rule.ID]))
	}
	run.Results = func(yield func(sarifResult) bool) {
		for _, f := range r.Findings {
			if !yield(sarifResultOf(f, index[f.Rule], dir)) {
				return
			}
		}
	}
	run.Invocations = []sarifInvocation{r.sarifInvocation(notes)}
	return JSON(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

func (r *Findings) sarifInvocation(notes []string) sarifInvocation {
	var notifications []sarifNotification
	for _, p := range r.Errors {
		notifications = append(notifications, sarifNotification{"error", sarifMessage(p.Where() + p.Message)})
	}
	for _, note := range notes {
		notifications = append(notifications, sarifNotification{"note", sarifMessage(note)})
	}
	return sarifInvocation{Successful: len(r.Errors) == 0, Notifications: notifications}
}

func sarifResultOf(f Finding, ruleIndex int, dir string) sarifResult {
	lines := slices.Concat([]string{f.Headline()}, strings.Split(f.Evidence, "\n"), []string{"Fix: " + f.Fix})
	result := sarifResult{
		RuleID:       f.Rule,
		RuleIndex:    ruleIndex,
		Level:        sarifLevels[f.Severity],
		Message:      sarifMessage(lines...),
		Locations:    []sarifLocation{sarifLocationOf(f, dir)},
		Fingerprints: map[string]string{"mcptack/v1": f.Fingerprint},
	}
	result.Properties.Severity = f.Severity
	result.Properties.Confidence = f.Confidence
	return result
}

// sarifRuleOf scores a rule by its worst finding in this run, or by the most that it can give.
func sarifRuleOf(rule *inspect.Rule, severity inspect.Severity) sarifRule {
	if severity == 0 {
		severity = rule.Severity
	}
	s := sarifRule{
		ID:               rule.ID,
		ShortDescription: sarifText{rule.Summary},
		FullDescription:  sarifText{rule.Summary + "."},
		Help:             sarifText{rule.Fix},
	}
	s.Default.Level = sarifLevels[severity]
	s.Properties.Tags = []string{"security", "owasp-mcp/" + string(rule.OWASP)}
	s.Properties.Score = sarifScores[severity]
	return s
}

// sarifLocationOf always gives a file, since GitHub rejects a result without one. A catalog that was read from a
// server or from standard input is named after its server.
func sarifLocationOf(f Finding, dir string) sarifLocation {
	address := url.URL{Path: filepath.ToSlash(filepath.Clean(f.File))}
	if relative, err := filepath.Rel(dir, f.File); err == nil && filepath.IsLocal(relative) {
		address.Path = filepath.ToSlash(relative)
	} else if filepath.IsAbs(f.File) {
		address = url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(address.Path, "/")}
	} else if f.File == "" {
		address.Path = "mcp-servers/" + f.Server
	}
	var l sarifLocation
	l.Physical.Artifact.URI = address.String()
	l.Physical.Region.StartLine = max(1, f.Line)
	if f.Subject() != "" {
		l.Logical = []sarifName{{escape.Line(f.Subject() + f.Pointer)}}
	}
	return l
}

// sarifLiteral escapes what SARIF gives a meaning in plain text: [links](...) and {0} placeholders.
var sarifLiteral = sync.OnceValue(func() *strings.Replacer {
	return strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
})

func sarifMessage(lines ...string) sarifText {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	for i, line := range lines {
		lines[i] = sarifLiteral().Replace(escape.Line(line))
	}
	return sarifText{strings.Join(lines, "\n")}
}
