package gateway_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestALocalServerGetsNoOtherServersCredential(t *testing.T) {
	env, ops := remote(t, plain)
	const ownToken = "own-0123456789abcdef"
	env.Vars["NOTES_TOKEN"] = ownToken
	env.Vars["UNNAMED_TOKEN"] = "unnamed-0123456789abcdef"
	env.Vars["REGION"] = "europe-north"
	notes := env.Server(script(mock.Handshake, "Read."))
	gatekit.Pin(env, fmt.Sprintf(`"ops":{"url":%q,"headers":{"Authorization":"Bearer ${OPS_TOKEN}"}},`, ops.URL)+
		`"notes":{"env":{"API_KEY":"${NOTES_TOKEN}","WHERE":"${REGION}"},`+notes.Entry()[1:])
	g, key := gatekit.Serve(env), gatekit.Key(env, "alice")
	runs(t, g.Connect(mock.Handshake, "notes", key), "read")
	environment := env.Read(fmt.Sprintf("/proc/%d/environ", newest(notes)))
	for _, kept := range []string{"API_KEY=" + ownToken, "UNNAMED_TOKEN=", "REGION=europe-north"} {
		contains(t, environment, kept)
	}
	want(t, "the remote server's token", strings.Contains(environment, upstreamToken), false)
}
