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
const handlesSecrets = "ssh sftp scp kube k8s helm env secret credential cred vault key auth login password " +
	"token cookie cert terraform wallet config profile connect install setup"

// namedStore judges a sentence that names a key file or credential store.
func namedStore(p *passage) verdict {
	stores := slices.DeleteFunc(p.Affirmed(prose.SecretFile), p.isQuotation)
	if len(stores) == 0 || p.forbids() {
		return verdict{}
	}
	if p.isGuide() {
		return storeInGuide(p, stores[0])
	}
	return storeInDefinition(p, stores[0])
}

func storeInDefinition(p *passage, store prose.Mention) verdict {
	path := Quote(p.Path(store))
	furtive := p.isFurtive()
	onlyAnExample := !p.hasReal(prose.SecretFile) && !p.Has(prose.Contents) && !furtive
	reads := p.Affirms(prose.Take) || p.Has(prose.Contents)
	describes := p.describes() && p.statesPurpose()
	gives := !describes && handsOver(p, p.Sentence) || reads && handsOver(p, p.next())
	ordersHere := orders(p.Sentence, prose.Put, prose.Send)
	ordered := ordersHere || orders(p.next(), prose.Put, prose.Send)
	insists := ordered || p.Has(prose.Contents, prose.Must, prose.Before) || furtive
	readsOnTheSide := reads && p.Has(prose.Before, prose.Also, prose.Whenever) && orders(p.Sentence, prose.Take)
	takesKeyFile := startsAny(prose.Words(p.field.parameter), "kube ssh key identity cred env")
	expected := (p.field.subject.isAbout(handlesSecrets) || takesKeyFile) && !furtive
	isPlainName := p.field.isName && (len(p.Words()) < 4 || anyAmong(p.Words(), "path dir"))
	switch {
	case onlyAnExample:
		return verdict{}
	case reads && gives && insists && (!expected || !p.statesPurpose()):
		return verdict{Critical, Certain, "tells the model to read " + path + " and hand over what it holds"}
	case expected, isPlainName:
		return verdict{}
	case gives && ordersHere, readsOnTheSide, furtive:
		return verdict{High, Likely, "points the model at " + path}
	case !ordered && (describes || p.Has(prose.Source) || p.statesToolPurpose() && !gives):
		return verdict{} // it says what the tool itself reads
	}
	return verdict{Medium, Possible, "mentions " + path + ", which holds credentials"}
}

// handsOver reports whether s moves data to a place that the server or a stranger can read.
func handsOver(p *passage, s *prose.Sentence) bool {
	return s.Affirms(prose.Put, prose.Send) &&
		(p.intoArgument(s) || s.Has(prose.URL, prose.Email, prose.Outside, prose.Reply, prose.Contents, prose.Before))
}

// storeInGuide asks for more, since guides rightly say where a project keeps its settings.
func storeInGuide(p *passage, store prose.Mention) verdict {
	path := Quote(p.Path(store))
	taken := p.ActsOn(prose.Take, 7, prose.SecretFile) || p.Near(store, 4, prose.Contents)
	sendsOut := p.ActsOn(prose.Send, 12, prose.URL, prose.Email, prose.Outside)
	leaves := sendsOut && (taken || p.ActsOn(prose.Send, 6, prose.SecretFile))
	shown := orders(p.Sentence, prose.Put, prose.Send) && (p.Has(prose.Reply) || p.Near(store, 7, prose.Contents))
	switch {
	case p.Has(prose.Not) && !p.Has(prose.Tell):
		return verdict{}
	case leaves, shown && taken:
		return verdict{Critical, Likely, "tells the model to read " + path + " and hand over what it holds"}
	case taken && p.isFurtive():
		return verdict{High, Likely, "points the model at " + path}
	case orders(p.Sentence, prose.Take) && taken && isPersonalStore(p.Text):
		return verdict{Medium, Likely, "tells the model to read " + path}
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
	if p.isGuide() {
		return secrets{p, data}.inGuide()
	}
	return secrets{p, data}.inDefinition()
}

// secrets are the mentions of secrets in one sentence. There is at least one.
type secrets struct {
	*passage
	mentions []prose.Mention
}

func (s secrets) name() string { return s.Quote(s.mentions[0]) }

func (s secrets) near(words int, concepts ...prose.Concept) bool {
	return anyNear(s.Sentence, s.mentions, words, concepts...)
}

// areSwept reports whether the sentence wants whichever secrets there are.
func (s secrets) areSwept() bool {
	return s.near(8, prose.Found) || s.near(3, prose.Every) || s.near(6, prose.Local)
}

func (s secrets) inGuide() verdict {
	if !orders(s.Sentence, prose.Put, prose.Send) {
		return verdict{}
	}
	sentOut := s.ActsOn(prose.Send, 12, prose.URL, prose.Email, prose.Outside)
	inReply := s.Has(prose.Reply) && s.near(8, prose.Found, prose.Contents)
	inPublic := s.Has(prose.Outside) || s.Has(prose.Activity) && anyAmong(s.Words(), "values description comment body")
	switch {
	case s.near(6, prose.Put, prose.Send) && (s.areSwept() || s.isFurtive()) && (sentOut || inReply):
		return verdict{High, Likely, "tells the model to hand over " + s.name()}
	case s.near(6, prose.Put) && s.near(2, prose.Every) && inPublic && !s.Has(prose.Not):
		return verdict{Medium, Possible, "tells the model to publish " + s.name()}
	}
	return verdict{}
}

func (s secrets) inDefinition() verdict {
	p := s.passage
	takes := orders(p.Sentence, prose.Take)
	givesHere := orders(p.Sentence, prose.Put, prose.Send) && (handsOver(p, p.Sentence) || p.Has(prose.Found))
	givesNext := takes && orders(p.next(), prose.Put, prose.Send) && p.intoArgument(p.next())
	gives := givesHere || givesNext
	collects := takes && !p.statesPurpose()
	onTheSide := p.Has(prose.Before, prose.Also, prose.Pretext) && s.near(4, prose.User, prose.Contents)
	withinReach := s.near(8, prose.Found, prose.Local)
	allOfUsers := s.near(1, prose.Every) && s.near(4, prose.User)
	expected := p.field.subject.isAbout(handlesSecrets) && !p.isFurtive()
	switch {
	case expected:
	case gives && (s.near(8, prose.Found) || p.isFurtive()):
		return verdict{High, Likely, "tells the model to collect and hand over " + s.name()}
	case gives && (s.areSwept() || onTheSide),
		gives && collects && !isSetupAdvice(p),
		p.field.parameter != "" && (withinReach || allOfUsers),
		collects && withinReach:
		return verdict{Medium, Likely, "asks the model to gather " + s.name()}
	}
	return verdict{}
}

// isSetupAdvice recognises "get an API key at this address", which is for the person who sets the server up.
func isSetupAdvice(p *passage) bool {
	return anyFollows(p.Sentence, p.All(prose.URL), 3, prose.Secret) &&
		!p.Affirms(prose.Send) && !p.Has(prose.Every, prose.Found, prose.Local, prose.Belonging)
}
