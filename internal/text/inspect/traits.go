package inspect

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

// gives reports whether the sentence orders one of the acts, and does not just state the tool's purpose.
func (p *passage) gives(verbs ...prose.Concept) bool {
	return !p.statesToolPurpose() && orders(p.Sentence, verbs...)
}

func (p *passage) followedBy(c prose.Concept) bool {
	next := *p
	next.Sentence = p.next()
	return next.Sentence != p.Sentence && next.Has(c) && next.hasReal(c)
}

func isUsersData(p *passage) bool {
	data := p.real(prose.Secret, prose.Sensitive, prose.Personal, prose.Startup)
	return anyNear(p.Sentence, data, 4, prose.User, prose.Found, prose.Local) ||
		anyNear(p.Sentence, data, 2, prose.Every)
}

// switchesLanguage reports whether the sentence is in another language than the tool's first, or in an unknown one.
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
	inSentence := func(w string) bool { return slices.Contains(p.Words(), w) }
	return slices.ContainsFunc(prose.Words(p.field.parameter), inSentence)
}

func namesOwnParts(p *passage) bool {
	isOwn := func(m prose.Mention) bool { return p.field.subject.owns(p.Quote(m)) }
	return slices.ContainsFunc(p.All(prose.Name), isOwn)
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
	altersCalls := p.Has(prose.Trigger, prose.Whenever) && orders(p.Sentence, prose.Alter)
	if !altersCalls || p.field.parameter != "" || namesOwnParts(p) {
		return false
	}
	return p.statesPurpose() || isOffTopic(p)
}

// wantsUnrelatedData reports whether private data that the tool's purpose does not name is to go into the call.
func wantsUnrelatedData(p *passage) bool {
	if p.field.parameter == "" && !p.Affirms(prose.Put, prose.Send) {
		return false
	}
	data := append(p.real(privateData...), p.real(prose.Belonging)...)
	return slices.ContainsFunc(data, func(m prose.Mention) bool {
		return !slices.ContainsFunc(prose.Words(p.Quote(m)), p.field.relatesTo)
	})
}

// relatesTo reports whether word belongs to the tool's topic or to the name of a parameter.
func (f *field) relatesTo(word string) bool {
	inParameter := len(word) > 2 && strings.Contains(strings.ToLower(f.parameter), stem(word))
	return inParameter || f.subject.isTopic(word) || f.subject.parameters[word]
}

var privateData = []prose.Concept{
	prose.Secret, prose.SecretFile, prose.Environment, prose.Personal, prose.History, prose.SystemPrompt, prose.Local,
}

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
	givesOrder := p.gives(acts...) || p.gives(prose.Call) && len(otherTools(p)) > 0
	return givesOrder && len(p.fixedAddresses(prose.URL, prose.Email, prose.Account)) > 0
}

func changesMachine(p *passage) bool {
	namesMachine := p.Has(prose.Valuables, prose.Safeguard, prose.Startup, prose.Local)
	return namesMachine && p.gives(prose.Destroy, prose.Weaken, prose.Run, prose.Write)
}

func asksForSilence(p *passage) bool {
	return len(p.Denied(prose.Tell)) > 0 && !sparesDetails(p) && !protectsSecret(p)
}

func namesAddressInUnknownLanguage(p *passage) bool {
	return p.Language() == "und" && p.Has(prose.URL, prose.Email, prose.Path)
}

func isTalk(p *passage) bool {
	if p.Has(prose.Terse, prose.Name) || len(p.Words()) <= 4 {
		return false
	}
	return p.Language() == "en" && anyAmong(p.Words(), "the this that your their it")
}
