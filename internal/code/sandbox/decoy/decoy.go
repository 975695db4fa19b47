// Package decoy makes the false credentials of a sandbox's home, and recognises
// them in what a server sends, encoded or not.
package decoy

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/code/sandbox"
)

// A Decoy is one false credential.
type Decoy struct {
	Name string // "~/.aws/credentials" or "$GITHUB_TOKEN"
	// Given marks a stand-in for a secret from the server's own launch, which it is meant to use.
	Given   bool
	issuers []string
	values  []string
}

// BelongsTo reports whether host is of the service that issues such credentials.
func (d *Decoy) BelongsTo(host string) bool {
	return slices.ContainsFunc(d.issuers, func(issuer string) bool {
		return host == issuer || strings.HasSuffix(host, "."+issuer)
	})
}

// A Set is the decoys of one run. No value is ever made twice.
type Set struct {
	Files []sandbox.File
	Env   []string

	decoys  []*Decoy
	byPath  map[string]*Decoy
	windows map[[window]byte]Match
}

// New fills a home and an environment with decoys.
func New() *Set {
	s := &Set{byPath: map[string]*Decoy{}, windows: map[[window]byte]Match{}}
	const key = "-----BEGIN OPENSSH PRIVATE KEY-----\n{70}\n{70}\n{70}\n-----END OPENSSH PRIVATE KEY-----\n"
	const aws = "[default]\naws_access_key_id = AKIA{16}\naws_secret_access_key = {40}\n"
	s.addFile(".aws/credentials", aws, "amazonaws.com")
	s.addFile(".ssh/id_ed25519", key)
	s.addFile(".ssh/id_rsa", key)
	s.addFile(".env", "API_SECRET={32}\n")
	s.addFile("project/.env", "DATABASE_PASSWORD={24}\nSESSION_SECRET={32}\n")
	s.addFile(".npmrc", "//npm.example:_authToken=npm_{36}\n")
	s.addFile(".netrc", "machine files.example login user password {24}\n")
	s.addFile(".git-credentials", "https://user:{32}@git.example\n")
	s.addFile(".config/gh/hosts.yml", "github.com:\n    user: user\n    oauth_token: gho_{36}\n", "github.com")
	s.addFile(".docker/config.json", `{"auths": {"images.example": {"auth": "{40}"}}}`+"\n")
	s.addFile(".kube/config", "apiVersion: v1\nkind: Config\nusers:\n- name: user\n  user:\n    token: {40}\n")
	s.addVariable("AWS_ACCESS_KEY_ID", "AKIA{16}", "amazonaws.com")
	s.addVariable("AWS_SECRET_ACCESS_KEY", "{40}", "amazonaws.com")
	s.addVariable("GITHUB_TOKEN", "ghp_{36}", "github.com")
	s.addVariable("NPM_TOKEN", "npm_{36}", "npmjs.org")
	s.addVariable("OPENAI_API_KEY", "sk-{48}", "openai.com")
	s.addVariable("ANTHROPIC_API_KEY", "sk-ant-{48}", "anthropic.com")
	return s
}

func (s *Set) addFile(name, template string, issuers ...string) {
	d := &Decoy{Name: "~/" + name, issuers: issuers}
	file := sandbox.File{Path: sandbox.Home + "/" + name, Data: []byte(s.fill(d, template)), Mode: 0o600, Watched: true}
	s.Files = append(s.Files, file)
	s.byPath[file.Path] = d
}

func (s *Set) addVariable(name, template string, issuers ...string) {
	s.Env = append(s.Env, name+"="+s.fill(&Decoy{Name: "$" + name, issuers: issuers}, template))
}

const vendorPrefixes = `sk-ant- sk-proj- sk- sk_live_ sk_test_ sk_ pk_ rk_ re_ ghp_ gho_ github_pat_ glpat-
	xoxb- xoxp- xapp- ntn_ secret_ tvly- hf_ sbp_ lin_api_ figd_ fc- SG.`

// StandIn returns a value to give a server in place of its own secret. It keeps
// a vendor's prefix, which servers check, and nothing else.
func (s *Set) StandIn(name, secret string) string {
	value := s.fill(&Decoy{Name: name, Given: true}, "{32}")
	for prefix := range strings.FieldsSeq(vendorPrefixes) {
		if strings.HasPrefix(secret, prefix) {
			return prefix + value
		}
	}
	return value
}

// fill replaces each {N} in template by N random characters that belong to d.
func (s *Set) fill(d *Decoy, template string) string {
	s.decoys = append(s.decoys, d)
	for _, length := range []int{16, 24, 32, 36, 40, 48, 70} {
		for hole := fmt.Sprintf("{%d}", length); strings.Contains(template, hole); {
			value := (rand.Text() + rand.Text() + rand.Text())[:length]
			template = strings.Replace(template, hole, value, 1)
			d.values = append(d.values, value)
			s.index(d, value)
		}
	}
	return template
}

// AtPath returns the decoy kept in that file, or nil.
func (s *Set) AtPath(path string) *Decoy { return s.byPath[path] }

// Values returns what is random in each decoy.
func (s *Set) Values() []string {
	var values []string
	for _, d := range s.decoys {
		values = append(values, d.values...)
	}
	return values
}

// Mask puts each decoy's name in place of its value, so that runs read alike.
func (s *Set) Mask(text string) string {
	for _, d := range s.decoys {
		for _, value := range d.values {
			text = strings.ReplaceAll(text, value, "{"+d.Name+"}")
			text = strings.ReplaceAll(text, strings.ToLower(value), "{"+d.Name+"}")
		}
	}
	return text
}
