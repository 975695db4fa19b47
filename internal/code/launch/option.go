package launch

import (
	"slices"
	"strings"
)

// An Option is one of a runner's own.
type Option struct {
	Name  string // as written, with its dashes; "-it" is the two options "-i" and "-t"
	Value string
	Role  Role

	valueArg int // index of the argument that ends with Value
}

// String writes the option and its value with a space between them.
func (o Option) String() string { return strings.TrimSpace(o.Name + " " + o.Value) }

// A Role is what an option does.
type Role int

// The roles.
const (
	Other              Role = iota // anything else, and every option that the table lacks
	Incidental                     // about prompts, output or caches: the same package runs without it
	AllowsInstall                  // install without asking
	ForbidsInstall                 // run only what is installed
	NamesPackage                   // its value is the package, so the first other word is a program
	AddsPackage                    // its value is one more package to install
	ChoosesPython                  // its value is a version of Python, or a path to one
	ChoosesIndex                   // its value says where packages are looked up
	ChoosesPrereleases             // its value says whether pre-releases count
)

// A syntax is a family of runners that spell their options alike. The values can be combined.
type syntax int

const (
	npmSyntax syntax = 1 << iota // also Bun and Yarn
	pnpmSyntax
	pythonSyntax // uv and pipx
	dockerSyntax

	nodeSyntax    = npmSyntax | pnpmSyntax
	packageSyntax = nodeSyntax | pythonSyntax
)

type arity int

const (
	isSwitch arity = iota
	takesValue
)

// optionTable has the options that matter to a caller, and those that must be known to find where the options end.
// One that it lacks is a switch, except for a container, where nearly all take a value.
var optionTable = []struct {
	syntax syntax
	role   Role
	arity  arity
	names  string
}{
	{packageSyntax, AllowsInstall, isSwitch, "-y --yes"},
	{packageSyntax, Incidental, isSwitch, `-- -q --quiet -s --silent --no-progress -n --no-cache --refresh --offline
		--prefer-online --prefer-offline --ignore-scripts --bun --isolated --native-tls`},

	{nodeSyntax, ForbidsInstall, isSwitch, "--no --no-install"},
	{nodeSyntax, NamesPackage, takesValue, "-p --package"},
	{nodeSyntax, ChoosesIndex, takesValue, "--registry"},
	{nodeSyntax, Other, takesValue, `--call --shell --node-options -w --workspace --prefix --cache --userconfig
		--loglevel`},
	{npmSyntax, Other, takesValue, "-c"}, // to pnpm it is a switch

	{pythonSyntax, NamesPackage, takesValue, "--from --spec"},
	{pythonSyntax, AddsPackage, takesValue, "-w --with"},
	{pythonSyntax, ChoosesPython, takesValue, "-p --python"},
	{pythonSyntax, ChoosesIndex, takesValue, `--index -i --index-url --default-index --extra-index-url
		-f --find-links`},
	{pythonSyntax, ChoosesPrereleases, takesValue, "--prerelease"},
	{pythonSyntax, Other, takesValue, `--with-requirements --with-editable -c --constraints --exclude-newer
		--refresh-package --directory --project --env-file --cache-dir --pip-args`},

	{dockerSyntax, Other, isSwitch, `- -- -i --interactive -t --tty -d --detach -q --quiet -P --publish-all --rm --init
		--privileged --read-only --no-healthcheck --oom-kill-disable --sig-proxy --use-api-socket`},
}

func lookUp(s syntax, name string) (Role, arity) {
	for _, row := range optionTable {
		if row.syntax&s != 0 && slices.Contains(strings.Fields(row.names), name) {
			return row.role, row.arity
		}
	}
	if s == dockerSyntax {
		return Other, takesValue
	}
	return Other, isSwitch
}

// readOptions reads the word args[i], which starts with a dash, and returns the place of the next unread one.
func readOptions(s syntax, args []string, i int) (options []Option, next int) {
	word := args[i]
	if s == dockerSyntax {
		options, word = splitShortOptions(word)
	}
	name, value, attached := strings.Cut(word, "=")
	role, arity := lookUp(s, name)
	if arity == takesValue && !attached && i+1 < len(args) {
		i++
		value = args[i]
	}
	return append(options, Option{Name: name, Value: value, Role: role, valueArg: i}), i + 1
}

// splitShortOptions takes apart a container's word such as "-itv/data:/data", into the switches at its start and
// the last option, which it writes as "-v=/data:/data".
func splitShortOptions(word string) (switches []Option, last string) {
	letters := word[1:]
	for len(letters) > 1 && letters[0] != '-' && letters[0] != '=' && letters[1] != '=' {
		name := "-" + letters[:1]
		role, arity := lookUp(dockerSyntax, name)
		if arity == takesValue {
			return switches, name + "=" + letters[1:]
		}
		switches = append(switches, Option{Name: name, Role: role})
		letters = letters[1:]
	}
	return switches, "-" + letters
}
