//go:build linux && (amd64 || arm64)

package sandbox

import (
	"maps"

	"golang.org/x/sys/unix"
)

// A handler notes one system call. It returns nil to let the kernel carry it
// out, or an error to answer in the kernel's place.
type handler func(*observer, *call) error

// observed maps the system calls of interest to their handlers.
func observed() map[int32]handler {
	calls := map[int32]handler{
		unix.SYS_OPENAT:    opens(at(0, 1), 2),
		unix.SYS_MKDIRAT:   creates(at(0, 1)),
		unix.SYS_MKNODAT:   creates(at(0, 1)),
		unix.SYS_LINKAT:    creates(at(2, 3)),
		unix.SYS_SYMLINKAT: creates(at(1, 2)),
		unix.SYS_TRUNCATE:  does(Write, cwd(0)),
		unix.SYS_FCHMODAT:  does(Write, at(0, 1)),
		unix.SYS_FCHMODAT2: does(Write, at(0, 1)),
		unix.SYS_UNLINKAT:  does(Remove, at(0, 1)),
		unix.SYS_RENAMEAT:  renames(at(0, 1), at(2, 3)),
		unix.SYS_RENAMEAT2: renames(at(0, 1), at(2, 3)),
		unix.SYS_EXECVE:    executes(cwd(0), 1),
		unix.SYS_EXECVEAT:  executes(at(0, 1), 2),
		unix.SYS_CONNECT:   (*observer).connect,
		unix.SYS_SENDTO:    (*observer).sendTo,
		unix.SYS_SENDMSG:   (*observer).sendMessages,
		unix.SYS_SENDMMSG:  (*observer).sendMessages,
	}
	maps.Copy(calls, olderCalls())
	return calls
}

// A pathArg says which arguments of a call name a file.
type pathArg struct{ dir, name int }

const noDir = -1

func at(dir, name int) pathArg { return pathArg{dir, name} }
func cwd(name int) pathArg     { return pathArg{noDir, name} }

func does(op Op, file pathArg) handler {
	return func(o *observer, c *call) error {
		event, err := o.locate(c, file)
		if err == nil {
			event.Op = op
			o.journal.add(event)
		}
		return err
	}
}

func opens(file pathArg, flagsArg int) handler {
	const writing = unix.O_WRONLY | unix.O_RDWR | unix.O_TRUNC
	return func(o *observer, c *call) error {
		flags := c.Args[flagsArg]
		if flags&unix.O_PATH != 0 {
			return nil
		}
		event, err := o.locate(c, file)
		if err != nil {
			return err
		}
		created := flags&unix.O_CREAT != 0 && event.Missing
		if flags&(unix.O_WRONLY|unix.O_TRUNC) == 0 && !created {
			event.Op = Read
			o.journal.add(event)
		}
		if flags&writing != 0 || created {
			event.Op = Write
			o.journal.add(event)
		}
		return nil
	}
}

// creates is for calls that change nothing when the file exists, as in mkdir -p.
func creates(file pathArg) handler {
	return func(o *observer, c *call) error {
		event, err := o.locate(c, file)
		if err == nil && event.Missing {
			event.Op = Write
			o.journal.add(event)
		}
		return err
	}
}

func renames(from, to pathArg) handler {
	remove, write := does(Remove, from), does(Write, to)
	return func(o *observer, c *call) error {
		if err := remove(o, c); err != nil {
			return err
		}
		return write(o, c)
	}
}

func executes(file pathArg, argvArg int) handler {
	return func(o *observer, c *call) error {
		program, err := c.path(file)
		if err != nil {
			return err
		}
		args, err := c.strings(c.Args[argvArg])
		if err != nil {
			return err
		}
		_, exists := o.inside.resolve(program)
		o.journal.add(Event{Op: Exec, Path: program, Missing: !exists, Args: args})
		return nil
	}
}
