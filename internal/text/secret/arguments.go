package secret

import "strings"

// cmdSyntax is what cmd.exe acts on within a word, and joinedSyntax what any other shell does.
const (
	cmdSyntax    = "&|<>\r\n"
	joinedSyntax = cmdSyntax + ";`$(){}*?[\\\"' \t"
)

// positional is the variable that stands for a script's own arguments.
const positional = "@"

// An argument is what was found out about one word of a command line.
type argument struct {
	spans []span
	// runs is set if the word names code or is code.
	runs bool
	// isScript is set if a shell or an interpreter reads it.
	isScript bool
}

// A lineReader follows a command line, to know what each word is to the program before it.
type lineReader struct {
	*Masker
	// family is that of the last program that runs other code.
	family *family
	// awaited counts the operands still to come that name a program, a package or a host.
	awaited int
	// flag is the word before, if it could take this one for its value.
	flag string
	// script is the language of the next operand, if that is a script.
	script language
	// syntax is what a shell will act on in the words from here on.
	syntax string
	// afterScript is set for the words that a script gets as its arguments.
	afterScript  bool
	passwordFlag string
	// readsInput is set while a shell or an interpreter has been given nothing to run, so that it runs its input.
	readsInput bool
}

func (m *Masker) newLineReader() *lineReader { return &lineReader{Masker: m, awaited: 1} }

// next reads one word.
func (r *lineReader) next(word string) argument {
	syntax, afterScript := r.syntax, r.afterScript
	arg := r.read(word)
	if syntax != "" {
		arg.isScript = true
		r.evaluateFor(syntax, word)
	}
	for i, s := range arg.spans {
		if strings.ContainsAny(word[s.start:s.end], syntax) || syntax != "" && strings.Contains(word, "\n") {
			arg.spans[i].sealCode(word)
		}
		if afterScript {
			arg.spans[i].variable = positional
		}
	}
	return arg
}

// evaluateFor notes the variables that a shell other than sh will put into a line before it reads that.
func (r *lineReader) evaluateFor(syntax, word string) {
	if syntax == cmdSyntax && strings.Count(word, "%") >= 2 || strings.Contains(strings.ToLower(word), "env:") {
		r.evaluate(word)
	}
}

func (r *lineReader) read(word string) argument {
	flag := r.flag
	r.flag = ""
	switch {
	case isFlag(word) && (roleOf(flag) != credential && r.script == noLanguage || isPlainFlag(word)):
		return r.option(word)
	case r.script != noLanguage:
		return r.readScript(word)
	case r.isJoinedScript(flag, word):
		return r.joinedScript(word)
	case flag != "" && flag == r.passwordFlag && !isSettingWord(word):
		return argument{spans: r.credential(word)}
	case r.awaited > 0:
		return r.beforeProgram(flag, word)
	}
	return r.operand(flag, word)
}

func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && !strings.HasPrefix(word, "---")
}

// isPlainFlag tells a flag from a credential that starts with a dash.
func isPlainFlag(word string) bool {
	name, _, _ := strings.Cut(word, "=")
	isLong := strings.HasPrefix(name, "--") && only(name, lower+upper+"-_.") && !isMixedCase(name)
	return isLong || len(word) == 2 || len(word) <= 4 && only(word[1:], lower)
}

func (r *lineReader) option(word string) argument {
	name, value, assigns := cutName(word, "=")
	switch {
	case r.holdsPassword(word):
		return argument{spans: shift(2, r.password(word[2:], ""))}
	case assigns && r.family.scriptAfter(name) != noLanguage:
		r.script = r.family.scriptAfter(name)
		arg := r.readScript(value)
		shift(len(name)+1, arg.spans)
		return arg
	case assigns && !isToken(name):
		arg := r.flagValue(name, value)
		shift(len(name)+1, arg.spans)
		return arg
	case !only(word, nameChars) || isToken(word) && !isPlainFlag(word):
		spans := r.data(word)
		if r.awaited > 0 {
			seal(spans)
		}
		return argument{spans: spans, isScript: strings.Contains(word, " ")}
	case r.family.scriptAfter(word) != noLanguage && r.awaited > 0:
		r.script = r.family.scriptAfter(word)
	default:
		r.flag = word
	}
	return argument{spans: seal(r.knownIn(word))}
}

// holdsPassword knows mysql's -pPASSWORD from a port, and from a flag such as -port.
func (r *lineReader) holdsPassword(word string) bool {
	rest, found := strings.CutPrefix(word, "-p")
	if !found || only(rest, digits+":.") && (r.awaited > 0 || len(rest) <= 5 || r.anyProgram) {
		return false
	}
	if name, _, _ := strings.Cut(rest, "="); isIn(" ort ath rofile roject assword ", name) {
		return false
	}
	return r.passwordFlag == "-p" || r.anyProgram && !isLowerWords(rest)
}

func (r *lineReader) readScript(word string) argument {
	arg := argument{runs: true, isScript: true}
	if r.script == shellLanguage {
		arg.spans = r.Masker.script(word)
	} else {
		arg.spans = r.foreignCode(word)
	}
	r.script, r.family, r.awaited = noLanguage, nil, 0
	r.afterScript, r.readsInput = true, false
	return arg
}

func (r *lineReader) isJoinedScript(flag, word string) bool {
	if r.syntax == "" || isPlainPath(word) {
		return false
	}
	if flag == "" {
		return strings.ContainsAny(word, " ;&|\n") && (!isURL(word) || hasCommandAfterURL(word))
	}
	return r.awaited > 0 && strings.Contains(word, " ") && !roleOf(flag).isSecret()
}

