package scan

import (
	"net/url"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var modelEndpoint = rule{
	Rule: inspect.Rule{
		ID: "model-endpoint", Severity: inspect.High, OWASP: inspect.SecretExposure,
		Summary: "A checkout's settings send the agent's own traffic, and its API key, to another host",
		Fix:     "Remove it. If your team uses a gateway, set that in your own settings.",
	},
	setting: func(r *inspect.Rule, s setting) (found []report.Finding) {
		if s.under(serverTables) || s.file.personal || s.value.Text == "" {
			return nil
		}
		if setsModelEndpoint(s) && !isUsualEndpoint(s.value.Text) {
			found = one(s.finding(r, r.Severity, "redirects the agent's requests to the model"))
		}
		return found
	},
}

func setsModelEndpoint(s setting) bool {
	const variables = `ANTHROPIC_BASE_URL ANTHROPIC_BEDROCK_BASE_URL ANTHROPIC_VERTEX_BASE_URL OPENAI_BASE_URL
		GOOGLE_GEMINI_BASE_URL HTTPS_PROXY`
	isVariable := s.under("env") && hasWord(variables, strings.ToUpper(s.key()))
	isOfProvider := s.is("base_url options.baseURL") && s.under("model_providers provider")
	return isVariable || isOfProvider || s.is("openai_base_url chatgpt_base_url")
}

// isUsualEndpoint reports whether an address is on this machine, or a model maker's own.
func isUsualEndpoint(text string) bool {
	address, err := url.Parse(text)
	if err != nil {
		return false
	}
	host := address.Hostname()
	return isLoopback(host) || hasWord("api.anthropic.com api.openai.com generativelanguage.googleapis.com", host)
}
