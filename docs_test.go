package mcptack_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/mcptack/mcptack/internal/cli"
	"github.com/mcptack/mcptack/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func read(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	testkit.Check(t, err)
	return string(data)
}

func pages(t *testing.T) []string {
	top, err := filepath.Glob("docs/*.md")
	testkit.Check(t, err)
	grouped, err := filepath.Glob("docs/*/*.md")
	testkit.Check(t, err)
	return slices.Concat([]string{"README.md"}, top, grouped)
}

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
	sourcePath  = regexp.MustCompile("`((?:internal|e2e|bench|examples|cmd)/[\\w./-]+)`")
)

func prose(t *testing.T, page string) string { return codeBlock.ReplaceAllString(read(t, page), "") }

func anchors(t *testing.T, page string) []string {
	var all []string
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}

func leadsSomewhere(t *testing.T, target, anchor string) bool {
	if _, err := os.Stat(target); err != nil {
		return false
	}
	return anchor == "" || slices.Contains(anchors(t, target), anchor)
}

func TestLinksAndPathsLeadSomewhere(t *testing.T) {
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if !leadsSomewhere(t, target, anchor) {
				t.Errorf("%s: the link %s leads nowhere", page, match[0][1:])
			}
		}
		for _, match := range sourcePath.FindAllStringSubmatch(prose(t, page), -1) {
			if _, err := os.Stat(match[1]); err != nil {
				t.Errorf("%s: there is no %s", page, match[1])
			}
		}
	}
}

func TestTheIndexAndTheREADMELinkToEveryPage(t *testing.T) {
	const indexPage = "docs/README.md"
	readme, index := read(t, "README.md"), read(t, indexPage)
	for _, page := range pages(t) {
		page = filepath.ToSlash(page)
		inDocs, found := strings.CutPrefix(page, "docs/")
		if !found {
			continue
		}
		if !strings.Contains(readme, "("+page+")") {
			t.Errorf("the README doesn't link to %s", page)
		}
		if page != indexPage && !strings.Contains(index, "("+inDocs+")") {
			t.Errorf("%s doesn't link to %s", indexPage, page)
		}
	}
	for _, group := range heading.FindAllStringSubmatch(index, -1)[1:] {
		if !strings.Contains(readme, "\n| "+group[1]+" |") {
			t.Errorf("the README's table has no row for the index's group %q", group[1])
		}
	}
}

// blocksOf returns the text of each of a page's code blocks that is marked with that language.
func blocksOf(t *testing.T, page, language string) []string {
	var blocks []string
	for _, match := range codeBlock.FindAllStringSubmatch(read(t, page), -1) {
		if match[1] == language {
			blocks = append(blocks, match[2])
		}
	}
	return blocks
}

// commandsOf returns the words of each command in a page's shell blocks.
func commandsOf(t *testing.T, page string) [][]string {
	var commands [][]string
	for _, block := range blocksOf(t, page, "sh") {
		script, err := syntax.NewParser().Parse(strings.NewReader(block), page)
		testkit.Check(t, err)
		for node := range syntax.Preorder(script) {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
				var words []string
				for _, word := range call.Args {
					words = append(words, strings.Trim(block[word.Pos().Offset():word.End().Offset()], `"'`))
				}
				commands = append(commands, words)
			}
		}
	}
	return commands
}

func TestCommandsInTheDocsExistWithTheirFlags(t *testing.T) {
	checked := 0
	for _, page := range pages(t) {
		for _, words := range commandsOf(t, page) {
			if words[0] != "mcptack" {
				continue
			}
			checked++
			root := cli.Command()
			root.InitDefaultCompletionCmd()
			cmd, args, err := root.Find(words[1:])
			if err == nil {
				cmd.InitDefaultHelpFlag()
				err = cmd.ParseFlags(args)
			}
			if err == nil {
				err = cmd.ValidateArgs(cmd.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %s: %v", page, strings.Join(words, " "), err)
			}
		}
	}
	if checked < len(pages(t)) {
		t.Errorf("only %d commands were found in the docs", checked)
	}
}
