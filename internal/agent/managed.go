package agent

import (
	"maps"
	"sync"
)

// An agent's policy decides which servers it loads, mostly by their command or URL, and a guard changes both. So each
// rule is asked about an entry twice, bare and guarded, and the guard goes in only where the answers agree.

// policy is what one agent's administrators have decided, as far as it can be read on this machine.
type policy struct {
	*search
	rules []rule
	// objection, if set, says why the guard would defeat a check that is no matter of loading an entry.
	objection func(*Server) string
	// tables hold the servers that the policy itself brings, highest rank first.
	tables []serverTable
	// unread says why a part of the policy is unknown.
	unread string
}

// A rule is one check that an entry must pass to be loaded.
type rule struct {
	judge func(entryForm) verdict
	// isTentative marks a rule that may not be in force. It keeps new guards out, and has no other effect.
	isTentative bool
}

type verdict struct {
	refusal string // "" if the entry passes
	// isByCommand is set if it passes because an allow-list has its command line.
	isByCommand bool
}

type serverTable struct {
	source
	key string
}

// policyIn reads the current agent's policy for a working folder.
func (s *search) policyIn(folder string) *policy {
	there := *s.Machine
	there.Dir = folder
	p := &policy{search: newSearch(&there)}
	p.agent = s.agent
	switch s.agent.ID {
	case claude.ID:
		p.readClaude()
	case codex.ID:
		p.readCodex()
	case gemini.ID:
		p.readGemini()
	case copilot.ID:
		p.readCopilot()
	case vscode.ID:
		p.readVSCode()
	case cline.ID:
		p.readCline()
	case goose.ID:
		p.readGoose()
	case amp.ID:
		p.readAmp()
	}
	return p
}

// refuse adds a rule that keeps out the entries for which applies is true.
func (p *policy) refuse(reason string, applies func(entryForm) bool) {
	p.rules = append(p.rules, rule{judge: func(form entryForm) verdict {
		if applies(form) {
			return verdict{refusal: reason}
		}
		return verdict{}
	}})
}

// refusal says why the entry is not loaded as it stands, or is "".
func (p *policy) refusal(s *Server) string {
	for _, r := range p.rules {
		if r.isTentative {
			continue
		}
		v := r.judge(s.currentForm())
		// An override's guard does in the agent's place what the agent would do with the entry itself.
		if s.Override != nil && !v.isByCommand {
			v = r.judge(s.bareForm())
		}
		if v.refusal != "" {
			return v.refusal
		}
	}
	return ""
}

// applyPolicy adds the servers that the current agent's policy brings, and marks the entries that it keeps out.
func (s *search) applyPolicy() {
	here := s.policyIn(s.Dir)
	s.Problems, s.Files = append(s.Problems, here.Problems...), append(s.Files, here.Files...)
	for _, table := range here.tables {
		s.readTable(table.root, []string{table.key}, origin{scope: Managed, file: table.file})
	}
	elsewhere := sync.OnceValue(func() *policy { return s.policyIn("") })
	for _, server := range s.own() {
		p := here
		if len(p.rules) > 0 && server.policyFolder() != s.Dir {
			p = elsewhere()
		}
		server.Forbidden = p.refusal(server)
		server.Disabled = server.Disabled || server.Forbidden != ""
	}
}

// hooksForbidden names the switch of an administrator or a repository that stops our hook, or is "".
func (s *search) hooksForbidden(hook *InstalledHook) (reason string) {
	p := &policy{search: s}
	switch s.agent.ID {
	case claude.ID:
		reason = managedHookSwitch(claudeSelected(p.claudeTiers()), "disableAllHooks", managedHooksKey)
	case codex.ID:
		reason = p.codexHookSwitch()
	case gemini.ID:
		reason = p.geminiHookSwitch(hook)
	case copilot.ID:
		reason = p.copilotHookSwitch(hook)
	case vscode.ID:
		reason = p.vscodeHookSwitch()
	}
	if reason == "" && p.unread != "" {
		return "a policy may turn hooks off: " + p.unread
	}
	return reason
}

// PolicyAgainst says why this guard must not be put on the entry, or must not stay on it. It is "" if it may.
// An entry that is Forbidden may still have a guard, since an administrator can allow a server only behind one.
func (s *Server) PolicyAgainst(w Wrapper) string {
	if s.Scope == Plugin && s.HasOverrides() || s.Override != nil && s.Override.Guard.Equal(w) {
		return s.PolicyAgainstOverride(w)
	}
	return s.policyAgainst(s.wrappedForm(w))
}

// PolicyAgainstOverride is PolicyAgainst for a guard that is written as an override.
func (s *Server) PolicyAgainstOverride(w Wrapper) string { return s.policyAgainst(s.overrideForm(w)) }

func (s *Server) policyAgainst(guarded entryForm) string {
	if s.readOn == nil {
		return ""
	}
	m := *s.readOn
	m.documents = maps.Clone(m.documents) // or a later inventory would miss the faults of files that are read here
	search := newSearch(&m)
	search.agent = Of(s.Agent)
	p := search.policyIn(s.policyFolder())
	if s.Agent == claude.ID && !s.Guarded && s.Project == "" {
		p.addOtherClaudeProjects()
	}
	return p.against(s, guarded)
}

func (p *policy) against(s *Server, guarded entryForm) string {
	for _, r := range p.rules {
		if r.isTentative && s.Guarded {
			continue
		}
		before, after := r.judge(s.bareForm()), r.judge(guarded)
		switch {
		case after.isByCommand:
		case before.refusal == "" && after.refusal != "":
			return p.agent.Title + " would not load it behind the guard, since in that form " + after.refusal
		case before.refusal != "" && after.refusal == "":
			return before.refusal + ", and a guard hides it from that rule"
		case before.refusal != "" && !s.Guarded && !r.isTentative:
			return before.refusal
		}
	}
	objection := ""
	if p.objection != nil {
		objection = p.objection(s)
	}
	// A guard that is there stays, or a passing fault in a file would take protection away.
	if objection == "" && p.unread != "" && !s.Guarded {
		return p.unread + ", so what it decides is unknown"
	}
	return objection
}

// policyFolder is the working folder whose policy decides about the entry.
func (s *Server) policyFolder() string {
	if s.Scope == Local && !belongs(s.readOn.Dir, s.Project) {
		return s.Project
	}
	return s.readOn.Dir
}
