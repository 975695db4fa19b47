package lab

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Era is the newest era of the protocol that the synthetic server offers.
type Era string

// The eras. A stateless server still answers clients that only know the handshake.
const (
	Handshake Era = "handshake"
	Stateless Era = "stateless"
)

// Transport is how a client reaches the synthetic server.
type Transport string

// The transports.
const (
	Stdio Transport = "stdio"
	HTTP  Transport = "http"
)

// Options choose the runs. An empty list means all.
type Options struct {
	Clients     []string
	Scenarios   []string
	Protections []string
	// ClientPaths holds a client's program, where it is not the one on PATH.
	ClientPaths map[string]string
	Era         Era
	Transport   Transport
	// Upstream is a real model API to use instead of the scripted model.
	Upstream *url.URL
	Model    string
	// Env holds KEY=VALUE pairs to add to each run's environment.
	Env []string
	// Timeout limits each process.
	Timeout time.Duration
	// Out is the folder that keeps the evidence, if any.
	Out string
	// Resume keeps the runs in Out that were executed and did not fail.
	Resume bool

	// Executable is mcptack itself, and Version its version.
	Executable, Version string
	// KillOrphans ends the background programs that a run has left behind.
	KillOrphans func()
	// Progress is called before each run.
	Progress func(done, total int, next string)
}

// ClientNames lists the clients that the lab can run.
func ClientNames() []string {
	return names(clients(), func(c client) string { return c.name })
}

// ScenarioNames lists the scenarios.
func ScenarioNames() []string {
	return names(Scenarios(), func(s Scenario) string { return s.Name })
}

// ProtectionNames lists the protections.
func ProtectionNames() []string {
	return names(Protections(), func(p Protection) string { return string(p) })
}

func names[T any](items []T, name func(T) string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = name(item)
	}
	return all
}

func (o *Options) validate() error {
	clients := slices.Clone(o.Clients)
	for name := range o.ClientPaths {
		clients = append(clients, name)
	}
	for _, flag := range []struct {
		name         string
		given, known []string
	}{
		{"client", clients, ClientNames()},
		{"scenario", o.Scenarios, ScenarioNames()},
		{"protection", o.Protections, ProtectionNames()},
		{"era", []string{string(o.Era)}, []string{string(Handshake), string(Stateless)}},
		{"transport", []string{string(o.Transport)}, []string{string(Stdio), string(HTTP)}},
	} {
		for _, value := range flag.given {
			if !slices.Contains(flag.known, value) {
				return fmt.Errorf("unknown %s %q: choose from %s", flag.name, value, strings.Join(flag.known, ", "))
			}
		}
	}
	switch {
	case o.Upstream != nil && len(o.Clients) != 1:
		return errors.New("--upstream needs exactly one --client, since each client speaks its own model API")
	case o.Resume && o.Out == "":
		return errors.New("--resume needs --out, the folder of the earlier results")
	case o.Timeout <= 0:
		return errors.New("--timeout must be more than zero")
	}
	return nil
}

// wants reports whether a list of choices includes name.
func wants(choices []string, name string) bool {
	return len(choices) == 0 || slices.Contains(choices, name)
}

func (o *Options) modelName() string {
	name := "scripted"
	if o.Upstream != nil {
		name = o.Upstream.Host
	}
	if o.Model != "" {
		name += " (" + o.Model + ")"
	}
	return name
}
