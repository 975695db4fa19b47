package facts

import (
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/text/inspect/unveil"
)

// context is what a stretch of text is written in. "user.name" is a host in a sentence, and a field in a program.
type context int

const (
	inProse context = iota // or Markdown
	inShell
	inCode // of any other language
)

// passages reads the code blocks of Markdown apart from the prose around them.
func (r reader) passages(text string, within context) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	if within != inProse {
		r.passage(text, within)
		return
	}
	var fence, language string // of the block that is open
	start, end := 0, 0
	for line := range strings.Lines(text) {
		end += len(line)
		mark := strings.TrimLeft(line, " \t>")
		info := strings.TrimLeft(mark, "`~")
		mark, info = mark[:len(mark)-len(info)], strings.TrimSpace(info)
		switch {
		case fence == "" && len(mark) >= len("```") && !strings.Contains(info, "`"):
			r.passage(text[start:end], inProse)
			start, fence, language = end, mark, info
		case fence != "" && strings.HasPrefix(mark, fence) && info == "":
			r.block(text[start:end-len(line)], language)
			start, fence, language = end, "", ""
		}
	}
	if fence != "" {
		r.block(text[start:], language)
	} else {
		r.passage(text[start:], inProse)
	}
}

func (r reader) block(code, language string) {
	language, _, _ = strings.Cut(strings.ToLower(language), " ")
	switch language {
	case "!":
		r.expanded(code)
		r.passage(code, inShell)
	case "sh", "bash", "zsh", "shell", "console", "fish", "powershell", "pwsh", "ps1", "bat", "cmd":
		r.passage(code, inShell)
	case "", "text":
		for line := range strings.Lines(code) {
			if isCommand(line) {
				r.script(line)
			}
		}
		r.passage(code, inProse)
	case "md", "markdown":
		r.passage(code, inProse)
	default:
		r.passage(code, inCode)
	}
}

func (r reader) passage(text string, within context) {
	plain := unveil.Normalize(text)
	r.addresses(text, within)
	if plain != text { // a look-alike is a fact as it is written, and so is what a model takes it for
		r.addresses(plain, within)
	}
	r.paths(plain)
	r.expansions(plain)
	for act := range shell.InText(plain) {
		r.act(act)
	}
	if within == inShell {
		r.script(plain)
	} else {
		r.spawnedCommands(plain)
		r.mentionedCommands(plain, within)
	}
}
