package mock

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// The files in a mock's folder.
const (
	ScriptFile   = "script.json"
	ReceivedFile = "received.jsonl"
	PIDsFile     = "pids"
)

// longestLife ends a stubborn process that a failing test left behind.
const longestLife = 2 * time.Minute

// ServeStdio runs the script in dir over standard input and output, logging each line that it receives.
func ServeStdio(dir string) {
	server := Server{Script: func() Script {
		var script Script
		data, err := os.ReadFile(filepath.Join(dir, ScriptFile))
		check(err)
		check(jsontree.Unmarshal(data, &script))
		return script
	}}
	appendTo(dir, PIDsFile, fmt.Appendln(nil, os.Getpid()))
	fmt.Fprint(os.Stderr, server.Script().Stderr)
	if server.Script().Stubborn {
		signal.Ignore(syscall.SIGTERM, syscall.SIGPIPE)
		child := exec.Command("sleep", fmt.Sprint(longestLife.Seconds()))
		child.Stdout = os.Stdout
		check(child.Start())
		appendTo(dir, PIDsFile, fmt.Appendln(nil, child.Process.Pid))
		defer time.Sleep(longestLife)
	}
	conn := transport.NewLines(os.Stdin, os.Stdout)
	for {
		line, err := conn.Read()
		if err != nil {
			return
		}
		appendTo(dir, ReceivedFile, line)
		if message, err := jsonrpc.Parse(line); err == nil {
			server.Handle(message, func(reply []byte) { _ = conn.Write(reply) })
		}
	}
}

func appendTo(dir, name string, line []byte) {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	check(err)
	_, err = file.Write(line)
	check(err)
	check(file.Close())
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
