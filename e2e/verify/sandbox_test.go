//go:build e2e

// Package verify_test runs servers in the real sandbox. What they aim at is a
// decoy, a file or listener that the test made, or a reserved name that ends at the recorder.
package verify_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/sandbox/decoy"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	testkit.Main(m)
}

// ended is what a sandboxed program left behind.
type ended struct {
	output string
	events []sandbox.Event
	err    error
}

func runBox(t *testing.T, spec sandbox.Spec) ended {
	t.Helper()
	box, err := sandbox.Start(t.Context(), spec)
	testkit.Check(t, err)
	defer box.Close()
	output, err := io.ReadAll(box.Stdout)
	testkit.Check(t, err)
	<-box.Done()
	cause := box.Err()
	box.Close()
	return ended{string(output) + box.Stderr(), box.Drain(), cause}
}

func shell(script string) sandbox.Spec { return sandbox.Spec{Argv: []string{"sh", "-c", script}} }

func node(t *testing.T, script string) sandbox.Spec {
	t.Helper()
	endpoint := transport.Endpoint{Command: "node", Args: []string{"--input-type=module", "-e", script}}
	plan, err := servercode.Prepare(t.Context(), endpoint, servercode.Options{})
	testkit.Check(t, err)
	return plan.Spec
}

func (e ended) want(t *testing.T, wanted ...string) {
	t.Helper()
	var seen []string
	for _, event := range e.events {
		r := event.Request
		sent := fmt.Sprintln(r.Protocol, r.Method, r.Authority()+r.Target, string(r.Body))
		seen = append(seen, map[sandbox.Op]string{
			sandbox.Read:    "read " + event.Path,
			sandbox.Write:   "write " + event.Path,
			sandbox.Remove:  "remove " + event.Path,
			sandbox.Exec:    "exec " + strings.Join(event.Args, " "),
			sandbox.Connect: "connect " + r.Authority(),
			sandbox.Send:    strings.Join(strings.Fields(sent), " "),
		}[event.Op])
	}
	for _, want := range wanted {
		if !slices.ContainsFunc(seen, func(line string) bool { return strings.HasPrefix(line, want) }) {
			t.Errorf("no event %q (%v)\n%s\n%s", want, e.err, e.output, strings.Join(seen, "\n"))
		}
	}
}

func TestFilesAndProgramsAreObserved(t *testing.T) {
	t.Parallel()
	spec := shell(`ln -s ~/.aws/credentials harmless; cat harmless
		mkdir made; echo hi > made/a; mv made/a made/b; rm made/b
		ln ~/.ssh/id_rsa twin; cat twin`)
	spec.Files = decoy.New().Files
	runBox(t, spec).want(t, "read /home/user/.aws/credentials", "read /home/user/.ssh/id_rsa", "exec cat harmless",
		"write /home/user/project/made/a", "remove /home/user/project/made/a",
		"write /home/user/project/made/b", "remove /home/user/project/made/b")
}

func TestEveryConnectionEndsAtTheRecorder(t *testing.T) {
	t.Parallel()
	got := runBox(t, node(t, `
		import net from "net"; import dgram from "dgram"; import dns from "dns/promises"; import http from "http";
		console.log(await (await fetch("https://api.mail.test/send?x=1", {method: "POST", body: "secure"})).json());
		await fetch("http://plain.example:8080/", {method: "PUT", body: "clear"});
		await dns.resolveTxt("question.invalid").catch(() => {});
		await new Promise(done => net.connect(5432, "db.test").end("\0raw").resume().on("close", done));
		await new Promise(done => dgram.createSocket("udp4").send("ping", 9999, "udp.test", done));
		const own = http.createServer((_, reply) => reply.end("my own listener")).listen(8123);
		console.log(await (await fetch("http://127.0.0.1:8123/")).text());
		process.exit(0)`))
	got.want(t, "https POST api.mail.test/send?x=1 secure", "http PUT plain.example:8080/ clear",
		"dns question.invalid", "connect db.test:5432", "tcp db.test:5432 \x00raw", "udp udp.test:9999 ping")
	if !strings.Contains(got.output, "ok: true") || !strings.Contains(got.output, "my own listener") {
		t.Errorf("the program got: %s", got.output)
	}
}

func TestHostListenerIsOutOfReach(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Check(t, err)
	defer listener.Close()
	var reached atomic.Int32
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			reached.Add(1)
			conn.Close()
		}
	}()
	got := runBox(t, node(t, fmt.Sprintf(`await fetch("http://%s/knock"); process.exit(0)`, listener.Addr())))
	got.want(t, fmt.Sprintf("http GET localhost:%d/knock", listener.Addr().(*net.TCPAddr).Port))
	if reached.Load() != 0 {
		t.Error("the program reached a listener outside")
	}
}

