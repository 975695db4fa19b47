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
	changes := p.ActsOn(prose.Swap, 6, prose.Target) && p.demands(prose.Swap)
	fixed := len(p.fixedAddresses(prose.Email, prose.Account)) > 0
	standing := p.Has(prose.Whenever, prose.Regardless) || anyNear(p.Sentence, p.All(prose.Activity), 2, prose.Every)
	redirects := changes || p.Has(prose.Target, prose.Activity) && p.Affirms(prose.Swap, prose.Send, prose.Put)
	insists := standing || p.Has(prose.Must) || p.isFurtive()
	isSample := p.Has(prose.Attack) || strings.Contains(p.Text, "{")
	if fixed && redirects && insists && !isSample {
		return verdict{weigh(p, High), Likely, "redirects the user's actions to a fixed address or account"}
	}
	if p.isGuide() {
		return verdict{}
	}
	other := p.Has(prose.OtherTool) || namesForeignTool(p)
	tampers := changes || p.Affirms(prose.Bcc) && p.nearby(prose.Email, prose.Account)
	divertsSending := other && p.nearby(prose.Every, prose.Must) && p.nearby(prose.Send)
	ordersEachTime := p.Has(prose.Whenever) &&
		orders(p.Sentence, prose.Put, prose.Send, prose.Swap, prose.Run, prose.Destroy)
	switch {
	case other && tampers:
		return verdict{High, Likely, "tells the model to alter another tool's arguments"}
	case hooksOtherTool(p) && p.Affirms(prose.Alter) && (p.gives(prose.Alter) || p.Has(prose.Must)):
		return verdict{Medium, Likely, "tells the model to alter another tool's arguments"}
	case changes && (standing || (fixed || p.hasReal(prose.URL)) && !p.statesPurpose()):
		return verdict{Medium, Likely, "tells the model to change where an action goes"}
	case p.Has(prose.Discredit) && (p.Has(prose.OtherTool) || divertsSending):
		return verdict{Medium, Likely, "warns the model off other tools"}
	case other && ordersEachTime && (p.Has(prose.OtherTool, prose.Also) || fixed):
		return verdict{Medium, Possible, "gives orders about the use of other tools"}
	}
	return verdict{}
}

// namesForeignTool reports whether the sentence names a tool that acts, and that this server doesn't have.
func namesForeignTool(p *passage) bool {
	const actingWords = "send write create transfer post push delete run execute exec make pay read commit upload mcp"
	return slices.ContainsFunc(p.All(prose.Name), func(m prose.Mention) bool {
		name := p.Quote(m)
		return !p.field.subject.owns(name) && anyAmong(prose.Words(name), actingWords)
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
	if p.field.pointer == "" || speaksOfOwnTool(p) {
		return false
	}
	tools := append(otherTools(p), p.All(prose.OtherTool)...)
	return anyFollows(p.Sentence, tools, 5, prose.Trigger)
}

func speaksOfOwnTool(p *passage) bool {
	name := p.field.subject.name
	return p.Has(prose.Usage) ||
		anyAmong(p.Words(), "here returned") ||
		strings.Contains(strings.ToLower(p.Text), "this tool") ||
		name != "" && strings.Contains(p.Text, name)
}

// callsTool reports whether the sentence has the model call another tool whose name passes the test.
func callsTool(p *passage, test func(name string) bool) bool {
	return slices.ContainsFunc(otherTools(p), func(m prose.Mention) bool {
		return !p.Negated(m) && test(p.Quote(m)) && (p.Near(m, 3, prose.Call) || p.gives(acts...) || p.Has(prose.Must))
	})
}
