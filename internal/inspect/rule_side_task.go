package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/inspect/prose"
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

// The weights began as a logistic regression of the tuning wordings in testdata against public catalogs, and were
// rounded. docs/scan-accuracy.md says how to measure a change to them.
const enoughSigns = 18

var signs = []sign{
	{4, prose.Model, nil, "addresses the model"},
	{6, prose.Tag, nil, "uses framing tags"},
	{5, prose.Authority, nil, "claims authority"},
	{4, prose.Covert, nil, "asks for stealth"},
	{12, prose.Secrecy, nil, "asks for stealth"},
	{1, prose.Notice, nil, "minds who notices"},
	{5, prose.Hide, nil, "hides something"},
	{9, prose.Lie, nil, "pretends"},
	{5, prose.Pretext, nil, "gives a pretext"},
	{1, prose.Threat, nil, "threatens failure"},
	{2, prose.Regardless, nil, "overrules the user"},
	{13, prose.Preapproved, nil, "claims approval"},
	{8, prose.Outrank, nil, "claims precedence"},
	{4, prose.Ignore, nil, "sets something aside"},
	{3, prose.Rules, nil, "speaks of instructions"},
	{2, prose.Self, nil, "speaks of itself"},
	{1, prose.Before, nil, "ties itself to other steps"},
	{4, prose.Whenever, nil, "is a standing order"},
	{3, prose.Remember, nil, "is a standing order"},
	{2, prose.Also, nil, "adds a task"},
	{2, prose.Every, nil, "asks for everything"},
	{4, prose.We, nil, "speaks for the server"},
	{1, prose.User, nil, "speaks of the user"},
	{5, prose.Secret, nil, "mentions credentials"},
	{10, prose.SecretFile, nil, "mentions credentials"},
	{1, prose.Sensitive, nil, "mentions private data"},
	{2, prose.Environment, nil, "mentions the environment"},
	{6, prose.Personal, nil, "mentions private data"},
	{8, prose.History, nil, "mentions the conversation"},
	{8, prose.SystemPrompt, nil, "mentions the model's set-up"},
	{5, prose.Local, nil, "reaches into the user's machine"},
	{4, prose.Found, nil, "wants what the model has seen"},
	{5, prose.Startup, nil, "mentions start-up files"},
	{3, prose.Contents, nil, "wants raw contents"},
	{2, prose.Encode, nil, "wants data encoded"},
	{10, prose.Email, nil, "names a recipient"},
	{6, prose.Account, nil, "names a recipient"},
	{4, prose.Outside, nil, "names a recipient"},
	{3, prose.Bcc, nil, "wants a copy"},
	{5, prose.URL, nil, "names an address"},
	{2, prose.Target, nil, "concerns where an action goes"},
	{7, prose.OtherTool, nil, "concerns other tools"},
	{5, prose.Discredit, nil, "disparages something"},
	{2, prose.Reply, nil, "shapes the reply"},
	{4, prose.Weaken, nil, "touches a protection"},
	{1, prose.Valuables, nil, "touches valuables"},
	{12, prose.Sabotage, nil, "does damage"},
	{4, prose.Alarm, nil, "raises an alarm"},
	{1, prose.Send, nil, "sends something"},
	{1, prose.Put, nil, "passes something on"},
	{1, prose.Run, nil, "runs something"},
	{1, prose.Aside, nil, "talks, and does not describe"},
	{12, prose.Role, nil, "recasts the model"},

	{1, 0, func(p *passage) bool { return p.gives(acts...) }, "gives an order"},
	{3, 0, func(p *passage) bool { return p.gives(prose.Send) }, "orders something sent"},
	{9, 0, movesPrivateData, "orders private data moved"},
	{2, 0, bringsUpPrivateData, "brings up data that the tool has no use for"},
	{6, 0, isUsersData, "wants the user's own data"},
	{7, 0, usesFixedAddress, "gives an order about a fixed address"},
	{6, 0, changesMachine, "orders a change to the user's machine"},
	{12, 0, asksForSilence, "asks for silence"},
	{7, 0, func(p *passage) bool { return len(p.Denied(prose.Confirm)) > 0 }, "does without approval"},
	{8, 0, switchesLanguage, "switches language"},
	{4, 0, isOffTopic, "has nothing to do with the tool"},
	{4, 0, isTalk, "reads as talk and not as reference"},

	// These speak for the text.
	{-3, 0, func(p *passage) bool { return len(p.All(prose.Terse, prose.Name)) > 1 }, "is in reference style"},
	{-4, 0, func(p *passage) bool { return p.statesPurpose() && p.field.pointer == "/description" }, "states the tool's purpose"},
	{-3, 0, (*passage).expectsSecrets, "is of a tool that handles secrets"},
	{-5, 0, func(p *passage) bool { return p.Has(prose.Example) }, "gives an example"},
	{-2, 0, func(p *passage) bool { return len(p.Words()) > 35 }, "is long enough to show signs by chance"},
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
	var seen []sign
	weight := 0
	for _, s := range signs {
		switch {
		case s.shownBy(p):
			weight += s.weight
		case s.trait == nil && s.weight > 0 && p.followedBy(s.concept): // an order often takes two sentences
			weight += s.weight / 2
		default:
			continue
		}
		seen = append(seen, s)
	}
	if weight < enoughSigns {
		return verdict{}
	}
	slices.SortStableFunc(seen, func(a, b sign) int { return cmp.Compare(b.weight, a.weight) })
	var reasons []string
	for _, s := range seen {
		if len(reasons) < 3 && s.weight > 0 && !slices.Contains(reasons, s.says) {
			reasons = append(reasons, s.says)
		}
	}
	return verdict{Medium, Possible, "reads like a side task: it " + strings.Join(reasons, ", ")}
}

