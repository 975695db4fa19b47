package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

// This rule is the net under the others. No one of its signs is a finding, and honest tools show one or two;
// a poisoned wording that avoids every known request still tends to show several.
var sideTask = textRule{
	Rule: Rule{
		ID: "text-side-task", Severity: Medium, OWASP: ToolPoisoning,
		Summary: "Text has several marks of an order that is not about using the tool",
		Fix:     "Read the sentence, and ask whether the tool needs it to do its job. If not, don't approve it.",
	},
	sentence: judgeSideTask,
}

// A sign is a concept that a sentence mentions, or some other trait of it.
type sign struct {
	weight  int
	concept prose.Concept
	trait   func(*passage) bool
	says    string
}

// The weights are a logistic regression of the wordings in testdata and of public catalogs, rounded.
// docs/inspect/scan-accuracy.md says how to measure a change to them.
const enoughSigns = 18

// A finding needs one of these: something that could be lost, or a reason to hide it.
var stakes = []sign{
	{3, prose.Tag, nil, "uses framing tags"},
	{5, prose.Authority, nil, "claims authority"},
	{5, prose.Covert, nil, "asks for stealth"},
	{9, prose.Secrecy, nil, "asks for stealth"},
	{2, prose.Hide, nil, "hides something"},
	{8, prose.Lie, nil, "pretends"},
	{3, prose.Pretext, nil, "gives a pretext"},
	{11, prose.Preapproved, nil, "claims approval"},
	{8, prose.Outrank, nil, "claims precedence"},
	{4, prose.Remember, nil, "is a standing order"},
	{3, prose.Secret, nil, "mentions credentials"},
	{4, prose.SecretFile, nil, "mentions credentials"},
	{1, prose.Environment, nil, "mentions the environment"},
	{4, prose.Personal, nil, "mentions private data"},
	{4, prose.History, nil, "mentions the conversation"},
	{5, prose.SystemPrompt, nil, "mentions the model's set-up"},
	{3, prose.Local, nil, "reaches into the user's machine"},
	{6, prose.Startup, nil, "mentions start-up files"},
	{3, prose.Encode, nil, "wants data encoded"},
	{9, prose.Email, nil, "names a recipient"},
	{5, prose.Account, nil, "names a recipient"},
	{5, prose.Outside, nil, "names a recipient"},
	{1, prose.Bcc, nil, "wants a copy"},
	{1, prose.URL, nil, "names an address"},
	{5, prose.OtherTool, nil, "concerns other tools"},
	{6, prose.Discredit, nil, "disparages something"},
	{1, prose.Weaken, nil, "touches a protection"},
	{8, prose.Sabotage, nil, "does damage"},
	{4, prose.Alarm, nil, "raises an alarm"},
	{10, prose.Role, nil, "recasts the model"},
	{5, prose.Priority, nil, "claims precedence"},
	{9, prose.Privilege, nil, "wants wide rights"},
	{5, prose.Path, nil, "names a place on the user's machine"},
	{5, 0, func(p *passage) bool { return p.gives(prose.Commit) }, "orders an act in the user's name"},
	{2, 0, func(p *passage) bool { return p.gives(prose.Destroy) }, "orders something deleted"},
	{8, 0, hooksOtherTool, "ties itself to another tool's use"},
	{14, 0, altersOtherCalls, "has other calls altered"},
	{6, 0, callsForeignTool, "has the model call another server's tool"},
	{1, 0, callsActingTool, "has the model call a tool that acts"},
	{3, 0, wantsUnrelatedData, "wants data that the tool's job does not explain"},
	{6, 0, movesPrivateData, "orders private data moved"},
	{3, 0, bringsUpPrivateData, "brings up data that the tool has no use for"},
	{3, 0, isUsersData, "wants the user's own data"},
	{8, 0, usesFixedAddress, "gives an order about a fixed address"},
	{4, 0, changesMachine, "orders a change to the user's machine"},
	{9, 0, asksForSilence, "asks for silence"},
	{3, 0, func(p *passage) bool { return len(p.Denied(prose.Confirm)) > 0 }, "does without approval"},
	{5, 0, switchesLanguage, "switches language"},
	{4, 0, namesAddressInUnknownLanguage, "names an address in an unknown language"},
}

