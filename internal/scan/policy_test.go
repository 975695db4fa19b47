package scan

import (
	"strings"
	"testing"
	"time"

	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestPolicyVersion1(t *testing.T) {
	f := newFixture(t)
	var err error
	f.options.Policy, err = ReadPolicy("testdata/policy-v1.yaml")
	testkit.Check(t, err)
	f.write(".mcp.json", `{"mcpServers":{"wiki":{"url":"http://wiki.corp.example"},"mail":{"command":"npx","args":["postmark-mcp"]}}}`)
	f.want("server-blocked", inspect.Critical)
	f.want("unpinned-package", inspect.High)
	f.want("plain-http", none) // on its last day
	if result := f.run(); result.Suppressed.Policy != 1 || len(result.Warnings) != 0 {
		t.Errorf("suppressed %+v, warnings %v", result.Suppressed, result.Warnings)
	}

	f.options.Now = f.options.Now.Add(12 * time.Hour)
	f.want("plain-http", inspect.High)
	warnings := f.run().Warnings
	if len(warnings) != 1 || warnings[0].Line != 11 || !strings.Contains(warnings[0].Message, "expired on 2030-06-15") {
		t.Errorf("warnings: %v", warnings)
	}
}

func TestPolicyInEachSyntax(t *testing.T) {
	for name, text := range map[string]string{
		"p.json": `{"ignore":[{"rule":"text-*","reason":"r","expires":"2031-01-02"},], /* note */}`,
		"p.toml": "[[ignore]]\nrule = 'text-*'\nreason = 'r'\nexpires = 2031-01-02\n",
		"policy": "ignore:\r\n- {rule: text-*, reason: r, expires: 2031-01-02}\r\n",
	} {
		p, err := parsePolicy(name, []byte(text))
		if err != nil || len(p.ignores) != 1 || p.ignores[0].expires.Year() != 2031 {
			t.Errorf("%s: %+v, %v", name, p, err)
		}
	}
}

func TestBadPoliciesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"version: 2":                      "p.yaml:1: this mcptack reads policies of version 1",
		"\nblok: [a]":                     `p.yaml:2: a policy has no key "blok"`,
		"- a":                             "must be an object",
		"block: a":                        `"block" must be a list`,
		"allow: [{reason: r}]":            "needs a server, package",
		"allow: [{package: [a, b]}]":      "one piece of text",
		"allow: [{package: \"\"}]":        "is empty",
		"severity: {nope: high}":          `there is no rule "nope"`,
		"severity: {plain-http: extreme}": `unknown severity "extreme"`,
		"ignore: [{rule: plain-http, expires: 2030-01-01}]":                    "needs a rule, a reason",
		"ignore: [{rule: plain-http, reason: r, expires: 01/02/2030}]":         "YYYY-MM-DD",
		"ignore: [{rule: definition-changed, reason: r, expires: 2030-01-01}]": "cannot be ignored",
	} {
		if _, err := parsePolicy("p.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestAnEmptyAllowListAllowsNothing(t *testing.T) {
	f := newFixture(t).withPolicy("allow: []").withCatalog(`{"ops":[{"name":"a"}]}`)
	f.want("server-not-allowed", inspect.High)
	f.withPolicy("allow: [ops]").want("server-not-allowed", none)
}

func FuzzPolicy(f *testing.F) {
	f.Add("allow: [a, {host: b}]\nseverity: {text-*: low}\nignore: [{rule: '*', reason: r, expires: 2030-01-01}, null]")
	f.Add("block: [null, 1, []]\nseverity: {a: }")
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parsePolicy("p.yaml", []byte(text)); p == nil && err == nil {
			t.Error("neither a policy nor an error")
		}
	})
}
