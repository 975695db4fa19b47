//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"runtime"
	"strings"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"
)

const (
	controlFD = 3
	goAhead   = 1
)

// orders are what Init is told. They travel over a socket, to stay out of
// process listings.
type orders struct {
	Argv   []string
	Env    []string
	Path   []string
	Files  []File
	Tasks  int
	AsRoot bool
}

func newOrders(spec Spec) orders {
	return orders{
		Argv:   spec.Argv,
		Env:    environment(spec),
		Path:   searchPath(spec),
		Files:  spec.Files,
		Tasks:  spec.Limits.Tasks,
		AsRoot: os.Getuid() == 0,
	}
}

func sendOrders(control *os.File, o orders) error {
	data, err := json.Marshal(o, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = control.Write(data)
	return err
}

// Init must be the first call in main. Inside a new sandbox it finishes the
// set-up and becomes the sandboxed program; anywhere else it returns at once.
func Init() {
	if len(os.Args) != 1 || os.Args[0] != initPath {
		return
	}
	// Capabilities and the filter belong to a thread, and exec keeps this one's.
	runtime.LockOSThread()
	control := os.NewFile(controlFD, "control")
	unix.CloseOnExec(controlFD)
	var o orders
	err := json.UnmarshalDecode(jsontext.NewDecoder(control), &o)
	if err == nil {
		err = o.confine(control)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		fmt.Fprint(control, err)
		os.Exit(125)
	}
	if len(o.Argv) == 0 {
		os.Exit(0)
	}
	fmt.Fprintf(os.Stderr, "cannot start %s in the sandbox: %v\n", o.Argv[0], o.exec())
	os.Exit(127)
}

func (o orders) confine(control *os.File) error {
	if err := o.makeFiles(); err != nil {
		return err
	}
	h, err := openHandles(o.Files)
	if err != nil {
		return err
	}
	if o.AsRoot {
		if err := protectDevices(); err != nil {
			return err
		}
	}
	if err := o.dropPrivileges(); err != nil {
		return fmt.Errorf("dropping privileges: %w", err)
	}
	if h.notify, err = installFilter(); err != nil {
		return fmt.Errorf("installing the seccomp filter: %w", err)
	}
	// This thread's sendmsg would wait for an observer that has no handle yet.
	sent := make(chan error)
	go func() { sent <- h.send(controlFD) }()
	if err := <-sent; err != nil {
		return fmt.Errorf("handing over: %w", err)
	}
	if _, err := control.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("waiting for the observer: %w", err)
	}
	// The observer refuses what it cannot read, so this shows whether it works.
	if _, err := unix.Open("/", unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("the sandbox cannot be observed (is kernel.yama.ptrace_scope 3?): %w", err)
	}
	return nil
}

func (o orders) makeFiles() error {
	if err := os.MkdirAll(WorkDir, 0o755); err != nil {
		return err
	}
	for _, f := range o.Files {
		if err := os.MkdirAll(path.Dir(f.Path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(f.Path, f.Data, f.Mode); err != nil {
			return err
		}
	}
	return os.Chdir(WorkDir)
}

// protectDevices makes the device nodes read-only, which still lets data through.
// They are the machine's own, and a program started by root owns them.
func protectDevices() error {
	for _, device := range devices() {
		var fs unix.Statfs_t
		if err := unix.Statfs(device, &fs); err != nil {
			return fmt.Errorf("protecting %s: %w", device, err)
		}
		kept := uintptr(fs.Flags & (unix.ST_NOSUID | unix.ST_NOEXEC))
		if err := unix.Mount("", device, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|kept, ""); err != nil {
			return fmt.Errorf("protecting %s: %w", device, err)
		}
	}
	return nil
}

func (o orders) dropPrivileges() error {
	var none [2]unix.CapUserData
	err := errors.Join(
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		// 1, not 0: only that also stops a dump that the machine pipes to a program.
		lowerLimit(unix.RLIMIT_CORE, 1),
	)
	// Before 5.14 this would count the user's processes outside too. It is set
	// above the watchdog's limit, so that a program that passes it is reported.
	if err == nil && kernelAtLeast(5, 14) {
		err = lowerLimit(unix.RLIMIT_NPROC, 2*uint64(o.Tasks))
	}
	return err
}

func lowerLimit(resource int, value uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return err
	}
	value = min(value, limit.Max)
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value})
}

func kernelAtLeast(major, minor int) bool {
	var name unix.Utsname
	var haveMajor, haveMinor int
	if unix.Uname(&name) != nil {
		return false
	}
	_, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &haveMajor, &haveMinor)
	return err == nil && (haveMajor > major || haveMajor == major && haveMinor >= minor)
}

// exec returns only if the program could not start.
func (o orders) exec() error {
	if err := os.Setenv("PATH", strings.Join(o.Path, ":")); err != nil {
		return err
	}
	program, err := exec.LookPath(o.Argv[0])
	if err != nil {
		return err
	}
	// Nothing that our own parent left open may reach the program.
	open, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return err
	}
	for _, entry := range open {
		if fd := atoi(entry.Name()); fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
	return syscall.Exec(program, o.Argv, o.Env)
}
