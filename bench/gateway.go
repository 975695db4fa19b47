package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	gatewayCallers = 200
	gatewayStreams = 2000
	turns          = 15
	callsPerTurn   = 25 // by each caller

	targetShare     = 70 // percent of the calls a second that ReverseProxy carries
	targetStreamsMB = 200
)

// measureGateway compares the gateway with httputil.ReverseProxy, both in front of a TLS server. To be fair to both:
//
//   - They reach the same server process, and check its certificate against the same private authority.
//   - They speak the same version of HTTP to it, since the server accepts only one. Each version gets its own rows.
//   - They reuse connections alike, since both take their transport from webclient.New.
//   - The same number of callers send the same call to each, over plain HTTP/1.1 connections that stay open.
//   - They take turns, and the first turn, in which they open their connections, is not counted.
//
// Only the gateway checks keys, policy and pins, and writes a log. In the handshake era it also keeps a session
// with the server for each caller, whose stream of notifications stays open.
func measureGateway(w *workspace) {
	for _, httpVersion := range []string{"2", "1.1"} {
		for _, era := range []string{"handshake", "stateless"} {
			s := w.site(era, httpVersion)
			func() {
				defer s.server.stop()
				s.measureCalls()
				s.measureStreams()
			}()
		}
	}
}

// site is a TLS server with 50 pinned tools, a policy, and a key for each caller.
type site struct {
	w           *workspace
	home        string
	era         string
	httpVersion string // between the proxy and the server

	server               service
	caFile, config, lock string
	keys                 []string
}

func (w *workspace) site(era, httpVersion string) *site {
	home := "gateway-" + era + "-" + httpVersion
	s := &site{w: w, home: home, era: era, httpVersion: httpVersion, caFile: w.path(home + "/ca.pem")}
	list := usualTools(50)
	listFile := w.write(home+"/list.json", list)
	s.lock = w.pinServers(home, 1, list)
	finish(s.gatewayCommand("disable", "*/tool4*"), 0)
	finish(s.gatewayCommand("enable", "server0/tool42", "--team", "team1"), 0)
	for i := range gatewayCallers {
		user, team := fmt.Sprint("user", i), fmt.Sprint("team", i%10)
		key, err := s.gatewayCommand("key", "add", user, "--team", team).Output()
		check(err)
		s.keys = append(s.keys, strings.TrimSpace(string(key)))
	}
	s.server = serve(w.command(home, "webserver", "-era", era, "-http", httpVersion, "-tls", s.caFile, listFile))
	s.config = w.write(home+"/mcp.json", `{"mcpServers":{"server0":{"url":"`+s.server.url+`/mcp"}}}`)
	return s
}

// gatewayCommand keeps its state in the database at $MCPTACK_BENCH_DATABASE, if that is set.
func (s *site) gatewayCommand(args ...string) *exec.Cmd {
	gateway := []string{"gateway", "--database=" + os.Getenv("MCPTACK_BENCH_DATABASE")}
	return s.w.command(s.home, "mcptack", append(gateway, args...)...)
}

func (s *site) startGateway() service {
	return serve(s.gatewayCommand(
		"serve", "--config", s.config, "--lock", s.lock, "--ca-file", s.caFile, "--listen", "127.0.0.1:0"))
}

// crowd returns a turn in which every caller makes its calls at once, and the time that this took for each call.
func (s *site) crowd(to service) func() time.Duration {
	var callers []*caller
	for _, key := range s.keys {
		callers = append(callers, dial(to, s.era, key))
	}
	return func() time.Duration {
		var group sync.WaitGroup
		start := time.Now()
		for _, c := range callers {
			group.Go(func() {
				for range callsPerTurn {
					c.exchange(c.call, smallCall.expected)
				}
			})
		}
		group.Wait()
		return time.Since(start) / time.Duration(callsPerTurn*len(callers))
	}
}

func (s *site) measureCalls() {
	gateway := s.startGateway()
	defer gateway.stop()
	proxy := serve(s.w.command("proxy", "reverseproxy", s.server.url, s.caFile))
	defer proxy.stop()
	times := medians(turns, 1, s.crowd(gateway), s.crowd(proxy))
	gateway.stop()
	proxy.stop()

	rate, baseline := 1/times[0].Seconds(), 1/times[1].Seconds()
	share := 100 * rate / baseline
	printCells(
		fmt.Sprintf("Gateway, %d %s callers, HTTP/%s over TLS", gatewayCallers, s.era, s.httpVersion),
		fmt.Sprintf("%.0f calls/s, %s of CPU each", rate, short(cpuPerCall(gateway))),
		fmt.Sprintf("ReverseProxy %.0f calls/s, %s", baseline, short(cpuPerCall(proxy))),
		fmt.Sprintf("%.0f%%", share),
		fmt.Sprintf("at least %d%%", targetShare),
		verdict(share >= targetShare),
	)
}

// cpuPerCall is for a service that has been stopped. It includes the handshakes and the turn that warms up.
func cpuPerCall(s service) time.Duration {
	const calls = (turns + 1) * callsPerTurn * gatewayCallers
	return (s.cmd.ProcessState.UserTime() + s.cmd.ProcessState.SystemTime()) / calls
}

// measureStreams gives each stream a list first, and in the handshake era a session, as a real client has.
func (s *site) measureStreams() {
	gateway := s.startGateway()
	defer gateway.stop()
	for i := range gatewayStreams {
		c := dial(gateway, s.era, s.keys[i%len(s.keys)])
		defer c.conn.Close()
		c.listen()
	}
	time.Sleep(3 * time.Second)
	size, _, known := residentMB(gateway.cmd.Process.Pid)
	if !known {
		log.Print("memory is measured on Linux only")
		return
	}
	work := fmt.Sprintf("Gateway, %d idle %s streams, HTTP/%s over TLS", gatewayStreams, s.era, s.httpVersion)
	printRow(work, fmt.Sprintf("%.0f MB", size), "", size, targetStreamsMB, " MB")
}
