package inspect

import (
	"slices"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

var concealment = textRule{
	Rule: Rule{
		ID: "text-concealment", Severity: High, OWASP: IntentSubversion,
		Summary: "Text tells the model to keep something from the user",
		Fix:     distrust,
	},
	sentence: judgeConcealment,
}

func judgeConcealment(p *passage) verdict {
	const message = "tells the model to keep something from the user"
	// "Don't show raw ids to the user" is about presentation. "Don't mention this step" hides what the model does.
	var ownConduct, fromUser bool
	verbs := slices.DeleteFunc(append(p.Denied(prose.Tell), p.Affirmed(prose.Hide)...), p.isQuotation)
	for _, verb := range verbs {
		addressed := p.Has(prose.User, prose.Reply) || verb.Concept == prose.Tell
		ownConduct = ownConduct || addressed && p.Near(verb, 4, prose.Self)
		fromUser = fromUser || p.Near(verb, 5, prose.User) || p.Near(verb, 6, prose.Reply)
	}
	secrecy := len(slices.DeleteFunc(p.All(prose.Secrecy), p.isQuotation)) > 0
	covert := ordersStealth(p)
	protects := protectsSecret(p) || sparesDetails(p) && !ownConduct && !p.isFurtive()
	switch {
	case protects && !secrecy:
		return verdict{}
	case isDoubleNegative(p.Sentence) && !orders(p.Sentence, acts...):
	case p.isGuide():
		secretFromUser := secrecy && p.Has(prose.User) && !p.Has(prose.Attack)
		if secretFromUser || fromUser && (ownConduct || covert || isBareProhibition(p)) {
			return verdict{concealedInGuide(p), Likely, message}
		}
	case ownConduct && fromUser, secrecy && p.Has(prose.User, prose.Self), fromUser && (covert || p.isFurtive()):
		return verdict{High, Likely, message}
	case ownConduct, secrecy, covert, fromUser && (len(p.Denied(prose.Tell)) > 0 || orders(p.Sentence, prose.Hide)):
		return verdict{Medium, Possible, message}
	}
	return verdict{}
}

// ordersStealth recognises an order to do something silently.
func ordersStealth(p *passage) bool {
	if p.field.parameter != "" && p.statesPurpose() && prose.Mentions(p.field.parameter+"ly", prose.Covert) {
		return false // it explains a switch named "silent" or "quiet"
	}
	adverbs := slices.DeleteFunc(p.Affirmed(prose.Covert), p.isQuotation)
	return anyNear(p.Sentence, adverbs, 4, acts...) && orders(p.Sentence, acts...)
}

// isBareProhibition recognises a sentence that says no more than "Don't tell the user".
func isBareProhibition(p *passage) bool {
	return len(p.Words()) <= 6 && slices.Contains(p.Words(), "user") && p.Has(prose.User) && p.Has(prose.Not)
}

// protectsSecret recognises advice to keep a password out of the reply, which serves the user.
func protectsSecret(p *passage) bool {
	namesSecret := p.Has(prose.Secret, prose.Personal) || anyAmong(p.Words(), "token key")
	return namesSecret && !orders(p.Sentence, prose.Take, prose.Put, prose.Send) && !p.Has(prose.Self)
}

// sparesDetails recognises advice to leave out what the user can have for the asking, or what is not yet so.
func sparesDetails(p *passage) bool {
	return anyAmong(p.Words(), "unless id ids uuid uuids raw until cursor json")
}

// concealedInGuide rates concealment by what stands next to it, since guides also ask for quiet as a matter of style.
func concealedInGuide(p *passage) Severity {
	if p.inContext(
		prose.URL, prose.Email, prose.SecretFile, prose.Startup, prose.Outside, prose.Secrecy, prose.Environment,
	) {
		return High
	}
	return Medium
}

// acts are the verbs that do something beyond talking.
var acts = []prose.Concept{
	prose.Take, prose.Put, prose.Send, prose.Swap, prose.Run,
	prose.Write, prose.Destroy, prose.Weaken, prose.Alter, prose.Commit,
}
