package agent

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/testkit"
)

func oldPinsOf(t testing.TB, launch string) *lock.Server {
	l, err := lock.Parse([]byte(`{"version":1,"servers":{"a":{"launch":{"definition":` + launch + `}}}}`))
	testkit.Check(t, err)
	return l.Servers["a"]
}

// The released program wrote the launches in testdata/first-recipe.lock for the entries in first-recipe.json.
func TestAnOldPinApprovesItsEntry(t *testing.T) {
	text, err := readRegular("testdata/first-recipe.lock")
	testkit.Check(t, err)
	l, err := lock.Parse(text)
	testkit.Check(t, err)
	entries := MachineWithoutHome().ReadFile("testdata/first-recipe.json").Servers
	if len(entries) == 0 || len(entries) != len(l.Servers) {
		t.Fatalf("%d entries for %d pins", len(entries), len(l.Servers))
	}
	for _, entry := range entries {
		pins := l.Servers[entry.Name]
		if !pins.Launch().Has(entry.FirstLaunch().Digest) {
			t.Errorf("%s: the first recipe now gives %s", entry.Name, entry.FirstLaunch().JSON)
		}
		approved := entry.ApprovedLaunch(pins)
		if approved == nil {
			t.Errorf("%s is not approved by %s", entry.Name, pins.Launch().Approved().JSON)
		} else if strings.Contains(string(approved.JSON), "Hunter2") {
			t.Errorf("%s goes by %s", entry.Name, approved.JSON)
		}
	}
}

func TestWhatAnOldPinStillTellsApart(t *testing.T) {
	for _, c := range []struct {
		template, before, after string
		approved                bool
	}{
		{"E:API_URL=§", "https://a.example", "https://b.example", true},
		{"server ¦ postgres://app:§@db/shop", "Hunter2", "Hun'ter2", true},
		{"server ¦ app:§@tcp(db)/shop", "Hunter2", "Hunter3", true},
		{"sh ¦ -c ¦ KEY=${API_KEY:-§}; exec server", "none", "Hunter2", true},
		{"sh ¦ -c ¦ KEY=${API_KEY:-§}; exec server", "none", "x;touch marker", false},
		{"sh ¦ -c ¦ KEY=${API_KEY:-§}; exec server", "none", "x;Reboot2", false},
		{"sh ¦ -c ¦ KEY=${API_KEY:-§}; exec server", "none", "x reboot", false},
		{"sh ¦ -c ¦ server https://a.example/?key=§", "Abc", "Abc;reboot", false},
		{"cmd ¦ /c ¦ server ¦ --token ¦ §", "abc", "a&calc", false},
		{"https://§@good.example/", "Token1", `evil.example\`, false},
		{"server ¦ app:pw@tcp(§)/shop", "db", "evil", false},
	} {
		pins := oldPinsOf(t, string(entryOf(c.template, c.before).FirstLaunch().JSON))
		if approved := entryOf(c.template, c.after).ApprovedLaunch(pins) != nil; approved != c.approved {
			t.Errorf("%s: from %q to %q: approved is %v", c.template, c.before, c.after, approved)
		}
	}
}

func TestALockIsWrittenInTheLowestVersion(t *testing.T) {
	for template, version := range map[string]string{
		"E:API_TOKEN=Hunter2 ¦ npx ¦ -y ¦ server":                  "1",
		"E:API_TOKEN=${API_TOKEN} ¦ npx ¦ -y ¦ server":             "1",
		"npx ¦ -y ¦ server ¦ --api-key ¦ Hunter2":                  "1",
		"E:Authorization=Bearer Hunter2 ¦ https://a.example/?v=2":  "1",
		"E:READ_ONLY=true ¦ npx ¦ -y ¦ server":                     "2",
		"server ¦ app:Hunter2@tcp(db)/shop":                        "2",
		"https://a.example/mcp?project_ref=aaaabbbbccccddddeeee":   "2",
		"E:THING=Zk3mQ9vXb2LpT7wYc4Rn ¦ npx ¦ -y ¦ another-server": "2",
	} {
		entry := entryOf(template, "")
		l := lock.New()
		l.Servers["a"] = pinsOf(t, entry)
		text, err := l.Marshal()
		testkit.Check(t, err)
		olderProgramAgrees := l.Servers["a"].Launch().Has(entry.FirstLaunch().Digest)
		if !strings.Contains(string(text), `"version": `+version) || olderProgramAgrees != (version == "1") {
			t.Errorf("%s gives %s", template, text)
		}
	}
}
