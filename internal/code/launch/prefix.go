package launch

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
)

// Unwrapped is a command line, cut where its prefixes end. A prefix is a program that only sets things up for another
// and then starts it, as "op run --" does.
type Unwrapped struct {
	// Prefix followed by any other command starts that one in the same way.
	Prefix []string
	// Words is the command that is started. It is never empty.
	Words []string
	// Env holds each NAME=VALUE that a prefix gives to env.
	Env []string
	// Obstacle is the first reason why Words is not simply what runs here.
	Obstacle Obstacle
}

// An Obstacle keeps a command from being replaced by another of this machine's.
type Obstacle int

// The obstacles.
const (
	NoObstacle    Obstacle = iota
	RunsElsewhere          // as with wsl, ssh and docker exec
	RunsAsOther            // as with sudo
	IsScript               // a shell reads the line
	AddsTools              // a prefix installs packages of its own, as in "mise exec npm:other --"
)

// A prefix is how one program's own words are told from the command that follows them.
// An option that valued lacks does no harm: its value is taken for the command, which is then no runner.
type prefix struct {
	programs string
	// subcommands has the spellings of the one that starts a command. It may be left out if one is "-".
	subcommands string
	operands    int    // how many words that are no options come before the command, such as a profile's name
	valued      string // the options that take a value
	scripted    string // the options that hand a line to a shell
	obstacle    Obstacle
}

var prefixes = []prefix{
	{programs: "env", valued: "-u --unset -C --chdir -P", scripted: "-S --split-string"},
	{programs: "op", subcommands: "run", valued: "--env-file --environment --account --config --session"},
	{programs: "doppler", subcommands: "run", scripted: "--command", valued: `-p --project -c --config -t --token
		--scope --config-dir --fallback --passphrase --mount --mount-format --name-transformer --only-secrets`},
	{programs: "infisical", subcommands: "run", scripted: "-c --command", valued: `-e --env --path --projectId --token
		-t --tags --domain --project-config-dir -l --log-level`},
	{programs: "dotenv dotenvx", subcommands: "run -", valued: `-e -f --file --env --env-file -v -c -fk --env-keys-file
		--convention -l --log-level`},
	{programs: "aws-vault", subcommands: "exec", operands: 1, valued: `-d --duration --region -t --mfa-token --backend
		--prompt --keychain`},
	{programs: "envchain", operands: 1},
	{programs: "direnv", subcommands: "exec", operands: 1},
	{programs: "mise rtx", subcommands: "exec x", valued: "-C --cd -E --env -j --jobs", scripted: "-c --command"},
	{programs: "asdf", subcommands: "exec"},
	{programs: "fnm", subcommands: "exec", valued: "--using --fnm-dir --log-level --arch"},
	{programs: "volta", subcommands: "run", valued: "--node --npm --pnpm --yarn --env"},
	{programs: "timeout", operands: 1, valued: "-s --signal -k --kill-after"},
	{programs: "nice", valued: "-n --adjustment"},
	{programs: "nohup"},
	{programs: "sudo doas", valued: "-u --user -g --group", obstacle: RunsAsOther},
	{programs: "wsl", valued: "-d --distribution -u --user --cd --shell-type", obstacle: RunsElsewhere},
}

var (
	shellName     = lazy.Regexp(`^((ba|z|da|k|a|fi|t?c)?sh|pwsh|powershell)$`)
	scriptOption  = lazy.Regexp(`(?i)^-([a-z]{0,2}c|command|encodedcommand)$`)
	remoteProgram = lazy.Regexp(`^(ssh|plink|kubectl|oc|docker-compose|limactl|distrobox|toolbox|devcontainer)$`)
	containerTool = lazy.Regexp(`^(docker|podman|nerdctl|finch)$`)
)

// Unwrap looks through every prefix that it knows. A command with none is returned as it is.
func Unwrap(command string, args []string) Unwrapped {
	u := Unwrapped{Words: append([]string{command}, args...)}
	for u.cutCmd() || u.cutPrefix() {
	}
	program, args := ProgramName(u.Words[0]), u.Words[1:]
	switch {
	case shellName().MatchString(program) && slices.ContainsFunc(args, scriptOption().MatchString):
		u.meet(IsScript)
	case remoteProgram().MatchString(program), containerTool().MatchString(program) && Parse(program, args) == nil:
		u.meet(RunsElsewhere)
	}
	return u
}

