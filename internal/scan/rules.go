package scan

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/inspect"
	"github.com/mcptack/mcptack/internal/ui/report"
)

// A check looks at one kind of thing, and reports under the rule that it is given.
type check[T any] func(r *inspect.Rule, thing T) []report.Finding

// A rule has a check for each kind of thing that it looks at. The rules about text are in package inspect.
type rule struct {
	inspect.Rule
	entry   check[*entry]
	setting check[setting]
	file    check[*file]
	server  check[*Server]
	whole   check[*scanner]
}

var rules = []*rule{
	&exposedSecret, &openPermissions,
	&unpinnedPackage, &unpinnedImage, &packageFromURL, &packageLookalike, &knownVulnerability,
	&shellWrapper, &dangerousCommand, &codeLoadingVariable, &privilegedContainer, &runsAsAdmin, &broadFilesystem,
	&tlsDisabled, &shellServer, &plainHTTP, &remoteWithoutAuth,
	&serverNotAllowed, &serverBlocked, &conflictingEntries,
	&duplicateTool, &ambiguousDefinition, &runsCode, &destructiveUnmarked, &toxicFlow, &tokenBudget,
	&definitionChanged, &definitionAdded, &definitionRemoved,
	&agentHook, &credentialHelper, &folderOpenTask, &autoApproval, &projectServersEnabled, &modelEndpoint,
	&skillScripts,
}

// Rules lists every rule that a scan applies, by id.
func Rules() []*inspect.Rule {
	all := inspect.Rules()
	for _, r := range rules {
		all = append(all, &r.Rule)
	}
	slices.SortFunc(all, func(a, b *inspect.Rule) int { return strings.Compare(a.ID, b.ID) })
	return all
}

// apply runs one kind of check, of every rule that has it, on each of the things.
func apply[T any](things []T, of func(*rule) check[T]) []report.Finding {
	var findings []report.Finding
	for _, r := range rules {
		if check := of(r); check != nil {
			for _, thing := range things {
				findings = append(findings, check(&r.Rule, thing)...)
			}
		}
	}
	return findings
}

func one(f report.Finding) []report.Finding { return []report.Finding{f} }

// guess marks a finding that rests on a name or a wording.
func guess(f report.Finding) report.Finding {
	f.Confidence = inspect.Likely
	return f
}

// some joins up to limit names, and counts the rest.
func some(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:limit], ", ") + " and " + report.Number(len(names)-limit) + " more"
}
