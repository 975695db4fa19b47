package transport

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// processTree is a job object. Windows kills its processes when the last handle closes, however we end.
type processTree struct {
	mu  sync.Mutex
	job windows.Handle
}

func startTree(cmd *exec.Cmd) (*processTree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	tree := &processTree{job: job}
	limits := windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{}
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		runBatchFileThroughShell(cmd)
		err = cmd.Start()
	}
	if err != nil {
		tree.release()
		return nil, err
	}
	if err := tree.assign(cmd.Process.Pid); err != nil {
		tree.release()
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	return tree, nil
}

// runBatchFileThroughShell starts launchers such as npx.cmd, whose arguments cmd.exe parses by its own rules.
func runBatchFileThroughShell(cmd *exec.Cmd) {
	extension := strings.ToLower(filepath.Ext(cmd.Path))
	if cmd.Err != nil || extension != ".cmd" && extension != ".bat" {
		return
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		cmd.Err = err
		return
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: batchCommandLine(cmd.Path, cmd.Args[1:])}
	cmd.Path = filepath.Join(system, "cmd.exe")
}

func (t *processTree) assign(pid int) error {
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	return errors.Join(windows.AssignProcessToJobObject(t.job, process), windows.CloseHandle(process))
}

// terminate kills: Windows has no gentler signal for a process without a console.
func (t *processTree) terminate() { t.kill() }

func (t *processTree) kill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.job != 0 {
		_ = windows.TerminateJobObject(t.job, 1)
	}
}

func (t *processTree) release() {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = windows.CloseHandle(t.job)
	t.job = 0
}

func exitCode(state *os.ProcessState) int { return state.ExitCode() }

// startDetached starts a process that the end of our console does not reach.
func startDetached(cmd *exec.Cmd) (forget func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
	return func() {}, cmd.Start()
}
