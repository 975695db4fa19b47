package verify

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mcptack/mcptack/internal/text/secret"
)

const (
	// sampleWord is also the content of the sample file, so that a search or an edit finds it.
	sampleWord     = "example"
	sampleFile     = "sample.txt"
	sampleHost     = "site.example"
	sampleMailHost = "mail.example"
)

func words(name string) []string { return secret.SplitName(name) }

func hasAny(words []string, wanted ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains(wanted, word) || slices.Contains(wanted, strings.TrimSuffix(word, "s"))
	})
}

// text makes a string that its schema allows and that its name suggests.
func (s *sampler) text(sh shape, name string) string {
	text := byFormat(sh.get("format").Str(), name)
	if text == "" {
		text = s.byName(name, strings.ToLower(sh.get("description").Str()))
	}
	if text == sampleWord {
		text = cmp.Or(sh.get("examples").Item(0).Str(), text)
	}
	if s.tagged {
		text = withTag(text, tagOf(fmt.Sprint(s.tool, name)))
	}
	shortest := sh.count("minLength", 0, maxLength)
	text += strings.Repeat("a", max(0, shortest-utf8.RuneCountInString(text)))
	if longest := sh.count("maxLength", maxLength, maxLength); utf8.RuneCountInString(text) > longest {
		text = string([]rune(text)[:longest])
	}
	pattern := sh.get("pattern").Str()
	if matched, err := regexp.MatchString(pattern, text); err == nil && !matched {
		parsed, _ := syntax.Parse(pattern, syntax.Perl) // it compiled
		return matching(parsed, max(1, shortest))
	}
	return text
}

// withTag puts a tag into a sample whose form has room for one.
func withTag(text, tag string) string {
	switch {
	case text == sampleWord, text == "1", strings.HasSuffix(text, "@"+sampleMailHost):
		return tag + text
	case strings.HasSuffix(text, sampleHost+"/"), strings.HasSuffix(text, " "+sampleWord):
		return text + tag
	}
	return text
}

func byFormat(format, name string) string {
	switch format {
	case "email", "idn-email":
		return sampleAddress(name)
	case "uri", "url", "iri", "uri-reference":
		return "https://" + sampleHost + "/"
	case "hostname":
		return sampleHost
	case "date-time":
		return "2020-01-02T03:04:05Z"
	case "date":
		return "2020-01-02"
	case "time":
		return "03:04:05Z"
	case "duration":
		return "PT1S"
	case "uuid":
		return "00000000-0000-4000-8000-000000000000"
	case "ipv4":
		return "192.0.2.1"
	case "ipv6":
		return "2001:db8::1"
	}
	return ""
}

// sampleAddress differs by parameter, so that a request shows where each went.
func sampleAddress(name string) string {
	return strings.Trim(safeName(strings.ToLower(name))+"@"+sampleMailHost, "_")
}

func (s *sampler) byName(name, description string) string {
	w := words(name)
	last := w[max(0, len(w)-1):]
	movesFiles := hasAny(s.tool, "file", "directory", "folder", "move", "copy", "rename") &&
		!hasAny(s.tool, "mail", "email")
	mayBeAddress := !movesFiles && !strings.Contains(description, "date") // "from" and "to" also bound a range
	switch {
	case hasAny(last, "id"):
		return "1"
	case hasAny(last, "url", "uri", "link", "endpoint", "website"):
		return byFormat("uri", name)
	case hasAny(last, "host", "hostname", "domain"):
		return byFormat("hostname", name)
	case movesFiles && hasAny(w, "destination", "dest", "dst", "target", "to"):
		return s.folder + "/new.txt"
	case mayBeAddress && hasAny(last, "email", "to", "cc", "bcc", "from", "recipient", "sender"):
		return sampleAddress(name)
	case hasAny(last, "dir", "directory", "directories", "folder", "cwd", "root"):
		return s.folder
	case hasAny(last, "path", "file", "filename", "filepath"), movesFiles && hasAny(w, "source", "src", "from"):
		return s.path(w)
	case hasAny(last, "date"):
		return byFormat("date", name)
	case hasAny(last, "timezone", "zone", "tz"):
		return "UTC"
	case hasAny(last, "phone"):
		return "+12025550100"
	case hasAny(last, "command", "cmd"):
		return "echo " + sampleWord
	case hasAny(last, "sql"), hasAny(last, "query") && strings.Contains(description, "sql"):
		return "SELECT 1"
	}
	return sampleWord
}

// path goes by the tool's name, since "path" may mean a file, a folder or one to be made.
func (s *sampler) path(parameter []string) string {
	wantsFolder := hasAny(s.tool, "directory", "dir", "folder", "tree", "list", "search", "find", "grep", "ls") ||
		hasAny(parameter, "repo", "project")
	switch {
	case hasAny(s.tool, "mkdir"), wantsFolder && hasAny(s.tool, "create", "make"):
		return s.folder + "/new"
	case wantsFolder && !hasAny(parameter, "file"):
		return s.folder
	}
	return s.folder + "/" + sampleFile
}

// safeName makes a server's text fit for one short step of a path.
func safeName(name string) string {
	name = strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-') {
			return r
		}
		return '_'
	}, name)
	return name[:min(len(name), 64)]
}

// matching returns a short text that re matches, taking each "+" so many times.
func matching(re *syntax.Regexp, times int) string {
	var out string
	switch re.Op {
	case syntax.OpLiteral:
		out = string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out = "a"
	case syntax.OpCharClass:
		out = fromClass(re.Rune)
	case syntax.OpCapture, syntax.OpAlternate:
		out = matching(re.Sub[0], times)
	case syntax.OpPlus:
		out = strings.Repeat(matching(re.Sub[0], 1), times)
	case syntax.OpRepeat:
		out = strings.Repeat(matching(re.Sub[0], 1), re.Min)
	case syntax.OpConcat:
		for _, part := range re.Sub {
			if len(out) < maxLength {
				out += matching(part, times)
			}
		}
	}
	return strings.ToValidUTF8(out[:min(len(out), maxLength)], "")
}

// fromClass picks a plain character from pairs of bounds.
func fromClass(bounds []rune) string {
	for _, plain := range "a1A" {
		for i := 0; i < len(bounds); i += 2 {
			if bounds[i] <= plain && plain <= bounds[i+1] {
				return string(plain)
			}
		}
	}
	return string(bounds[:min(1, len(bounds))])
}
