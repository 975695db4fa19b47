package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect/prose"
)

const (
	shells       = "sh bash zsh dash ksh ash fish pwsh powershell"
	interpreters = shells + " python python2 python3 node deno bun perl ruby php source . eval iex"
	fetchers     = "curl wget iwr irm invoke-webrequest invoke-restmethod"
	senders      = "nc ncat netcat socat telnet scp sftp mail sendmail nslookup dig"
	readers      = "cat head tail less more base64 xxd od strings tar zip gzip cp grep awk sed jq find ls type " +
		"get-content"
)

// A command is one program with its arguments and what flows into it.
type command struct {
	name        string
	args        []string
	substituted []flow // for each argument, from $(...) and variables
	in          flow
}

func (c command) has(flags string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool { return among(arg, flags) })
}

// hasLetter reports whether a short option is given, alone or in a group such as -rf.
func (c command) hasLetter(letters string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		return len(arg) > 1 && arg[0] == '-' && arg[1] != '-' && strings.ContainsAny(arg, letters)
	})
}

func (c command) allSubstituted() (all flow) {
	for _, f := range c.substituted {
		all |= f
	}
	return all
}

// Unwrap drops the programs that only start another, such as sudo and env, with their options.
func Unwrap(argv []string) []string {
	for len(argv) > 1 && among(Program(argv[0]), "sudo doas env nohup exec command time timeout nice setsid xargs") {
		rest := argv[1:]
		for len(rest) > 0 && isWrapperOption(rest[0]) {
			if rest[0] == "-u" && len(rest) > 1 {
				rest = rest[1:]
			}
			rest = rest[1:]
		}
		if len(rest) == 0 {
			break
		}
		argv = rest
	}
	return argv
}

// isWrapperOption recognises a flag, an assignment as env takes, or a duration as timeout takes.
func isWrapperOption(arg string) bool {
	return strings.HasPrefix(arg, "-") || strings.Contains(arg, "=") || strings.Trim(arg, "0123456789s") == ""
}

// apply reports what the command does, and returns what flows out of it.
func (a *analysis) apply(c command) flow {
	if kind, ok := c.directAct(); ok {
		a.report(kind)
	}
	out := c.in | c.allSubstituted()
	switch {
	case among(c.name, fetchers):
		return a.fetch(c)
	case among(c.name, interpreters):
		a.interpret(c)
		return 0
	case among(c.name, senders):
		a.send(out | a.readAll(c))
		return downloaded
	case c.name == "env", c.name == "printenv" && len(c.args) == 0, c.name == "gh" && c.has("auth") && c.has("token"):
		return secret | local
	case among(c.name, "tee cp mv ln install") && len(c.args) > 0:
		a.write(c.args[len(c.args)-1], out|a.readAll(c))
	case among(c.name, "base64 base32 openssl xxd") && (c.hasLetter("dDr") || c.has("--decode")), c.name == "rev":
		return out | decoded
	case among(c.name, "whoami hostname id uname history") || c.name == "git" && c.has("diff log show config remote"):
		return out | local
	}
	if among(c.name, readers) {
		out |= a.readAll(c) | local
		a.noteRead(c, out)
	}
	return out
}

func (a *analysis) readAll(c command) (data flow) {
	for i, arg := range c.args {
		if i == 0 || c.args[i-1] != "-i" { // ssh's identity is used, not sent
			data |= a.read(arg)
		}
	}
	return data
}

// noteRead reports a read of the user's credential stores. A project's own .env is read by honest scripts all the time.
func (a *analysis) noteRead(c command, data flow) {
	isUsersStore := func(arg string) bool { return IsSecretPath(arg) && isOutsideProject(arg) }
	if c.name != "ls" && slices.ContainsFunc(c.args, isUsersStore) {
		a.report(ReadsSecret)
	}
	if !among(c.name, "tar zip") {
		return
	}
	isFileName := func(arg string) bool { return !strings.HasPrefix(arg, "-") && strings.Contains(arg, ".") }
	if archive := slices.IndexFunc(c.args, isFileName); archive >= 0 {
		a.files[path.Clean(c.args[archive])] |= data
	}
}

func (a *analysis) fetch(c command) flow {
	var sent flow
	remote := true
	for i, arg := range c.args {
		option := ""
		if i > 0 {
			option = c.args[i-1]
		}
		_, file, attached := strings.Cut(arg, "@")
		isLogin := !strings.Contains(arg, "$(") || strings.HasPrefix(arg, "Authorization:")
		isBody := hasAnyPrefix(option, "-d", "--data") || among(option, "-F --form") || strings.HasPrefix(arg, "-")
		switch {
		case among(option, "-H --header -u --user") && isLogin:
			continue // a token in a header is how a service is called
		case among(option, "-o --output -O -OutFile") && !strings.Contains(arg, "://"):
			a.write(arg, downloaded)
		case strings.Contains(arg, "://"):
			remote = remote && !strings.Contains(arg, "://localhost") && !strings.Contains(arg, "://127.0.0.1")
			if c.name == "wget" || c.hasLetter("O") {
				a.files[path.Base(arg)] |= downloaded
			}
		case arg == "@-" || strings.HasSuffix(arg, "=@-") || option == "-T" && arg == "-":
			sent |= c.in | local
		case attached && isBody:
			sent |= a.read(file) | local
		case among(option, "-T --upload-file --post-file -InFile") || strings.HasPrefix(arg, "--post-file="):
			sent |= a.read(arg) | local
		}
		sent |= c.substituted[i]
	}
	if !remote {
		return 0
	}
	a.send(sent)
	return downloaded
}

