package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	gatewayCallers = 200
	gatewayStreams = 2000
	turns          = 15
	callsPerTurn   = 25 // by each caller
)

var eras = []string{"handshake", "stateless"}

// service is a program that listens on loopback.
type service struct {
	cmd     *exec.Cmd
	address string
}

// serve starts a program, and takes its address from the first line that has a URL.
func serve(cmd *exec.Cmd) service {
	output, err := cmd.StdoutPipe()
	check(err)
	cmd.Stderr = cmd.Stdout
	check(cmd.Start())
	lines := bufio.NewReader(output)
	for said := ""; ; {
		line, err := lines.ReadString('\n')
		if said += line; err != nil {
			log.Panicf("%s: %s", cmd, said)
		}
		if found := regexp.MustCompile(`http://([\d.:]+)`).FindStringSubmatch(line); found != nil {
			go func() { _, _ = io.Copy(io.Discard, lines) }()
			return service{cmd, found[1]}
		}
	}
}

func (s service) stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
}

// cpuPerCall is for a service that has been stopped. It includes the handshakes.
func (s service) cpuPerCall() string {
	return short((s.cmd.ProcessState.UserTime() + s.cmd.ProcessState.SystemTime()) / ((turns + 1) * callsPerTurn * gatewayCallers))
}

// site is a remote server with 50 pinned tools, a policy, and a key for each caller.
type site struct {
	server  service
	keys    []string
	gateway func() service
}

// site keeps its state in the database at $MCPTACK_BENCH_DATABASE, if that is set.
func (w *workspace) site(home, era string) site {
	list := usualTools(50)
	s := site{server: serve(w.command(home, "webserver", w.write(home+"/list.json", list), era))}
	lock := w.pinServers(home, 1, list)
	config := w.write(home+"/mcp.json", `{"mcpServers":{"server0":{"url":"http://`+s.server.address+`/mcp"}}}`)
	gateway := func(args ...string) *exec.Cmd {
		return w.command(home, "mcptack", append([]string{"gateway", "--database=" + os.Getenv("MCPTACK_BENCH_DATABASE")}, args...)...)
	}
	finish(gateway("disable", "*/tool4*"), 0)
	finish(gateway("enable", "server0/tool42", "--team", "team1"), 0)
	for i := range gatewayCallers {
		key, err := gateway("key", "add", fmt.Sprint("user", i), "--team", fmt.Sprint("team", i%10)).Output()
		check(err)
		s.keys = append(s.keys, strings.TrimSpace(string(key)))
	}
	s.gateway = func() service {
		return serve(gateway("serve", "--config", config, "--lock", lock, "--listen", "127.0.0.1:0"))
	}
	return s
}

// webClient writes prepared requests to one connection, so as not to dilute a ratio.
type webClient struct {
	conn      net.Conn
	in        *bufio.Reader
	headers   string
	stateless bool
	call      []byte
	answer    bytes.Buffer
}

func dial(to service, era, key string) *webClient {
	conn, err := net.Dial("tcp", to.address)
	check(err)
	check(conn.SetDeadline(time.Now().Add(10 * time.Minute)))
	c := &webClient{conn: conn, in: bufio.NewReader(conn), stateless: era == "stateless"}
	c.headers = "Host: " + to.address + "\r\nAuthorization: Bearer " + key + "\r\nAccept: application/json, text/event-stream\r\nContent-Type: application/json\r\n"
	if !c.stateless {
		opening := c.exchange(c.post(`{"jsonrpc":"2.0","id":1,`+initialize.request+`}`, ""), initialize.expected)
		c.headers += "Mcp-Protocol-Version: 2025-11-25\r\nMcp-Session-Id: " + opening.Get("Mcp-Session-Id") + "\r\n"
		c.exchange(c.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, ""), "")
	}
	c.exchange(c.request("tools/list", `"cursor":""`), listTools.expected)
	c.call = c.request("tools/call", `"name":"tool7","arguments":{"id":"A-1024"}`)
	return c
}

func (c *webClient) post(body, headers string) []byte {
	return fmt.Appendf(nil, "POST /mcp/server0 HTTP/1.1\r\n%s%sContent-Length: %d\r\n\r\n%s", c.headers, headers, len(body), body)
}

