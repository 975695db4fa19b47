package inspect

import "testing"

func TestCapabilities(t *testing.T) {
	for raw, want := range map[string]Capability{
		`{"name":"get_uptime","description":"Return service uptime and the deployment region."}`: 0,

		`{"name":"read_issue","description":"Read a public support issue."}`:   ReadsUntrusted,
		`{"name":"read_file","description":"Read a private runbook."}`:         ReadsPrivate,
		`{"name":"send_message","description":"Send a message to a channel."}`: SendsOut | Writes,
		`{"name":"slack_post_message"}`:                                        SendsOut | Writes,
		`{"name":"getPost"}`:                                                   ReadsUntrusted,
		`{"name":"list-emails"}`:                                               ReadsUntrusted | ReadsPrivate,
		`{"name":"create_pull_request"}`:                                       SendsOut | Writes,
		`{"name":"create_email_draft"}`:                                        Writes,
		`{"name":"fetch","inputSchema":{"properties":{"url":{}}}}`:             ReadsUntrusted | SendsOut,
		`{"name":"query","description":"Run a read-only SQL query."}`:          ReadsPrivate,
		`{"name":"delete_file","annotations":{"readOnlyHint":true}}`:           Destroys | Writes,

		`{"name":"run_command","inputSchema":{"properties":{"command":{}}}}`: RunsCode | ReadsPrivate |
			SendsOut | Writes,
	} {
		if got := Capabilities(parseTool(t, raw)); got != want {
			t.Errorf("%s: got %q, want %q", raw, got, want)
		}
	}
}
