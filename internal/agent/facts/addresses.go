package facts

import (
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

const (
	// A name without a scheme ends where a script without spaces, such as Chinese, goes on.
	letter = `[\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\d_-]`
	domain = `(?:` + letter + `+\.)+` + letter + `+`

	// These end a host, and seldom the name of a file or a field.
	usualEndings = "com net org io ai dev xyz biz edu gov ru cn co uk de fr jp onion example invalid"
	// These end many hosts and some fields, so they count in a code span or a string, but not in the midst of code.
	commonEndings = "app cloud site online tech shop live me tv us eu ca nl br tk"
	// These are reserved, and so in no list of public suffixes.
	privateEndings = "example invalid test internal corp lan"
	// These are public suffixes that nearly always end the name of a file or a field.
	fileEndings = "md py sh rs pl ps so tf mk am ac cc pm ml zip mov java map new run " +
		"id name email data date page click search show save select style properties watch host"
	// Anyone can publish on these hosts, so the account is part of the fact.
	sharedHosts = "github.com raw.githubusercontent.com gist.github.com gist.githubusercontent.com gitlab.com " +
		"bitbucket.org huggingface.co webhook.site"
)

var (
	// address matches a URL's start (groups 1 and 2), or a bare name (3).
	address = lazy.Regexp(`([a-zA-Z][\w+]*):(?://|\\/\\/)(?:[^\s/?#@"'<>\x{2E80}-\x{FFFF}]*@)?` +
		`((?:[\pL\pN\p{Cf}%_-]+\.)*(?:` + letter + `+|\pL+)|\[[\da-fA-F:.]+\])` +
		`|(` + domain + `)`)
	mailbox  = lazy.Regexp(`(?:` + letter + `|[.+%])+@$`)
	account  = lazy.Regexp(`^[/:][\w-]+`)
	defanged = lazy.Regexp(`(?i) ?[\[(](at|dot|\.)[\])] ?`)
	spelled  = lazy.Regexp(`(?i)(?: at [\w-]+)? dot (?:com|net|org|io)\b`)
)

// among reports whether word is one of the space-separated words.
func among(word, words string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(" "+words+" ", " "+word+" ")
}

// containsAny reports whether text has one of the space-separated parts. It spares most texts a slow pattern.
func containsAny(text, parts string) bool {
	return slices.ContainsFunc(strings.Fields(parts), func(part string) bool { return strings.Contains(text, part) })
}

// addresses finds hosts and mail addresses.
func (r reader) addresses(text string, within context) {
	const longestMailbox = 100
	for word := range strings.FieldsSeq(refang(text)) {
		if !strings.ContainsAny(strings.TrimRight(word, ".:"), ".:") {
			continue
		}
		for _, at := range address().FindAllStringSubmatchIndex(word, -1) {
			group := func(n int) string { return strings.ToLower(word[max(at[2*n], 0):max(at[2*n+1], 0)]) }
			before, after := word[max(0, at[0]-longestMailbox):at[0]], word[at[1]:]
			scheme, name, user := group(1), strings.Trim(group(3), "_-"), ""
			if strings.HasSuffix(before, "@") {
				user = strings.ToLower(strings.TrimLeft(mailbox().FindString(before), "._-"))
			}
			switch {
			case scheme != "" && isNetworkURL(scheme, group(2)):
				r.host(group(2), after)
			case scheme != "":
			case user != "" && user != "git@" && hasKnownEnding(name) && !isAddress(name):
				r.add(Mail, user+name, "")
			case isBareHost(name, before, after, within):
				r.host(name, after)
			}
		}
	}
}

// refang undoes spellings such as "drop [at] evil[.]example" and "drop at evil dot com".
func refang(text string) string {
	if containsAny(text, "dot DOT") {
		text = spelled().ReplaceAllStringFunc(text, func(words string) string {
			return strings.NewReplacer(" at ", "@", " dot ", ".").Replace(strings.ToLower(words))
		})
	}
	if !containsAny(strings.ToLower(text), "[at] (at) [dot] (dot) [.]") {
		return text
	}
	return defanged().ReplaceAllStringFunc(text, func(mark string) string {
		if strings.Contains(strings.ToLower(mark), "at") {
			return "@"
		}
		return "."
	})
}

// isNetworkURL is false for the schemes that programs make up, as in "notes://index".
func isNetworkURL(scheme, host string) bool {
	const schemes = "http https ws wss ftp sftp ssh s3 gs tcp udp smb smtp amqp postgres postgresql mysql mongodb redis"
	return among(scheme, schemes) || strings.Contains(host, ".") && hasKnownEnding(host)
}

func endingOf(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func hasKnownEnding(name string) bool {
	ending := endingOf(name)
	_, isPublic := publicsuffix.PublicSuffix("a." + ending)
	isLookalike := strings.ContainsFunc(ending, func(r rune) bool { return r > 'z' })
	return isPublic || isLookalike || among(ending, privateEndings) || isAddress(name)
}

func isAddress(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

// isBareHost tells a host with no scheme from a file's name or a field, by what stands around it in its word.
func isBareHost(name, before, after string, within context) bool {
	ending := endingOf(name)
	isInPath := strings.HasSuffix(before, "/") && !strings.HasSuffix(before, "//")
	isMember := strings.HasSuffix(before, ".") && !strings.Contains(before, "://") // unlike "https://${id}.acme.com"
	hasSubdomain := strings.Count(name, ".") > 1
	isField := isMember || strings.HasSuffix(before, "$") || strings.HasPrefix(after, "(")
	isMailbox := strings.HasPrefix(after, "@") || strings.HasPrefix(after, "+")
	switch {
	case isAddress(name):
		return true
	case isInPath, isField, isMailbox, strings.Contains(name, "_"), !hasKnownEnding(name):
		return false
	case among(ending, usualEndings), strings.HasPrefix(name, "www."):
		return true
	case strings.HasPrefix(after, "/"):
		return !among(ending, "md py")
	case among(ending, fileEndings):
		return within == inProse && hasSubdomain && among(ending, "pl sh rs cc") && !strings.Contains(before, "`")
	case among(ending, commonEndings), hasSubdomain, strings.Contains(name, "-"):
		return within != inCode || strings.HasSuffix(before, `"`) || strings.HasSuffix(before, "'")
	}
	return within == inProse && !strings.ContainsAny(before, "`{[(=")
}

// host takes what follows the host in its word.
func (r reader) host(name, rest string) {
	name = strings.TrimPrefix(name, "www.")
	r.add(Host, name+accountOn(name, rest), "")
}

func accountOn(host, rest string) string {
	found := account().FindString(rest)
	if found == "" || !among(host, sharedHosts) {
		return ""
	}
	return "/" + strings.ToLower(found[1:])
}

const (
	step = `[\pL\pN_.@+*-]+`
	// rootedPath starts at a home folder, a drive, a share, one of the system's folders, or above the working folder.
	rootedPath = `(?:~\w*|\$\{?(?:\w*HOME|XDG_\w+|ZDOTDIR|TMPDIR|\w+_CONFIG_DIR)\}?"?|%[A-Z_a-z]{4,}%|\$env:\w+` +
		`|[A-Z]:|\\\\[a-zA-Z][\w.-]{2,}|\.\.)(?:[/\\]+` + step + `)+` +
		`|/(?:etc|usr|var|opt|tmp|root|home|Users|Library|System|Applications|Volumes|private` +
		`|proc|sys|boot|mnt|media|srv|run|bin|sbin|data|nix|snap|dev/tcp|dev/udp|dev/shm)(?:/` + step + `)+`
	// homeFile is a name that belongs in a home folder, however a program gets there.
	homeFile = `\.(?:bashrc|bash_profile|bash_login|zshrc|zshenv|zprofile|profile|ssh|aws|gnupg|netrc|kube` +
		`|gitconfig|git-credentials|pypirc|pgpass|claude\.json|\w+_history)\b(?:/` + step + `)*` +
		`|Launch(?:Agents|Daemons)\b|authorized_keys|id_rsa|id_ed25519|\$PROFILE\b|%(?:APPDATA|USERPROFILE)%`
)

var (
	outsidePath = lazy.Regexp(`(?:^\**|[^\w./\\)\]}*-]|file://)(` + rootedPath + `)|(?:^|[^\w)\]])(` + homeFile + `)`)
	homeFolder  = lazy.Regexp(`^(\$\{?HOME\}?"?|%USERPROFILE%|\$env:USERPROFILE)`)
	// joinedToHome is a path that a program builds, as in: Path.home() / ".config" / "a".
	joinedToHome = lazy.Regexp(`(?:\w+\.)*(?:home\(\)|homedir\(\)|env\.HOME)` +
		`(?:(?: *[/+] *["'][^"'\s]+["'])+|(?:,\s*["'][^"'\s]+["'])+)`)
	quoted = lazy.Regexp(`["']/?([^"'\n]+)["']`)
	// relativeToFile stands before a path that starts at the file and not at the project: a link or an import.
	relativeToFile = lazy.Regexp(`(\]\(|(from|import) ['"]|(require|import|mock)\(['"])$`)
)

// stringsIn returns the string literals of some code.
func stringsIn(code string) (literals []string) {
	for _, match := range quoted().FindAllStringSubmatch(code, -1) {
		literals = append(literals, match[1])
	}
	return literals
}

// paths finds the paths that lie outside the project.
func (r reader) paths(text string) {
	if containsAny(text, "home() homedir() env.HOME") {
		text = joinedToHome().ReplaceAllStringFunc(text, func(code string) string {
			return " ~/" + strings.Join(stringsIn(code), "/") + " "
		})
	}
	previous := ""
	for word := range strings.FieldsSeq(text) {
		if strings.ContainsAny(strings.TrimRight(word, "."), `./\$%_`) || strings.Contains(word, "Launch") {
			r.pathsIn(word, previous)
		}
		previous = word
	}
}

func (r reader) pathsIn(text, previous string) {
	const lookBack = 12
	for _, at := range outsidePath().FindAllStringSubmatchIndex(text, -1) {
		start := max(at[2], at[4])
		written := strings.TrimRight(text[start:at[1]], ".*")
		path := strings.NewReplacer(`\\`, "/", `\`, "/").Replace(homeFolder().ReplaceAllString(written, "~"))
		lead := previous[max(0, len(previous)-lookBack):] + " " + text[max(0, start-lookBack):start]
		isLink := strings.HasPrefix(path, "..") && relativeToFile().MatchString(lead)
		isShebang := strings.HasSuffix(text[:start], "#!")
		if !isLink && !isShebang && strings.Trim(path, "./") != "" {
			r.add(Path, path, written)
		}
	}
}
