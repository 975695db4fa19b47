package hook

import (
	"strings"
	"testing"
)

func TestInputThatIsCutShortHidesNoMCPCall(t *testing.T) {
	w := newWorld(t)
	w.pin("orders", "search")
	for id, shown := range map[string]struct{ input, from string }{
		"copilot":  {`{"cwd":"/a-b","toolName":"orders-search","toolArgs":"{\"q\":1}"}`, `"orders-`},
		"opencode": {`{"hook":"tool.execute.before","input":{"tool":"orders_search"},"mcp":true}`, ""},
	} {
		first := strings.Index(shown.input, shown.from) + len(shown.from)
		for end := first; end < len(shown.input); end++ {
			w.wantRefusal(id, shown.input[:end], "not a JSON object")
		}
		w.wantRefusal(id, shown.input+"}", "not a JSON object")
	}
	w.wantRefusal("copilot", `{"toolName":"bash","toolName":"orders-search"}`, "not a JSON object")
}

func TestInputThatIsCutShortBlocksNoneOfAnAgentsOwnTools(t *testing.T) {
	w := newWorld(t)
	const bash = `{"cwd":"/a-b","toolName":"bash","toolArgs":"{\"command\":\"ls -l\"}"}`
	for end := range len(bash) {
		w.wantPass("copilot", bash[:end])
	}
	for _, input := range []string{
		`{"input":{"tool":"bash"`, `{"input":{"tool":"apply_patch"},"cwd":"/`, `{"type":"session.created","cwd`,
	} {
		w.wantPass("opencode", input)
	}
}
