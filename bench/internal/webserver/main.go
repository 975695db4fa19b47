// Command webserver is a remote server of either era that answers from prepared bytes. Its arguments are a file that
// holds the result of tools/list, and "handshake" or "stateless". It prints its URL.
package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
)

const capabilities = `"capabilities":{"tools":{"listChanged":true}}`

func main() {
	list, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, server{list, os.Args[2] == "stateless"}))
}

type server struct {
	list      []byte
	stateless bool
}

func (s server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, rest, isRequest := bytes.Cut(body, []byte(`"id":`))
	id, _, _ := bytes.Cut(rest, []byte(","))
	var result []byte
	switch has := func(text string) bool { return bytes.Contains(rest, []byte(text)) }; {
	case r.Method == http.MethodGet:
		stand(w, r, ":\n\n")
		return
	case !isRequest:
		w.WriteHeader(http.StatusAccepted)
		return
	case has(`"tools/call"`):
		result = []byte(`{"content":[{"type":"text","text":"shipped"}]}`)
	case has(`"tools/list"`):
		result = s.list
	case has(`"subscriptions/listen"`):
		stand(w, r, fmt.Sprintf(`data: {"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":`+
			`{"_meta":{"io.modelcontextprotocol/subscriptionId":%s},"notifications":{"toolsListChanged":true}}}`+"\n\n", id))
		return
	case s.stateless:
		result = []byte(`{"supportedVersions":["2026-07-28"],` + capabilities + `}`)
	default:
		w.Header().Set("Mcp-Session-Id", "bench")
		result = []byte(`{"protocolVersion":"2025-11-25",` + capabilities + `,"serverInfo":{"name":"bench","version":"1"}}`)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), result, []byte("}")))
}

// stand holds a stream open.
func stand(w http.ResponseWriter, r *http.Request, first string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, first)
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}
