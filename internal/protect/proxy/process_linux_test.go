package proxy_test

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func isRunning(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func TestNoProcessOutlivesTheGuard(t *testing.T) {
	send := func(sig syscall.Signal) func(*testkit.Client) {
		return func(client *testkit.Client) { _ = client.Cmd.Process.Signal(sig) }
	}
	for name, end := range map[string]func(*testkit.Client){
		"end of input": func(client *testkit.Client) { client.Close() },
		"SIGTERM":      send(syscall.SIGTERM),
		"SIGKILL":      send(syscall.SIGKILL),
		"server exits": func(client *testkit.Client) { client.Send(protocol.Ping, `{}`) },
	} {
		t.Run(name, func(t *testing.T) {
			p := pin(t, tools(uptime))
			p.server.Set(mock.Script{Tools: []string{uptime}, Stubborn: true, ExitOn: protocol.Ping})
			client := p.guard()
			hanging := client.Send(protocol.CallTool, `{"name":"get_uptime","arguments":{"hang":true}}`)
			wantRuns(t, client, "get_uptime")
			pids := p.server.PIDs()[1:]
			if len(pids) != 2 || !isRunning(pids[1]) {
				t.Fatalf("want a running server and its child, got %v", pids)
			}
			end(client)
			client.Wait()
			allEnded := func() bool { return !slices.ContainsFunc(pids, isRunning) }
			testkit.Eventually(t, "the server's processes to end", allEnded)
			answered := strings.Contains(client.Transcript.String(), `"id":`+string(hanging)+`,"error"`)
			if !answered && name != "SIGKILL" {
				t.Errorf("the call in flight got no answer:\n%s", client.Transcript.String())
			}
		})
	}
}

func TestADaemonThatLeftTheProcessGroupEndsToo(t *testing.T) {
	p := pin(t, tools(uptime))
	script := `(setsid sh -c 'echo $$ > daemon; exec sleep 120' >/dev/null 2>&1 &); exec "$@"`
	client := p.Connect(mock.Handshake, append(guardOf("sh", "-c", script, "sh"), p.server.Argv...)...)
	client.Open()
	testkit.Eventually(t, "the daemon to start", func() bool { return strings.HasSuffix(p.Read("daemon"), "\n") })
	pid, err := strconv.Atoi(strings.TrimSpace(p.Read("daemon")))
	testkit.Check(t, err)
	client.Close()
	if isRunning(pid) {
		t.Error("the daemon is still running")
	}
}

func TestTheServerGetsOurEnvironmentAndFolder(t *testing.T) {
	env := testkit.New(t)
	env.Vars["NOTES_MODE"] = "draft"
	// Whoever runs the tests may ignore these, as nohup does. While we catch them, no child inherits that.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM)
	defer signal.Stop(caught)
	const script = `env | sort; pwd; grep SigIgn /proc/self/status`
	direct := env.Finish(env.Program("sh", "-c", script), "").Want(0, "NOTES_MODE=draft", env.Dir)
	guarded := env.Run(guardOf("sh", "-c", "("+script+") >&2; exit 7")...).Want(7)
	if guarded.Stderr != direct.Stdout {
		t.Errorf("through the guard:\n%s\ndirectly:\n%s", guarded.Stderr, direct.Stdout)
	}
}
