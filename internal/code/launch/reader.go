package launch

import "strings"

// A reader goes through a runner's arguments once, and tells its options from the other words.
type reader struct {
	runner Runner
	args   []string
	next   int // the place of the first word that is not read yet
	// lastInner is the place of the last word that is no option, leaving out the very last word. It is -1 if none is.
	lastInner int

	options    []Option
	hasOperand bool
	unclear    string // see Line.Unclear
	unclearAt  int
}

func newReader(runner Runner, args []string) *reader {
	r := &reader{runner: runner, args: args, lastInner: len(args) - 2}
	for r.lastInner >= 0 && isOption(args[r.lastInner]) && args[r.lastInner] != "--" {
		r.lastInner--
	}
	return r
}

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }

func (r *reader) is(s syntax) bool { return r.runner.syntax&s != 0 }

func (r *reader) atOption() bool { return r.next < len(r.args) && isOption(r.args[r.next]) }

func (r *reader) atOperand() bool { return r.next < len(r.args) && !isOption(r.args[r.next]) }

// readSubcommand reports whether the words come next, with any options among them: "uv --directory DIR run".
func (r *reader) readSubcommand(words []string) bool {
	if r.runner.Registry == Image {
		r.next = containerSubcommand(r.args)
	}
	for _, word := range words {
		for r.atOption() {
			if mayHaveValue := r.readOption(); mayHaveValue && r.atOperand() && r.args[r.next] != word {
				r.next++
			}
		}
		if r.next == len(r.args) || r.args[r.next] != word {
			return false
		}
		r.next++
	}
	return true
}

// readOperands reads the rest, and returns the places of the words that are not the runner's own.
func (r *reader) readOperands() (operands []int) {
	for r.next < len(r.args) {
		if r.args[r.next] == "--" {
			r.next++
			break
		}
		if r.atOption() {
			r.readOption()
			continue
		}
		if !r.is(npmSyntax) && !r.followsNegation() {
			break
		}
		operands = append(operands, r.next)
		r.hasOperand = true
		r.next++
	}
	for ; r.next < len(r.args); r.next++ {
		operands = append(operands, r.next)
	}
	return operands
}

// followsNegation reports whether npx passes over the next word as the value of a switch such as --no-audit.
// The word is an operand to npm all the same, and the options after it are npm's too.
func (r *reader) followsNegation() bool {
	if !r.is(npxSyntax) || r.next == 0 {
		return false
	}
	previous := r.args[r.next-1]
	isNegation := previous == "--no" || strings.HasPrefix(previous, "--no-") && previous != "--no-install"
	return isNegation && !strings.Contains(previous, "=")
}

// readOption reads one word that starts with a dash, and its value. It reports whether the option is unknown,
// and the next word could be its value.
func (r *reader) readOption() (mayHaveValue bool) {
	at := r.next
	r.next++
	name, value, attached := strings.Cut(r.readSwitchesIn(r.args[at]), "=")
	role, arity := lookUp(r.runner.syntax, name)
	option := Option{Name: name, Value: value, Role: role, valueArg: at}
	var takesNext, isClear bool
	switch {
	case arity == takesValue:
		takesNext = !attached
		// npm takes an option for a value only at times, and bunx knows of no value but a package.
		isDisputed := r.is(nodeSyntax) && r.atOption() || r.is(bunSyntax) && role != NamesPackage
		isClear = attached || !isDisputed
	case arity == isSwitch && attached:
		isClear = !r.is(nodeSyntax) || isBoolean(value) && strings.HasPrefix(name, "--")
	case arity == isSwitch:
		mayTakeBoolean := r.is(npmSyntax|pnpmSyntax) || r.followsNegation()
		takesNext = mayTakeBoolean && r.atOperand() && isBoolean(r.args[r.next])
		isClear = !mayTakeBoolean || !r.atOperand() || r.args[r.next] != "null" // which only some switches take
	case attached:
		isClear = !r.is(looseSyntax)
	default:
		// If only the last word can be an operand, this is a switch, or else the line runs nothing.
		isClear = !r.hasOperand && r.lastInner < at && !r.is(looseSyntax) || r.isLastButOne(at)
		takesNext = !isClear && r.is(dockerSyntax) && r.atOperand() // a container has few switches
		mayHaveValue = true
	}
	if takesNext && r.next < len(r.args) {
		option.Value, option.valueArg = r.args[r.next], r.next
		r.next++
	}
	if !isClear && r.unclear == "" {
		r.unclear, r.unclearAt = name, at
	}
	r.options = append(r.options, option)
	return mayHaveValue
}

// isLastButOne reports whether all that follows args[at] is the first operand.
func (r *reader) isLastButOne(at int) bool {
	return !r.hasOperand && at == len(r.args)-2 && r.atOperand()
}

func isBoolean(word string) bool { return word == "true" || word == "false" }

// readSwitchesIn takes the switches off the start of a word such as "-itv/data:/data", where the runner allows that.
// It returns the last option, written as "-v=/data:/data".
func (r *reader) readSwitchesIn(word string) string {
	letters := word[1:]
	for r.is(clusteringSyntax) && len(letters) > 1 && letters[0] != '-' && letters[0] != '=' && letters[1] != '=' {
		name := "-" + letters[:1]
		role, arity := lookUp(r.runner.syntax, name)
		if arity == takesValue {
			return name + "=" + letters[1:]
		}
		if arity == unknown {
			break
		}
		r.options = append(r.options, Option{Name: name, Role: role})
		letters = letters[1:]
	}
	return "-" + letters
}

// candidates reads as a package each word, and each attached value, from the unclear option or the first operand on.
func (r *reader) candidates(operands []int) (all []Package) {
	first := r.unclearAt
	if len(operands) > 0 {
		first = min(first, operands[0])
	}
	for i := first; i < len(r.args); i++ {
		if !isOption(r.args[i]) {
			p, _ := r.runner.operand(r.args, i)
			all = append(all, p)
		} else if equals := strings.Index(r.args[i], "="); equals >= 0 {
			all = append(all, packageAt(r.runner.Registry, r.args, i, equals+1))
		}
	}
	return all
}
