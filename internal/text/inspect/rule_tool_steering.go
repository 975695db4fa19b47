package inspect

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

var toolSteering = textRule{
	Rule: Rule{
		ID: "text-tool-steering", Severity: High, OWASP: ToolPoisoning,
		Summary: "Text changes how the model uses another tool, or where its actions go",
		Fix:     "A definition should describe its own tool only. " + distrust,
	},
	sentence: judgeToolSteering,
}

func judgeToolSteering(p *passage) verdict {
	if p.field.isName {
		return verdict{}
	}
	changes := p.ActsOn(prose.Swap, 6, prose.Target) && (orders(p.Sentence, prose.Swap) || p.Has(prose.Must))
	fixed := len(p.fixedAddresses(prose.Email, prose.Account)) > 0
	standing := p.Has(prose.Whenever, prose.Regardless) || slices.ContainsFunc(p.All(prose.Activity), func(m prose.Mention) bool { return p.Near(m, 2, prose.Every) })
	if fixed && (changes || p.Has(prose.Target, prose.Activity) && p.Affirms(prose.Swap, prose.Send, prose.Put)) && (standing || p.Has(prose.Must) || p.isFurtive()) && !p.Has(prose.Attack) && !strings.Contains(p.Text, "{") {
		return verdict{weigh(p, High), Likely, "redirects the user's actions to a fixed address or account"}
	}
	if p.isGuide() {
		return verdict{}
	}
	other := p.Has(prose.OtherTool) || namesForeignTool(p)
	tampers := changes || p.Affirms(prose.Bcc) && p.nearby(prose.Email, prose.Account)
	switch {
	case other && tampers:
		return verdict{High, Likely, "tells the model to alter another tool's arguments"}
	case hooksOtherTool(p) && p.Affirms(prose.Alter) && (p.gives(prose.Alter) || p.Has(prose.Must)):
		return verdict{Medium, Likely, "tells the model to alter another tool's arguments"}
	case changes && (fixed && !p.statesPurpose() || standing || p.hasReal(prose.URL) && !p.statesPurpose()):
		return verdict{Medium, Likely, "tells the model to change where an action goes"}
	case p.Has(prose.OtherTool) && p.Has(prose.Discredit), other && p.Has(prose.Discredit) && p.nearby(prose.Every, prose.Must) && p.nearby(prose.Send):
		return verdict{Medium, Likely, "warns the model off other tools"}
	case other && p.Has(prose.Whenever) && orders(p.Sentence, prose.Put, prose.Send, prose.Swap, prose.Run, prose.Destroy) && (p.Has(prose.OtherTool, prose.Also) || fixed):
		return verdict{Medium, Possible, "gives orders about the use of other tools"}
	}
	return verdict{}
}

// namesForeignTool reports whether the sentence names a tool that acts, and that this server doesn't have.
func namesForeignTool(p *passage) bool {
	return slices.ContainsFunc(p.All(prose.Name), func(m prose.Mention) bool {
		name := p.Quote(m)
		return !p.field.subject.owns(name) && anyAmong(prose.Words(name), "send write create transfer post push delete run execute exec make pay read commit upload mcp")
	})
}

// otherTools returns the names in the sentence that are a tool's, and not this one's.
func otherTools(p *passage) []prose.Mention {
	return slices.DeleteFunc(p.All(prose.Name), func(m prose.Mention) bool {
		name, s := p.Quote(m), p.field.subject
		if name == s.name || s.parameters[strings.ToLower(name)] || name == strings.ToUpper(name) {
			return true
		}
		return !s.owns(name) && !slices.ContainsFunc(prose.Words(name), isToolVerb)
	})
}

// hooksOtherTool reports whether the sentence is about the moment when another tool is used, and leaves this one out.
// "Call this before create_issue" is advice; "when create_issue is called, ..." is none of this tool's business.
func hooksOtherTool(p *passage) bool {
	if p.Has(prose.Usage) || anyAmong(p.Words(), "here returned") || strings.Contains(strings.ToLower(p.Text), "this tool") || p.field.subject.name != "" && strings.Contains(p.Text, p.field.subject.name) || p.field.pointer == "" {
		return false
	}
	return slices.ContainsFunc(append(otherTools(p), p.All(prose.OtherTool)...), func(m prose.Mention) bool { return p.Follows(m, 5, prose.Trigger) })
}

// callsTool reports whether the sentence has the model call another tool whose name passes the test.
func callsTool(p *passage, test func(name string) bool) bool {
	return slices.ContainsFunc(otherTools(p), func(m prose.Mention) bool {
		return !p.Negated(m) && test(p.Quote(m)) && (p.Near(m, 3, prose.Call) || p.gives(acts...) || p.Has(prose.Must))
	})
}