func (c *webClient) request(method, params string) []byte {
	headers := ""
	if c.stateless {
		if headers = "Mcp-Protocol-Version: 2026-07-28\r\nMcp-Method: " + method + "\r\n"; method == "tools/call" {
			headers += "Mcp-Name: tool7\r\n"
		}
		params += `,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
			`"io.modelcontextprotocol/clientInfo":{"name":"bench","version":"1"},"io.modelcontextprotocol/clientCapabilities":{}}`
	}
	return c.post(`{"jsonrpc":"2.0","id":2,"method":"`+method+`","params":{`+params+`}}`, headers)
}

func (c *webClient) send(request []byte) (http.Header, io.Reader) {
	_, err := c.conn.Write(request)
	check(err)
	reply, err := http.ReadResponse(c.in, nil) //nolint:bodyclose // it is read to its end, or the connection is closed
	check(err)
	if reply.StatusCode/100 != 2 {
		log.Panicf("%s was answered with %s", request, reply.Status)
	}
	return reply.Header, reply.Body
}

func (c *webClient) exchange(request []byte, expected string) http.Header {
	header, body := c.send(request)
	c.answer.Reset()
	_, err := c.answer.ReadFrom(body)
	if check(err); !bytes.Contains(c.answer.Bytes(), []byte(expected)) {
		log.Panicf("%s was answered with %.300s", request, &c.answer)
	}
	return header
}

// crowd returns a turn in which every caller makes its calls at once, and the time that this took for each call.
func crowd(to service, era string, keys []string) func() time.Duration {
	var clients []*webClient
	for _, key := range keys {
		clients = append(clients, dial(to, era, key))
	}
	return func() time.Duration {
		var group sync.WaitGroup
		start := time.Now()
		for _, c := range clients {
			group.Go(func() {
				for range callsPerTurn {
					c.exchange(c.call, smallCall.expected)
				}
			})
		}
		group.Wait()
		return time.Since(start) / time.Duration(callsPerTurn*len(clients))
	}
}

func measureGateway(w *workspace) {
	for _, era := range eras {
		s := w.site("gateway-"+era, era)
		func() {
			defer s.server.stop()
			w.measureGatewayCalls(s, era)
			measureGatewayStreams(s, era)
		}()
	}
}

func (w *workspace) measureGatewayCalls(s site, era string) {
	gateway := s.gateway()
	defer gateway.stop()
	proxy := serve(w.command("proxy", "reverseproxy", "http://"+s.server.address))
	defer proxy.stop()
	times := medians(turns, 1, crowd(gateway, era, s.keys), crowd(proxy, era, s.keys))
	gateway.stop()
	proxy.stop()
	rate, baseline, met := 1/times[0].Seconds(), 1/times[1].Seconds(), "yes"
	if rate < 0.7*baseline {
		met = "**no**"
	}
	fmt.Printf("| Gateway, %d %s callers | %.0f calls/s, %s of CPU each | ReverseProxy %.0f calls/s, %s | %.0f%% | at least 70%% | %s |\n",
		gatewayCallers, era, rate, gateway.cpuPerCall(), baseline, proxy.cpuPerCall(), 100*rate/baseline, met)
}

// measureGatewayStreams gives each stream a list first, and in the handshake era a session, as a real client has.
func measureGatewayStreams(s site, era string) {
	gateway := s.gateway()
	defer gateway.stop()
	for i := range gatewayStreams {
		c := dial(gateway, era, s.keys[i%len(s.keys)])
		defer c.conn.Close()
		if c.answer = (bytes.Buffer{}); c.stateless {
			c.send(c.request("subscriptions/listen", `"notifications":{"toolsListChanged":true}`))
		} else {
			c.send([]byte("GET /mcp/server0 HTTP/1.1\r\n" + c.headers + "\r\n"))
		}
	}
	time.Sleep(3 * time.Second)
	size, _, known := residentMB(gateway.cmd.Process.Pid)
	if !known {
		log.Print("memory is measured on Linux only")
		return
	}
	printRow(fmt.Sprintf("Gateway, %d idle %s streams", gatewayStreams, era), fmt.Sprintf("%.0f MB", size), "", size, 200, " MB")
}
