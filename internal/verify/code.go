package verify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/source"
	"github.com/mcptack/mcptack/internal/code/servercode"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/mcp/transport"
	"github.com/mcptack/mcptack/internal/text/secret"
	"github.com/mcptack/mcptack/internal/text/secret/first"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// launchDigest identifies how a server is started, whatever its secrets are today.
func launchDigest(t *source.Target, e transport.Endpoint) catalog.Digest {
	if launch := t.Launch(); launch != nil {
		return launch.Digest
	}
	return commandDigest(e.Command, secret.Args(e.Args))
}

func commandDigest(command string, args []string) catalog.Digest {
	return catalog.Sum([]byte(strings.Join(append([]string{command}, args...), "\x00")))
}

// ranUnder reports whether the code was pinned under the target's launch, by this mcptack or an older one.
func ranUnder(pins *lock.Server, t *source.Target, e transport.Endpoint) bool {
	pinned := pins.Package
	isRespelled := func(launch catalog.Definition) bool {
		return launch.Digest == pinned.Launch && t.Launch() != nil && agent.SameLaunch(launch, *t.Launch())
	}
	if pinned.Launch == launchDigest(t, e) || slices.ContainsFunc(pins.Launch().Forms(), isRespelled) {
		return true
	}
	if len(t.Entries) > 0 {
		return pinned.Launch == t.Entries[0].FirstLaunch().Digest
	}
	return pinned.Launch == commandDigest(e.Command, first.Args(e.Args))
}

// CheckCode compares the code of each server that was listed with what verify
// pinned under the same launch. It starts and fetches nothing.
func CheckCode(set *source.Set, l *lock.Lock) []report.Finding {
	var findings []report.Finding
	for _, t := range set.Targets {
		pins := l.Servers[t.Key]
		if pins == nil || pins.Package == nil || set.Origin == source.FromFile || !t.Listed {
			continue
		}
		if _, approved := set.Frozen(t); approved != nil {
			continue // its release's hashes hold all of its code
		}
		endpoint, err := set.Endpoint(t)
		if err != nil || !ranUnder(pins, t, endpoint) {
			set.Skip(t, "its code was not compared, since it was pinned under another launch "+
				"(mcptack verify --update pins it again)")
			continue
		}
		switch now, err := servercode.OnDisk(endpoint); {
		case err != nil:
			set.FailWith(t, fmt.Errorf("its code cannot be compared with the pin: %w", err))
		case now == nil:
			set.Skip(t, "its code was not compared, since no installed copy was found (mcptack verify fetches one)")
		default:
			findings = append(findings, compareCode(t.Key, pins.Package, now)...)
		}
	}
	return findings
}

func compareCode(server string, pinned, now *lock.Package) []report.Finding {
	var message, evidence string
	switch {
	case pinned == nil || now == nil:
		return nil
	case pinned.Integrity != now.Integrity:
		message = "its code changed: " + versionChange(pinned, now)
		evidence = fmt.Sprintf("pinned %s\nnow    %s", pinned.Integrity, now.Integrity)
	case pinned.Dependencies != now.Dependencies && pinned.Dependencies != "" && now.Dependencies != "":
		message = "the code of a package that " + now.Name + " depends on changed"
		evidence = fmt.Sprintf("pinned %s\nnow    %s", pinned.Dependencies, now.Dependencies)
	default:
		return nil
	}
	finding := report.NewFinding(&codeChanged, message, evidence)
	finding.Server = server
	return []report.Finding{finding}
}

func versionChange(pinned, now *lock.Package) string {
	switch {
	case pinned.Name != now.Name:
		return label(pinned) + " is now " + label(now)
	case pinned.Version != now.Version:
		return label(pinned) + " is now " + cmp.Or(now.Version, "without a version")
	case now.Version != "":
		return label(now) + " has other content under the same version"
	}
	return now.Name + " has other content"
}

func label(pkg *lock.Package) string { return strings.TrimSpace(pkg.Name + " " + pkg.Version) }
