//go:build e2e

package tough_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

// capped runs mcptack with at most 1.5 GiB of memory.
func capped(env *testkit.Env, stdin string, args ...string) testkit.Result {
	env.T.Helper()
	limit := "--data=" + strconv.Itoa(3<<29)
	argv := slices.Concat([]string{"prlimit", limit, "--", testkit.Binary(env.T)}, args)
	return env.Finish(env.Program(argv...), stdin)
}

// lister is a server in awk whose list has that many pages and tools on each. The scripted one is too slow for this.
func lister(pages, tools int) []string {
	const program = `/"id":/ {
  match($0, /"id":[^,]*/); id = substr($0, RSTART, RLENGTH)
  printf "{\"jsonrpc\":\"2.0\",%s,\"result\":{", id
  if (/initialize/) printf "\"capabilities\":{\"tools\":{}}"
  if (/tools\/call/) printf "\"content\":[{\"text\":\"it ran\"}]"
  if (/tools\/list/) {
    page = /cursor/ ? page + 1 : 1
    printf "\"tools\":["
    for (i = 1; i <= tools; i++) printf "%s{\"name\":\"t%d-%d\"}", (i > 1 ? "," : ""), page, i
    printf "]"
    if (page < pages) printf ",\"nextCursor\":\"%d\"", page
  }
  print "}}"; fflush()
}`
	return []string{
		"--", "mawk", "-W", "interactive",
		"-v", fmt.Sprint("pages=", pages), "-v", fmt.Sprint("tools=", tools), program,
	}
}

func TestCatalogLimits(t *testing.T) {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t1-1"}}`
	for limit, servers := range map[string][2][]string{
		"2,000 pages":        {lister(catalog.MaxPages, 1), lister(catalog.MaxPages+1, 1)},
		"50,000 definitions": {lister(1, catalog.MaxDefinitions), lister(1, catalog.MaxDefinitions+1)},
	} {
		t.Run(limit, func(t *testing.T) {
			env := testkit.New(t)
			run := func(command string, server []string) testkit.Result {
				return capped(env, call, append([]string{command, "--lock", "lock", "--server", "big"}, server...)...)
			}
			run("pin", servers[1]).Want(2, limit)
			run("pin", servers[0]).Want(0)
			run("check", servers[0]).Want(0)
			run("guard", servers[0]).Want(0, "it ran")
			run("guard", servers[1]).Want(0, limit).Without("it ran")
		})
	}
}

func TestNestingLimit(t *testing.T) {
	env := testkit.New(t)
	nested := func(levels int, innermost string) mock.Script {
		schema := strings.Repeat(`{"items":`, levels-2) + innermost + strings.Repeat("}", levels-2)
		return mock.Script{Tools: []string{`{"name":"steady","inputSchema":` + schema + `}`}}
	}
	server := env.Server(nested(jsontree.MaxDepth, `{}`))
	run := func(command string) testkit.Result {
		return capped(env, conversation, server.After(command, "--lock", "lock", "--server", "deep")...)
	}
	run("pin").Want(0)
	run("guard").Want(0, "ran steady")
	server.Set(nested(jsontree.MaxDepth, `{"title":"new"}`))
	run("check").Want(1, "wording")
	server.Set(nested(jsontree.MaxDepth+1, `{}`))
	run("check").Want(2, "200 levels")
	run("guard").Want(0, "refused").Without("ran steady")
}

func TestMessageLimit(t *testing.T) {
	const head, tail = `{"jsonrpc":"2.0","result":{"text":"`, `"},"id":1}`
	env := testkit.New(t)
	for size, want := range map[int]string{jsonrpc.MaxMessage: "x" + tail, jsonrpc.MaxMessage + 1: "64 MiB"} {
		env.Write("answer", head+strings.Repeat("x", size-len(head+tail))+tail+"\n")
		const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`
		capped(env, ping, "guard", "--server", "big", "--", "sh", "-c", "read _; cat answer").Want(0, want)
	}
}

func TestFileLimit(t *testing.T) {
	env := testkit.New(t)
	env.Write("tools.json", "["+steady+"]")
	env.Run("pin", "--lock", "lock", "--tools-file", "tools.json").Want(0)
	env.Write("mcp.json", `{"mcpServers":{"ops":{"command":"absent"}}}`)
	for file, args := range map[string][]string{
		"lock":       {"check", "--lock", "padded.json", "--tools-file", "tools.json"},
		"tools.json": {"check", "--lock", "lock", "--tools-file", "padded.json"},
		"mcp.json":   {"servers", "--config", "padded.json"},
	} {
		text := env.Read(file)
		padded := env.Write("padded.json", text[:1]+strings.Repeat(" ", textfile.MaxSize-len(text))+text[1:])
		capped(env, "", args...).Want(0)
		testkit.Check(t, os.Truncate(padded, textfile.MaxSize+1))
		capped(env, "", args...).Want(2, "256 MiB")
	}
}
