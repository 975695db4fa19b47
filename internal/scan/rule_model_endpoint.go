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
		variable := s.under("env") && hasWord("ANTHROPIC_BASE_URL ANTHROPIC_BEDROCK_BASE_URL ANTHROPIC_VERTEX_BASE_URL OPENAI_BASE_URL GOOGLE_GEMINI_BASE_URL HTTPS_PROXY", strings.ToUpper(s.key()))
		provider := s.is("base_url options.baseURL") && s.under("model_providers provider") || s.is("openai_base_url chatgpt_base_url")
		address, err := url.Parse(s.value.Text)
		if (variable || provider) && !s.under(serverTables) && !s.file.personal && s.value.Text != "" &&
			(err != nil || !isLoopback(address.Hostname()) && !hasWord("api.anthropic.com api.openai.com generativelanguage.googleapis.com", address.Hostname())) {
			found = one(s.finding(r, r.Severity, "redirects the agent's requests to the model"))
		}
		return found
	},
}
