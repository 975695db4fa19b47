package remotetest

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

const claudeConfig = "~/.claude.json"

// writeConfig gives Claude Code a remote server called ops, and returns the file.
func writeConfig(env *testkit.Env, url string) string {
	return env.Write(claudeConfig, `{"mcpServers":{"ops":{"type":"http","url":"`+url+`"}}}`)
}

// wraps runs install, and reports whether it put the guard in front of the server.
func wraps(env *testkit.Env, says ...string) bool {
	env.T.Helper()
	result := env.Run("install", "--lock", "lock.json", "--agent", "claude", "--yes")
	result.Want(result.Code, says...)
	return strings.Contains(env.Read(claudeConfig), `"guard"`)
}

func TestInstallWaitsForALogin(t *testing.T) {
	s := newSetup(t, statelessMode, uptime)
	s.Run("pin", "--lock", "lock.json", "--config", writeConfig(s.Env, s.server.URL)).Want(0)
	issuer := mockweb.Protect(t, s.server)
	if wraps(s.Env, "mcptack login ops") || len(issuer.State().Authorizations) > 0 {
		t.Fatal("wrapped, or opened a browser, before the login")
	}
	s.Run("login", "ops").Want(0)
	if !wraps(s.Env) {
		t.Fatal("not wrapped after the login")
	}
	s.Run("check", "--lock", "lock.json").Want(0)
	s.Run("logout", "ops").Want(0, "revoked") // the name is found through the wrapper
	s.Run("check", "--lock", "lock.json").Want(2, "not checked: needs login")
}

func TestTheAdviceOfStatusLeadsThroughALogin(t *testing.T) {
	s := newSetup(t, statelessMode, uptime)
	s.Run("pin", "--lock", "lock.json", "--config", writeConfig(s.Env, s.server.URL)).Want(0)
	mockweb.Protect(t, s.server)
	wraps(s.Env)
	s.Run("status").Want(1, "run `mcptack login ops --lock lock.json`, then `mcptack install`")
	s.Run("login", "ops", "--lock", "lock.json").Want(0)
	s.Run("install", "--yes").Want(0)
	s.Run("status").Want(0, "1 guarded")
}

func TestInstallLeavesAServerWhoseCertificateTheGuardWouldRefuse(t *testing.T) {
	env, server := testkit.New(t), mockweb.NewTLS(t, statelessMode, uptime)
	file := writeAuthority(env, server)
	config := writeConfig(env, server.URL)
	env.Run("pin", "--lock", "lock.json", "--config", config, "--ca-file", file).Want(0)
	if wraps(env, "SSL_CERT_FILE") {
		t.Fatal("wrapped")
	}
	env.Vars["SSL_CERT_FILE"] = file
	if !wraps(env) {
		t.Fatal("not wrapped")
	}
}
