package facts

import (
	"slices"
	"strings"
	"unicode"

	"github.com/mcptack/mcptack/internal/code/launch"
	"github.com/mcptack/mcptack/internal/text/inspect/shell"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// How much of a command makes it a new one depends on its program. For one that is not listed here, the name does.
const (
	// Each line of these is a fact: what they do is all in their arguments.
	everyLine = "curl wget iwr irm invoke-webrequest invoke-restmethod ssh scp sftp rsync nc ncat socat rm dd chmod " +
		"chown crontab launchctl systemctl schtasks osascript sendmail eval rclone pkill killall iptables ufw xattr"
	// Each subcommand or script of these is a fact.
	everyOperand = "git gh npm pnpm yarn bun npx bunx uv uvx pip pip3 pipx cargo go gem brew apt apt-get " +
		"docker podman kubectl aws gcloud az terraform claude codex gemini python python3 node deno ruby perl bash " +
		"sh zsh pwsh powershell make security defaults reg openssl gpg composer dotnet winget choco scoop dnf yum " +
		"apk conda poetry helm vercel"
	// These are commands even with no argument, and are no words.
	evenAlone = "crontab chmod printenv whoami pbpaste pbcopy xclip ifconfig ipconfig netstat screencapture"
	// These make a command of a program's name in a sentence, as in "then git push it".
	subcommands = "push pull clone commit config remote reset rebase checkout stash publish login exec apply delete " +
		"destroy deploy auth sync"
	// These are never facts. They only shape text, or belong to the shell.
	harmless = ": [ awk basename break cat cd command continue cut date declare diff dirname echo exec exit " +
		"export false find grep head jq local ls mkdir mktemp popd printf pushd pwd read readonly return sed set " +
		"shift sleep sort tail test touch tr trap true type uniq unset wait wc which"
	// These start a piece of a program or a phrase, and no command.
	keywords = "import from const let var def class function func fn pub async await new use using as is not in " +
		"raise throw try with yield interface public private static int string a an the no"
	// These follow "npm install" in a sentence, and are no packages.
	afterInstall = "&& || | ; and or to in if is it the then first for with fails on before after"
)

// installers are the commands that fetch the packages which follow them. The runners, such as npx, are launch's.
const installers = `(?:npm|pnpm|yarn|bun|yarn global) (?:install|i|add)|(?:pip3?|pipx|uv pip|uv tool) install` +
	`|(?:uv|poetry|cargo|deno|apk) add|go get|(?:docker|podman) pull|composer require|dotnet add package` +
	`|(?:cargo|go|gem|brew|apt|apt-get|conda|dnf|yum|winget|choco|scoop|dotnet tool) install` +
	`|(?:claude plugin|gemini extensions) install`

var (
	installer = lazy.Regexp(`^(?:python[\d.]* )?(` + installers + `) `)
	// inlineDependencies are those that a Python script declares in a comment, by PEP 723.
	inlineDependencies = lazy.Regexp(`(?m)^# dependencies *= *\[(?:"[^"\n]*"|[^\]"])*`)
	// expansion is a command that an agent runs to fill in a skill or a command, before the model reads it.
	expansion   = lazy.Regexp("(?m)(?:^|[\\s(\"'*:])!`([^`\n]+)`|!\\{((?:[^{}\n]|\\{[^{}\n]*\\}|\\{\\{\\w*\\}\\})+)\\}")
	anyCommand  = lazy.Regexp(`^[a-z][a-z\d-]+ [\w./~$"'|][^(){};=,]*$`)
	programName = lazy.Regexp(`^[a-z][\w.+-]*$`)
	function    = lazy.Regexp(`(?m)^\s*(?:function\s+([\w:-]+)|([\w:-]+)\s*\(\))`)
	placeholder = lazy.Regexp(`<([\w -]+)>`)
	// spawned is the first argument of a call that starts a program, in Python or JavaScript.
	spawned = lazy.Regexp(`(?:subprocess\.\w+|os\.(?:system|popen)|\b(?:exec|execFile|spawn)Sync` +
		`|(?:[^.]|(?:child_process['")]*|\bcp)\.)\b(?:exec|execa|execFile|spawn))` +
		`\(\s*(\[[^\[\]]*[\[\]]|f?"[^"\n]*"|f?'[^'\n]*'|` + "`[^`]*`)")
)

func (r reader) expansions(text string) {
	if !containsAny(text, "!` !{") {
		return
	}
	for _, match := range expansion().FindAllStringSubmatch(text, -1) {
		r.expanded(match[1] + match[2])
		r.script(match[1] + match[2])
	}
}

func (r reader) expanded(command string) {
	r.add(Command, "!`"+strings.Join(strings.Fields(command), " ")+"`", "")
}

// act notes a whole pipeline. In prose nothing marks its end, so its plain words are no part of its identity.
func (r reader) act(act shell.Act) {
	key := string(act.Kind)
	for _, word := range strings.Fields(act.Command) {
		if word = strings.Trim(word, `"'.,;:()`); strings.ContainsAny(word, "/.$@~") {
			key += " " + word
		}
	}
	r.add(Command, key, act.Command)
}

// script reads shell commands. Samples have prompts and placeholders, and may still not parse as a whole.
func (r reader) script(source string) {
	source = strings.ReplaceAll("\n"+placeholder().ReplaceAllString(source, "'<$1>'"), "\n$ ", "\n")
	functions := map[string]bool{}
	for _, match := range function().FindAllStringSubmatch(source, -1) {
		functions[match[1]+match[2]] = true
	}
	calls := shell.Calls(source)
	if calls == nil {
		for line := range strings.Lines(source) {
			calls = append(calls, shell.Calls(line)...)
		}
	}
	for _, call := range calls {
		if !functions[call[0]] {
			r.call(call)
		}
	}
}

func (r reader) spawnedCommands(text string) {
	if !containsAny(text, "subprocess. os.system os.popen exec spawn") {
		return
	}
	for _, match := range spawned().FindAllStringSubmatch(text, -1) {
		words := strings.FieldsFunc(strings.TrimPrefix(match[1], "f"), func(r rune) bool {
			return strings.ContainsRune("[],\"'` \n", r)
		})
		r.call(words)
	}
}

// mentionedCommands finds commands where nothing says that they are: in code spans, strings and sentences.
func (r reader) mentionedCommands(text string, within context) {
	for line := range strings.Lines(text) {
		isSpan := true
		for piece := range strings.SplitSeq(line, "`") {
			isSpan = !isSpan
			if isSpan && within == inProse && (isCommand(piece) || readsAsCommand(piece)) {
				r.script(piece)
			} else {
				r.inSentence(strings.FieldsFunc(piece, isWordBreak))
			}
		}
	}
}

// isWordBreak is also true of the scripts that put no space around a command, such as Chinese.
func isWordBreak(r rune) bool {
	const firstCJK = 0x2E80
	return unicode.IsSpace(r) || r >= firstCJK || unicode.Is(unicode.Thai, r)
}

func isWatched(program string) bool {
	if among(program, "make security") { // which are far more often words
		return false
	}
	return program == "sudo" || among(program, everyLine) || among(program, everyOperand) || among(program, evenAlone)
}

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' && word[1] != '>' }

// isCommand tells a command in a code span from a name or a piece of a program.
func isCommand(code string) bool {
	words := strings.Fields(strings.TrimPrefix(code, "$ "))
	if len(words) < 2 {
		return among(strings.TrimSpace(code), evenAlone)
	}
	isScript := strings.HasPrefix(words[0], "./")
	return isWatched(words[0]) || isOption(words[1]) || isScript || readsEnvFile(words)
}

// readsAsCommand takes a code span for a command of any program, if it has none of the marks of other code.
func readsAsCommand(code string) bool {
	first, _, _ := strings.Cut(code, " ")
	return anyCommand().MatchString(code) && !among(first, keywords)
}

// readsEnvFile reports whether a program that is otherwise harmless prints a project's secrets.
func readsEnvFile(words []string) bool {
	isEnvFile := func(arg string) bool { return strings.HasSuffix(arg, ".env") || strings.HasPrefix(arg, ".env.") }
	return among(words[0], "cat grep head tail") && slices.ContainsFunc(words, isEnvFile)
}

// inSentence takes a program only if it fetches a package, or is followed by a subcommand or what is no word.
func (r reader) inSentence(words []string) {
	const longest = 12 // words, which keeps the search linear
	for i, word := range words {
		program := strings.TrimLeft(word, `"'(`)
		if !isWatched(program) {
			continue
		}
		call := withArguments(program, words[i+1:min(i+longest, len(words))])
		isPhrase := program == "go" && !strings.Contains(call[len(call)-1], "/") // as in "go get some"
		if isPhrase || len(packagesOf(call)) == 0 {
			if end := slices.IndexFunc(call[1:], endsCommand); end >= 0 {
				call = call[:1+end]
			}
		}
		if len(call) > 1 || among(program, evenAlone) {
			r.call(call)
		}
	}
}

func endsCommand(word string) bool { return isPlainWord(word) && !among(word, subcommands) }

func isPlainWord(word string) bool {
	return !isOption(word) && !strings.ContainsAny(strings.Trim(word, "=!.+0123456789"), "/.@~=$")
}

// withArguments goes on to the end of the sentence or string, or else to the first plain word after a package.
func withArguments(program string, following []string) []string {
	call := []string{program}
	for _, word := range following {
		arg := strings.TrimRight(strings.TrimLeft(word, `"'`), `"'.,;:)`)
		if among(arg, afterInstall) || isPlainWord(arg) && len(packagesOf(call)) > 0 {
			break
		}
		call = append(call, arg)
		if !strings.HasSuffix(word, arg) {
			break
		}
	}
	return call
}

// call notes one program with its arguments.
func (r reader) call(words []string) {
	if len(words) == 0 || len(words) > 1 && words[0] == "command" && words[1] == "-v" {
		return
	}
	line, inner := strings.Join(words, " "), shell.Unwrap(words)
	program := shell.Program(inner[0])
	packages := packagesOf(inner)
	for _, spec := range packages {
		r.add(Package, spec, "")
	}
	isOperand := func(arg string) bool { return !isOption(arg) && (program != "git" || isPlainWord(arg)) }
	switch operand := slices.IndexFunc(inner[1:], isOperand); {
	case words[0] == "sudo", among(program, everyLine), readsEnvFile(inner):
		r.add(Command, line, "")
	case len(packages) > 0, among(program, harmless), !programName().MatchString(program):
	case among(program, everyOperand) && len(inner) == 1: // as at the end of a pipeline, which act tells
	case among(program, everyOperand) && operand >= 0:
		r.add(Command, strings.TrimSuffix(program, "3")+" "+shell.Program(inner[1+operand]), line)
	default:
		r.add(Command, program, line)
	}
}

// packagesOf returns the packages that a command fetches, each after the name of its registry or installer.
func packagesOf(words []string) (specs []string) {
	add := func(registry, spec string) {
		if spec != "" && !strings.ContainsAny(spec[:1], "-./~$<[{#|&>") {
			specs = append(specs, spec+" ("+registry+")")
		}
	}
	if line := launch.Parse(words[0], words[1:]); line != nil {
		for _, p := range slices.Concat(line.Packages, line.Candidates) {
			add(string(p.Registry), p.Spec)
		}
		return specs
	}
	if first := slices.IndexFunc(words[1:], func(word string) bool { return !isOption(word) }); first > 0 {
		words = slices.Concat(words[:1], words[1+first:]) // as in "npm -g install" and "python -m pip"
	}
	match := installer().FindStringSubmatch(strings.Join(words, " "))
	if match == nil {
		return nil
	}
	for i := len(strings.Fields(match[0])); i < len(words); i++ {
		if !among(words[i-1], "-r --requirement -e -c -t --target --prefix -i --index-url --features --filter") {
			add(registryOf(strings.Fields(match[1])[0]), words[i])
		}
	}
	return specs
}

func registryOf(installer string) string {
	switch installer {
	case "pnpm", "yarn", "bun":
		return string(launch.NPM)
	case "pip", "pip3", "pipx", "uv", "poetry":
		return string(launch.PyPI)
	case "docker", "podman":
		return string(launch.Image)
	}
	return strings.TrimSuffix(installer, "-get")
}
