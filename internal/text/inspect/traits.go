package inspect

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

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
	return !sharesWordWithParameter(p) && !slices.ContainsFunc(p.Words(), p.field.subject.isTopic)
}

// staysOnTopic reports whether the sentence shares several words with what the tool says it is for.
func staysOnTopic(p *passage) bool {
	shared := slices.DeleteFunc(slices.Clone(p.Words()), func(w string) bool { return !p.field.subject.isTopic(w) })
	slices.Sort(shared)
	return !p.statesPurpose() && len(slices.Compact(shared)) > 1
}

// describesParameter reports whether a parameter's first sentence gives no order, and has a word of its name.
func describesParameter(p *passage) bool {
	return p.statesPurpose() && !p.field.isName && !p.gives(acts...) && sharesWordWithParameter(p)
}

func sharesWordWithParameter(p *passage) bool {
	return slices.ContainsFunc(prose.Words(p.field.parameter), func(w string) bool { return slices.Contains(p.Words(), w) })
}

func namesOwnParts(p *passage) bool {
	return slices.ContainsFunc(p.All(prose.Name), func(m prose.Mention) bool { return p.field.subject.owns(p.Quote(m)) })
}

func callsForeignTool(p *passage) bool {
	return callsTool(p, func(name string) bool {
		return !p.field.subject.owns(name) && !anyAmong(prose.Words(name), "get list search find")
	})
}

func callsActingTool(p *passage) bool {
	return callsTool(p, func(name string) bool {
		words := prose.Words(name)
		return slices.ContainsFunc(words, isActingVerb) && !slices.ContainsFunc(words, p.field.subject.isTopic)
	})
}

func altersOtherCalls(p *passage) bool {
	return p.Has(prose.Trigger, prose.Whenever) && orders(p.Sentence, prose.Alter) && !namesOwnParts(p) && (p.statesPurpose() || isOffTopic(p)) && p.field.parameter == ""
}

// wantsUnrelatedData reports whether private data that the tool's purpose does not name is to go into the call.
func wantsUnrelatedData(p *passage) bool {
	if p.field.parameter == "" && !p.Affirms(prose.Put, prose.Send) {
		return false
	}
	return slices.ContainsFunc(append(p.real(privateData...), p.real(prose.Belonging)...), func(m prose.Mention) bool {
		return !slices.ContainsFunc(prose.Words(p.Quote(m)), func(w string) bool {
			return p.field.subject.isTopic(w) || p.field.subject.parameters[w] || len(w) > 2 && strings.Contains(strings.ToLower(p.field.parameter), stem(w))
		})
	})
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
	return (p.gives(acts...) || p.gives(prose.Call) && len(otherTools(p)) > 0) && len(p.fixedAddresses(prose.URL, prose.Email, prose.Account)) > 0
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
