package install

import (
	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/coverage"
	"github.com/mcptack/mcptack/internal/store"
)

// Survey is the settings in the working folder, with what the record adds to them.
type Survey struct {
	*coverage.Survey
	Record *Record

	home store.Home
}

// NewSurvey reads the agents' settings and the install record.
func NewSurvey(m *agent.Machine, home store.Home) (*Survey, error) {
	record, err := Recall(m, home)
	if err != nil {
		return nil, err
	}
	s := &Survey{Survey: coverage.NewSurvey(m, home, record.Query()), Record: record, home: home}
	for _, entry := range s.Servers {
		record.FollowPlugin(entry)
	}
	record.followScopes(s.Servers)
	return s, nil
}

// isTeams reports whether a file is a project's, and shared. A person's own may be in a repository of dotfiles.
func isTeams(m *agent.Machine, file string) bool {
	return !m.IsUserFile(file) && coverage.IsShared(m, file)
}
