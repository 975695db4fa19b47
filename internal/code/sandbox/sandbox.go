// Package sandbox runs a program that nobody trusts, and reports what it does.
//
// Bubblewrap gives it namespaces of its own, with the system and its code
// read-only and everything writable in memory. Before it starts, this same
// binary runs inside (see Init), opens the recorder's sockets, installs a
// seccomp filter, and hands all of that out. So the observer and the recorder
// run in the calling process, where the program cannot reach them, and the
// program waits at each system call of interest until it has been noted.
package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/mcptack/mcptack/internal/code/sandbox/recorder"
)

// Places inside every sandbox.
const (
	Home    = "/home/user"
	WorkDir = Home + "/project"
	TempDir = "/tmp"
)

// ErrUnavailable means that this machine cannot make a sandbox. The error that
// wraps it says how to get one.
var ErrUnavailable = errors.New("no sandbox is available")

// A Spec says what to run and what it may see. Paths are absolute.
type Spec struct {
	Argv     []string
	Env      []string // KEY=VALUE, over a fixed base; nothing is inherited
	Path     []string // folders to search for programs before the system's
	ReadOnly []string // real files and folders, shown at their own paths
	Links    []Link
	Scratch  []string // empty writable folders, besides Home and TempDir
	Files    []File   // made afresh, under Home, TempDir or a Scratch folder
	Copy     Tree
	Limits   Limits
	// Stamp, if set, gives a word to put into a host's made-up answers, which shows where they go.
	Stamp func(host string) string
}

// A Tree is a real folder of which the program gets a writable copy, at the same path. The zero Tree is none.
type Tree struct {
	Dir string
	// Paths are the files, links and folders to copy, each after its own folder.
	Paths []string
}

// Holds reports whether file lies in the tree's folder.
func (t Tree) Holds(file string) bool { return t.Dir != "" && Within(file, t.Dir) }

// A Link is a symbolic link to make inside.
type Link struct{ Path, Target string }

// A File is made inside the sandbox before the program starts.
type File struct {
	Path string
	Data []byte
	Mode fs.FileMode
	// Watched files report a Read however they were opened.
	Watched bool
}

// DefaultTime is how long a program may run.
const DefaultTime = 10 * time.Minute

// Limits end the sandbox when passed. A zero field means the default.
type Limits struct {
	Time   time.Duration // default DefaultTime
	Memory int64         // bytes, of all processes and files together; default 2 GiB
	Tasks  int           // processes and threads; default 512
}

func (l Limits) withDefaults() Limits {
	if l.Time == 0 {
		l.Time = DefaultTime
	}
	if l.Memory == 0 {
		l.Memory = 2 << 30
	}
	if l.Tasks == 0 {
		l.Tasks = 512
	}
	return l
}

// A LimitError says why the sandbox ended its program.
type LimitError struct{ Limit string }

func (e *LimitError) Error() string {
	return fmt.Sprintf("the sandbox stopped it at the limit of %s", e.Limit)
}

// An Op is a kind of Event.
type Op int

const (
	Read    Op = iota + 1 // opened a file or folder to read it
	Write                 // made or changed one
	Remove                // deleted one, or renamed it away
	Exec                  // started a program
	Connect               // opened a connection; Request holds only the host and port
	Send                  // sent a request
)

// An Event is something the program tried. It need not have succeeded.
type Event struct {
	Op      Op
	Path    string   // absolute; symbolic links are resolved, except for Exec
	Missing bool     // nothing was at Path
	Args    []string // of Exec
	Request recorder.Request
}
