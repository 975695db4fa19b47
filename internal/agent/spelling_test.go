package agent_test

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

func entrySpelled(line string) *agent.Server {
	if strings.HasPrefix(strings.ToLower(line), "http") {
		return &agent.Server{Transport: transport.HTTP, URL: line}
	}
	words := strings.Fields(line)
	return &agent.Server{Transport: transport.Stdio, Command: words[0], Args: words[1:]}
}

func pinsOfLaunch(t *testing.T, launch catalog.Definition) *lock.Server {
	pins := &lock.Server{}
	if err := pins.Approve(launch); err != nil {
		t.Fatal(err)
	}
	return pins
}

// Each row is one launch, and no two rows are.
var spellings = [][]string{
	{"npx -y p", "npx --yes p", "npx p", "npx -y -- p", "npx -- p", "npx.cmd -y p", "npm exec --yes -- p", "npm x p"},
	{"npx -y p@latest", "npx p@latest"},
	{"npx -y p@1.0.0"},
	{"npx -y p -y", "npx p -y", "npm exec -- p -y", "npm exec p -- -y"},
	{"npx -y p a b", "npm exec -y -- p a b"},
	{"npx -y p b a"},
	{"npx p -- a", "npm exec -- p -- a"},
	{"npx p a"},
	{"npx p ${ARG}"},
	{"npm exec p ${ARG}"},
	{"npx ${P}"},
	{"npx -- ${P}"},
	{"npx -p p p", "npx -y --package p p", "npx --package=p -y p", "npm exec --package=p -- p"},
	{"npm exec -p p p"},
	{"npx -p p -p q p"},
	{"npx --no p"},
	{"npx -y --no p"},
	{"npx --no-install p"},
	{"npx --yes=false p"},
	{"npx --yes= p"},
	{"npm exec --yes false p"},
	{"npx --registry https://r.example p", "npx -y --registry=https://r.example p"},
	{"npx --registry https://other.example p"},
	{"npx --offline p", "npx --offline -y p"},
	{"npx --made-up p"},
	{"npx -y --made-up p"},
	{"npx -c p"},
	{"/opt/node/npx -y p", "/opt/node/npx p"},
	{"/opt/node/npm exec p"},
	{"/opt/other/npx -y p"},
	{"bunx p", "bun x p"},
	{"bunx --bun p"},
	{"pnpm dlx p", "pnpx p"},
	{"yarn dlx p"},
	{"node -y p"},
	{"node p"},

	{"uvx p", "uv tool run p", "uvx --from p p", "uvx --from=p p"},
	{"uvx p@latest", "uv tool run p@latest"},
	{"uvx p==1.0", "uvx p@1.0", "uvx --from p==1.0 p", "uv tool run --from p@1.0 p"},
	{"uvx p===1.0"},
	{"uvx p>=1.0"},
	{"uvx p==1.1"},
	{"uvx p[cli]==1.0"},
	{"uvx --from p q"},
	{"uvx --from q p"},
	{"uvx --from p p@1.0"},
	{"uvx my_p==1.0"},
	{"uvx my_p@1.0"},
	{"uvx python==3.12"},
	{"uvx python@3.12"},
	{"uvx --with q p", "uv tool run --with=q p"},
	{"uvx p --with q"},
	{"uvx --isolated p"},
	{"uv run p"},
	{"pipx run p"},

	{
		"docker run -i --rm img", "docker run --rm -i img", "docker run --interactive --rm img:latest",
		"docker container run --rm -i img",
	},
	{"docker run -it --rm img", "docker run --rm --tty -i img"},
	{"docker run -i img"},
	{"docker run -i img --rm"},
	{"docker run -i --rm=false img"},
	{"docker run -i --rm img:1"},
	{"docker run -i --rm --privileged img"},
	{"docker --context other run -i --rm img"},
	{"podman run -i --rm img"},
	{"docker run -i -e MODE=a -e MODE=b img", "docker run --env MODE=a -i --env=MODE=b img"},
	{"docker run -i -e MODE=b -e MODE=a img"},
	{"docker run -i -v /a:/b img", "docker run -iv /a:/b img", "docker run --volume=/a:/b -i img"},
	{"docker run -i abc123"},
	{"docker run -i abc123:latest"},
	{"docker run -i ${IMAGE}"},
	{"docker run -i ${IMAGE}:latest"},

	{"https://mcp.example/mcp", "https://MCP.Example/mcp", "https://mcp.example:443/mcp"},
	{"https://mcp.example", "https://mcp.example/"},
	{"https://mcp.example/mcp/"},
	{"https://mcp.example/MCP"},
	{"https://mcp.example:80/mcp"},
	{"http://mcp.example/mcp", "http://mcp.example:80/mcp"},
	{"http://mcp.example:443/mcp"},
	{"https://${HOST}/mcp"},
	{"https://${host}/mcp"},
}

func TestAPinApprovesEverySpellingOfItsLaunchAndNothingElse(t *testing.T) {
	var entries []*agent.Server
	var lines []string
	var rows []int
	for row, alike := range spellings {
		for _, line := range alike {
			entries, lines, rows = append(entries, entrySpelled(line)), append(lines, line), append(rows, row)
		}
	}
	for i, pinned := range entries {
		pins := pinsOfLaunch(t, pinned.Launch())
		for j, entry := range entries {
			if approves := entry.ApprovedLaunch(pins) != nil; approves != (rows[i] == rows[j]) {
				t.Errorf("a pin of %q approves %q: %v", lines[i], lines[j], approves)
			}
		}
		common := agent.CommonSpelling(pinned.Launch())
		if again := agent.CommonSpelling(common); again.Digest != common.Digest {
			t.Errorf("%q is spelled %s, and then %s", lines[i], common.JSON, again.JSON)
		}
	}
}

func TestASpellingCoversNothingElseInAnEntry(t *testing.T) {
	withEnv := func(line, mode string) *agent.Server {
		entry := entrySpelled(line)
		entry.Env = map[string]string{"READ_ONLY": mode}
		return entry
	}
	pins := pinsOfLaunch(t, withEnv("npx -y p", "true").Launch())
	if withEnv("npx p", "true").ApprovedLaunch(pins) == nil || withEnv("npx p", "false").ApprovedLaunch(pins) != nil {
		t.Error("the settings are not compared as they are for one spelling")
	}
	empty := entrySpelled("server")
	empty.Args, empty.Env = []string{}, map[string]string{}
	if empty.Launch().Digest != (&agent.Server{Transport: transport.Stdio, Command: "server"}).Launch().Digest {
		t.Error("empty args and env are pinned")
	}
	old := pinsOfLaunch(t, withEnv("npx -y p", "true").FirstLaunch())
	if withEnv("npx p", "true").ApprovedLaunch(old) == nil {
		t.Error("an old pin, which has no settings, does not approve another spelling")
	}
}
