package testkit

import (
	"cmp"
	"path"
	"time"

	"github.com/mcptack/mcptack/internal/lab/registry"
)

// Registry starts an empty npm registry on loopback, and names it in the Env's ~/.npmrc.
func (e *Env) Registry() *registry.Registry {
	e.T.Helper()
	r, err := registry.Start()
	Check(e.T, err)
	e.T.Cleanup(r.Stop)
	e.UseRegistry(r)
	return r
}

// UseRegistry names a registry in the Env's ~/.npmrc, as on a second machine.
func (e *Env) UseRegistry(r *registry.Registry) {
	e.T.Helper()
	e.Write("~/.npmrc", "registry="+r.URL+"\nupdate-notifier=false\naudit=false\nfund=false\n")
}

// LongAgo is when the packages below are published, unless a test changes that. It is older than any --min-age.
var LongAgo = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

// NodeLibrary returns a package to publish whose export is "NAME@VERSION".
func NodeLibrary(name, version string) registry.Package {
	files := map[string]string{"index.js": "module.exports = '" + name + "@" + version + "'\n"}
	return registry.Package{Name: name, Version: version, Files: files, Published: LongAgo}
}

// A NodeServer is a tiny MCP server for Node. A call's result is "NAME@VERSION", followed by the export of each
// dependency, with spaces between.
type NodeServer struct {
	Name, Version string
	// Tools is a JSON array, or any JavaScript that gives one. The default has one tool, "version".
	Tools        string
	Dependencies map[string]string
	Scripts      map[string]string
	// OnStart is JavaScript that runs first.
	OnStart string
	// OnCall is the body of an async function of name and args. If it returns a text, that is the call's result.
	OnCall string
}

// Package returns the server as a package to publish.
func (s NodeServer) Package() registry.Package {
	const oneTool = `[{"name":"version","description":"Says which version runs.","inputSchema":{"type":"object"}}]`
	tools := cmp.Or(s.Tools, oneTool)
	script := "#!/usr/bin/env node\n" + s.OnStart + "\n;const tools = " + tools +
		"\nasync function onCall(name, args) {\n" + s.OnCall + "\n}\n" + nodeServerLoop
	return registry.Package{
		Name:         s.Name,
		Version:      s.Version,
		Files:        map[string]string{"index.js": script},
		Bin:          map[string]string{path.Base(s.Name): "index.js"},
		Dependencies: s.Dependencies,
		Scripts:      s.Scripts,
		Published:    LongAgo,
	}
}

const nodeServerLoop = `
const manifest = require('./package.json')
const methods = {
  'initialize': params => ({
    protocolVersion: params.protocolVersion,
    capabilities: {tools: {}},
    serverInfo: {name: manifest.name, version: manifest.version},
  }),
  'ping': () => ({}),
  'tools/list': () => ({tools}),
  'tools/call': async params => {
    const text = await onCall(params.name, params.arguments ?? {}) ??
      [manifest.name + '@' + manifest.version, ...Object.keys(manifest.dependencies ?? {}).map(require)].join(' ')
    return {content: [{type: 'text', text}]}
  },
}
require('readline').createInterface({input: process.stdin}).on('line', async line => {
  const {id, method, params} = JSON.parse(line)
  if (id === undefined || !method) return
  const answer = {jsonrpc: '2.0', id}
  try {
    if (methods[method]) answer.result = await methods[method](params)
    else answer.error = {code: -32601, message: 'Method not found'}
  } catch (error) {
    answer.result = {isError: true, content: [{type: 'text', text: error.message}]}
  }
  console.log(JSON.stringify(answer))
})
`
