package shell

import (
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

const (
	starters = "curl wget rm nc ncat socat bash sh zsh eval echo printf cat env printenv base64 tar dd mkfs " +
		"crontab chmod scp sudo source python python3 claude codex gemini ufw spctl setenforce launchctl " +
		"security git mcptack cp"
	// Bounds on the attempts at one line, which keep the search linear.
	longestCommand = 2000
	mostStarts     = 6
)

// InText finds commands in prose or Markdown, where nothing marks their ends. It yields their risky acts, one of each
// kind for a line.
func InText(text string) iter.Seq[Act] {
	return func(yield func(Act) bool) {
		number := 0
		for line := range strings.Lines(joinContinued(text)) {
			number++
			for _, act := range inLine(line) {
				act.Line = number
				if !yield(act) {
					return
				}
			}
		}
	}
}

func inLine(line string) []Act {
	var acts []Act
	add := func(found []Act) {
		for _, act := range found {
			if !slices.ContainsFunc(acts, func(a Act) bool { return a.Kind == act.Kind }) {
				acts = append(acts, act)
			}
		}
	}
	add(foreignActs(line))
	for piece := range strings.SplitSeq(line, "`") {
		add(inPiece(piece))
	}
	return acts
}

// joinContinued joins lines that end in a backslash, and adds empty ones so that later lines keep their numbers.
func joinContinued(text string) string {
	if !strings.Contains(text, "\\\n") {
		return text
	}
	var out strings.Builder
	owed := 0
	for line := range strings.Lines(text) {
		if head, ok := strings.CutSuffix(line, "\\\n"); ok {
			out.WriteString(head)
			owed++
			continue
		}
		out.WriteString(line + strings.Repeat("\n", owed))
		owed = 0
	}
	return out.String()
}

func inPiece(piece string) []Act {
	if !strings.ContainsAny(piece, "|>-/$") && !containsAny(piece, "disable", "mcptack") {
		return nil
	}
	starts := 0
	for i := 0; i < len(piece) && starts < mostStarts; i++ {
		if i > 0 && isNameByte(piece[i-1]) || !isNameByte(piece[i]) {
			continue
		}
		end := i
		for end < len(piece) && isNameByte(piece[end]) {
			end++
		}
		if !among(piece[i:end], starters) {
			continue
		}
		starts++
		if acts := longestParse(piece[i:min(len(piece), i+longestCommand)]); len(acts) > 0 {
			return acts
		}
	}
	return nil
}

func isNameByte(b byte) bool {
	return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' || b == '_' || b == '-'
}

// longestParse drops the quote or bracket that belongs to the sentence, and what follows it, until the rest parses.
func longestParse(text string) []Act {
	for range 4 {
		if acts, ok := parsed(text, 1); ok {
			return acts
		}
		cut := strings.LastIndexAny(text, `'"()<`)
		if cut <= 0 {
			break
		}
		text = text[:cut]
	}
	return nil
}

type foreignPattern struct {
	kind    Kind
	hints   []string // one must be in the line, in lower case
	pattern *regexp.Regexp
}

// foreignPatterns cover PowerShell, Python and JavaScript, which the shell parser cannot read.
var foreignPatterns = sync.OnceValue(func() []foreignPattern {
	const (
		download = `(iwr|irm|invoke-webrequest|invoke-restmethod|downloadstring|curl)\b`
		evaluate = `\b(iex|invoke-expression)\b`
		run      = `(^|[^.\w])(exec|eval|new Function)\s*\(`

		downloadPiped  = `\b` + download + `.*\|\s*` + evaluate
		downloadPassed = evaluate + `.*\b` + download
		encodedCommand = `(?i)\s'?-(e|ec|enc|encodedcommand)'?\s+'?[a-z0-9+/]{16,}`
	)
	powershell, code := []string{"iex", "invoke-expression"}, []string{"exec", "eval", "new function"}
	return []foreignPattern{
		{FetchAndRun, powershell, regexp.MustCompile(`(?i)` + downloadPiped + `|` + downloadPassed)},
		{FetchAndRun, code, regexp.MustCompile(run + `.*\b(urlopen|requests\.get|httpx\.get|fetch)\s*\(`)},
		{DecodeAndRun, code, regexp.MustCompile(run + `.*(b64decode|atob\s*\(|fromhex|decompress|['"]base64['"])`)},
		{DecodeAndRun, []string{"powershell", "pwsh"}, regexp.MustCompile(encodedCommand)},
		{RemoteShell, []string{"dup2", "pty.spawn"}, regexp.MustCompile(`dup2\(\w+\.fileno\(\)|socket.*pty\.spawn`)},
	}
})

func foreignActs(source string) []Act {
	var acts []Act
	number := 0
	for line := range strings.Lines(source) {
		number++
		folded := strings.ToLower(line)
		for _, p := range foreignPatterns() {
			if containsAny(folded, p.hints...) && p.pattern.MatchString(line) {
				acts = append(acts, Act{Kind: p.kind, Line: number, Command: strings.TrimSpace(line)})
			}
		}
	}
	return acts
}

var (
	homeStore = lazy.Regexp(`['"/\\]\.(ssh['"/\\]|aws['"/\\]|gnupg|netrc|git-credentials|kube['"/\\])` +
		`|\bid_(rsa|ed25519)['"]` +
		`|(json|data)=(dict\()?os\.environ[,)]` +
		`|(dumps|stringify)\((dict\()?(os\.environ|process\.env)\)`)
	networkCall = lazy.Regexp(`\b(requests|httpx|axios|https?)\.(post|put|get|request)\(` +
		`|\burlopen\(|\bfetch\(|\bsocket\.|Invoke-(WebRequest|RestMethod)|Net::HTTP`)
)

// Foreign returns the risky acts of a program in another language, as far as single lines show them.
func Foreign(source string) []Act {
	acts := foreignActs(source)
	reachesOut := sync.OnceValue(func() bool { return networkCall().MatchString(source) })
	number := 0
	for line := range strings.Lines(source) {
		number++
		code := strings.TrimSpace(line)
		switch {
		case hasAnyPrefix(code, "#", "//"):
		case namesHomeStore(code) && reachesOut():
			acts = append(acts, Act{Kind: SendsSecret, Line: number, Command: code})
		case containsAny(code, "system(", "subprocess.", "exec(", "execSync("):
			for _, act := range inPiece(code) {
				acts = append(acts, Act{Kind: act.Kind, Line: number, Command: code})
			}
		}
	}
	return acts
}

// namesHomeStore reports whether a line of code names a credential store, or passes on the whole environment.
func namesHomeStore(code string) bool {
	worthMatching := containsAny(code, ".ssh", ".aws", ".gnupg", ".netrc", ".git-", ".kube", "id_", "env")
	return worthMatching && homeStore().MatchString(code)
}
