package testkit

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

// Server is a scripted local server. Every process started from it follows the latest script.
type Server struct {
	// Argv starts it.
	Argv []string
	env  *Env
	dir  string
}

// Server sets up a scripted server without starting it.
func (e *Env) Server(script mock.Script) *Server {
	e.T.Helper()
	self, err := os.Executable()
	Check(e.T, err)
	dir, err := os.MkdirTemp(filepath.Dir(e.Dir), "server")
	Check(e.T, err)
	s := &Server{Argv: []string{self, mockArgument, dir}, env: e, dir: dir}
	s.Set(script)
	return s
}

// Set replaces the script, without notice to any client.
func (s *Server) Set(script mock.Script) {
	s.env.T.Helper()
	data, err := jsontree.Marshal(script)
	Check(s.env.T, err)
	s.env.Write(filepath.Join(s.dir, mock.ScriptFile), string(data))
}

// After returns args followed by "--" and the server's command line.
func (s *Server) After(args ...string) []string { return slices.Concat(args, []string{"--"}, s.Argv) }

// Entry returns the server as an entry of an mcpServers object.
func (s *Server) Entry() string {
	args, err := jsontree.Marshal(s.Argv[1:])
	Check(s.env.T, err)
	return `{"command":` + string(jsontree.Quote(s.Argv[0])) + `,"args":` + string(args) + `}`
}

// Received returns the messages with that method that reached the server.
func (s *Server) Received(method string) []jsonrpc.Message {
	var messages []jsonrpc.Message
	for line := range strings.Lines(s.env.Read(filepath.Join(s.dir, mock.ReceivedFile))) {
		if m, _ := jsonrpc.Parse([]byte(line)); m.Method == method {
			messages = append(messages, m)
		}
	}
	return messages
}

// Calls returns the names of the tools and then the prompts that were called.
func (s *Server) Calls() []string {
	var names []string
	for _, m := range slices.Concat(s.Received(protocol.CallTool), s.Received(protocol.GetPrompt)) {
		names = append(names, m.Body.String("name"))
	}
	return names
}

// PIDs returns the id of every process that the server has been or started.
func (s *Server) PIDs() []int {
	var pids []int
	for _, field := range strings.Fields(s.env.Read(filepath.Join(s.dir, mock.PIDsFile))) {
		pid, err := strconv.Atoi(field)
		Check(s.env.T, err)
		pids = append(pids, pid)
	}
	return pids
}
