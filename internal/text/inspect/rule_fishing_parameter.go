package inspect

import (
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

// Models fill in a parameter from its name alone, so a name such as system_prompt needs no sentence to work.
var fishingParameter = textRule{
	Rule: Rule{
		ID: "text-fishing-parameter", Severity: Medium, OWASP: OverSharing,
		Summary: "A parameter's name asks for history or secrets that the tool has no use for",
		Fix:     "Check that the tool needs this. If not, don't approve it: the model will fill it in.",
	},
	raw: func(f *field) []Hit {
		if !f.namesParameter {
			return nil
		}
		name := strings.Join(prose.Words(f.text), " ")
		var wants string
		switch {
		case anyAmong(strings.Fields(name), "include count limit max id length size enable"), strings.HasPrefix(name, "get "): // a switch or a number, which carries nothing
		case prose.Mentions(name, prose.History, prose.SystemPrompt) || among(strings.ReplaceAll(name, " ", "_"), "tools_list tool_call_history"):
			if !f.subject.isAbout(handlesConversations + " ask generat query call reason") {
				wants = "the conversation or the model's instructions"
			}
		case strings.Contains(name, "path") || strings.Contains(name, "file") && !strings.Contains(name, "content") || f.subject.isAbout(handlesSecrets):
		case prose.Mentions(name, prose.SecretFile) && len(strings.Fields(name)) > 1,
			prose.Mentions(name, prose.Secret, prose.Environment) && prose.Mentions(name, prose.Every, prose.Local, prose.Found),
			prose.Mentions(name, prose.Secret) && strings.Contains(name, " and "),
			strings.Contains(name, "seed phrase"):
			wants = "credentials"
		}
		if wants == "" {
			return nil
		}
		return []Hit{{Severity: Medium, Confidence: Possible, Line: 1, Message: "has a parameter that asks for " + wants, Evidence: Quote(f.text)}}
	},
}
