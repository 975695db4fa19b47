package install

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
)

// asked returns terms as the options change them. Written is set if they are those of a guard or hook that is there.
func (p *Plan) asked(terms coverage.Terms, written bool) coverage.Terms {
	if p.Shared && terms.Portable {
		return terms
	}
	if p.Project && !terms.Portable {
		terms = coverage.Terms{Extra: terms.Extra} // a person's own choices are not the team's
	}
	if !p.KeepHome {
		terms.Home = ""
	}
	if p.Lock != "" {
		terms = p.moved(terms, written)
	}
	if p.home.Signers != "" || p.NoSigners {
		terms.Signers = p.home.Signers
	}
	switch p.Policy {
	case "":
	case guard.Block:
		terms.OnChange = ""
	default:
		terms.OnChange = string(p.Policy)
	}
	return terms
}

// moved returns terms on the lock that the options name.
func (p *Plan) moved(terms coverage.Terms, written bool) coverage.Terms {
	before := terms
	terms.Lock = p.Lock
	if p.home.LockID(p.Lock) == "" { // the personal lock, named by its path
		terms.Lock, terms.Home = "", ""
	}
	moves := !p.survey.SameLock(before, terms)
	terms.Portable = p.Project || terms.Portable && !moves
	if !p.Project && (moves || !written && !p.survey.IsSetUp()) {
		terms.Signers = cmp.Or(terms.Signers, p.survey.Record.Signers)
	}
	return terms
}

// checkLock reports a lock that cannot be used. That ends the install if the options lead to it.
// If only settings do, the entries of the other locks are still done.
func (p *Plan) checkLock(terms coverage.Terms, settings string) error {
	err := p.survey.CheckLock(terms)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, store.ErrNotTrusted) && terms.Signers != "" && p.home.Signers == "":
		err = fmt.Errorf(`%w; --signers FILE names other signers, and --signers "" asks for no signature`, err)
	case errors.Is(err, store.ErrNoLock) && p.Lock == "":
		err = fmt.Errorf("%w; put it back, or say where it is with `mcptack install --lock FILE`", err)
	}
	if p.Lock != "" || p.home.Signers != "" {
		return err
	}
	p.fail(settings, err)
	return nil
}

// wrapperFor spells an entry's terms. What a guard says already keeps its spelling.
func (p *Plan) wrapperFor(s *Server) (agent.Wrapper, error) {
	terms := s.terms
	w := agent.Wrapper{
		Binary:   p.Binary.Path,
		Key:      s.Key,
		Lock:     terms.Lock,
		Home:     p.homeFlag(terms, s.Env),
		Signers:  terms.Signers,
		OnChange: terms.OnChange,
		Extra:    terms.Extra,
	}
	if terms.Portable {
		repository := cmp.Or(p.repository, agent.Repository(s.Project), s.Project)
		w.Binary = coverage.PortableBinary
		w.Lock, w.Signers = fromRoot(repository, w.Lock), fromRoot(repository, w.Signers)
		if err := s.Anchor(&w, repository); err != nil {
			return w, err
		}
	}
	w, err := s.FitWrapper(w, p.machine)
	if err != nil || !s.Guarded {
		return w, err
	}
	if was := p.survey.TermsOfGuard(s.Server); was.Portable == terms.Portable {
		keepSpelling(&w.Lock, s.Guard.Lock, was.Lock, terms.Lock)
		keepSpelling(&w.Home, s.Guard.Home, was.Home, terms.Home)
		keepSpelling(&w.Signers, s.Guard.Signers, was.Signers, terms.Signers)
	}
	return w, nil
}

// keepSpelling leaves a relative path or a placeholder as it is, if it leads to the file that is wanted.
func keepSpelling(flag *string, written, was, wanted string) {
	if was != "" && was == wanted && !filepath.IsAbs(written) {
		*flag = written
	}
}

// fromRoot writes a path from a repository's root.
func fromRoot(repository, path string) string {
	if path == "" {
		return ""
	}
	relative, err := filepath.Rel(store.RealPath(repository), store.RealPath(path))
	if err != nil {
		return path
	}
	return filepath.ToSlash(relative)
}

// homeFlag is the --home to write. Agents may strip the environment, so only ~/.mcptack goes without saying.
func (p *Plan) homeFlag(terms coverage.Terms, env map[string]string) string {
	usual := p.home.Dir == filepath.Join(p.machine.Home, ".mcptack")
	isFound := usual && env["HOME"]+env["USERPROFILE"]+env["MCPTACK_HOME"] == ""
	if terms.Home != "" || terms.Portable || isFound {
		return terms.Home
	}
	return p.home.Dir
}
