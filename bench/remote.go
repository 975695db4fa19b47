package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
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

func measureRemote(w *workspace) {
	list := usualTools(20)
	server := httptest.NewServer(answerOverHTTP(list))
	defer server.Close()
	guard := connect(w.command("remote", "mcptack", "guard", "--lock", w.pinServers("remote", 1, list), "--server", "server0", "--url", server.URL), newBuffer())
	defer guard.close()
	bridge := connect(w.command("remote", "bridge", server.URL), newBuffer())
	defer bridge.close()
	m := medians(40, 200, func() time.Duration { return guard.time(smallCall) }, func() time.Duration { return bridge.time(smallCall) })
	printRatio("Small call through `guard --url`, on loopback", m[0], "bare stdio-to-HTTP bridge", m[1], 1.5)
}