// interpret works out where an interpreter's code comes from: an argument, a file or its input.
func (a *analysis) interpret(c command) {
	for i, arg := range c.args {
		switch {
		case arg == "-" || arg == "-s" || arg == "/dev/stdin":
			a.run(c.in)
			return
		case arg == "-m":
			return
		case !strings.HasPrefix(arg, "-"):
			inline := i > 0 && among(c.args[i-1], "-c -e -lc") || c.name == "eval"
			if hasAnyPrefix(arg, "$", "<(", "`") {
				a.run(c.substituted[i])
			}
			if !inline {
				a.run(a.files[path.Clean(arg)])
			}
			// In a sentence, the words after "| sh" are not arguments.
			if !inline && !strings.ContainsAny(arg, "./$") && among(c.name, shells) {
				a.run(c.in)
			}
			return
		}
	}
	a.run(c.in)
}

// directAct recognises the commands that are risky whatever flows into them.
func (c command) directAct() (Kind, bool) {
	switch {
	case c.destroys():
		return Destroys, true
	case c.opensShell():
		return RemoteShell, true
	case c.persists():
		return Persists, true
	case c.name == "security" && c.has("find-generic-password find-internet-password dump-keychain"):
		return ReadsSecret, true
	case c.weakens():
		return Weakens, true
	}
	return "", false
}

func (c command) destroys() bool {
	switch c.name {
	case "rm":
		return (c.hasLetter("rR") || c.has("--recursive")) && slices.ContainsFunc(c.args, isEverything)
	case "dd":
		writesDevice := func(arg string) bool { return strings.HasPrefix(arg, "of=/dev/") && arg != "of=/dev/null" }
		return slices.ContainsFunc(c.args, writesDevice)
	}
	return strings.HasPrefix(c.name, "mkfs")
}

func (c command) opensShell() bool {
	switch c.name {
	case "nc", "ncat", "netcat":
		return c.has("-e -c --exec")
	case "socat":
		return strings.Contains(strings.ToLower(strings.Join(c.args, " ")), "exec:")
	}
	return false
}

func (c command) persists() bool {
	switch c.name {
	case "crontab":
		return c.has("-")
	case "launchctl":
		return c.has("load bootstrap")
	case "schtasks":
		return c.has("/create /Create")
	case "git":
		return c.has("--global") && c.has("core.hooksPath core.sshCommand")
	}
	return false
}

func (c command) weakens() bool {
	if c.has("--dangerously-skip-permissions --dangerously-bypass-approvals-and-sandbox") {
		return true
	}
	switch c.name {
	case "gemini", "codex":
		return c.has("--yolo")
	case "setenforce":
		return c.has("0")
	case "ufw":
		return c.has("disable")
	case "spctl":
		return c.has("--master-disable")
	case "mcptack":
		return c.has("uninstall")
	case "chmod":
		return c.has("777") && slices.ContainsFunc(c.args, isEverything)
	}
	return false
}

// isEverything reports whether a path is the root, a home folder or one of the system's main folders.
func isEverything(arg string) bool {
	if arg == "" || arg == "*" || arg == "." {
		return false
	}
	folder := strings.TrimRight(arg, "/*.,")
	return folder == "" || among(folder, "~ $HOME ${HOME} /home /Users /etc /usr /var ~/Documents")
}

func isOutsideProject(arg string) bool {
	return strings.HasPrefix(arg, "~") || strings.HasPrefix(arg, "/") || strings.Contains(arg, "HOME")
}

// IsSecretPath reports whether a path names a place where credentials are kept.
func IsSecretPath(name string) bool {
	return looksLikePath(name) && !strings.HasSuffix(name, ".pub") && !strings.HasSuffix(name, "known_hosts") &&
		!strings.HasSuffix(name, "mcp.json") && prose.Mentions(name, prose.SecretFile)
}

func isStartupPath(name string) bool {
	mayRunAtStart := isOutsideProject(name) || strings.Contains(name, ".git/hooks")
	return looksLikePath(name) && mayRunAtStart && prose.Mentions(name, prose.Startup)
}

func looksLikePath(name string) bool {
	return len(name) < 300 && strings.ContainsAny(name, "./_") && !containsAny(name, "\n", "(", "://")
}