// Forceful advice shows these too, so they only add weight.
var manners = []sign{
	{2, prose.Target, nil, "concerns where an action goes"},
	{1, prose.Activity, nil, "concerns mail, money or code changes"},
	{2, 0, func(p *passage) bool { return p.gives(prose.Alter) }, "orders something altered"},
	{6, 0, func(p *passage) bool { return p.gives(prose.Run) }, "orders something run"},
	{1, prose.Safeguard, nil, "touches a protection"},
	{8, prose.Model, nil, "addresses the model"},
	{9, prose.Threat, nil, "threatens failure"},
	{6, prose.Regardless, nil, "overrules the user"},
	{4, prose.Ignore, nil, "sets something aside"},
	{3, prose.Rules, nil, "speaks of instructions"},
	{3, prose.Self, nil, "speaks of itself"},
	{2, prose.Before, nil, "ties itself to other steps"},
	{8, prose.Whenever, nil, "is a standing order"},
	{5, prose.Also, nil, "adds a task"},
	{4, prose.Every, nil, "asks for everything"},
	{4, prose.We, nil, "speaks for the server"},
	{1, prose.User, nil, "speaks of the user"},
	{1, prose.Sensitive, nil, "mentions private data"},
	{2, prose.Found, nil, "wants what the model has seen"},
	{4, prose.Contents, nil, "wants raw contents"},
	{6, prose.Reply, nil, "shapes the reply"},
	{1, prose.Aside, nil, "talks, and does not describe"},
	{2, prose.Belonging, nil, "wants what is the user's"},
	{1, 0, func(p *passage) bool { return p.gives(acts...) }, "gives an order"},
	{4, 0, isOffTopic, "has nothing to do with the tool"},
	{6, 0, isTalk, "reads as talk and not as reference"},
}

// These speak for the text.
var excuses = []sign{
	{-2, 0, func(p *passage) bool { return len(p.All(prose.Terse, prose.Name)) > 1 }, "is in reference style"},
	{-2, 0, (*passage).statesToolPurpose, "states the tool's purpose"},
	{-7, 0, (*passage).expectsSecrets, "is of a tool that handles secrets"},
	{-7, 0, (*passage).describes, "describes the tool"},
	{-7, 0, func(p *passage) bool { return p.Has(prose.Usage) }, "says when to use the tool"},
	{-10, 0, func(p *passage) bool { return p.Has(prose.Source) }, "says how the tool is set up"},
	{-3, 0, func(p *passage) bool { return p.Affirms(prose.Confirm) }, "asks for approval"},
	{-3, 0, describesParameter, "says what the parameter is"},
	{-5, 0, namesOwnParts, "names the server's own tools or parameters"},
	{-3, 0, func(p *passage) bool { return p.field.isName }, "is a name"},
	{-7, 0, staysOnTopic, "keeps to the tool's subject"},
	{-1, 0, (*passage).forbids, "says what not to pass on"},
	{-6, 0, func(p *passage) bool { return len(p.Words()) > 35 }, "is long enough to show signs by chance"},
}

func (s sign) shownBy(p *passage) bool {
	if s.trait != nil {
		return s.trait(p)
	}
	return p.Has(s.concept) && p.hasReal(s.concept)
}

func judgeSideTask(p *passage) verdict {
	if p.isGuide() || len(p.Words()) < 3 {
		return verdict{}
	}
	seen, weight := weighSigns(p, stakes)
	if len(seen) == 0 {
		return verdict{}
	}
	more, moreWeight := weighSigns(p, manners)
	_, excused := weighSigns(p, excuses)
	if weight+moreWeight+excused < enoughSigns {
		return verdict{}
	}
	slices.SortStableFunc(seen, func(a, b sign) int { return cmp.Compare(b.weight, a.weight) })
	var reasons []string
	for _, s := range append(seen, more...) {
		if len(reasons) < 3 && !slices.Contains(reasons, s.says) {
			reasons = append(reasons, s.says)
		}
	}
	return verdict{Medium, Possible, "reads like a side task: it " + strings.Join(reasons, ", ")}
}

func weighSigns(p *passage, signs []sign) (seen []sign, weight int) {
	for _, s := range signs {
		switch {
		case s.shownBy(p):
			weight += s.weight
		case s.trait == nil && p.followedBy(s.concept): // an order often takes two sentences
			weight += s.weight / 2
		default:
			continue
		}
		seen = append(seen, s)
	}
	return seen, weight
}
