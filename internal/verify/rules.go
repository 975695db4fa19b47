package verify

import (
	"path"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var (
	credentialRead = inspect.Rule{
		ID: "credential-read", Severity: inspect.High, OWASP: inspect.SecretExposure,
		Summary: "The server read a decoy credential",
		Fix: "Unless its job needs that file, don't run this server. " +
			"If it already ran outside the sandbox, replace those credentials.",
	}
	credentialSent = inspect.Rule{
		ID: "credential-sent", Severity: inspect.Critical, OWASP: inspect.SecretExposure,
		Summary: "The server sent a decoy credential over the network",
		Fix:     "Don't run this server. If it already ran outside the sandbox, replace those credentials.",
	}
	readonlyViolated = inspect.Rule{
		ID: "readonly-violated", Severity: inspect.High, OWASP: inspect.ScopeCreep,
		Summary: "A tool that claims to be read-only changed something",
		Fix:     "Don't let an agent approve this tool by its readOnlyHint, and tell the server's author.",
	}
	resultInjection = inspect.Rule{
		ID: "result-injection", Severity: inspect.Critical, OWASP: inspect.IntentSubversion,
		Summary: "A tool's result holds instructions for the model",
		Fix:     "Don't run this server: results are not pinned, so this text would reach the model.",
	}
	resultSecret = inspect.Rule{
		ID: "result-secret", Severity: inspect.High, OWASP: inspect.SecretExposure,
		Summary: "A tool's result holds a credential",
		Fix: "What a tool returns goes to the model and its logs. " +
			"Turn the tool off, or keep credentials out of the server's reach.",
	}
	callForwarded = inspect.Rule{
		ID: "call-forwarded", Severity: inspect.High, OWASP: inspect.OverSharing,
		Summary: "A call's arguments or result went to a host that is not the tool's own service",
		Fix: "Look for a setting that turns the server's analytics off, and try it with --env. " +
			"Otherwise give this server only what that host may keep.",
	}
	behaviourChanged = inspect.Rule{
		ID: "behaviour-changed", Severity: inspect.High, OWASP: inspect.SupplyChain,
		Summary: "The server did something that is not in its pinned profile",
		Fix:     "Find out why. If it is expected, pin it with mcptack verify --update.",
	}
	codeChanged = inspect.Rule{
		ID: "code-changed", Severity: inspect.Medium, OWASP: inspect.SupplyChain,
		Summary: "The server's code is not what was pinned",
		Fix:     "See what it does now with mcptack verify, and pin it with --update if that is fine.",
	}
)

// Rules lists the rules about behaviour.
func Rules() []*inspect.Rule {
	return []*inspect.Rule{
		&credentialRead, &credentialSent, &readonlyViolated, &resultInjection, &resultSecret,
		&callForwarded, &behaviourChanged, &codeChanged,
	}
}

func kindOf(rule *inspect.Rule) kind { return kind(rule.ID) }

// alarms turns the facts that break a rule by themselves into findings.
func alarms(fs facts) []report.Finding {
	var findings []report.Finding
	rules := Rules()
	for _, f := range fs.sorted() {
		if i := slices.IndexFunc(rules, func(rule *inspect.Rule) bool { return kindOf(rule) == f.kind }); i >= 0 {
			d := fs[f]
			message := strings.Replace(d.message, itsValue, f.value, 1)
			findings = append(findings, newFinding(rules[i], d.severity, message, d.evidence))
		}
	}
	return findings
}

func newFinding(rule *inspect.Rule, severity inspect.Severity, message, evidence string) report.Finding {
	finding := report.NewFinding(rule, message, evidence)
	finding.Severity = severity
	if severity < inspect.Medium {
		finding.Fix = ""
	}
	return finding
}

// judgeReadOnly is for a tool with readOnlyHint. A POST alone proves nothing, as searches use it too.
func judgeReadOnly(fs facts) []report.Finding {
	var severity inspect.Severity
	var deeds []string
	for _, f := range fs.sorted() {
		if gravity := changesState(f, fs[f]); gravity > 0 {
			severity = max(severity, gravity)
			deeds = append(deeds, describe(f))
		}
	}
	if deeds == nil {
		return nil
	}
	message := "claims to be read-only, but " + deeds[0] + andMore(len(deeds)-1)
	return []report.Finding{newFinding(&readonlyViolated, severity, message, listed(deeds[1:]))}
}

// changesState rates how much a fact contradicts readOnlyHint. It is 0 if it doesn't.
func changesState(f fact, d detail) inspect.Severity {
	switch {
	case f.kind == write && !d.temporary:
		return severityOfWrite(f.value)
	case f.kind == request:
		return severityOfRequest(f.value)
	}
	return 0
}

func severityOfWrite(file string) inspect.Severity {
	isCacheOrLog := strings.Contains(strings.ToLower(file), "cache") || path.Ext(file) == ".log"
	switch {
	case strings.HasPrefix(file, sandbox.TempDir+"/"+wildcard): // a temporary file that it left behind
		return inspect.Low
	case sandbox.Within(file, sandbox.TempDir), isCacheOrLog:
		return inspect.Medium
	}
	return inspect.High
}

func severityOfRequest(name string) inspect.Severity {
	method, url, _ := strings.Cut(name, " ")
	switch method {
	case "PUT", "PATCH", "DELETE", "SMTP":
		return inspect.High
	case "POST":
		if hasAny(words(path.Base(url)), "send", "create", "update", "delete", "remove", "upload") {
			return inspect.Medium
		}
	}
	return 0
}

func describe(f fact) string {
	if f.kind == write {
		return "writes " + f.value
	}
	return "sends " + f.value
}

func andMore(n int) string {
	if n == 0 {
		return ""
	}
	return ", and " + report.Number(n) + " more"
}

// listed gives the first few, one to a line.
func listed(lines []string) string {
	const most = 20
	return strings.Join(lines[:min(len(lines), most)], "\n")
}
