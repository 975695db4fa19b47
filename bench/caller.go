package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

const statelessMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
	`"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},` +
	`"io.modelcontextprotocol/clientCapabilities":{}}`

// caller is a client of the gateway. It writes prepared requests to one connection, so as not to dilute a ratio.
type caller struct {
	conn      net.Conn
	in        *bufio.Reader
	headers   string // sent with every request
	stateless bool
	call      []byte // the request that is timed
	answer    bytes.Buffer
}

// dial opens and lists, as an agent would before its first call.
func dial(to service, era, key string) *caller {
	conn, err := net.Dial("tcp", to.address)
	check(err)
	check(conn.SetDeadline(time.Now().Add(10 * time.Minute)))
	c := &caller{conn: conn, in: bufio.NewReader(conn), stateless: era == "stateless"}
	c.headers = "Host: " + to.address + "\r\n" +
		"Authorization: Bearer " + key + "\r\n" +
		"Accept: application/json, text/event-stream\r\n" +
		"Content-Type: application/json\r\n"
	if !c.stateless {
		opening := c.exchange(c.post(`{"jsonrpc":"2.0","id":1,`+initialize.request+`}`, ""), initialize.expected)
		c.headers += "Mcp-Protocol-Version: 2025-11-25\r\nMcp-Session-Id: " + opening.Get("Mcp-Session-Id") + "\r\n"
		c.exchange(c.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, ""), "")
	}
	c.exchange(c.request("tools/list", `"cursor":""`), listTools.expected)
	c.call = c.request("tools/call", `"name":"tool7","arguments":{"id":"A-1024"}`)
	return c
}

// listen opens the stream that carries notifications, and leaves it open.
func (c *caller) listen() {
	c.answer = bytes.Buffer{} // lets go of the list, since there are thousands of callers
	if c.stateless {
		c.send(c.request("subscriptions/listen", `"notifications":{"toolsListChanged":true}`))
	} else {
		c.send([]byte("GET /mcp/server0 HTTP/1.1\r\n" + c.headers + "\r\n"))
	}
}

func (c *caller) post(body, headers string) []byte {
	const layout = "POST /mcp/server0 HTTP/1.1\r\n%s%sContent-Length: %d\r\n\r\n%s"
	return fmt.Appendf(nil, layout, c.headers, headers, len(body), body)
}

func (c *caller) request(method, params string) []byte {
	headers := ""
	if c.stateless {
		headers = "Mcp-Protocol-Version: 2026-07-28\r\nMcp-Method: " + method + "\r\n"
		if method == "tools/call" {
			headers += "Mcp-Name: tool7\r\n"
		}
		params += "," + statelessMeta
	}
	return c.post(`{"jsonrpc":"2.0","id":2,"method":"`+method+`","params":{`+params+`}}`, headers)
}

func (c *caller) send(request []byte) (http.Header, io.Reader) {
	_, err := c.conn.Write(request)
	check(err)
	reply, err := http.ReadResponse(c.in, nil) //nolint:bodyclose // it is read to its end, or the connection is closed
	check(err)
	if reply.StatusCode/100 != 2 {
		log.Panicf("%s was answered with %s", request, reply.Status)
	}
	return reply.Header, reply.Body
}

func (c *caller) exchange(request []byte, expected string) http.Header {
	header, body := c.send(request)
	c.answer.Reset()
	_, err := c.answer.ReadFrom(body)
	check(err)
	if !bytes.Contains(c.answer.Bytes(), []byte(expected)) {
		log.Panicf("%s was answered with %.300s", request, &c.answer)
	}
	return header
}
