// Command server answers from prepared bytes, so that nearly all of a round trip is the path to it.
// Its argument is a file that holds the result of tools/list on one line.
package main

import (
	"bufio"
	"bytes"
	"log"
	"os"
	"strings"
)

const (
	sentence = `The order was packed on Monday, and the carrier marked it \"in transit\" a day later.\n`
	opening  = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},` +
		`"serverInfo":{"name":"bench","version":"1"}}`
)

func main() {
	list, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var large []byte
	lines := bufio.NewReaderSize(os.Stdin, 64<<10)
	var answer []byte
	for {
		line, err := lines.ReadSlice('\n')
		if err != nil {
			return
		}
		_, rest, isRequest := bytes.Cut(line, []byte(`"id":`))
		if !isRequest {
			continue
		}
		id, _, _ := bytes.Cut(rest, []byte(","))
		answer = append(append(answer[:0], `{"jsonrpc":"2.0","id":`...), id...)
		has := func(text string) bool { return bytes.Contains(rest, []byte(text)) }
		switch {
		case has(`"large":true`):
			if large == nil {
				large = []byte(strings.Repeat(sentence, 1<<20/len(sentence)))
			}
			answer = append(answer, `,"result":{"content":[{"type":"text","text":"`...)
			answer = append(answer, large...)
			answer = append(answer, `"}]}`...)
		case has(`"tools/call"`):
			answer = append(answer, `,"result":{"content":[{"type":"text","text":"shipped"}]}`...)
		case has(`"tools/list"`):
			answer = append(append(answer, `,"result":`...), list...)
		case has(`"initialize"`):
			answer = append(answer, `,"result":`+opening...)
		default:
			answer = append(answer, `,"error":{"code":-32601,"message":"Method not found"}`...)
		}
		answer = append(answer, "}\n"...)
		if _, err := os.Stdout.Write(answer); err != nil {
			return
		}
	}
}
