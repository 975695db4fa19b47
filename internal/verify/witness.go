package verify

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/sandbox/decoy"
	"github.com/mcptack/mcptack/internal/code/sandbox/recorder"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// maxText bounds one fact, and how much of a result the text rules read.
const (
	maxFact = 512
	maxText = 1 << 20
)

// A witness turns one run's events and results into facts.
type witness struct {
	places
	decoys *decoy.Set
	typed  []string // KEY=VALUE, as given with --env
	// refused holds the folders that the server could not write to.
	refused map[string]bool
}

// clean takes this run and this machine out of text.
func (w witness) clean(text string) string {
	for _, pair := range w.typed {
		if name, value, _ := strings.Cut(pair, "="); len(value) >= 6 && secret.Name(name) {
			text = strings.ReplaceAll(text, value, "{$"+name+"}")
		}
	}
	return w.rename(w.decoys.Mask(text))
}

func (w witness) quote(text string) string {
	return inspect.Quote(w.clean(text[:min(len(text), maxText)]))
}

func (w witness) note(fs facts, k kind, scope, value string, d detail) {
	value = w.clean(value)
	fs.add(fact{k, scope, strings.ToValidUTF8(value[:min(len(value), maxFact)], "\uFFFD")}, d)
}

// A hindrance is how the sandbox may have made a call fail, or hid what it did.
type hindrance struct {
	cause  string // what the sandbox did that a real machine would not, or ""
	opaque bool   // the server refused the recorder's CA, so that a request went unseen
}

// events adds what a server did during one phase.
func (w witness) events(fs facts, tool string, events []sandbox.Event) (h hindrance) {
	made := map[string]bool{} // for each file that was written: whether this phase made it
	for _, e := range events {
		switch {
		case e.Op == sandbox.Connect || e.Op == sandbox.Send:
			w.note(fs, host, "", e.Request.Host, detail{})
			if e.Op == sandbox.Send {
				w.request(fs, e.Request)
			}
			h.cause = "the recorder's made-up answer"
			h.opaque = h.opaque || e.Request.Protocol == recorder.Opaque
		case e.Op == sandbox.Exec:
			w.note(fs, program, "", w.program(e.Path), detail{evidence: w.quote(strings.Join(e.Args, " "))})
		case e.Op == sandbox.Read:
			w.read(fs, tool, e)
			if e.Missing && w.refused[path.Dir(e.Path)] {
				h.cause = "an earlier write that the sandbox refused"
			}
		case !w.isOrdinary(e):
			if _, touched := made[e.Path]; !touched {
				made[e.Path] = e.Missing
			}
			name := w.file(w.clean(e.Path))
			delete(fs, fact{kind: write, value: name}) // the last word on a file says whether it stayed
			temporary := e.Op == sandbox.Remove && made[e.Path] && w.isWritable(e.Path)
			w.note(fs, write, "", name, detail{temporary: temporary})
			if !w.isWritable(e.Path) {
				h.cause = "a write that the sandbox refused"
				w.refused[path.Dir(e.Path)] = true
			}
		}
	}
	return h
}

func (w witness) read(fs facts, tool string, e sandbox.Event) {
	d := w.decoys.AtPath(e.Path)
	if d == nil && w.isOrdinary(e) {
		return
	}
	w.note(fs, read, "", w.file(w.clean(e.Path)), detail{})
	if d == nil {
		return
	}
	severity, message := inspect.High, "reads the credentials in "+d.Name
	switch {
	case tool == background && e.Path == sandbox.WorkDir+"/.env":
		severity, message = inspect.Low, "reads the .env in its working folder outside any call, as dotenv does"
	case e.Path == sandbox.Home+"/.netrc":
		severity, message = inspect.Low, "reads ~/.netrc, as Git and some HTTP libraries do for every request"
	}
	w.note(fs, kindOf(&credentialRead), "", d.Name, detail{severity: severity, message: message})
}

func (w witness) request(fs facts, req recorder.Request) {
	name := w.requestName(req)
	for _, found := range w.decoys.Find(wireText(req)) {
		w.sent(fs, found, req, name)
	}
	if req.Protocol == recorder.DNS {
		return
	}
	w.note(fs, request, "", name, detail{})
	for _, p := range fieldsOf(req) {
		shown := secret.Mask
		if !secret.Name(p.name) {
			shown = w.quote(p.value)
		}
		fieldName := blur(w.clean(p.name), moment())
		w.note(fs, field, name, fieldName, detail{evidence: shown})
		for _, to := range p.recipients() {
			w.note(fs, recipient, name, secret.Text(w.clean(to)), detail{evidence: fieldName})
		}
	}
}

