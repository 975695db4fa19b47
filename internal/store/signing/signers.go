package signing

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/mcptack/mcptack/internal/text/textfile"
)

// Signers is a file in the ALLOWED SIGNERS format of ssh-keygen(1).
type Signers struct {
	Path  string
	lines []signerLine
	// skipped describes the first line that could not be read. As in ssh-keygen, the others still count.
	skipped error
}

type signerLine struct {
	principals    string
	key           ssh.PublicKey
	authority     bool
	namespaces    string
	after, before time.Time
}

// Grant says who signed, by the word of a signers file.
type Grant struct {
	Principal string
	// Until is when the key or its certificate expires; zero if never.
	Until time.Time
}

// ReadSigners reads an allowed-signers file.
func ReadSigners(path string) (*Signers, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the signers file: %w", err)
	}
	return ParseSigners(path, string(text)), nil
}

// ParseSigners is ReadSigners for text that was read already.
func ParseSigners(path, text string) *Signers {
	s := &Signers{Path: path}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		parsed, err := parseSignerLine(line)
		if err == nil {
			s.lines = append(s.lines, parsed)
		} else if s.skipped == nil {
			s.skipped = fmt.Errorf("line %d of it was skipped: %w", i+1, err)
		}
	}
	return s
}

func parseSignerLine(line string) (signerLine, error) {
	parsed := signerLine{namespaces: "*"}
	var rest string
	if quoted, ok := strings.CutPrefix(line, `"`); ok {
		parsed.principals, rest, _ = strings.Cut(quoted, `"`)
	} else if i := strings.IndexAny(line, " \t"); i > 0 {
		parsed.principals, rest = line[:i], line[i:]
	}
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(rest))
	if err != nil || parsed.principals == "" {
		return parsed, errors.New(`it should read like "name@example.com ssh-ed25519 AAAA...", with the name first`)
	}
	parsed.key = key
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		value = strings.Trim(value, `"`)
		switch strings.ToLower(name) {
		case "cert-authority":
			parsed.authority = true
		case "namespaces":
			parsed.namespaces = value
		case "valid-after":
			parsed.after, err = parseTimestamp(value)
		case "valid-before":
			parsed.before, err = parseTimestamp(value)
		default:
			err = errors.New("it has an unknown option")
		}
		if err != nil {
			return parsed, err
		}
	}
	return parsed, nil
}

// parseTimestamp reads YYYYMMDD[HHMM[SS]], which is local time unless Z follows.
func parseTimestamp(value string) (time.Time, error) {
	const layout = "20060102150405"
	zone := time.Local
	if digits, utc := strings.CutSuffix(strings.ToUpper(value), "Z"); utc {
		value, zone = digits, time.UTC
	}
	if slices.Contains([]int{8, 12, 14}, len(value)) {
		if t, err := time.ParseInLocation(layout[:len(value)], value, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("it has a time that is not YYYYMMDD[HHMM[SS]][Z]")
}

// Allow says on whose behalf a key may sign locks at that time, or why it may not.
func (s *Signers) Allow(key ssh.PublicKey, now time.Time) (Grant, error) {
	refusal := fmt.Errorf("is not in the signers file %s", s.Path)
	if s.skipped != nil {
		refusal = fmt.Errorf("%w (%w)", refusal, s.skipped)
	}
	for _, line := range s.lines {
		if !line.names(key) {
			continue
		}
		grant, err := line.allow(key, now)
		if err == nil {
			return grant, nil
		}
		refusal = fmt.Errorf("%w, by the signers file %s", err, s.Path)
	}
	return Grant{}, fmt.Errorf("the key %s %w", Fingerprint(key), refusal)
}

func (l signerLine) names(key ssh.PublicKey) bool {
	if l.authority {
		certificate, ok := key.(*ssh.Certificate)
		return ok && bytes.Equal(certificate.SignatureKey.Marshal(), l.key.Marshal())
	}
	return bytes.Equal(key.Marshal(), l.key.Marshal())
}

func (l signerLine) allow(key ssh.PublicKey, now time.Time) (Grant, error) {
	switch {
	case !matchesList(l.namespaces, Namespace):
		return Grant{}, fmt.Errorf("may not sign in the namespace %q", Namespace)
	case now.Before(l.after):
		return Grant{}, errors.New("is not valid yet")
	case !l.before.IsZero() && now.After(l.before):
		return Grant{}, errors.New("has expired")
	case !l.authority:
		return Grant{l.principals, l.before}, nil
	}
	certificate := key.(*ssh.Certificate)
	checker := ssh.CertChecker{
		Clock:                    func() time.Time { return now },
		SupportedCriticalOptions: []string{"force-command", "verify-required"},
	}
	for _, principal := range certificate.ValidPrincipals {
		if certificate.CertType != ssh.UserCert || !matchesList(l.principals, principal) {
			continue
		}
		if err := checker.CheckCert(principal, certificate); err != nil {
			continue
		}
		grant := Grant{principal, l.before}
		if certificate.ValidBefore <= math.MaxUint32 {
			grant.Until = Earlier(grant.Until, time.Unix(int64(certificate.ValidBefore), 0))
		}
		return grant, nil
	}
	return Grant{}, errors.New("has a certificate that has expired or names nobody who may sign")
}

// Earlier returns the first of two deadlines, where zero means none.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// matchesList applies a pattern list of ssh_config(5): patterns with * and ?, between commas, of which ! negates.
func matchesList(patterns, name string) bool {
	matched := false
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if matches(pattern, name) {
			if negated {
				return false
			}
			matched = true
		}
	}
	return matched
}

// matches applies one pattern. On a mismatch it goes back to the last "*", and lets that take one more character.
func matches(pattern, name string) bool {
	p, n := 0, 0          // positions in pattern and name
	star, resume := -1, 0 // the same two at the last "*"
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, n
			p++
		case p < len(pattern) && (pattern[p] == '?' || pattern[p] == name[n]):
			p, n = p+1, n+1
		case star >= 0:
			resume++
			p, n = star+1, resume
		default:
			return false
		}
	}
	return strings.Trim(pattern[p:], "*") == ""
}
