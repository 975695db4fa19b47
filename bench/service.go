package main

import (
	"bufio"
	"io"
	"log"
	"os/exec"
	"regexp"
	"strings"
)

// service is a program that listens on loopback.
type service struct {
	cmd     *exec.Cmd
	url     string
	address string // host and port
}

var serviceURL = regexp.MustCompile(`https?://([\d.:]+)`)

// serve starts a program, and takes its address from the first line that has a URL.
func serve(cmd *exec.Cmd) service {
	output, err := cmd.StdoutPipe()
	check(err)
	cmd.Stderr = cmd.Stdout
	check(cmd.Start())
	lines := bufio.NewReader(output)
	var said strings.Builder
	for {
		line, err := lines.ReadString('\n')
		said.WriteString(line)
		if err != nil {
			log.Panicf("%s: %s", cmd, &said)
		}
		if found := serviceURL.FindStringSubmatch(line); found != nil {
			go func() { _, _ = io.Copy(io.Discard, lines) }()
			return service{cmd: cmd, url: found[0], address: found[1]}
		}
	}
}

// stop may be called twice.
func (s service) stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}
