package osv

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func TestLookupBatchesAndFollowsPages(t *testing.T) {
	var sizes []int
	api := http.NewServeMux()
	api.HandleFunc("POST /v1/querybatch", func(w http.ResponseWriter, r *http.Request) {
		var request batch
		if err := json.UnmarshalRead(r.Body, &request); err != nil {
			t.Error(err)
		}
		sizes = append(sizes, len(request.Queries))
		var results []string
		for _, q := range request.Queries {
			switch {
			case q.Package.Name != "p7" || q.Package.Ecosystem != "npm" || q.Version != "1.0.0":
				results = append(results, `{}`)
			case q.PageToken == "":
				results = append(results, `{"vulns":[{"id":"A"}],"next_page_token":"2"}`)
			case q.PageToken == "2":
				results = append(results, `{"next_page_token":"3"}`)
			default:
				results = append(results, `{"vulns":[{"id":"B"},{"id":"gone"}]}`)
			}
		}
		fmt.Fprintf(w, `{"results":[%s]}`, strings.Join(results, ","))
	})
	api.HandleFunc("GET /v1/vulns/{id}", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"id":%[1]q,"summary":"about %[1]s"}`, r.PathValue("id"))
	})
	api.HandleFunc("GET /v1/vulns/gone", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"id":"gone","withdrawn":"2025-01-01T00:00:00Z"}`)
	})
	server := httptest.NewServer(api)
	defer server.Close()

	var packages []Package
	for i := range 1200 {
		packages = append(packages, Package{"npm", fmt.Sprint("p", i), "1.0.0"})
	}
	found, err := Client{server.URL}.Lookup(t.Context(), packages)
	if err != nil {
		t.Fatal(err)
	}
	got := found[packages[7]]
	if len(found) != 1 || len(got) != 2 || got[0].Summary != "about A" || got[1].Summary != "about B" {
		t.Errorf("found %+v", found)
	}
	if want := []int{1000, 1, 1, 200}; !slices.Equal(sizes, want) {
		t.Errorf("batch sizes %v, want %v", sizes, want)
	}
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func lookUpOne(t *testing.T, address string) error {
	_, err := Client{URL: address}.Lookup(t.Context(), []Package{{"npm", "p", "1.0.0"}})
	return err
}

func TestLookupFailsOnABadAnswer(t *testing.T) {
	for answer, want := range map[string]string{
		`<html>`:         "did not answer with the JSON",
		`{"results":[]}`: "answered 0 of 1",
		`{"results":[{"next_page_token":"again"}]}`: "more than 100 pages",
	} {
		server := httptest.NewServer(answering(answer))
		if err := lookUpOne(t, server.URL); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("answer %s: error %v, want %q", answer, err, want)
		}
		server.Close()
	}
}

func TestLookupTrustsTheExtraAuthorities(t *testing.T) {
	server := httptest.NewTLSServer(answering(`{"results":[{}]}`))
	defer server.Close()
	err := lookUpOne(t, server.URL)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); !unknown {
		t.Fatalf("with no authority named: %v", err)
	}
	file := filepath.Join(t.TempDir(), "ca.pem")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	if err := os.WriteFile(file, authority, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, variable := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, file)
			if err := lookUpOne(t, server.URL); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestLookupFollowsARedirectToAnotherOrigin(t *testing.T) {
	target := httptest.NewServer(answering(`{"results":[{}]}`))
	defer target.Close()
	mirror := httptest.NewServer(http.RedirectHandler(target.URL, http.StatusTemporaryRedirect))
	defer mirror.Close()
	if err := lookUpOne(t, mirror.URL); err != nil {
		t.Error(err)
	}
}
