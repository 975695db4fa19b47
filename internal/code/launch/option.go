package launch

import (
	"iter"
	"strings"
	"unicode"

	"github.com/mcptack/mcptack/internal/text/lazy"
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

// specs yields the packages in the option's value, each with its offset. To uv, a comma parts two packages,
// except between brackets or two constraints: "a[x,y]>=1,<2,b".
func (o Option) specs(s syntax) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		if s != uvSyntax || o.Role == NamesPackage {
			yield(0, o.Value)
			return
		}
		for _, match := range uvRequirement().FindAllStringIndex(o.Value, -1) {
			// The pattern knows only ASCII's spaces.
			spec := strings.TrimLeftFunc(o.Value[match[0]:match[1]], unicode.IsSpace)
			if !yield(match[1]-len(spec), strings.TrimSpace(spec)) {
				return
			}
		}
	}
}

var uvRequirement = lazy.Regexp(`[^,\s](\[[^\]]*\]|,\s*[!=<>~]|[^,])*`)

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
	AddsFiles                      // its value is a path or URL of more code, or of a list of packages
	RunsScript                     // its value is a shell's script
	RunsCode                       // in some other way, it can bring in code that is not the packages'
	PassesNodeOptions              // its value holds options for Node, which may load code
	LeavesOutProject               // the project in the working folder is not installed
	MakesImageAPath                // the container's files are a folder of this machine
)
