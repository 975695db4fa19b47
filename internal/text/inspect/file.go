package inspect

import (
	"path"
	"strings"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
)

// IsCode reports whether a file of a skill or plugin is a program or markup, and so has no sentences.
func IsCode(name, text string) bool {
	return shell.IsScript(name, text) || among(path.Ext(name), ".html .css .svg .xml .xsd .tsx .jsx .go .rs .java")
}

// judgeFile judges a file of a skill or plugin as a scan of its folder does: a document as a guide, and scripts and
// settings by their characters and commands.
func judgeFile(def catalog.Definition, found func(Hit)) {
	text := def.Description()
	f := &field{text: text, genre: Guide, subject: &subject{}}
	isJSON := strings.EqualFold(path.Ext(def.Name), ".json")
	if !isJSON && !IsCode(def.Name, text) {
		f.judge(excusingSamples(text, found))
		return
	}
	judgeInvisible(f, stamping(&invisible.Rule, found))
	var acts []shell.Act
	if shell.IsScript(def.Name, text) {
		acts = shell.InFile(def.Name, text)
	} else if settings, _ := jsontree.Canonicalize([]byte(text)); isJSON && settings != nil {
		acts = actsInSettings(jsontree.View(settings))
	}
	for i, act := range acts {
		hit := Hit{Rule: &command.Rule, Severity: SeverityOf(act.Kind), Confidence: Possible, Line: act.Line, node: i}
		hit.Message, hit.source = "has a command that "+string(act.Kind), act.Command
		found(hit)
	}
}

// actsInSettings returns the risky acts of hooks and servers. They have no line.
func actsInSettings(v jsontree.Value) (acts []shell.Act) {
	if line := v.Get("command").Str(); line != "" {
		for arg := range v.Get("args").Items() {
			line += " " + shell.Join([]string{arg.Str()})
		}
		for _, act := range shell.Script(line) {
			acts = append(acts, shell.Act{Kind: act.Kind, Command: act.Command})
		}
	}
	for item := range v.Items() {
		acts = append(acts, actsInSettings(item)...)
	}
	for m := range v.Members() {
		acts = append(acts, actsInSettings(m.Value)...)
	}
	return acts
}
