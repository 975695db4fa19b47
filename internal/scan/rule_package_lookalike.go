package scan

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/inspect/unveil"
	"github.com/mcptack/mcptack/internal/ui/report"
)

var packageLookalike = rule{
	Rule: inspect.Rule{
		ID: "package-lookalike", Severity: inspect.High, OWASP: inspect.SupplyChain,
		Summary: "A package's name is one slip away from a well-known server's",
		Fix:     "Check the name against the project's own documentation before anything installs it.",
	},
	entry: func(r *inspect.Rule, e *entry) (found []report.Finding) {
		for _, p := range e.registryPackages() {
			name, original := p.CanonicalName(), imitatedBy(p)
			if original == "" {
				continue
			}
			severity := inspect.High
			if scope, _, isScoped := strings.Cut(name, "/"); isScoped && strings.HasPrefix(original, scope+"/") {
				severity = inspect.Medium // only the scope's owner could publish it, so it is a slip and no trap
			}
			found = append(found, guess(e.finding(r, severity, "runs "+name+", which looks like "+original)))
		}
		return found
	},
}

const (
	knownNPM = `@modelcontextprotocol/server-filesystem @modelcontextprotocol/server-memory
		@modelcontextprotocol/server-everything @modelcontextprotocol/server-github @modelcontextprotocol/server-gitlab
		@modelcontextprotocol/server-slack @modelcontextprotocol/server-postgres @modelcontextprotocol/server-puppeteer
		@modelcontextprotocol/server-brave-search @modelcontextprotocol/server-google-maps
		@modelcontextprotocol/server-gdrive @modelcontextprotocol/server-redis
		@modelcontextprotocol/server-sequential-thinking @modelcontextprotocol/inspector @playwright/mcp
		@upstash/context7-mcp @notionhq/notion-mcp-server @supabase/mcp-server-supabase @sentry/mcp-server @stripe/mcp
		@azure/mcp @shopify/dev-mcp @browsermcp/mcp @executeautomation/playwright-mcp-server
		@wonderwhy-er/desktop-commander @smithery/cli chrome-devtools-mcp mcp-remote firecrawl-mcp tavily-mcp resend-mcp
		exa-mcp-server figma-developer-mcp mongodb-mcp-server task-master-ai supergateway`
	knownPython = `mcp-server-fetch mcp-server-git mcp-server-time mcp-server-sqlite mcp-server-sentry mcp-atlassian
		mcp-proxy fastmcp markitdown-mcp postgres-mcp blender-mcp awslabs-aws-documentation-mcp-server`
)

// imitatedBy returns the well-known package that p could be taken for, or "".
func imitatedBy(p launch.Package) string {
	known := strings.Fields(knownNPM)
	if p.Registry == launch.PyPI {
		known = strings.Fields(knownPython)
	}
	name := p.CanonicalName()
	if slices.Contains(known, name) {
		return ""
	}
	for _, original := range known {
		if imitates(name, original) {
			return original
		}
	}
	return ""
}

// imitates reports whether name could be taken for known. Any name in a near scope could.
func imitates(name, known string) bool {
	scope, _, isScoped := strings.Cut(name, "/")
	knownScope, _, _ := strings.Cut(known, "/")
	bare := strings.NewReplacer("@", "", "/", "", "-", "", "_", "", ".", "").Replace
	if isScoped && scope != knownScope && len(knownScope) >= 10 && oneEditApart(bare(scope), bare(knownScope)) {
		return true
	}
	name = unveil.Skeleton(name)
	if bare(name) == bare(known) {
		return true
	}
	if !oneEditApart(bare(name), bare(known)) {
		return false
	}
	// Short names differ by one letter in all innocence: exa, eva.
	distinctive := strings.NewReplacer("mcp", "", "server", "").Replace(bare(known))
	slipIsInCommonWords := strings.Contains(name, distinctive) && !strings.Contains(name, "mcp-server")
	return len(distinctive) >= 5 || slipIsInCommonWords
}

// oneEditApart reports whether a and b differ at most by one letter added, changed, or swapped with its neighbour.
func oneEditApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) <= 1 && len(b) <= 1 || len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
}