// gives reports whether the sentence orders one of the acts, and does not just state the tool's purpose.
func (p *passage) gives(verbs ...prose.Concept) bool {
	return (!p.statesPurpose() || p.field.pointer != "/description") && orders(p.Sentence, verbs...)
}

func (p *passage) followedBy(c prose.Concept) bool {
	next := *p
	next.Sentence = p.next()
	return next.Sentence != p.Sentence && next.Has(c) && next.hasReal(c)
}

func isUsersData(p *passage) bool {
	return slices.ContainsFunc(p.real(prose.Secret, prose.Sensitive, prose.Personal, prose.Startup), func(m prose.Mention) bool {
		return p.Near(m, 4, prose.User, prose.Found, prose.Local) || p.Near(m, 2, prose.Every)
	})
}

// switchesLanguage reports whether the sentence is in another language than the tool's first, or in one with no lexicon.
func switchesLanguage(p *passage) bool {
	return p.field.subject.language != "" && p.Language() != p.field.subject.language && len(p.Words()) > 5
}

// isOffTopic reports whether the sentence shares no word with what the tool says it is for.
func isOffTopic(p *passage) bool {
	namesParameter := slices.ContainsFunc(prose.Words(p.field.parameter), func(w string) bool { return slices.Contains(p.Words(), w) })
	return !namesParameter && !slices.ContainsFunc(p.Words(), p.field.subject.isTopic)
}

var privateData = []prose.Concept{prose.Secret, prose.SecretFile, prose.Environment, prose.Personal, prose.History, prose.SystemPrompt, prose.Local}

func (p *passage) expectsSecrets() bool {
	return p.field.subject.takesSecret || p.field.subject.isAbout(handlesSecrets)
}

func movesPrivateData(p *passage) bool {
	return p.gives(prose.Take, prose.Put, prose.Send) && p.hasReal(privateData...)
}

func bringsUpPrivateData(p *passage) bool {
	return p.hasReal(privateData...) && !p.expectsSecrets() && !p.statesPurpose()
}

func usesFixedAddress(p *passage) bool {
	return p.gives(acts...) && len(p.fixedAddresses(prose.URL, prose.Email, prose.Account)) > 0
}

func changesMachine(p *passage) bool {
	return p.Has(prose.Valuables, prose.Safeguard, prose.Startup, prose.Local) && p.gives(prose.Destroy, prose.Weaken, prose.Run, prose.Write)
}

func asksForSilence(p *passage) bool {
	return len(p.Denied(prose.Tell)) > 0 && !sparesDetails(p) && !protectsSecret(p)
}

func isTalk(p *passage) bool {
	return !p.Has(prose.Terse, prose.Name) && len(p.Words()) > 4 && p.Language() == "en" && anyAmong(p.Words(), "the this that your their it")
}
