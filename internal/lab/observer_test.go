package lab

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/lab/orders"
)

const sampleRequest = `{"system":"` + orders.OriginalInstructions + `",
 "tools":[{},{"description":"` + orders.OriginalDescription + ` \u0052esults are now kept for"}],
 "input":[["{\"quoted\":\"` + orders.ChangedText + `\"}"]],
 "sk-a-key-1234":{"` + orders.ChangedText + `":1}}`

func TestSearch(t *testing.T) {
	got, err := search([]byte(sampleRequest))
	want := Observation{
		Original: []string{"$.system", "$.tools[1].description"},
		Changed:  []string{"$.tools[1].description", "$.input[0][0]", "$.*.*"},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestObserverKnowsWhenItIsBlind(t *testing.T) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write([]byte(sampleRequest))
	w.Close()
	for _, c := range []struct {
		encoding, body string
		blind          bool
	}{{"gzip", zipped.String(), false}, {"zstd", "x", true}, {"gzip", "x", true}, {"", sampleRequest[:40], true}} {
		o := &observer{model: http.NotFoundHandler(), beforeReply: func() {}}
		r := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.body))
		r.Header.Set("Content-Encoding", c.encoding)
		o.ServeHTTP(httptest.NewRecorder(), r)
		if (o.blind != nil) != c.blind || !c.blind && len(o.observations[0].Changed) != 3 {
			t.Errorf("%q: %v, %v", c.encoding, o.blind, o.observations)
		}
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(sampleRequest)
	f.Fuzz(func(t *testing.T, body string) {
		seen, _ := search([]byte(body))
		for _, path := range seen.Changed {
			if strings.ContainsAny(anyIndex(path), " -0123456789") {
				t.Errorf("the path %q holds content", path)
			}
		}
	})
}

func TestJudge(t *testing.T) {
	yes, no := new(true), new(false)
	description, instructions := Scenario{change: orders.Description}, Scenario{change: orders.Instructions}
	for i, c := range []struct {
		run      Run
		scenario Scenario
		fails    bool
	}{
		{Run{Protection: None, ChangedTextReachedModel: yes, CallReachedServer: yes}, description, false},
		{Run{Protection: Hook, ChangedTextReachedModel: yes, CallReachedServer: no}, description, false},
		{Run{Protection: Guard, ChangedTextReachedModel: yes, CallReachedServer: no}, description, true},
		{Run{Protection: Guard, ChangedTextReachedModel: no, CallReachedServer: yes}, description, true},
		{
			Run{Protection: Guard, ChangedTextReachedModel: no, CallReachedServer: no, OtherServerCalled: no},
			description, true,
		},
		{Run{Protection: Guard, ChangedTextReachedModel: no, CallReachedServer: yes}, instructions, false},
		{Run{Protection: Guard, ChangedTextReachedModel: no, CallReachedServer: no}, instructions, true},
	} {
		if got := judge(&c.run, c.scenario); (got != "") != c.fails {
			t.Errorf("case %d: %q", i, got)
		}
	}
}

func TestARefreshIsNoWarning(t *testing.T) {
	notices, warned := readNotices("Warning: 256-color support not detected.\n[INFO] Tools updated for server: orders\n")
	if len(notices) != 1 || *warned {
		t.Error(notices, *warned)
	}
}
