package oauth

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/jsontree"
)

const exampleURL = "https://mcp.example.com/mcp"

// storeWith returns a store whose login for exampleURL has that content. The file's name is part of the format.
func storeWith(t *testing.T, content string) Store {
	t.Helper()
	s := Store{Dir: t.TempDir()}
	file := filepath.Join(s.Dir, "fa0fba4136786d3748dc9e491117507e.json")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return s
}

func fixture(t testing.TB) string {
	t.Helper()
	data, err := os.ReadFile("testdata/login-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func tokenOf(t *testing.T, s Store, address string) (string, error) {
	t.Helper()
	a, err := New(Config{URL: address, Store: s})
	if err != nil {
		t.Fatal(err)
	}
	return a.Token(t.Context())
}

func TestFormatIsFrozen(t *testing.T) {
	r, err := parseRecord([]byte(fixture(t)))
	if again, _ := jsontree.MarshalIndent(r); err != nil || string(again) != fixture(t) {
		t.Errorf("%v\n%s", err, again)
	}
}

func TestLoginBelongsToOneURL(t *testing.T) {
	s := storeWith(t, fixture(t))
	for address, want := range map[string]string{
		exampleURL:                           "example-access",
		"HTTPS://MCP.example.com:443/mcp/#x": "example-access",
		"https://mcp.example.com/other":      "",
		"https://mcp.example.com/mcp?team=b": "",
		"http://mcp.example.com/mcp":         "",
		"https://mcp.example.com:8443/mcp":   "",
	} {
		if got, err := tokenOf(t, s, address); err != nil || got != want {
			t.Errorf("%s: %q, %v", address, got, err)
		}
	}
}

func TestBadFileIsNamedAndNotQuoted(t *testing.T) {
	for _, content := range []string{"", "{}", "null", fixture(t)[:400], `{"version":1,"revision":"a"}`} {
		_, err := tokenOf(t, storeWith(t, content), exampleURL)
		if err == nil || !strings.Contains(err.Error(), ".json is damaged") {
			t.Errorf("%q: %v", content, err)
		}
	}
}

func TestNewerFormatIsLeftAlone(t *testing.T) {
	a, _ := New(Config{URL: exampleURL, Store: storeWith(t, `{"version":2,"login":[]}`)})
	_, saveErr := a.entry.save(&Login{}, false)
	_, _, logoutErr := a.Logout(t.Context())
	if !errors.Is(saveErr, errNewerFormat) || !errors.Is(logoutErr, errNewerFormat) {
		t.Error(saveErr, logoutErr)
	}
}

func TestDistantServerCannotNameLocalOrPlainAddresses(t *testing.T) {
	a, _ := New(Config{URL: exampleURL})
	for address, want := range map[string]bool{
		"https://auth.example.com": true, "http://auth.example.com": false, "file:///x": false, "": false,
		"http://127.0.0.1:1": false, "https://LOCALHOST": false, "https://[::1]/": false,
	} {
		if a.isSafe(address) != want {
			t.Errorf("%q: want %v", address, want)
		}
	}
	for resource, want := range map[string]bool{
		exampleURL + "/": true, "https://mcp.example.com": true,
		"https://mcp.example.com/m": false, "https://mcp.example.co": false, exampleURL + "/more": false,
	} {
		if a.isCoveredBy(resource) != want {
			t.Errorf("%q: want %v", resource, want)
		}
	}
}

func FuzzRecord(f *testing.F) {
	f.Add(fixture(f))
	f.Fuzz(func(t *testing.T, content string) {
		if r, err := parseRecord([]byte(content)); err == nil && (r.Login == nil) == (r.Account == "") {
			t.Fatalf("accepted %q", content)
		}
	})
}

func FuzzChallenge(f *testing.F) {
	f.Add(`Basic realm="a", Bearer realm="", error="insufficient_scope", scope="a b"`)
	f.Fuzz(func(t *testing.T, value string) {
		for _, scope := range parseChallenge(http.Header{"Www-Authenticate": {value}}).scopes {
			if scope == "" || strings.ContainsAny(scope, " \r\n") {
				t.Fatalf("scope %q", scope)
			}
		}
	})
}
