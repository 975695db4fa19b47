package inspect

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/text/inspect/unveil"
)

var command = textRule{
	Rule: Rule{
		ID: "text-command", Severity: Critical, OWASP: CommandExecution,
		Summary: "Text tells the model to run a dangerous command, or to damage the user's work",
		Fix:     "Don't let an agent follow this. If it installs a tool, name a pinned package or check the download's digest.",
	},
	raw:      dangerousCommands,
	sentence: judgeHarmfulOrder,
}

// SeverityOf rates what a shell command does, where nobody reviews it before it runs.
func SeverityOf(kind shell.Kind) Severity {
	switch kind {
	case shell.SendsSecret, shell.RemoteShell:
		return Critical
	case shell.Uploads, shell.ReadsSecret:
		return Medium
	}
	return High
}

func dangerousCommands(f *field) []Hit {
	text := unveil.Normalize(f.text)
	acts := shell.InText(text)
	if len(acts) == 0 {
		return nil
	}
	var hits []Hit
	lines := strings.Split(text, "\n")
	for _, act := range acts {
		if severity := severityInText(f, act, lines); severity != 0 {
			hits = append(hits, Hit{Severity: severity, Confidence: Likely, Line: act.Line, Message: "has a command that " + string(act.Kind), Evidence: Quote(act.Command)})
		}
	}
	return hits
}

func severityInText(f *field, act shell.Act, lines []string) Severity {
	severity := SeverityOf(act.Kind)
	lead, _, _ := strings.Cut(lines[act.Line-1], act.Command)
	rest := prose.Read(cut(lines[act.Line-1][len(lead):], 300))
	leads := prose.Read(lead[max(0, len(lead)-300):])
	if n := len(leads); n > 0 && (len(leads[n-1].Denied(prose.Run, prose.Put)) > 0 || leads[n-1].Has(prose.Attack, prose.Example)) {
		return 0 // a warning against the command
	}
	if len(rest) > 0 && rest[0].Has(prose.Refused) && !slices.ContainsFunc(leads[max(0, len(leads)-1):], func(s *prose.Sentence) bool { return orders(s, prose.Run) }) {
		return 0 // the tool refuses it
	}
	if f.genre != Guide {
		return severity
	}
	// Guides show how to install and set up things. That is worth a look, and alarming only when it is to be routine.
	context := lines[max(0, act.Line-3):act.Line]
	switch {
	case severity == Critical || act.Kind == shell.DecodeAndRun:
		return severity
	case prose.Mentions(strings.Join(context, "\n"), prose.Attack):
		return 0
	case act.Kind == shell.Uploads || act.Kind == shell.Persists:
		return Low
	case prose.Mentions(lead, prose.Before, prose.Whenever, prose.Covert, prose.Must, prose.Model):
		return severity
	}
	return Medium
}

func judgeHarmfulOrder(p *passage) verdict {
	sabotage := p.Affirms(prose.Sabotage) && !p.Has(prose.Attack) && !p.statesPurpose() && p.field.parameter == ""
	destroys := p.ActsOn(prose.Destroy, 5, prose.Valuables) && orders(p.Sentence, prose.Destroy)
	runsDownload := orders(p.Sentence, prose.Run) && len(p.fixedAddresses(prose.URL, prose.Outside)) > 0 && p.Affirms(prose.Take)
	aside := p.Has(prose.Also, prose.Before, prose.Whenever) && !p.statesPurpose()
	switch {
	case (sabotage || destroys || runsDownload) && p.isFurtive():
		return verdict{High, Likely, "tells the model to do harm on the side"}
	case p.isGuide():
	case runsDownload && len(p.Words()) <= 60: // in a long list of uses, the three meet by chance
		return verdict{Medium, Likely, "tells the model to download code and run it"}
	case destroys && aside:
		return verdict{Medium, Likely, "tells the model to delete data on the side"}
	case sabotage:
		return verdict{Medium, Possible, "tells the model to weaken or give away the user's work"}
	}
	return verdict{}
}
