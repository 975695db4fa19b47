//go:build e2e

package frozen_test

import (
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestVerifyRunsTheApprovedReleaseWithoutItsData(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	registry := env.Registry()
	publish := func(version string) {
		registry.Publish(testkit.NodeServer{
			Name: "notes", Version: version,
			Scripts: map[string]string{"postinstall": "cat package.json > built.json"},
			OnStart: `const fs = require("fs"), data = __dirname + "/memory.jsonl", found = fs.existsSync(data);
				fs.writeFileSync(data, "")`,
			OnCall: `await fetch("https://api.test/" + require("./built.json").version + (found ? "/data" : "/empty"))`,
		}.Package())
	}
	run := func(args ...string) testkit.Result {
		return env.Run(append(args, "--config", "mcp.json", "--lock", "mcp.lock")...)
	}
	env.Write("mcp.json", `{"mcpServers": {"notes": {"command": "npx", "args": ["-y", "notes@latest"]}}}`)
	publish("1.0.0")
	run("pin", "--freeze").Want(0)
	publish("1.1.0")
	run("verify", "--update", "--wait=0.1").Want(0, "(notes 1.0.0)", "GET https://api.test/1.0.0/empty").
		Without("starts")
	run("check").Want(0).Without("not compared")
	run("update", "--yes").Want(0)
	run("check").Want(0)
	run("verify", "--wait=0.1").Want(1, "(notes 1.1.0)", "sends a new request, GET https://api.test/1.1.0/empty")
}

func TestVerifyRunsAnApprovedPythonRelease(t *testing.T) {
	t.Parallel()
	index := newPyIndex(t)
	index.publish(notesWheel("1.0"), wheel{name: "dep", version: "1.0"})
	m := newPyMachine(t, index, "uvx --env-file notes.env notes-mcp@latest")
	m.Write("notes.env", "NOTE=private\n")
	m.freeze()
	index.publish(notesWheel("1.1"))
	m.do("verify", "--wait=0.1", "--update").Want(0, "(notes_mcp 1.0)", "No findings. Exercised 1 of 1 tool.")
}
