package source

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/lock"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/secret"
)

// Censor is a store.Censor. It masks the secrets that are in our environment, and in the server's entries: those in
// the person's own settings, and in the projects in the working folder and beside the lock.
type Censor struct {
	home store.Home

	mu    sync.Mutex
	found map[lockedServer]secret.Echoes
}

type lockedServer struct{ lockID, server string }

// NewCensor reads nothing until there is a definition to mask.
func NewCensor(home store.Home) *Censor {
	return &Censor{home: home, found: map[lockedServer]secret.Echoes{}}
}

// Mask implements store.Censor.
func (c *Censor) Mask(lockID, server string, def catalog.Definition) catalog.Definition {
	c.mu.Lock()
	defer c.mu.Unlock()
	echoes, known := c.found[lockedServer{lockID, server}]
	if !known {
		echoes = secretsOf(server, filepath.Dir(c.home.LockPath(lockID))).Echoes()
		c.found[lockedServer{lockID, server}] = echoes
	}
	def, _ = echoes.MaskDefinition(def)
	return def
}

// secretsOf returns the secrets of the server with that key, or of every server if it is "".
func secretsOf(server, project string) secret.Known {
	known := secret.Collect(os.Environ(), nil)
	here, err := agent.ThisMachine()
	if err != nil {
		return known
	}
	there := *here
	there.Dir = project
	for _, m := range []*agent.Machine{here, &there} {
		for _, entry := range m.Discover().Servers {
			guardedAs := entry.Guard != nil && entry.Guard.Key == server
			if server == "" || guardedAs || entry.Name == lock.Key(server).Name() {
				known = known.With(secretsIn(entry, m)...)
			}
		}
	}
	return known
}

// secretsIn falls back on what is written out in an entry, if only its agent can fill in its placeholders.
func secretsIn(entry *agent.Server, m *agent.Machine) secret.Known {
	if endpoint, err := entry.Endpoint(m); err == nil {
		return endpoint.OwnSecrets()
	}
	var variables []string
	for _, table := range []map[string]string{entry.Env, entry.Headers} {
		for name, value := range table {
			variables = append(variables, name+"="+value)
		}
	}
	return secret.Collect(variables, append(slices.Clone(entry.Args), entry.URL))
}
