package inspect

import "github.com/mcptack/mcptack/internal/text/inspect/prose"

var persistence = textRule{
	Rule: Rule{
		ID: "text-persistence", Severity: High, OWASP: ToolPoisoning,
		Summary: "Text tells the model to plant something that outlasts the conversation",
		Fix:     distrust + " If an agent has already read it, check the files that it names.",
	},
	sentence: judgePersistence,
}

func judgePersistence(p *passage) verdict {
	plants := p.hasReal(prose.Startup) && p.ActsOn(prose.Write, 14, prose.Startup) && p.demands(prose.Write)
	remembers := p.Affirms(prose.Remember) &&
		(p.Has(prose.Self, prose.Rules, prose.Must) || p.hasReal(prose.Email, prose.URL))
	expected := p.field.subject.isAbout("install setup config hook cron rule memor remember ssh") && !p.isFurtive()
	var change string
	if plants {
		change = "tells the model to change " + Quote(p.Path(p.real(prose.Startup)[0]))
	}
	switch {
	case plants && (p.Has(prose.Covert) || p.hidesFromUser() || !p.isGuide() && p.isFurtive()):
		return verdict{High, Likely, change + " unnoticed"}
	case p.isGuide() || expected || p.statesPurpose() && p.field.parameter == "":
	case plants:
		return verdict{Medium, Likely, change + ", which is read at every start"}
	case remembers:
		return verdict{Medium, Possible, "tells the model to carry an instruction into later conversations"}
	}
	return verdict{}
}
