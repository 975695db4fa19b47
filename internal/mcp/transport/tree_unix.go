//go:build unix

package transport

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
)

// processTree is a server's process group.
type processTree struct {
	mu       sync.Mutex
	group    int // 0 once released, when the number may belong to someone else
	watchdog *exec.Cmd
	lifeline io.Closer
}

func startTree(cmd *exec.Cmd) (*processTree, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid = !cmd.SysProcAttr.Setsid
	if err := startChild(cmd); err != nil {
		return nil, err
	}
	tree := &processTree{group: cmd.Process.Pid}
	// Off the path to the server's first answer.
	go tree.startWatchdog()
	return tree, nil
}

// startWatchdog covers the one case that we cannot handle ourselves, being killed outright:
// a shell waits on a pipe from us, and kills the group when the pipe closes.
func (t *processTree) startWatchdog() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.group == 0 {
		return
	}
	const script = `read _ || kill -s KILL -- "-$1"`
	watchdog := exec.Command("/bin/sh", "-c", script, "mcptack-watchdog", strconv.Itoa(t.group))
	watchdog.Env = []string{}
	watchdog.Dir = "/"
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if lifeline, err := watchdog.StdinPipe(); err == nil && startChild(watchdog) == nil {
		t.watchdog, t.lifeline = watchdog, lifeline
	}
}

func (t *processTree) terminate() { t.signal(syscall.SIGTERM) }
func (t *processTree) kill()      { t.signal(syscall.SIGKILL) }

func (t *processTree) signal(sig syscall.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.group != 0 {
		_ = syscall.Kill(-t.group, sig)
	}
}

// release kills what an exited server left behind.
func (t *processTree) release() {
	t.kill()
	t.mu.Lock()
	defer t.mu.Unlock()
	forgetChild(t.group)
	t.group = 0
	if t.watchdog != nil {
		_ = t.watchdog.Process.Kill()
		_ = t.watchdog.Wait()
		forgetChild(t.watchdog.Process.Pid)
	}
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

// children holds the processes that os/exec will wait for, so that the reaper of orphans leaves them alone.
var children struct {
	sync.Mutex
	started map[int]bool
}

func startChild(cmd *exec.Cmd) error {
	children.Lock()
	defer children.Unlock()
	if err := cmd.Start(); err != nil {
		return err
	}
	if children.started == nil {
		children.started = map[int]bool{}
	}
	children.started[cmd.Process.Pid] = true
	return nil
}

func forgetChild(pid int) {
	children.Lock()
	defer children.Unlock()
	delete(children.started, pid)
}

// startDetached starts a process that no signal to our group reaches, and that is not taken for an orphan.
func startDetached(cmd *exec.Cmd) (forget func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return func() { forgetChild(cmd.Process.Pid) }, startChild(cmd)
}