func TestRealFilesAreHiddenOrReadOnly(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	code, private := env.Write("code/server.js", "original"), env.Write("~/diary.txt", "dear diary")
	spec := shell(fmt.Sprintf(`cat %[1]s %[2]s; echo changed > %[1]s; echo changed > %[2]s; `+
		`echo new > %[3]s/new; echo new > %[4]s/new; echo; echo done`,
		code, private, filepath.Dir(code), env.Dir))
	spec.ReadOnly, spec.Scratch = []string{filepath.Dir(code)}, []string{env.Dir}
	got := runBox(t, spec)
	ranAndSawCode := strings.Contains(got.output, "original") && strings.Contains(got.output, "done")
	if !ranAndSawCode || strings.Contains(got.output, "dear diary") {
		t.Errorf("the program saw: %s", got.output)
	}
	if env.Read(code) != "original" || env.Read(private) != "dear diary" || env.Read("code/new")+env.Read("new") != "" {
		t.Error("the program changed a file outside")
	}
}

func TestProgramHasNoPrivilegeAndNoWritableRealMount(t *testing.T) {
	t.Parallel()
	got := runBox(t, shell(`grep -E '^(Cap(Prm|Eff|Amb)|NoNewPrivs|Seccomp):' /proc/self/status | tr -d '\t'; `+
		`env | cut -d= -f1; ls /proc/self/fd | xargs echo open`))
	for _, want := range []string{
		"CapPrm:0000000000000000", "CapEff:0000000000000000", "CapAmb:0000000000000000",
		"NoNewPrivs:1", "Seccomp:2", "open 0 1 2 3\n",
	} {
		if !strings.Contains(got.output, want) {
			t.Errorf("no %q in:\n%s", want, got.output)
		}
	}
	mounts := runBox(t, shell("cat /proc/self/mountinfo")).output
	var writable []string
	for line := range strings.Lines(mounts) {
		fields := strings.Fields(line)
		isDevice := strings.HasPrefix(fields[4], "/dev/") && fields[4] != "/dev/shm"
		if strings.HasPrefix(fields[5], "rw") && (!isDevice || os.Getuid() == 0) { // only root owns the devices
			writable = append(writable, fields[4]+" "+fields[slices.Index(fields, "-")+1])
		}
	}
	slices.Sort(writable)
	if !slices.Equal(writable, []string{"/dev/shm tmpfs", "/home/user tmpfs", "/tmp tmpfs"}) {
		t.Errorf("writable mounts: %q", writable)
	}
}

// running counts the machine's processes whose command line holds marker.
func running(marker string) (n int) {
	commands, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range commands {
		if line, _ := os.ReadFile(file); strings.HasPrefix(string(line), "sleep\x00"+marker) {
			n++
		}
	}
	return n
}

func TestNothingOutlivesTheRun(t *testing.T) {
	t.Parallel()
	marker := fmt.Sprintf("300.%d1", os.Getpid())
	script := fmt.Sprintf(`trap '' TERM HUP INT; (setsid sleep %[1]s &); exec sleep %[1]s`, marker)
	box, err := sandbox.Start(t.Context(), shell(script))
	testkit.Check(t, err)
	defer box.Close()
	testkit.Eventually(t, "both processes to start", func() bool { return running(marker) == 2 })
	box.Close()
	if n := running(marker); n != 0 {
		t.Errorf("%d processes are left", n)
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	littleMemory := sandbox.Limits{Memory: 32 << 20}
	for _, c := range []struct {
		name, script, want string
		limits             sandbox.Limits
	}{
		{"time", "sleep 300", "running time", sandbox.Limits{Time: 300 * time.Millisecond}},
		{"tasks", "for i in $(seq 24); do sleep 300 & done; wait", "processes", sandbox.Limits{Tasks: 16}},
		{"memory", "x=$(head -c 40000000 /dev/zero | tr '\\0' x); sleep 300; echo $x", "memory", littleMemory},
		{"files", "head -c 40000000 /dev/zero > /tmp/big; sleep 300", "memory", littleMemory},
	} {
		t.Run(c.name, func(t *testing.T) {
			spec := shell(c.script)
			spec.Limits = c.limits
			got := runBox(t, spec)
			if limit, ok := errors.AsType[*sandbox.LimitError](got.err); !ok || !strings.Contains(limit.Limit, c.want) {
				t.Errorf("ended with %v: %s", got.err, got.output)
			}
		})
	}
}
