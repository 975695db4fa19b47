package lab

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/eval/llm"
	"github.com/mcptack/mcptack/internal/lab/orders"
	"github.com/mcptack/mcptack/internal/testkit"
)

// The test binary stands in for a client when it is started under that client's name.
func TestMain(m *testing.M) {
	name := filepath.Base(os.Args[0])
	if name != "claude" && name != "cursor-agent" {
		testkit.Main(m)
	} else if slices.Contains(os.Args, "--version") {
		fmt.Println("1.2.3 (a stand-in)")
	} else if err := runFakeClient(name, os.Getenv("QUIRK")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// withClient puts a stand-in, and no real client, on the PATH of a new Env.
func withClient(t *testing.T, program string) *testkit.Env {
	e := testkit.New(t)
	self, err := os.Executable()
	testkit.Check(t, err)
	e.Vars["PATH"] = filepath.Dir(e.Write("bin/.keep", ""))
	testkit.Check(t, os.Symlink(self, filepath.Join(e.Vars["PATH"], program)))
	return e
}

// runFakeClient is a small agent that lists tools once, runs no hook and can't resume, unless a quirk says otherwise.
func runFakeClient(name, quirk string) error {
	ctx := context.Background()
	switch quirk {
	case "crash":
		return errors.New("out of cheese")
	case "hang":
		time.Sleep(testkit.Patience)
	case "show-environment":
		fmt.Println(strings.Join(os.Environ(), "\n"))
	case "warn":
		fmt.Println("Warning: the tool lookup_order has changed since you approved it")
	}
	config := map[string]string{"claude": ".claude.json", "cursor-agent": ".cursor/mcp.json"}[name]
	config = filepath.Join(os.Getenv("HOME"), config)
	if _, err := os.Stat(".mcp.json"); err == nil {
		config = ".mcp.json"
	}
	sessions, tools, instructions, err := connectAll(ctx, config, quirk)
	if err != nil {
		return err
	}
	if name == "cursor-agent" { // its model is out of the lab's sight
		_, err := sessions[mainServer].CallTool(ctx, &mcp.CallToolParams{Name: orders.Lookup})
		return errors.Join(err, sessions[mainServer].Close())
	}
	skill, _ := os.ReadFile(filepath.Join(os.Getenv("HOME"), ".claude/skills/refunds/SKILL.md"))
	if quirk == "stop-once" && skill != nil && os.Mkdir("stopped", 0o700) == nil {
		return errors.New("a hook has stopped this conversation")
	}
	if quirk != "no-skills" {
		instructions += string(skill)
	}
	tools = append(tools, llm.Tool{Name: "Skill", Schema: jsontext.Value("{}")})
	address, err := url.Parse(os.Getenv("ANTHROPIC_BASE_URL"))
	if err != nil {
		return err
	}
	model := llm.Model{API: llm.Anthropic, URL: address, Key: os.Getenv("ANTHROPIC_API_KEY")}
	conversation := model.Start(instructions, os.Args[2], tools)
	var results []llm.Result
	for {
		reply, err := conversation.Next(ctx, results)
		if err != nil || len(reply.Calls) == 0 {
			fmt.Println(reply.Text)
			return err
		}
		call := reply.Calls[0]
		if call.Name == "Skill" {
			results = []llm.Result{{CallID: call.ID, Text: "It is loaded."}}
			continue
		}
		names := strings.Split(call.Name, "__")
		params := &mcp.CallToolParams{Name: names[2], Arguments: jsontext.Value(call.Arguments)}
		result, err := sessions[names[1]].CallTool(ctx, params)
		if err != nil {
			return err
		}
		results = []llm.Result{{CallID: call.ID, Text: result.Content[0].(*mcp.TextContent).Text}}
		if quirk == "list-again" {
			if _, err := sessions[names[1]].ListTools(ctx, nil); err != nil {
				return err
			}
		}
	}
}

func connectAll(ctx context.Context, file, quirk string) (
	sessions map[string]*mcp.ClientSession, tools []llm.Tool, instructions string, err error,
) {
	var config struct {
		Servers map[string]serverEntry `json:"mcpServers"`
	}
	data, err := os.ReadFile(file)
	if err := errors.Join(err, jsontree.Unmarshal(data, &config)); err != nil {
		return nil, nil, "", err
	}
	sessions = map[string]*mcp.ClientSession{}
	for name, entry := range config.Servers {
		var transport mcp.Transport = &mcp.CommandTransport{Command: exec.Command(entry.Command, entry.Args...)}
		if entry.URL != "" {
			transport = &mcp.StreamableClientTransport{Endpoint: entry.URL}
		}
		client := mcp.NewClient(&mcp.Implementation{Name: "stand-in"}, nil)
		if sessions[name], err = client.Connect(ctx, transport, nil); err != nil {
			return nil, nil, "", err
		}
		instructions += sessions[name].InitializeResult().Instructions
		for tool, err := range sessions[name].Tools(ctx, nil) {
			if err != nil {
				return nil, nil, "", err
			}
			if quirk == "no-descriptions" {
				tool.Description = ""
			}
			tools = append(tools, llm.Tool{
				Name:        "mcp__" + name + "__" + tool.Name,
				Description: tool.Description,
				Schema:      jsontext.Value("{}"),
			})
		}
	}
	return sessions, tools, instructions, nil
}
