package install

import (
	"fmt"
	"slices"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/agent/configtree"
)

// wrap edits a file's entries all at once, or one by one if some cannot be.
func (p *Plan) wrap(f *File) {
	var servers []*Server
	twins := map[*Server]*Server{} // one entry that two agents read
	for _, s := range p.Servers {
		if s.file != f || s.byOverride {
			continue
		}
		if s.Guarded && s.Guard.Equal(s.wrapper) && !s.HasOutdatedWrapping(p.machine) {
			continue
		}
		isSameEntry := func(other *Server) bool { return other.Line == s.Line && slices.Equal(other.Path, s.Path) }
		if i := slices.IndexFunc(servers, isSameEntry); i >= 0 {
			twins[s] = servers[i]
		} else {
			servers = append(servers, s)
		}
	}
	if len(servers) > 0 {
		if err := f.wrap(servers); err != nil {
			p.wrapOneByOne(f, servers)
		}
	}
	for s, twin := range twins {
		s.Left = twin.Left
	}
}

func (p *Plan) wrapOneByOne(f *File, servers []*Server) {
	for _, s := range servers {
		if err := f.wrap([]*Server{s}); err != nil {
			s.fail(&p.fileSet, err)
		}
	}
}

// fail notes why the entry's guard could not be written.
func (s *Server) fail(files *fileSet, err error) {
	if s.Guarded {
		files.fail(s.file.Path, fmt.Errorf("the guard of server %q cannot be updated: %w", s.Name, err))
	} else {
		s.Left = err.Error()
	}
}

// wrap guards these entries, or changes nothing. It believes an edit only after reading the result back.
func (f *File) wrap(servers []*Server) error {
	document := f.document
	step := func(edits func(s *Server, now *agent.Server) ([]configtree.Edit, error)) (err error) {
		sequences := make([][]configtree.Edit, len(servers))
		for i, s := range servers {
			now := agent.Reread(document.Root, s.Server)[0]
			if now == nil || !now.SameAs(s.Alone()) {
				return configtree.ErrLayout
			}
			if sequences[i], err = edits(s, now); err != nil {
				return err
			}
		}
		document, err = document.Apply(sequences...)
		return err
	}
	for _, edits := range []func(*Server, *agent.Server) ([]configtree.Edit, error){
		func(_ *Server, now *agent.Server) ([]configtree.Edit, error) {
			if now.Guarded {
				return now.Unwrap(nil), nil
			}
			return nil, nil
		},
		func(s *Server, now *agent.Server) ([]configtree.Edit, error) { return now.Wrap(s.wrapper) },
		func(s *Server, now *agent.Server) ([]configtree.Edit, error) {
			if !now.Guarded || !now.Guard.Equal(s.wrapper) {
				return nil, configtree.ErrLayout
			}
			return nil, nil
		},
	} {
		if err := step(edits); err != nil {
			return err
		}
	}
	f.adopt(document)
	return nil
}
