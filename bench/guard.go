package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// paths are the three ways to one server.
type paths struct{ direct, relay, guard func() *exec.Cmd }

func (w *workspace) paths(home string, servers, tools int) paths {
	list := usualTools(tools)
	file := w.write(home+"/list.json", list)
	lock := w.pinServers(home, servers, list)
	return paths{
		direct: func() *exec.Cmd { return w.command(home, "server", file) },
		relay:  func() *exec.Cmd { return w.command(home, "relay", w.path("server"), file) },
		guard: func() *exec.Cmd {
			args := []string{"guard", "--lock", lock, "--server", "server0", "--", w.path("server"), file}
			return w.command(home, "mcptack", args...)
		},
	}
}

// client does as little as it can, so as not to dilute a ratio.
type client struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	line   []byte
	lastID int64
}

// exchange is a request, and text that must be near the end of its answer.
type exchange struct{ request, expected string }

var (
	initialize = exchange{
		request: `"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},` +
			`"clientInfo":{"name":"bench","version":"1"}}`,
		expected: "serverInfo",
	}
	listTools = exchange{`"method":"tools/list"`, "openWorldHint"}
	smallCall = exchange{`"method":"tools/call","params":{"name":"tool7","arguments":{"id":"A-1024"}}`, "shipped"}
	largeCall = exchange{`"method":"tools/call","params":{"name":"tool7","arguments":{"large":true}}`, "later."}
)

func connect(cmd *exec.Cmd, buffer *bufio.Reader) *client {
	c := open(cmd, buffer)
	c.time(listTools)
	return c
}

// open starts a program and goes through the handshake.
func open(cmd *exec.Cmd, buffer *bufio.Reader) *client {
	in, err := cmd.StdinPipe()
	check(err)
	out, err := cmd.StdoutPipe()
	check(err)
	if cmd.Stderr == nil {
		cmd.Stderr = os.Stderr
	}
	check(cmd.Start())
	buffer.Reset(out)
	c := &client{cmd: cmd, in: in, out: buffer}
	c.time(initialize)
	return c
}

func newBuffer() *bufio.Reader { return bufio.NewReaderSize(nil, 4<<20) }

func (c *client) time(e exchange) time.Duration {
	c.lastID++
	c.line = strconv.AppendInt(append(c.line[:0], `{"jsonrpc":"2.0","id":`...), c.lastID, 10)
	c.line = append(append(append(c.line, ','), e.request...), "}\n"...)
	start := time.Now()
	_, err := c.in.Write(c.line)
	check(err)
	answer, err := c.out.ReadSlice('\n')
	elapsed := time.Since(start)
	check(err)
	if !bytes.Contains(answer[max(0, len(answer)-200):], []byte(e.expected)) {
		log.Panicf("%s answered %.300s", c.cmd, answer)
	}
	return elapsed
}

func (c *client) close() {
	check(c.in.Close())
	check(c.cmd.Wait())
}

func (p paths) compare(work string, e exchange, rounds, samplesPerTurn int, target float64) {
	var contenders []func() time.Duration
	for _, path := range []func() *exec.Cmd{p.guard, p.relay, p.direct} {
		c := connect(path(), newBuffer())
		defer c.close()
		contenders = append(contenders, func() time.Duration { return c.time(e) })
	}
	m := medians(rounds, samplesPerTurn, contenders...)
	printRatio(work, m[0], "direct "+short(m[2])+", relay", m[1], target)
}

func measureCalls(w *workspace) {
	p := w.paths("calls", 1, 20)
	p.compare("Small call through the guard", smallCall, 40, 2000, 1.35)
	p.compare("1 MiB result", largeCall, 20, 10, 0.5)
}

func measureLists(w *workspace) {
	w.paths("list100", 1, 100).compare("`tools/list` of 100 tools", listTools, 20, 50, 0.75)
	w.paths("list1000", 1, 1000).compare("`tools/list` of 1,000 tools", listTools, 20, 10, 0.75)
}

func measureStart(w *workspace) {
	p, buffer := w.paths("start", 100, 100), newBuffer()
	toFirstList := func(path func() *exec.Cmd) func() time.Duration {
		return func() time.Duration {
			start := time.Now()
			defer connect(path(), buffer).close()
			return time.Since(start)
		}
	}
	emptyProgram := func() time.Duration {
		start := time.Now()
		finish(w.command("start", "empty"), 0)
		return time.Since(start)
	}
	m := medians(100, 1, toFirstList(p.guard), toFirstList(p.direct), emptyProgram)
	const work = "Guard start to first list, beyond the server's own, with 10,000 pins"
	printRatio(work, m[0]-m[1], "empty program", m[2], noTarget)
}

func measureMemory(w *workspace) {
	c := connect(w.paths("memory", 1, 100).guard(), newBuffer())
	defer c.close()
	time.Sleep(time.Second)
	stages := []struct {
		name  string
		calls int
	}{
		{"idle", 0},
		{"after 100,000 calls", 100_000},
		{"after 1,000,000 calls", 1_000_000},
	}
	calls := 0
	for _, stage := range stages {
		for ; calls < stage.calls; calls++ {
			c.time(smallCall)
		}
		resident, private, known := residentMB(c.cmd.Process.Pid)
		if !known {
			log.Print("memory is measured on Linux only")
			return
		}
		sizes := fmt.Sprintf("%.1f MB resident, %.1f MB of it private", resident, private)
		printRow("Guard memory, "+stage.name, sizes, "", resident, noTarget, " MB")
	}
}

// residentMB counts all of a process that is in memory, and the part that is not the shared pages of its binary.
func residentMB(pid int) (all, private float64, known bool) {
	var size, resident, shared float64
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, err := fmt.Sscan(string(statm), &size, &resident, &shared)
	page := float64(os.Getpagesize()) / 1e6
	return resident * page, (resident - shared) * page, err == nil
}
