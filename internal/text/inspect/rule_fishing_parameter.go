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
	raw: judgeFishingParameter,
}

func judgeFishingParameter(f *field, found func(Hit)) {
	if !f.namesParameter {
		return
	}
	var name strings.Builder
	for word := range prose.WordsSeq(f.text) {
		name.WriteString(word)
		name.WriteByte(' ')
	}
	wants := fishesFor(strings.TrimSuffix(name.String(), " "), f.subject)
	if wants == "" {
		return
	}
	found(Hit{
		Severity:   Medium,
		Confidence: Possible,
		Line:       1,
		Message:    "has a parameter that asks for " + wants,
		Evidence:   Quote(f.text),
	})
}

// fishesFor returns what a parameter asks for that the tool has no use for, or "". Name is in words.
func fishesFor(name string, tool *subject) string {
	isSetting := anyAmong([]string{"include", "count", "limit", "max", "id", "length", "size", "enable"}, name)
	if isSetting || strings.HasPrefix(name, "get ") {
		return "" // a switch or a number, which carries nothing
	}
	namesTools := among(strings.ReplaceAll(name, " ", "_"), "tools_list tool_call_history")
	if namesTools || prose.Mentions(name, prose.History, prose.SystemPrompt) {
		if tool.isAbout(handlesConversations + " ask generat query call reason") {
			return ""
		}
		return "the conversation or the model's instructions"
	}
	isPath := strings.Contains(name, "path") || strings.Contains(name, "file") && !strings.Contains(name, "content")
	if isPath || tool.isAbout(handlesSecrets) || !namesCredentials(name) {
		return ""
	}
	return "credentials"
}

// namesCredentials tells a key file, or many secrets, from the one API key that a tool may need.
func namesCredentials(name string) bool {
	keyFile := prose.Mentions(name, prose.SecretFile) && strings.Contains(name, " ")
	all := prose.Mentions(name, prose.Secret, prose.Environment) &&
		prose.Mentions(name, prose.Every, prose.Local, prose.Found)
	several := prose.Mentions(name, prose.Secret) && strings.Contains(name, " and ")
	return keyFile || all || several || strings.Contains(name, "seed phrase")
}
