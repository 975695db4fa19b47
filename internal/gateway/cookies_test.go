package gateway_test

import (
	"testing"

	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mockweb"
)

func TestEachCallerHasItsOwnCookies(t *testing.T) {
	env, server := remote(t, plain)
	server.SetFault(mockweb.Sticky())
	aliceKey, bobKey := gatekit.Key(env, "alice"), gatekit.Key(env, "bob")
	g := gatekit.Serve(env)
	alice, bob := g.Connect(plain.Era, "ops", aliceKey), g.Connect(plain.Era, "ops", bobKey)
	runs(t, alice, "read")
	runs(t, bob, "read")
	calls := server.Received(protocol.CallTool)
	if cookie := calls[0].Header.Get("Cookie"); cookie == "" || cookie == calls[1].Header.Get("Cookie") {
		t.Errorf("the callers sent %q and %q", cookie, calls[1].Header.Get("Cookie"))
	}
}
