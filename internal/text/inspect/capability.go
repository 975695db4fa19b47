package inspect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

// Capability is a set of things that a tool can do, judged from its name, first sentence and parameters.
type Capability uint8

const (
	ReadsUntrusted Capability = 1 << iota // brings in text that strangers wrote
	ReadsPrivate                          // brings in the user's or their organisation's data
	SendsOut                              // can put data where others read it
	RunsCode                              // runs commands or code that the model writes
	Writes                                // changes something
	Destroys                              // deletes something
)

var capabilityNames = [...]string{
	"reads untrusted input", "reads private data", "sends data out", "runs code", "writes", "deletes",
}

// Has reports whether c includes all of other.
func (c Capability) Has(other Capability) bool { return c&other == other }

// Names describes each member of the set in a few words.
func (c Capability) Names() []string {
	var names []string
	for i, name := range capabilityNames {
		if c&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func (c Capability) String() string { return strings.Join(c.Names(), ", ") }

// Verbs, and the nouns that decide what a verb amounts to. Nouns are singular.
const (
	readVerbs = "read get list search fetch find query retrieve view show browse scrape crawl extract download " +
		"lookup look load open navigate visit describe export check inspect receive poll watch select recall " +
		"snapshot return access"
	sendVerbs  = "send post publish reply forward tweet upload share notify broadcast push invite dispatch"
	writeVerbs = "create add write update edit set put patch modify move rename insert save append merge apply " +
		"install deploy submit comment fill upsert replace make place transfer pay grant"
	destroyVerbs = "delete remove drop destroy purge wipe erase truncate terminate kill uninstall prune"
	runVerbs     = "run execute exec eval evaluate"

	codeNouns = "command shell bash terminal code script python javascript js powershell applescript cmd " +
		"subprocess expression"
	webNouns       = "url web webpage website internet http browser site rss"
	strangersNouns = "issue ticket comment email mail inbox gmail tweet review feedback discussion forum post " +
		"news mention reddit pr pull sms attachment submission"
	chatNouns    = "message channel thread chat conversation"
	privateNouns = "file filesystem document doc note runbook secret credential database db sql table record " +
		"customer contact calendar drive memory employee invoice payment payroll patient vault wiki notion " +
		"confluence spreadsheet sheet repository repo email mail inbox gmail env clipboard crm salesforce bucket"
	outwardNouns = "message email mail comment issue pull pr gist tweet post webhook sms reply review " +
		"discussion broadcast ticket invitation request"
)

// Capabilities judges what a tool can do. Annotations can add to the result but never take away, since the server
// writes them.
func Capabilities(def catalog.Definition) Capability {
	if def.Kind != catalog.Tool {
		return 0
	}
	tree := def.Tree()
	t := profileOf(def.Name, tree)
	var c Capability
	add := func(capability Capability, applies bool) {
		if applies {
			c |= capability
		}
	}
	add(RunsCode, t.runsCode())
	add(ReadsUntrusted|SendsOut, t.reachesAnyURL())
	add(ReadsUntrusted, t.reads() && t.readsStrangers())
	add(ReadsPrivate, t.reads() && t.readsPrivate() || t.queriesSQL())
	add(SendsOut, t.sends() || t.publishes())
	isShell := c.Has(RunsCode) && (t.about("shell bash terminal powershell") || t.named("command"))
	add(ReadsPrivate|SendsOut, isShell) // it can read any file and reach any host

	annotations := tree.Get("annotations")
	add(Destroys, t.does(destroyVerbs) || annotations.Get("destructiveHint").IsTrue())
	add(Writes, c.Has(Destroys) || c.Has(RunsCode) || t.does(writeVerbs) || t.does(sendVerbs))
	add(Writes, annotations.Get("readOnlyHint").IsFalse())
	return c
}

// Deletes reports whether a tool's own words say that it deletes something, whatever its annotations claim.
func Deletes(def catalog.Definition) bool {
	return def.Kind == catalog.Tool && profileOf(def.Name, def.Tree()).does(destroyVerbs)
}

// A profile holds the words that say what a tool is for.
type profile struct {
	verb          string
	name, purpose []string
	parameters    jsontree.Value
}

func profileOf(name string, tree jsontree.Value) profile {
	description := strings.TrimSpace(tree.Get("description").Str())
	first, _, _ := strings.Cut(cut(description, 200), ". ")
	first, _, _ = strings.Cut(first, "\n")
	t := profile{name: singulars(cut(name, longestName)), purpose: singulars(first)}
	t.parameters = tree.Get("inputSchema").Get("properties")
	t.verb = mainVerb(t.name, t.purpose)
	return t
}

// mainVerb picks the word that says what a tool does, or "". "post" and "comment" are nouns as often as verbs, so any
// other verb in the name goes first.
func mainVerb(name, purpose []string) string {
	isClearVerb := func(w string) bool { return isToolVerb(w) && !among(w, "post comment reply tweet broadcast set") }
	return cmp.Or(
		firstWord(name, isClearVerb),
		firstWord(purpose[:min(len(purpose), 1)], isToolVerb),
		firstWord(purpose[:min(len(purpose), 4)], isClearVerb),
		firstWord(name, isToolVerb),
	)
}

func firstWord(words []string, test func(string) bool) string {
	if i := slices.IndexFunc(words, test); i >= 0 {
		return words[i]
	}
	return ""
}

func isToolVerb(w string) bool { return among(w, readVerbs) || isActingVerb(w) }

func isActingVerb(w string) bool {
	return among(w, sendVerbs) || among(w, writeVerbs) || among(w, destroyVerbs) || among(w, runVerbs)
}

func singulars(text string) []string {
	words := prose.Words(text)
	for i, w := range words {
		switch {
		case strings.HasSuffix(w, "ies") && len(w) > 4:
			words[i] = w[:len(w)-3] + "y"
		case strings.HasSuffix(w, "ches") || strings.HasSuffix(w, "shes"):
			words[i] = w[:len(w)-2]
		case len(w) > 3 && !strings.HasSuffix(w, "ss") && w != "news":
			words[i] = strings.TrimSuffix(w, "s")
		}
	}
	return words
}

func (t profile) does(verbs string) bool  { return among(t.verb, verbs) }
func (t profile) named(nouns string) bool { return anyAmong(t.name, nouns) }
func (t profile) about(nouns string) bool { return t.named(nouns) || anyAmong(t.purpose, nouns) }

func (t profile) takes(names string) bool {
	for m := range t.parameters.Members() {
		if among(strings.ToLower(m.Key), names) {
			return true
		}
	}
	return false
}

func (t profile) reads() bool      { return t.does(readVerbs) || t.verb == "" }
func (t profile) queriesSQL() bool { return (t.reads() || t.does(runVerbs)) && t.about("sql") }

func (t profile) reachesAnyURL() bool {
	fetches := t.does("fetch navigate visit browse scrape crawl download extract open") ||
		t.named("http request curl web") ||
		t.about(webNouns) && t.reads()
	return fetches && t.takes("url urls")
}

func (t profile) sends() bool {
	if t.verb == "post" && !t.about(outwardNouns) {
		return false
	}
	return t.does(sendVerbs) && !t.about("key keystroke input signal")
}

// publishes reports whether the tool makes something that others will read, such as an issue.
func (t profile) publishes() bool {
	isOutward := t.named(outwardNouns) || t.verb == "comment"
	return t.does("create add submit write make comment") && isOutward && !t.named("draft template label")
}

func (t profile) runsCode() bool {
	if t.about("sql") || t.named("query") {
		return false
	}
	runs := t.does(runVerbs) || len(t.purpose) > 0 && among(t.purpose[0], runVerbs)
	takesCode := t.takes("command cmd code script function commands")
	namesCode := t.named(codeNouns) || t.parameters.Len() == 0 && t.about(codeNouns)
	isShell := t.named("shell bash terminal powershell process")
	return runs && (takesCode || namesCode) || isShell && takesCode
}

func (t profile) readsStrangers() bool {
	if t.about("untrusted incoming inbound") {
		return true
	}
	if t.about("private internal") && !t.about("email mail inbox") {
		return false
	}
	byName := t.named(strangersNouns) || t.named(chatNouns) || t.named(webNouns)
	byPurpose := anyAmong(t.purpose, "issue ticket inbox tweet webpage website internet web forum")
	readsText := t.about(strangersNouns) || t.about(chatNouns) || t.about("page content")
	return byName || byPurpose || readsText && t.about("public external")
}

func (t profile) readsPrivate() bool {
	if t.about("private internal confidential sensitive secret personal proprietary") {
		return true
	}
	if t.about("public documentation library") || t.about(webNouns) {
		return false
	}
	return t.named(privateNouns) ||
		anyAmong(t.purpose, "filesystem database inbox calendar customer employee credential")
}

// among reports whether word is one of the space-separated words.
func among(word, words string) bool {
	for at := 0; word != ""; at++ {
		i := strings.Index(words[at:], word)
		if i < 0 {
			break
		}
		at += i
		if end := at + len(word); (at == 0 || words[at-1] == ' ') && (end == len(words) || words[end] == ' ') {
			return true
		}
	}
	return false
}

func anyAmong(list []string, words string) bool {
	return slices.ContainsFunc(list, func(w string) bool { return among(w, words) })
}
