//go:build windows

// Helper plays the other programs of a Windows machine.
//
//	helper serve DIR     a scripted server
//	helper shell FILE    run the line in FILE as Node does with "shell: true"
//	helper hold FILE     keep FILE open until the input ends
//	helper brief FILE    keep FILE open until a moment after its next content was staged beside it
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func main() {
	switch path := os.Args[2]; os.Args[1] {
	case "serve":
		mock.ServeStdio(path)
	case "shell":
		shell(path)
	case "hold":
		defer open(path).Close()
		_, _ = io.Copy(io.Discard, os.Stdin)
	case "brief":
		defer open(path).Close()
		for !isStaged(path) {
			time.Sleep(5 * time.Millisecond)
		}
		time.Sleep(200 * time.Millisecond)
	}
}

func shell(file string) {
	line, err := os.ReadFile(file)
	if err != nil {
		log.Fatal(err)
	}
	cmd := exec.Command("cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + string(line) + `"`}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		log.Fatal(err)
	}
	os.Exit(cmd.ProcessState.ExitCode())
}

func open(path string) *os.File {
	file, err := os.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("open")
	return file
}

func isStaged(path string) bool {
	staged, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".*.tmp"))
	return len(staged) > 0
}