func (u *Unwrapped) meet(obstacle Obstacle) {
	if u.Obstacle == NoObstacle {
		u.Obstacle = obstacle
	}
}

// cutCmd takes off "cmd /c", whose line may be one word.
func (u *Unwrapped) cutCmd() bool {
	if ProgramName(u.Words[0]) != "cmd" {
		return false
	}
	isC := func(word string) bool { return strings.EqualFold(word, "/c") }
	end := slices.IndexFunc(u.Words, isC) + 1
	isNoSwitch := func(word string) bool { return !strings.HasPrefix(word, "/") }
	if end == 0 || slices.ContainsFunc(u.Words[1:end], isNoSwitch) {
		return false
	}
	line := u.Words[end:]
	if len(line) == 1 {
		line = SplitWords(line[0])
	}
	if len(line) == 0 {
		return false
	}
	if slices.ContainsFunc(line, hasCmdOperator) {
		u.meet(IsScript)
		return false
	}
	u.Prefix, u.Words = append(u.Prefix, u.Words[:end]...), line
	return true
}

// hasCmdOperator reports whether cmd could find a second command, or a redirection, in a word. One with a space
// reaches cmd in quotes, and "^" makes the next character plain.
func hasCmdOperator(word string) bool {
	isQuoted := strings.Contains(word, " ") && !strings.Contains(word, `"`)
	return !isQuoted && strings.ContainsAny(cmdEscape().ReplaceAllString(word, ""), "&|<>") ||
		strings.ContainsAny(word, "\r\n")
}

var cmdEscape = lazy.Regexp(`\^.`)

func (u *Unwrapped) cutPrefix() bool {
	program := ProgramName(u.Words[0])
	i := slices.IndexFunc(prefixes, func(p prefix) bool { return among(program, p.programs) })
	if i < 0 {
		return false
	}
	end, obstacle := prefixes[i].end(u.Words)
	if obstacle != NoObstacle {
		u.meet(obstacle)
	}
	if end == len(u.Words) {
		return false
	}
	u.meet(prefixes[i].obstacle)
	for _, word := range u.Words[1:end] {
		if program == "env" && isAssignment(word) {
			u.Env = append(u.Env, word)
		}
	}
	u.Prefix, u.Words = append(u.Prefix, u.Words[:end]...), u.Words[end:]
	return true
}

// end returns the place of the command that the prefix starts, or len(words) if there is none.
func (p prefix) end(words []string) (int, Obstacle) {
	isEnv, isMise := p.programs == "env", among("mise", p.programs)
	lacksSubcommand := p.subcommands != "" && !among("-", p.subcommands)
	operands, obstacle := p.operands, NoObstacle
	for i := 1; i < len(words); i++ {
		word := words[i]
		name, _, _ := strings.Cut(word, "=")
		switch {
		case word == "--" && !isEnv && !lacksSubcommand && operands == 0:
			return i + 1, obstacle
		case among(name, p.scripted), isEnv && strings.HasPrefix(word, "-S"):
			return len(words), IsScript
		case among(word, p.valued) && i+1 < len(words) && words[i+1] != "--":
			i++
		case strings.HasPrefix(word, "-"), isEnv && isAssignment(word):
		case among(word, p.subcommands):
			lacksSubcommand, p.subcommands = false, ""
		case lacksSubcommand:
			return len(words), NoObstacle
		case isMise && strings.Contains(word, ":"): // a tool from a registry, and no runtime
			obstacle = AddsTools
		case isMise:
		case operands > 0:
			operands--
		default:
			return i, obstacle
		}
	}
	return len(words), NoObstacle
}

func isAssignment(word string) bool { return strings.Index(word, "=") > 0 && word[0] != '-' }

func among(word, words string) bool { return slices.Contains(strings.Fields(words), word) }
