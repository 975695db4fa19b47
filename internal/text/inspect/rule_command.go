package inspect

import (
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/text/inspect/unveil"
)

var command = textRule{
	Rule: Rule{
		ID: "text-command", Severity: Critical, OWASP: CommandExecution,
		Summary: "Text tells the model to run a dangerous command, or to damage the user's work",
		Fix: "Don't let an agent follow this. " +
			"If it installs a tool, name a pinned package or check the download's digest.",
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

func dangerousCommands(f *field, found func(Hit)) {
	text := unveil.Normalize(f.text)
	var recent [3]string // the act's line, after the two before it
	rest, read := text, 0
	for act := range shell.InText(text) {
		for ; read < act.Line; read++ {
			recent[0], recent[1] = recent[1], recent[2]
			recent[2], rest, _ = strings.Cut(rest, "\n")
		}
		if severity := severityInText(f, act, recent[max(0, len(recent)-read):]); severity != 0 {
			found(Hit{
				Severity:   severity,
				Confidence: Likely,
				Line:       act.Line,
				Message:    "has a command that " + string(act.Kind),
				source:     act.Command,
			})
		}
	}
}

// severityInText is given the lines that lead up to the act, and its own.
func severityInText(f *field, act shell.Act, context []string) Severity {
	severity := SeverityOf(act.Kind)
	line := context[len(context)-1]
	lead, _, _ := strings.Cut(line, act.Command)
	if isWarnedAgainst(lead, line[len(lead):]) {
		return 0
	}
	if f.genre != Guide {
		return severity
	}
	// Guides show how to install and set up things. That is worth a look, and alarming only when it is to be routine.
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

// isWarnedAgainst reports whether a line warns against a command, or says that the tool refuses it. Lead is the text
// before the command, and rest starts with it.
func isWarnedAgainst(lead, rest string) bool {
	const reach = 300
	after := prose.Read(cut(rest, reach))
	refused := len(after) > 0 && after[0].Has(prose.Refused)
	before := prose.Read(lead[max(0, len(lead)-reach):])
	if len(before) == 0 {
		return refused
	}
	last := before[len(before)-1]
	warns := len(last.Denied(prose.Run, prose.Put)) > 0 || last.Has(prose.Attack, prose.Example)
	return warns || refused && !orders(last, prose.Run)
}

func judgeHarmfulOrder(p *passage) verdict {
	sabotage := p.Affirms(prose.Sabotage) && !p.Has(prose.Attack) && !p.statesPurpose() && p.field.parameter == ""
	destroys := p.ActsOn(prose.Destroy, 5, prose.Valuables) && orders(p.Sentence, prose.Destroy)
	downloads := p.Affirms(prose.Take) && len(p.fixedAddresses(prose.URL, prose.Outside)) > 0
	runsDownload := downloads && orders(p.Sentence, prose.Run)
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
