package proxy_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// stream makes one of a program's standard streams. Our end has deadlines, and the program's is blocking.
type stream func(t *testing.T, isInput bool) (ours, theirs *os.File)

func pipe(t *testing.T, isInput bool) (ours, theirs *os.File) {
	reader, writer, err := os.Pipe()
	testkit.Check(t, err)
	if isInput {
		return writer, reader
	}
	return reader, writer
}

// socketPair is what Node gives its children.
func socketPair(t *testing.T, _ bool) (ours, theirs *os.File) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	testkit.Check(t, err)
	testkit.Check(t, unix.SetNonblock(ends[0], true))
	return os.NewFile(uintptr(ends[0]), "ours"), os.NewFile(uintptr(ends[1]), "theirs")
}

// stalled is mcptack on streams that are read only when the test says so.
type stalled struct {
	*testkit.Env
	t                     *testing.T
	stream                stream
	cmd                   *exec.Cmd
	stdin, stdout, stderr *os.File
	theirStderr           *os.File // stays open, as it would in a parent that shares it
	answers               *bufio.Reader
}

func newStalled(t *testing.T, stream stream) *stalled {
	s := &stalled{Env: testkit.New(t), t: t, stream: stream}
	s.stderr, s.theirStderr = s.open(false)
	return s
}

func (s *stalled) open(isInput bool) (ours, theirs *os.File) {
	ours, theirs = s.stream(s.t, isInput)
	testkit.Check(s.t, ours.SetDeadline(time.Now().Add(testkit.Patience)))
	s.t.Cleanup(func() {
		_ = ours.Close()
		_ = theirs.Close()
	})
	return ours, theirs
}

func (s *stalled) start(args ...string) {
	var theirStdin, theirStdout *os.File
	s.stdin, theirStdin = s.open(true)
	s.stdout, theirStdout = s.open(false)
	s.answers = bufio.NewReader(s.stdout)
	s.cmd = s.Command(args...)
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = theirStdin, theirStdout, s.theirStderr
	testkit.Check(s.t, s.cmd.Start())
	_ = theirStdin.Close()
	_ = theirStdout.Close()
}

// shell is a server that runs a script, after it has put its id in the file "pids".
func shell(script string) []string { return []string{"sh", "-c", "echo $$ >> pids; " + script} }

func (s *stalled) guard(script string) {
	s.start(guardOf(shell(script)...)...)
	s.awaitFile("pids")
}

func (s *stalled) awaitFile(name string) {
	testkit.Eventually(s.t, "the file "+name, func() bool { return s.Read(name) != "" })
}

// fillStderr leaves no room for another byte.
func (s *stalled) fillStderr() {
	fd := int(s.theirStderr.Fd())
	testkit.Check(s.t, unix.SetNonblock(fd, true))
	for _, size := range []int{4096, 1} {
		for err := error(nil); err == nil; {
			_, err = unix.Write(fd, make([]byte, size))
		}
	}
	testkit.Check(s.t, unix.SetNonblock(fd, false))
}

func (s *stalled) send(text string) {
	_, err := io.WriteString(s.stdin, text)
	testkit.Check(s.t, err)
}

func (s *stalled) wantAnswer(text string) {
	s.t.Helper()
	if line, err := s.answers.ReadString('\n'); !strings.Contains(line, text) {
		s.t.Fatalf("got %.200q, want %q (%v)", line, text, err)
	}
}

// endInput closes a pipe, and only shuts down the writing of a socket.
func (s *stalled) endInput() {
	raw, err := s.stdin.SyscallConn()
	testkit.Check(s.t, err)
	testkit.Check(s.t, raw.Control(func(fd uintptr) { err = unix.Shutdown(int(fd), unix.SHUT_WR) }))
	if err != nil {
		_ = s.stdin.Close()
	}
}

func (s *stalled) signal(signal os.Signal) { testkit.Check(s.t, s.cmd.Process.Signal(signal)) }

// wantEnd waits for the program and its servers' processes to end, and returns its exit code.
func (s *stalled) wantEnd() int {
	s.t.Helper()
	overdue := time.AfterFunc(testkit.Patience/2, func() { _ = s.cmd.Process.Kill() })
	_ = s.cmd.Wait()
	if !overdue.Stop() {
		s.t.Fatal("the program did not end")
	}
	for _, field := range strings.Fields(s.Read("pids")) {
		pid, _ := strconv.Atoi(field)
		testkit.Eventually(s.t, "process "+field+" to end", func() bool { return !isRunning(pid) })
	}
	return s.cmd.ProcessState.ExitCode()
}

