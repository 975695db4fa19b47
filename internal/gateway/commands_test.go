package gateway_test

import (
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/testkit/gatekit"
	"github.com/mcptack/mcptack/internal/testkit/mock"
)

func TestKeysAreShownOnceAndNoneIsLost(t *testing.T) {
	t.Parallel()
	env := testkit.New(t)
	added := env.Run("gateway", "key", "add", "alice", "--team", "b", "--team", "a", "--expires", "90d")
	printed := added.Want(0).Stdout
	want(t, "the key alone on stdout", regexp.MustCompile(`^mcptack_\w{8}_\w{26}\n$`).MatchString(printed), true)
	key := strings.TrimSpace(printed)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { env.Run("gateway", "key", "add", "bob") })
	}
	group.Wait()
	listed := env.Run("gateway", "key", "list", "--json").Want(0).Without(key, "sha256")
	want(t, "keys", jsontree.Read([]byte(listed.Stdout)).Get("keys").Len(), 9)
	env.Run("gateway", "key", "list").Want(0, "alice", "a, b", "active until")

	env.Run("gateway", "key", "revoke", key+"x").Want(2, "not a key").Without(key)
	env.Run("gateway", "key", "revoke", "carol").Want(2, "key list")
	env.Run("gateway", "key", "revoke", key).Want(0, "of alice").Without(key)
	env.Run("gateway", "key", "revoke", strings.Split(key, "_")[1]).Want(0, "Already revoked")
	want(t, "bob's keys", strings.Count(env.Run("gateway", "key", "revoke", "bob").Want(0).Stdout, "Revoked"), 8)
}

func TestPolicyExplainsWhatAUserGets(t *testing.T) {
	env, _ := local(t, mock.Handshake)
	gatekit.Key(env, "alice", "--team", "support")
	env.Run("gateway", "policy").Want(0, "no rules", "--lock FILE")
	gatekit.Serve(env)
	env.Run("gateway", "enable", "ops/delete", "--user", "alice").Want(0)
	env.Run("gateway", "disable", "ops/*e", "--team", "support").
		Want(0, "still holds: enable ops/delete for user alice")
	env.Run("gateway", "disable", "ops/*e", "--team", "support").Want(0, "already disabled")
	env.Run("gateway", "disable", "ops/raed").Want(0, "no approved tool matches")
	explanation := env.Run("gateway", "policy", "alice").Want(0).Stdout
	want(t, "the explanation", explanation, `alice (support) gets 2 of 3 approved tools.
  enabled   ops/delete  enable ops/delete for user alice
  enabled   ops/read    no rule
  disabled  ops/write   disable ops/*e for team support
`)
	env.Run("gateway", "policy", "--user", "carol", "--team", "support").Want(0, "gets 1 of 3")
	env.Run("gateway", "policy", "--json", "--team", "support").Want(0, `"enabled": false`)
	env.Run("gateway", "reset", "ops/*e").Want(2, "no rule on exactly")
	env.Run("gateway", "reset", "ops/*e", "--team", "support").Want(0)
	env.Run("gateway", "policy", "alice").Want(0, "gets 3 of 3")
	env.Run("log").Want(0, "you disabled ops/*e for team support.", "you reset ops/*e for team support.")
	want(t, "the exported lock", env.Run("gateway", "export").Want(0).Stdout, env.Read("mcp.lock"))
}

func TestMistakesAreExplained(t *testing.T) {
	env, _ := local(t, mock.Handshake)
	env.Write("unset.json", `{"mcpServers":{"other":{"url":"http://127.0.0.1/${MISSING}"}}}`)
	const serve = "serve --listen 127.0.0.1:0 --lock mcp.lock --config mcp.json "
	for line, text := range map[string]string{
		"disable ops":                                    "is not SERVER/TOOL",
		"disable ops/[":                                  "not a valid glob",
		"disable ops/a ops/b":                            "quote a glob",
		"disable ops/a --team x --user y":                "for one --team",
		"enable ops/a --team=":                           "for one --team",
		"key add a\x1b[0m":                               "visible text",
		"key add a --team=":                              "team's name",
		"key add a --expires soon":                       "90d",
		"key remove a":                                   "unknown command",
		"key list --database secret-word":                "PostgreSQL URL",
		"key list --database postgres://a:secret-word@[": "PostgreSQL URL",
		"serve":                                                 "needs --config",
		serve + "--listen 0.0.0.0:0":                            "--allow-plain-http",
		serve + "--listen :0":                                   "--allow-plain-http",
		serve + "--tls-cert mcp.json":                           "go together",
		serve + "--lock none.lock":                              "mcptack pin",
		serve + "--config unset.json":                           "MISSING",
		serve + "--max-request-size 1GiB":                       "up to 64MiB",
		serve + "--oidc-issuer https://a.test":                  "--oidc-audience",
		serve + "--oidc-issuer http://a.test --oidc-audience a": "https://",
	} {
		env.Run(append([]string{"gateway"}, strings.Fields(line)...)...).Want(2, text).Without("secret-word", "\x1b")
	}
	const damaged = `{"version":1,"keys":[],"rules":[{"effect":"disable","tools":"a/b","when":"later"}]}`
	env.Write("~/.mcptack/gateway/access.json", damaged)
	env.Run("gateway", "key", "add", "alice").Want(2, "access.json").Without("mcptack_")
	want(t, "the damaged file", env.Read("~/.mcptack/gateway/access.json"), damaged)
}
