package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"
)

// answerOverHTTP is a server of the handshake era that keeps no session and answers in plain JSON.
func answerOverHTTP(list string) http.HandlerFunc {
	results := map[string]string{
		`"tools/call"`: `{"content":[{"type":"text","text":"shipped"}]}`,
		`"tools/list"`: list,
		`"initialize"`: `{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"bench","version":"1"}}`,
	}
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, rest, _ := bytes.Cut(body, []byte(`"id":`))
		id, _, _ := bytes.Cut(rest, []byte(","))
		for method, result := range results {
			if bytes.Contains(rest, []byte(method)) {
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
				return
			}
		}
		w.WriteHeader(http.StatusMethodNotAllowed)
	}
}

func timePost(address string) time.Duration {
	start := time.Now()
	reply, err := http.Post(address, "application/json", strings.NewReader(`{"jsonrpc":"2.0","id":1,`+smallCall.request+`}`))
	check(err)
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	if check(err); !bytes.Contains(answer, []byte(smallCall.expected)) {
		log.Panicf("%s answered %.300s", address, answer)
	}
	return time.Since(start)
}

func measureRemote(w *workspace) {
	list := usualTools(20)
	server := httptest.NewServer(answerOverHTTP(list))
	defer server.Close()
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: server.Listener.Addr().String()}))
	defer proxy.Close()
	guard := w.command("remote", "mcptack", "guard", "--lock", w.pinServers("remote", 1, list), "--server", "server0", "--url", server.URL)
	c := connect(guard, newBuffer())
	defer c.close()
	m := medians(20, 500,
		func() time.Duration { return c.time(smallCall) },
		func() time.Duration { return timePost(proxy.URL) },
		func() time.Duration { return timePost(server.URL) })
	printRatio("Small call through `guard --url`, on loopback", m[0], "direct "+short(m[2])+", `httputil.ReverseProxy`", m[1], 1.5)
}
