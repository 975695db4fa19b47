package agent

import "slices"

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
	// hooksOff names the switch that stops every hook of the person's.
	hooksOff string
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
	if s.agent == &claude {
		p.readClaude()
	}
	s.Problems = append(s.Problems, p.Problems...)
	for _, file := range p.Files {
		if !slices.Contains(s.Files, file) {
			s.Files = append(s.Files, file)
		}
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

// refusal says why the agent would not load an entry of that form, or is "".
func (p *policy) refusal(form entryForm) string {
	for _, r := range p.rules {
		if v := r.judge(form); v.refusal != "" && !r.isTentative {
			return v.refusal
		}
	}
	return ""
}

// applyPolicy adds the servers that the current agent's policy brings, and marks the entries that it keeps out.
func (s *search) applyPolicy() {
	here := s.policyIn(s.Dir)
	for _, table := range here.tables {
		s.readTable(table.root, []string{table.key}, origin{scope: Managed, file: table.file})
	}
	policies := map[string]*policy{s.Dir: here}
	for _, server := range s.own() {
		folder := server.policyFolder()
		if policies[folder] == nil {
			policies[folder] = s.policyIn(folder)
		}
		p := policies[folder]
		if len(p.rules) == 0 {
			continue
		}
		// Where only an override is refused, the agent may load the entry that it stands for.
		if server.Override == nil || p.refusal(server.bareForm()) != "" {
			server.Forbidden = p.refusal(server.currentForm())
		}
	}
}

// hooksForbidden names the switch of an administrator or a repository that stops our hook, or is "".
func (s *search) hooksForbidden(_ *InstalledHook) string {
	p := s.policyIn(s.Dir)
	if p.hooksOff == "" && p.unread != "" {
		return "a policy may turn hooks off: " + p.unread
	}
	return p.hooksOff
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
	search := newSearch(s.readOn)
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
			return p.agent.Title + " would not load it behind the guard, where " + after.refusal
		case before.refusal != "" && after.refusal == "":
			return "the guard would get it past a policy: " + before.refusal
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
		return "a policy may depend on its command or URL: " + p.unread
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
