package access

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
)

func rules(t *testing.T, lines ...string) *List {
	list := New()
	for _, line := range lines {
		words := append(strings.Fields(line), "", "")
		rule := Rule{Effect: Effect(words[0]), Tools: words[1]}
		if words[2] == "team" {
			rule.Team = words[3]
		} else {
			rule.User = words[3]
		}
		if err := rule.Check(); err != nil {
			t.Fatal(err)
		}
		list.Rules = append(list.Rules, rule)
	}
	return list
}

func TestTheMostSpecificRuleWins(t *testing.T) {
	for _, pair := range [][2]string{ // the winner, and the loser
		{"enable */* user alice", "disable github/delete_repo team sre"},
		{"enable */* team sre", "disable github/delete_repo"},
		{"disable github/* user alice", "enable github/* team sre"},
		{"enable github/delete_repo", "disable github/delete_repo*"},
		{"enable */delete_repo", "disable github/delete_*"},
		{"enable github/delete_*", "disable github/d*"},
		{"enable github/de*", "disable github/[abcdefg]*"},
		{"disable */delete_*", "enable github/*"},
		{"enable github/*", "disable git*/*"},
		{"enable git???/*", "disable */*"},
		{"disable github/* team sre", "enable github/* team staff"},
		{"enable */*", "disable github/delete_repo team other"},
		{"enable */*", "disable github/delete_repo user bob"},
		{"enable */*", "disable github/Delete_repo"},
	} {
		list := rules(t, pair[0], pair[1])
		winner := list.Rules[0]
		for range 2 {
			enabled, by := list.PolicyFor("alice", []string{"sre", "staff"}).Judge("github", "delete_repo")
			if by == nil || *by != winner || enabled != (winner.Effect == Enable) {
				t.Errorf("%q: decided by %v", pair, by)
			}
			slices.Reverse(list.Rules)
		}
	}
}

func TestNamesMayHaveSlashes(t *testing.T) {
	for _, c := range []struct {
		pattern, server, tool string
		matches               bool
	}{
		{"io.github.a/b/*", "io.github.a/b", "read", true},
		{"*/read", "io.github.a/b", "read", true},
		{"ops/*", "ops", "files/read", true},
		{"ops/files/read", "ops", "files/read", true},
		{"*/read", "ops", "files/read", false},
		{"ops/*", "ops2", "read", false},
		{`ops/\*`, "ops", "read", false},
	} {
		if (Rule{Tools: c.pattern}).Matches(c.server, c.tool) != c.matches {
			t.Errorf("%+v", c)
		}
	}
}

func frozen(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestVersion1IsFrozen(t *testing.T) {
	list, err := Parse(frozen(t))
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := list.Marshal(); !bytes.Equal(again, frozen(t)) {
		t.Errorf("written as %s", again)
	}
	if key := list.Find("mcptack_aaaaaaaa_EXAMPLE"); key == nil || key.Status(key.Created) != "revoked" {
		t.Errorf("found %+v", key)
	}
	for from, to := range map[string]string{
		`"version": 1`:     `"version": 2`,
		`"enable"`:         `"allow"`,
		`"team":`:          `"teams":`,
		`ops/*`:            `ops`,
		`sha256-`:          ``,
		`"user": "alice",`: ``,
	} {
		if _, err := Parse(bytes.Replace(frozen(t), []byte(from), []byte(to), 1)); err == nil {
			t.Errorf("accepted %s for %s", to, from)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(frozen(f), "ops", "read")
	f.Fuzz(func(t *testing.T, data []byte, server, tool string) {
		list, err := Parse(data)
		if err != nil {
			return
		}
		written, err := list.Marshal()
		again, againErr := Parse(written)
		if err != nil || againErr != nil {
			t.Fatal(err, againErr)
		}
		slices.Reverse(again.Rules)
		before, _ := list.PolicyFor("alice", []string{"support"}).Judge(server, tool)
		if after, _ := again.PolicyFor("alice", []string{"support"}).Judge(server, tool); after != before {
			t.Fatal("the order of the rules matters")
		}
	})
}
