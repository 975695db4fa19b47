// Command webserver is a remote server of either era that answers from prepared bytes.
// Its argument is a file that holds the result of tools/list. It prints its URL.
package main

import (
	"bytes"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"slices"
)

const (
	capabilities = `"capabilities":{"tools":{"listChanged":true}}`
	opening      = `{"protocolVersion":"2025-11-25",` + capabilities + `,"serverInfo":{"name":"bench","version":"1"}}`
	// acknowledgement takes the id of a subscription.
	acknowledgement = `{"jsonrpc":"2.0","method":"notifications/subscriptions/acknowledged","params":` +
		`{"_meta":{"io.modelcontextprotocol/subscriptionId":%s},"notifications":{"toolsListChanged":true}}}`
)

var (
	era         = flag.String("era", "handshake", "handshake or stateless")
	caFile      = flag.String("tls", "", "serve TLS, and write the certificate of its new authority to this `file`")
	httpVersion = flag.String("http", "1.1", "the only version of HTTP that is accepted: 1.1, or with -tls 2")
)

func main() {
	flag.Parse()
	list, err := os.ReadFile(flag.Arg(0))
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	web := &http.Server{Handler: server{list: list, stateless: *era == "stateless"}, Protocols: &http.Protocols{}}
	web.Protocols.SetHTTP1(*httpVersion == "1.1")
	web.Protocols.SetHTTP2(*httpVersion == "2")
	if *caFile == "" {
		fmt.Printf("http://%s\n", listener.Addr())
		log.Fatal(web.Serve(listener))
	}
	web.TLSConfig = &tls.Config{Certificates: []tls.Certificate{newCertificate(*caFile)}}
	fmt.Printf("https://%s\n", listener.Addr())
	log.Fatal(web.ServeTLS(listener, "", ""))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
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
	has := func(text string) bool { return bytes.Contains(rest, []byte(text)) }
	switch {
	case r.Method == http.MethodGet:
		holdStream(w, r, ":\n\n")
		return
	case !isRequest:
		w.WriteHeader(http.StatusAccepted)
		return
	case has(`"tools/call"`):
		result = []byte(`{"content":[{"type":"text","text":"shipped"}]}`)
	case has(`"tools/list"`):
		result = s.list
	case has(`"subscriptions/listen"`):
		holdStream(w, r, "data: "+fmt.Sprintf(acknowledgement, id)+"\n\n")
		return
	case s.stateless:
		result = []byte(`{"supportedVersions":["2026-07-28"],` + capabilities + `}`)
	default:
		w.Header().Set("Mcp-Session-Id", "bench")
		result = []byte(opening)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), result, []byte("}")))
}

// holdStream sends first, and keeps the stream open until the client leaves.
func holdStream(w http.ResponseWriter, r *http.Request, first string) {
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(w, first)
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}
