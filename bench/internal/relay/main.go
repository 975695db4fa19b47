// Command relay is the least that a checking proxy could do: it reads a line, runs json.Valid and writes it.
package main

import (
	"bufio"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
)

func main() {
	server := exec.Command(os.Args[1], os.Args[2:]...)
	toServer, err := server.StdinPipe()
	if err != nil {
		log.Fatal(err)
	}
	fromServer, err := server.StdoutPipe()
	if err != nil {
		log.Fatal(err)
	}
	if err := server.Start(); err != nil {
		log.Fatal(err)
	}
	go relay(toServer, os.Stdin)
	relay(os.Stdout, fromServer)
	_ = server.Wait()
}

func relay(to io.WriteCloser, from io.Reader) {
	defer to.Close()
	lines := bufio.NewReaderSize(from, 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		if json.Valid(line) {
			_, _ = to.Write(line)
		}
	}
}
