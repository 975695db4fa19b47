package secret

import "strings"

// A language is what a word of a command line is written in.
type language int

const (
	noLanguage language = iota
	shellLanguage
	foreignLanguage
)

// A family is some programs that run other code, and take their arguments alike. Its lists are for isIn.
type family struct {
	names string
	// subcommands come before what is run, as in "docker container run".
	subcommands string
	// valueFlags take the next word. Any other flag is taken to stand alone.
	valueFlags string
	// scriptFlags are followed by a script in the language.
	scriptFlags string
	language    language
	// joinsWords is set if it joins the rest of the line, and has that read as a script.
	joinsWords bool
}

// windowsShell and posixShell are told apart from the rest by their names.
const (
	windowsShell = " cmd "
	posixShell   = " sh bash zsh dash ash ksh fish csh tcsh su runuser "
)

var families = [...]family{
	{
		names: posixShell, valueFlags: " -o -O --rcfile --init-file ",
		scriptFlags: " --command ", language: shellLanguage,
	},
	{names: windowsShell, joinsWords: true},
	{names: " powershell pwsh eval wsl ssh watch ", valueFlags: " -p -i -l -o -J -F -d -u ", joinsWords: true},
	{
		names: " env sudo doas exec command nohup nice time timeout stdbuf setsid xargs busybox cross-env dotenv " +
			"source . export if then else elif do while until ! { ",
		valueFlags:  " -u -g -C -n -s -f --unset --chdir ",
		scriptFlags: " -S --split-string ", language: shellLanguage,
	},
	{
		names:       " node nodejs bun deno tsx ts-node python py ruby perl php lua osascript ",
		subcommands: " run x ",
		valueFlags:  " -r -W -X -I --require --import --loader --experimental-loader --preload --env-file --config ",
		scriptFlags: " -e -E -c -p -pe --eval --print eval ", language: foreignLanguage,
	},
	{
		names:       " npx pnpx bunx npm pnpm yarn uvx uv pipx poetry go java dotnet dnx ",
		subcommands: " run exec x dlx tool ",
		valueFlags: " -p -w -cp -classpath --package --from --with --spec --python --directory --registry --index " +
			"--index-url --default-index --extra-index-url --prefix --cache --env-file ",
		scriptFlags: " -c --call ", language: shellLanguage,
	},
	{
		names:       " docker podman nerdctl ",
		subcommands: " run exec container compose ",
		valueFlags: " -e -v -p -u -w -l -h -m -f -H --env --env-file --volume --mount --publish --user --workdir " +
			"--label --name --network --net --platform --pull --entrypoint --add-host --hostname --memory --cpus " +
			"--cap-add --cap-drop --security-opt --tmpfs --device --gpus --context --host --dns --secret ",
	},
}

// baseName is a program's name without its folder, its extension and its version: "python" for /bin/python3.12.
func baseName(program string) string {
	name := strings.ToLower(program[strings.LastIndexAny(program, `/\`)+1:])
	if stem, extension, found := strings.Cut(name, "."); found && isIn(" exe cmd bat ", extension) {
		name = stem
	}
	if strings.HasPrefix(name, "python") {
		return strings.TrimRight(name, digits+".")
	}
	return name
}

// familyOf returns nil for a program that is not known to run other code.
func familyOf(program string) *family {
	name := baseName(program)
	for i := range families {
		if isIn(families[i].names, name) {
			return &families[i]
		}
	}
	return nil
}

// scriptAfter returns the language of the script that follows a flag.
func (f *family) scriptAfter(flag string) language {
	if f == nil {
		return noLanguage
	}
	isBundle := f.names == posixShell || f.language == foreignLanguage && strings.HasSuffix(flag, "c")
	if isIn(f.scriptFlags, flag) || isBundle && isCommandFlag(flag) {
		return f.language
	}
	return noLanguage
}

// isCommandFlag knows -c, also among other letters as in -lc.
func isCommandFlag(flag string) bool {
	letters, isShort := strings.CutPrefix(flag, "-")
	return isShort && len(letters) <= 5 && only(letters, lower+upper) && strings.Contains(letters, "c")
}

// passwordFlagOf returns the one-letter flag by which a program takes a password, or "".
func passwordFlagOf(program string) string {
	name := strings.ToLower(program)
	has := func(part string) bool { return strings.Contains(name, part) }
	switch {
	case has("mysql"), has("maria"), has("mongo"), has("sshpass"):
		return "-p"
	case has("redis"):
		return "-a"
	case has("sqlcmd"), has("mssql"):
		return "-P"
	}
	return ""
}
