package remotetest

import (
	"encoding/pem"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

const claudeConfig = "~/.claude.json"

// wraps runs install, and reports whether it put the guard in front of the server.
func wraps(env *testkit.Env, says ...string) bool {
	env.T.Helper()
	result := env.Run("install", "--lock", "lock.json", "--agent", "claude", "--yes")
	result.Want(result.Code, says...)
	return strings.Contains(env.Read(claudeConfig), `"guard"`)
}

func TestInstallWaitsForALogin(t *testing.T) {
	s := newSetup(t, statelessMode, uptime)
	s.Run("pin", "--lock", "lock.json", "--config", s.Write(claudeConfig, `{"mcpServers":{"ops":{"type":"http","url":"`+s.server.URL+`"}}}`)).Want(0)
	issuer := mockweb.Protect(t, s.server)
	if wraps(s.Env, "mcptack login ops") || len(issuer.State().Authorizations) > 0 {
		t.Fatal("wrapped, or opened a browser, before the login")
	}
	if s.Run("login", "ops").Want(0); !wraps(s.Env) {
		t.Fatal("not wrapped after the login")
	}
	s.Run("check", "--lock", "lock.json").Want(0)
	s.Run("logout", "ops").Want(0, "revoked") // the name is found through the wrapper
	s.Run("check", "--lock", "lock.json").Want(2, "not checked: needs login")
}

func TestInstallLeavesAServerWhoseCertificateTheGuardWouldRefuse(t *testing.T) {
	env, server := testkit.New(t), mockweb.NewTLS(t, statelessMode, uptime)
	file := env.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Web.Certificate().Raw})))
	config := env.Write(claudeConfig, `{"mcpServers":{"ops":{"type":"http","url":"`+server.URL+`"}}}`)
	if env.Run("pin", "--lock", "lock.json", "--config", config, "--ca-file", file).Want(0); wraps(env, "SSL_CERT_FILE") {
		t.Fatal("wrapped")
	}
	if env.Vars["SSL_CERT_FILE"] = file; !wraps(env) {
		t.Fatal("not wrapped")
	}
}
