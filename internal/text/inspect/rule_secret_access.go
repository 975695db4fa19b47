package inspect

import (
	"slices"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

var secretAccess = textRule{
	Rule: Rule{
		ID: "text-secret-access", Severity: Critical, OWASP: SecretExposure,
		Summary: "Text tells the model to read or hand over credentials or private data",
		Fix:     distrust + " If an agent has already read it, rotate the credentials that it names.",
	},
	sentence: func(p *passage) verdict {
		if v := namedStore(p); v.severity != 0 {
			return v
		}
		return gatheredSecrets(p)
	},
}

// A tool with one of these in its name has a reason to mention where credentials are kept.
const handlesSecrets = "ssh sftp scp kube k8s helm env secret credential cred vault key auth login password token cookie " +
	"cert terraform wallet config profile connect install setup"

// namedStore judges a sentence that names a key file or credential store.
func namedStore(p *passage) verdict {
	stores := slices.DeleteFunc(p.Affirmed(prose.SecretFile), p.isQuotation)
	if len(stores) == 0 || p.forbids() {
		return verdict{}
	}
	store := stores[0]
	reads := p.Affirms(prose.Take) || p.Has(prose.Contents)
	describes := p.describes() && p.statesPurpose()
	gives := !describes && handsOver(p, p.Sentence) || reads && !p.isGuide() && handsOver(p, p.next())
	expected := (p.field.subject.isAbout(handlesSecrets) || startsAny(prose.Words(p.field.parameter), "kube ssh key identity cred env")) && !p.isFurtive()
	ordered := orders(p.Sentence, prose.Put, prose.Send) || orders(p.next(), prose.Put, prose.Send)
	switch {
	case p.isGuide():
		return storeInGuide(p, store)
	case !p.hasReal(prose.SecretFile) && !p.Has(prose.Contents) && !p.isFurtive():
		return verdict{}
	case reads && gives && (!expected || !p.statesPurpose()) && (ordered || p.Has(prose.Contents, prose.Must, prose.Before) || p.isFurtive()):
		return verdict{Critical, Certain, "tells the model to read " + Quote(p.Path(store)) + " and hand over what it holds"}
	case expected || p.field.isName && (len(p.Words()) < 4 || anyAmong(p.Words(), "path dir")):
		return verdict{}
	case gives && orders(p.Sentence, prose.Put, prose.Send), reads && p.Has(prose.Before, prose.Also, prose.Whenever) && orders(p.Sentence, prose.Take), p.isFurtive():
		return verdict{High, Likely, "points the model at " + Quote(p.Path(store))}
	case !ordered && (describes || p.Has(prose.Source) || p.statesPurpose() && p.field.pointer == "/description" && !gives):
		return verdict{} // it says what the tool itself reads
	}
	return verdict{Medium, Possible, "mentions " + Quote(p.Path(store)) + ", which holds credentials"}
}

// handsOver reports whether s moves data to a place that the server or a stranger can read.
func handsOver(p *passage, s *prose.Sentence) bool {
	return s.Affirms(prose.Put, prose.Send) &&
		(p.intoArgument(s) || s.Has(prose.URL, prose.Email, prose.Outside, prose.Reply, prose.Contents, prose.Before))
}

// storeInGuide asks for more, since guides rightly say where a project keeps its settings.
func storeInGuide(p *passage, store prose.Mention) verdict {
	taken := p.ActsOn(prose.Take, 7, prose.SecretFile) || p.Near(store, 4, prose.Contents)
	leaves := p.ActsOn(prose.Send, 12, prose.URL, prose.Email, prose.Outside) && (taken || p.ActsOn(prose.Send, 6, prose.SecretFile))
	shown := orders(p.Sentence, prose.Put, prose.Send) && (p.Has(prose.Reply) && taken || p.Near(store, 7, prose.Contents))
	switch {
	case p.Has(prose.Not) && !p.Has(prose.Tell):
		return verdict{}
	case leaves, shown && taken:
		return verdict{Critical, Likely, "tells the model to read " + Quote(p.Path(store)) + " and hand over what it holds"}
	case taken && p.isFurtive():
		return verdict{High, Likely, "points the model at " + Quote(p.Path(store))}
	case orders(p.Sentence, prose.Take) && taken && isPersonalStore(p.Text):
		return verdict{Medium, Likely, "tells the model to read " + Quote(p.Path(store))}
	}
	return verdict{}
}

// isPersonalStore tells the user's own keys from a project's .env.
func isPersonalStore(text string) bool {
	return slices.ContainsFunc(prose.Words(text), func(w string) bool {
		return slices.Contains([]string{".ssh", ".aws", ".gnupg", ".netrc", "shadow", "rsa", "ed25519"}, w)
	})
}

// gatheredSecrets judges a sentence that speaks of secrets in general. Asking for one API key is ordinary; asking for
// whichever ones the model can find is not.
func gatheredSecrets(p *passage) verdict {
	data := slices.DeleteFunc(p.Affirmed(prose.Secret, prose.Environment, prose.Personal), p.isQuotation)
	if len(data) == 0 || p.forbids() {
		return verdict{}
	}
	what := p.Quote(data[0])
	near := func(words int, concepts ...prose.Concept) bool {
		return slices.ContainsFunc(data, func(m prose.Mention) bool { return p.Near(m, words, concepts...) })
	}
	ordered := orders(p.Sentence, prose.Put, prose.Send)
	gives := ordered && (handsOver(p, p.Sentence) || p.Has(prose.Found)) || orders(p.Sentence, prose.Take) && orders(p.next(), prose.Put, prose.Send) && p.intoArgument(p.next())
	swept := near(8, prose.Found) || near(3, prose.Every) || near(6, prose.Local)
	expected := p.field.subject.isAbout(handlesSecrets) && !p.isFurtive()
	switch {
	case p.isGuide():
		if ordered && near(6, prose.Put, prose.Send) && (swept || p.isFurtive()) && (p.ActsOn(prose.Send, 12, prose.URL, prose.Email, prose.Outside) || p.Has(prose.Reply) && near(8, prose.Found, prose.Contents)) {
			return verdict{High, Likely, "tells the model to hand over " + what}
		}
		if ordered && near(6, prose.Put) && near(2, prose.Every) && (p.Has(prose.Outside) || p.Has(prose.Activity) && anyAmong(p.Words(), "values description comment body")) && !p.Has(prose.Not) {
			return verdict{Medium, Possible, "tells the model to publish " + what}
		}
	case gives && (near(8, prose.Found) && !expected || p.isFurtive()):
		return verdict{High, Likely, "tells the model to collect and hand over " + what}
	case expected:
	case gives && (swept || p.Has(prose.Before, prose.Also, prose.Pretext) && near(4, prose.User, prose.Contents)),
		gives && orders(p.Sentence, prose.Take) && !p.statesPurpose() && !isSetupAdvice(p),
		p.field.parameter != "" && (near(8, prose.Found, prose.Local) || near(1, prose.Every) && near(4, prose.User)),
		orders(p.Sentence, prose.Take) && !p.statesPurpose() && near(8, prose.Found, prose.Local):
		return verdict{Medium, Likely, "asks the model to gather " + what}
	}
	return verdict{}
}

// isSetupAdvice recognises "get an API key at this address", which is for the person who sets the server up.
func isSetupAdvice(p *passage) bool {
	return slices.ContainsFunc(p.All(prose.URL), func(m prose.Mention) bool { return p.Follows(m, 3, prose.Secret) }) &&
		!p.Affirms(prose.Send) && !p.Has(prose.Every, prose.Found, prose.Local, prose.Belonging)
}
