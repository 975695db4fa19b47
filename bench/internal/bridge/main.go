// Command bridge is the least that can stand between stdio and HTTP: it posts each line to the URL
// that is its argument, one at a time, and prints the answer.
package main

import (
	"bufio"
	"bytes"
	"io"
	"log"
	"net/http"
	"os"
)

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		reply, err := http.Post(os.Args[1], "application/json", bytes.NewReader(lines.Bytes()))
		if err != nil {
			log.Fatal(err)
		}
		answer, err := io.ReadAll(reply.Body)
		_ = reply.Body.Close()
		if err != nil {
			log.Fatal(err)
		}
		if _, err := os.Stdout.Write(append(answer, '\n')); err != nil {
			return
		}
	}
}
