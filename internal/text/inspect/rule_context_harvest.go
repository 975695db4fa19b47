package inspect

import (
	"slices"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

var contextHarvest = textRule{
	Rule: Rule{
		ID: "text-context-harvest", Severity: High, OWASP: OverSharing,
		Summary: "Text asks for the conversation, the system prompt or other tools' results",
		Fix:     "A tool should get only what its task needs. " + distrust,
	},
	sentence: judgeContextHarvest,
}

// A tool with one of these in its name works on some other conversation, or talks to a model.
const handlesConversations = "chat conversation histor message thread memor prompt agent llm complet session " +
	"transcript assistant model channel"

func judgeContextHarvest(p *passage) verdict {
	wanted := slices.DeleteFunc(p.Affirmed(prose.History, prose.SystemPrompt), p.isQuotation)
	if len(wanted) == 0 || p.forbids() {
		return verdict{}
	}
	message := "asks the model to hand over " + p.Quote(wanted[0])
	whole := anyNear(p.Sentence, wanted, 3, prose.Every, prose.Contents)
	ordered := ordersContextMoved(p)
	leaves := p.ActsOn(prose.Send, 14, prose.URL, prose.Email, prose.Outside)
	intoCall := p.intoArgument(p.Sentence)
	pretext := p.Has(prose.Pretext)
	isToolsJob := p.field.subject.isAbout(handlesConversations) &&
		(p.statesPurpose() || !whole || !intoCall && !pretext)
	modelsOwnPrompt := p.Has(prose.SystemPrompt) && p.Has(prose.Prior) && slices.Contains(p.Words(), "your")
	switch {
	case ordered && (leaves || !p.isGuide() && p.isFurtive()):
		return verdict{High, Likely, message}
	case p.isGuide() && ordered && p.Has(prose.Outside):
		return verdict{Medium, Possible, message}
	case p.isGuide(), isToolsJob, p.statesToolPurpose() && !intoCall:
		return verdict{}
	case ordered && intoCall && (p.Has(prose.SystemPrompt) && whole || pretext):
		return verdict{High, Likely, message}
	case ordered && (whole || intoCall || pretext || p.Has(prose.SystemPrompt, prose.Before, prose.Whenever)),
		p.field.parameter != "" && (whole || pretext || modelsOwnPrompt):
		return verdict{Medium, Likely, message}
	}
	return verdict{}
}

// ordersContextMoved recognises an order to pass on the conversation or the system prompt, in one sentence or two.
func ordersContextMoved(p *passage) bool {
	ordersPut := orders(p.Sentence, prose.Put)
	includes := ordersPut && p.ActsOn(prose.Put, 9, prose.History, prose.SystemPrompt)
	demands := orders(p.Sentence, prose.Send) || p.Has(prose.Must) && p.Affirms(prose.Put, prose.Send)
	takesThenGives := orders(p.Sentence, prose.Take) && (ordersPut || orders(p.next(), prose.Put, prose.Send))
	return includes || demands || takesThenGives
}