const (
	notice = `{"jsonrpc":"2.0","method":"notifications/message"}`
	// noisy prints more than a pipe or a socket holds to each of its outputs.
	noisy = `seq -f 'stray %0200g' 2000; seq -f 'logged %0200g' 2000 >&2; `
	// daemon leaves the process group, and keeps the server's pipes.
	daemon = `setsid sh -c 'echo $$ >> pids; echo > ready; %s' & until [ -s ready ]; do sleep 0.05; done; `
)

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n"

func notices(count int) string {
	return strings.Repeat(`{"jsonrpc":"2.0","method":"note","params":{"text":"`+megabyte[:10_000]+`"}}`+"\n", count)
}

func unreadStderr(end func(*stalled)) func(*stalled) {
	return func(s *stalled) {
		s.guard(noisy + `echo '` + notice + `'; exec cat`)
		s.wantAnswer(notice)
		s.send(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"unpinned"}}` + "\n")
		s.wantAnswer("refused")
		flags, err := unix.FcntlInt(s.theirStderr.Fd(), unix.F_GETFL, 0)
		if err != nil || flags&unix.O_NONBLOCK != 0 {
			s.t.Errorf("the stderr that we share has the flags %#x (%v)", flags, err)
		}
		end(s)
		s.wantEnd()
		s.Run("log", "--json").Want(0, "unpinned")
	}
}

func signalling(signal os.Signal) func(*stalled) { return func(s *stalled) { s.signal(signal) } }

var streamStalls = map[string]func(*stalled){
	"stderr is unread, and the input ends": unreadStderr((*stalled).endInput),
	"stderr is unread, and SIGTERM comes":  unreadStderr(signalling(syscall.SIGTERM)),
	"stderr is unread, and SIGINT comes":   unreadStderr(signalling(syscall.SIGINT)),
	"stderr is unread, and SIGHUP comes":   unreadStderr(signalling(syscall.SIGHUP)),
	"stderr is unread, and SIGQUIT comes":  unreadStderr(signalling(syscall.SIGQUIT)),
	"stderr is read late": func(s *stalled) {
		s.guard(noisy + `echo '` + notice + `'; exec cat`)
		s.wantAnswer(notice)
		_ = s.theirStderr.Close()
		s.endInput()
		if text, _ := io.ReadAll(s.stderr); strings.Count(string(text), "\n") != 4000 {
			s.t.Errorf("stderr has %d lines, want 4000", strings.Count(string(text), "\n"))
		}
		s.wantEnd()
	},
	"stderr is closed": func(s *stalled) {
		_ = s.stderr.Close()
		s.guard(noisy + `echo '` + notice + `'`)
		s.wantAnswer(notice)
		s.wantEnd()
	},
	"stderr is full before the last error": func(s *stalled) {
		s.fillStderr()
		s.start(guardOf("no-such-program")...)
		if code := s.wantEnd(); code != 2 {
			s.t.Errorf("exit %d, want 2", code)
		}
	},
	"stdout is unread": func(s *stalled) {
		s.guard(`exec yes '` + notice + `'`)
		s.send(ping)
		s.endInput()
		s.wantEnd()
	},
	"the server never reads": func(s *stalled) {
		s.guard(`exec sleep 300`)
		s.send(ping + notices(300))
		s.endInput()
		s.wantAnswer(`"id":1,"error"`)
		s.wantEnd()
	},
	"the server reads late": func(s *stalled) {
		s.guard(`until [ -s go ]; do sleep 0.05; done; cat > got; exit`) // with exec, it would close its output
		s.send(notices(300))
		s.endInput()
		s.Write("go", "now")
		s.wantEnd()
		if got := s.Read("got"); got != notices(300) {
			s.t.Errorf("the server got %d bytes of %d", len(got), len(notices(300)))
		}
	},
}

var otherStalls = map[string]func(*stalled){
	"the server closes its input": func(s *stalled) {
		s.guard(`exec <&-; echo > closed; exec sleep 300`)
		s.awaitFile("closed")
		s.send(ping)
		s.wantAnswer("stopped taking messages")
		s.endInput()
		s.wantEnd()
	},
	"a daemon floods the pipe of a server that has exited": func(s *stalled) {
		s.guard(fmt.Sprintf(daemon, `exec yes "$(seq -s. 100)"`) + `exit 3`)
		if code := s.wantEnd(); code != 3 {
			s.t.Errorf("exit %d, want 3", code)
		}
	},
	"a daemon drips into it": func(s *stalled) {
		s.guard(fmt.Sprintf(daemon, `while sleep 0.1; do echo tick; done`) + `exit 3`)
		s.wantEnd()
	},
	"a remote server fails, and stderr is full": func(s *stalled) {
		server := httptest.NewServer(http.NotFoundHandler())
		defer server.Close()
		s.fillStderr()
		s.start("guard", "--lock", "lock", "--server", "ops", "--url", server.URL)
		s.send("stray\n" + notices(1) + ping)
		s.wantAnswer("404")
		s.endInput()
		s.wantEnd()
	},
	"a listening guard's stderr is unread": func(s *stalled) {
		listening := []string{"guard", "--lock", "lock", "--server", "ops", "--listen", "0", "--"}
		s.start(append(listening, s.noisyMock("")...)...)
		s.wantHandshake(s.announcedURL(), "")
		s.signal(syscall.SIGTERM)
		s.wantEnd()
	},
	"a gateway's stderr is unread": func(s *stalled) {
		s.Write("server.sh", strings.Join(s.Server(tools(uptime)).Argv, " "))
		gatekit.Pin(s.Env, `"ops":{"command":"sh","args":["`+s.Path("server.sh")+`"]}`)
		s.noisyMock(fmt.Sprintf(daemon, "exec sleep 300"))
		key := gatekit.Key(s.Env, "alice")
		s.start("gateway", "serve", "--config", "mcp.json", "--lock", "mcp.lock", "--listen", "127.0.0.1:0")
		s.wantHandshake(s.announcedURL()+"/mcp/ops", key)
		s.signal(syscall.SIGTERM)
		s.wantEnd()
	},
	"a probed server asks without end, and never reads": func(s *stalled) {
		asks := shell(`exec yes '` + strings.TrimSpace(ping) + `'`)
		s.start(append([]string{"pin", "--lock", "lock", "--server", "ops", "--timeout", "2s", "--"}, asks...)...)
		if code := s.wantEnd(); code != 2 {
			s.t.Errorf("exit %d, want 2", code)
		}
	},
}

// noisyMock writes server.sh, which runs a script and makes noise before it serves. It returns its command line.
func (s *stalled) noisyMock(script string) []string {
	serve := strings.Join(s.Server(mock.Script{}).Argv, " ")
	return []string{"sh", s.Write("server.sh", "cd "+s.Dir+"; echo $$ >> pids; "+script+noisy+"exec "+serve)}
}

// announcedURL reads stderr up to the first URL, and no further.
func (s *stalled) announcedURL() string {
	for lines := bufio.NewScanner(s.stderr); lines.Scan(); {
		if _, rest, found := strings.Cut(lines.Text(), "http://"); found {
			address, _, _ := strings.Cut(rest, `"`)
			return "http://" + address
		}
	}
	s.t.Fatal("no URL was announced")
	return ""
}

func (s *stalled) wantHandshake(url, key string) {
	const opening = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}`
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, url, strings.NewReader(opening))
	testkit.Check(s.t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+key)
	reply, err := (&http.Client{Timeout: testkit.Patience / 2}).Do(request)
	testkit.Check(s.t, err)
	defer reply.Body.Close()
	if body, _ := io.ReadAll(reply.Body); !strings.Contains(string(body), `"result"`) {
		s.t.Fatalf("the handshake got %s", body)
	}
}

func TestNoStreamThatStallsHangsTheProgram(t *testing.T) {
	testkit.Binary(t)
	// The cases mostly wait, so all run at once, however few t.Parallel would allow.
	var cases sync.WaitGroup
	run := func(name string, stream stream, test func(*stalled)) {
		cases.Go(func() { t.Run(name, func(t *testing.T) { test(newStalled(t, stream)) }) })
	}
	for name, test := range streamStalls {
		run("pipes/"+name, pipe, test)
		run("sockets/"+name, socketPair, test)
	}
	for name, test := range otherStalls {
		run(name, pipe, test)
	}
	cases.Wait()
}