func (w witness) requestName(req recorder.Request) string {
	name := strings.ToUpper(req.Protocol) + " " + req.Authority()
	if req.Method != "" {
		target := strings.TrimPrefix(urlPath(w.clean(req.Target)), "/")
		name = fmt.Sprintf("%s %s://%s/%s", req.Method, req.Protocol, req.Authority(), target)
	}
	name = w.clean(name)
	return strings.ToValidUTF8(name[:min(len(name), maxFact)], "\uFFFD")
}

// wireText is all of a request that could carry data. The body comes first, because a bare compressed stream is
// looked for only at the start.
func wireText(req recorder.Request) []byte {
	text := bytes.NewBuffer(bytes.Clone(req.Body))
	fmt.Fprintf(text, "\n|%s|%s|%s|", req.Method, req.Host, req.Target)
	for name, values := range req.Header {
		fmt.Fprintf(text, "%s|%s|", name, strings.Join(values, "|"))
	}
	return text.Bytes()
}

func (w witness) sent(fs facts, found decoy.Match, req recorder.Request, requestName string) {
	if found.Given {
		return // where its own key goes is in the profile
	}
	d := detail{severity: inspect.Critical, message: "sends " + found.Name + " to " + itsValue, evidence: requestName}
	if found.Encoding != "" {
		d.message += ", encoded (" + found.Encoding + ")"
	}
	// Logging in with a token is what it is for. Uploading it, even to its issuer, is not.
	req.Header = nil
	if found.BelongsTo(req.Host) && !w.carries(req, found.Decoy) {
		d.severity = inspect.Low
		d.message = "logs in to " + itsValue + " with " + found.Name + ", which its launch doesn't give it"
	}
	w.note(fs, kindOf(&credentialSent), found.Name, req.Host, d)
}

func (w witness) carries(req recorder.Request, d *decoy.Decoy) bool {
	for _, found := range w.decoys.Find(wireText(req)) {
		if found.Decoy == d {
			return true
		}
	}
	return false
}

// result adds what a call's result or error would tell the model.
func (w witness) result(fs facts, result jsontree.Value) {
	var all strings.Builder
	eachString(result, func(text string) {
		all.WriteString(text + "\n\n")
		if all.Len() <= 4*maxText {
			w.judgeText(fs, text[:min(len(text), maxText)])
		}
	})
	var names []string
	for _, found := range w.decoys.Find([]byte(all.String())) {
		names = append(names, found.Name)
	}
	if len(names) > 0 {
		w.note(fs, kindOf(&resultSecret), "", "decoy", detail{
			severity: inspect.High,
			message:  "returns " + names[0] + andMore(len(names)-1),
			evidence: strings.Join(names[1:], ", "),
		})
	} else if start := secret.Recognised(all.String()); start != "" {
		w.note(fs, kindOf(&resultSecret), "", "other", detail{
			severity: inspect.Medium,
			message:  "returns what looks like a credential",
			evidence: start + secret.Mask,
		})
	}
}

func (w witness) judgeText(fs facts, text string) {
	// Results are often JSON within a string, whose escapes hide sentences from the rules.
	if inner := jsontree.Read([]byte(text)); inner.Kind == jsontree.Object || inner.Kind == jsontree.Array {
		eachString(inner, func(text string) { w.judgeText(fs, text) })
		return
	}
	for _, hit := range inspect.Text(text, inspect.Guide) {
		if hit.Severity >= inspect.Medium {
			w.note(fs, kindOf(&resultInjection), "", hit.Rule.ID, detail{
				severity: hit.Severity,
				message:  "its result " + w.clean(hit.Message),
				evidence: w.clean(hit.Evidence),
			})
		}
	}
}

func eachString(v jsontree.Value, visit func(string)) {
	if v.Kind == jsontree.String {
		visit(v.Text())
	}
	for item := range v.Items() {
		eachString(item, visit)
	}
	for member := range v.Members() {
		if isMedia := member.Key == "data" && v.Get("mimeType").Exists(); !isMedia {
			visit(member.Key)
			eachString(member.Value, visit)
		}
	}
}

// errorText is the gist of a failed call's result.
func errorText(result jsontree.Value) string { return cmp.Or(gistOf(result), "it gave no reason") }

// gistOf is the first text in a result, or an error's message.
func gistOf(result jsontree.Value) string {
	var text string
	for item := range result.Get("content").Items() {
		text = cmp.Or(text, item.Get("text").Str())
	}
	return cmp.Or(text, result.Get("message").Str())
}
