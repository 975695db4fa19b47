package verify

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// behaviourOf keeps the facts that belong in a profile.
func behaviourOf(fs facts) lock.Behaviour {
	var b lock.Behaviour
	lists := map[kind]*[]string{host: &b.Hosts, program: &b.Programs, read: &b.Reads, write: &b.Writes}
	requests := map[string]lock.Request{}
	for _, f := range fs.sorted() {
		shape := requests[f.scope]
		switch f.kind {
		case host, program, read, write:
			*lists[f.kind] = append(*lists[f.kind], f.value)
		case request:
			if _, hasFields := requests[f.value]; !hasFields {
				requests[f.value] = lock.Request{}
			}
		case field:
			shape.Fields = append(shape.Fields, f.value)
			requests[f.scope] = shape
		case recipient:
			shape.Recipients = append(shape.Recipients, f.value)
			requests[f.scope] = shape
		}
	}
	if len(requests) > 0 {
		b.Requests = requests
	}
	return b
}

// factsOf undoes behaviourOf.
func factsOf(b lock.Behaviour) facts {
	fs := facts{}
	addAll := func(k kind, scope string, values ...string) {
		for _, value := range values {
			fs.add(fact{k, scope, value}, detail{})
		}
	}
	addAll(host, "", b.Hosts...)
	addAll(program, "", b.Programs...)
	addAll(read, "", b.Reads...)
	addAll(write, "", b.Writes...)
	for name, shape := range b.Requests {
		addAll(request, "", name)
		addAll(field, name, shape.Fields...)
		addAll(recipient, name, shape.Recipients...)
	}
	return fs
}

// allowed is what a profile lets a tool do. Background work may fall in any
// call, and a call's work may run on into the background.
func allowed(profile *lock.Profile, tool string) cover {
	sets := []facts{factsOf(profile.Background)}
	for name, behaviour := range profile.Tools {
		if name == tool || tool == background {
			sets = append(sets, factsOf(behaviour))
		}
	}
	return newCover(sets...)
}

// isNew reports whether f belongs in a profile, and is not in this one.
func (c cover) isNew(f fact) bool {
	return slices.Contains([]kind{host, program, read, write, request, field, recipient}, f.kind) && !c.has(f)
}

// changes reports each fact that is not pinned. Doing less is no change.
func changes(fs facts, pinned cover) []report.Finding {
	const most = 50
	var findings []report.Finding
	fresh := slices.DeleteFunc(fs.sorted(), func(f fact) bool {
		// A new request is told once, not for each of its fields.
		return !pinned.isNew(f) || f.kind == field && !pinned.has(fact{kind: request, value: f.scope})
	})
	// Files come last, so that a flood of them cannot push the rest out.
	var others, files []fact
	for _, f := range fresh {
		if f.kind == read || f.kind == write {
			files = append(files, f)
		} else {
			others = append(others, f)
		}
	}
	fresh = slices.Concat(others, files)
	for _, f := range fresh[:min(len(fresh), most)] {
		message, evidence := describeChange(f, fs)
		findings = append(findings, newFinding(&behaviourChanged, inspect.High, message, evidence))
	}
	if len(fresh) > most {
		findings = append(findings, andOthers(len(fresh)-most, inspect.High)...)
	}
	return findings
}

// andOthers stands for the changes that are not listed.
func andOthers(count int, severity inspect.Severity) []report.Finding {
	message := fmt.Sprintf("does %s that are new too", report.Count(count, "more thing"))
	return []report.Finding{newFinding(&behaviourChanged, severity, message, "")}
}

func describeChange(f fact, fs facts) (message, evidence string) {
	d := fs[f]
	switch f.kind {
	case host:
		return "contacts a new host, " + f.value, ""
	case program:
		return "starts a new program, " + f.value, d.evidence
	case read:
		return "reads a new path, " + f.value, ""
	case write:
		return "writes a new path, " + f.value, ""
	case field:
		return fmt.Sprintf("sends a new field, %s, in %s", f.value, f.scope), f.value + ": " + d.evidence
	case recipient:
		return fmt.Sprintf("sends to a new recipient, %s, in the field %s of %s", f.value, d.evidence, f.scope), ""
	}
	return "sends a new request, " + f.value, strings.Join(behaviourOf(fs).Requests[f.value].Fields, ", ")
}