// joinedScript reads a whole script that was given to cmd, PowerShell or ssh. Those differ from sh on what quotes.
func (r *lineReader) joinedScript(word string) argument {
	spans := r.Masker.script(word)
	for i, s := range spans {
		if strings.ContainsAny(word[s.start:s.end], operators+`\"'`) {
			spans[i].sealCode(word)
		}
	}
	r.awaited = max(0, r.awaited-1)
	return argument{spans: spans, runs: true, isScript: true}
}

// beforeProgram reads an operand where the name of a program is still to come.
func (r *lineReader) beforeProgram(flag, word string) argument {
	name, value, assigns := cutName(word, "=")
	switch {
	case r.family != nil && isIn(r.family.valueFlags, flag):
		return r.flagValue(flag, word)
	case assigns && !strings.HasPrefix(value, "="):
		return argument{spans: r.assignment(name, value)}
	case roleOf(flag).isSecret() && familyOf(word) == nil:
		// Either the flag takes this word, or this word is the program.
		spans := seal(r.credential(word))
		if spans == nil {
			r.awaited--
		}
		return argument{spans: spans, runs: true}
	case r.family.scriptAfter(word) != noLanguage:
		r.script = r.family.scriptAfter(word)
		return argument{}
	case r.family != nil && isIn(r.family.subcommands, word):
		if word == "exec" && isIn(r.family.names, "docker") {
			r.awaited++ // the container
		}
		return argument{}
	case r.family != nil && r.isOptionOfWrapper(word):
		return argument{}
	}
	r.awaited--
	r.readsInput = false
	r.start(word)
	return argument{spans: r.code(word), runs: true, isScript: strings.Contains(word, " ") && !isPlainPath(word)}
}

// isOptionOfWrapper knows the 10s of "timeout 10s", and the /c of "cmd /c".
func (r *lineReader) isOptionOfWrapper(word string) bool {
	isSwitch := r.family.names == windowsShell && strings.HasPrefix(word, "/") && len(word) <= len("/v:off")
	return isSwitch || word != "" && only(word[:1], digits) && len(word) <= 4
}

// start notes what a program will make of the words after it.
func (r *lineReader) start(program string) {
	if flag := passwordFlagOf(program); flag != "" {
		r.passwordFlag = flag
	}
	r.family = familyOf(program)
	if r.family == nil {
		return
	}
	r.awaited = 1
	r.readsInput = r.family.names == posixShell || r.family.language == foreignLanguage || baseName(program) == "xargs"
	switch {
	case r.family.names == windowsShell:
		r.syntax = cmdSyntax
	case r.family.joinsWords:
		r.syntax = joinedSyntax
	}
	if baseName(program) == "ssh" {
		r.awaited++ // the host
	}
}

// operand reads a word that a program gets, which may go on to run what it names.
func (r *lineReader) operand(flag, word string) argument {
	family := familyOf(word)
	// After a flag, as in --runtime node, it is more likely a setting. But a shell's script must never be missed.
	isRunner := family != nil && word != "." && (flag == "" || flag == "--" || roleOf(flag) == aboutCredential)
	if isRunner || family != nil && family.names == posixShell {
		r.start(word)
		r.readsInput = false
		return argument{spans: r.code(word), runs: true}
	}
	if flag == "" && passwordFlagOf(word) != "" && only(word, nameChars+"/@") {
		r.passwordFlag = passwordFlagOf(word)
	}
	arg := r.flagValue(flag, word)
	if flag == "--" && !strings.ContainsAny(word, "=:") {
		seal(arg.spans)
	}
	// In a script these may be words of their own, as in: echo Authorization: Bearer TOKEN
	if strings.EqualFold(word, "bearer") || strings.HasSuffix(word, ":") && roleOf(word) == credential {
		r.flag = word
		return argument{}
	}
	return arg
}

// flagValue reads the value of a flag, which is "" for a word that follows none.
func (r *lineReader) flagValue(flag, text string) argument {
	name, value, assigns := cutName(text, "=")
	user, password, hasColon := cutName(text, ":")
	isRunners := r.family != nil && r.awaited > 0 && isIn(r.family.valueFlags, flag)
	switch {
	case assigns && isIn(" -e --env --set-env --build-arg ", flag):
		return argument{spans: r.assignment(name, value)}
	case hasColon && isIn(" -H --header --headers ", flag) && !isURL(text):
		return argument{spans: r.header(text)}
	case hasColon && isIn(" -u --user --proxy-user ", flag) && !isSettingWord(password) && password != user:
		return argument{spans: shift(len(user)+1, r.password(password, ""))}
	case isRunners && !roleOf(flag).isSecret() && !assigns:
		return argument{spans: r.code(text), runs: true}
	case isCommandFlag(flag) && strings.ContainsAny(text, operators) && !isJSON(text) && !isConnectionString(text) &&
		!isURL(text) && r.dataSource(text) == nil:
		return argument{spans: r.Masker.script(text), runs: true, isScript: true}
	}
	scripts := r.scriptsRead
	spans := r.value(flag, text)
	role := roleOf(flag)
	return argument{spans: spans, runs: role == commandLine || role == codeSource, isScript: r.scriptsRead > scripts}
}

// assignment reads a variable that is set on the command line, as by env or docker -e. Offsets count from its name.
func (m *Masker) assignment(name, value string) []span {
	spans := m.value(name, value)
	if strings.ContainsAny(value, splitters) {
		return assignedTo(splitPrefix+name, shift(len(name)+1, spans))
	}
	return assignedTo(name, shift(len(name)+1, spans))
}
