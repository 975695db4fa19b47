package signing

import (
	"crypto/ed25519"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
)

func newSigner(t testing.TB) ssh.Signer {
	_, private, _ := ed25519.GenerateKey(nil)
	signer, err := ssh.NewSignerFromKey(private)
	if err != nil {
		t.Fatal(err)
	}
	return signer
}

func written(key ssh.PublicKey) string {
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}

var now = time.Date(2026, 11, 3, 12, 0, 0, 0, time.UTC)

func wantGrant(t *testing.T, file string, key ssh.PublicKey, want string) {
	t.Helper()
	grant, err := ParseSigners("signers", file).Allow(key, now)
	if err == nil && grant.Principal != want || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%q: got %+v, %v; want %q", file, grant, err, want)
	}
}

func TestAllowedSigners(t *testing.T) {
	key := newSigner(t).PublicKey()
	for file, want := range map[string]string{
		"ada@example.com KEY":                     "ada@example.com",
		"# team\r\n\r\n  ada,bob\tKEY laptop\r\n": "ada,bob",
		`"Ada L" KEY`:                             "Ada L",
		`ada namespaces="git,mcp*" KEY`:           "ada",
		`ada Valid-After="20261103Z",valid-before="202611031201Z" KEY`: "ada",
		"nonsense\nada KEY":                          "ada",
		"old valid-before=\"20200101\" KEY\nnew KEY": "new",
		"":                                       "is not in the signers file",
		"#ada KEY":                               "is not in the signers file",
		"ada cert-authority KEY":                 "is not in the signers file",
		"KEY ada@laptop":                         "line 1 of it was skipped: it should read like",
		"ada no-such-option KEY":                 "unknown option",
		`ada valid-before="2026-11-04" KEY`:      "YYYYMMDD",
		`ada namespaces="git" KEY`:               "may not sign in the namespace",
		`ada namespaces="*,!mcp?ack" KEY`:        "may not sign in the namespace",
		`ada valid-before="20261103115959Z" KEY`: "has expired",
		`ada valid-after="20261104Z" KEY`:        "not valid yet",
	} {
		wantGrant(t, strings.ReplaceAll(file, "KEY", written(key)), key, want)
	}
}

func TestCertificates(t *testing.T) {
	authority, outsider := newSigner(t), newSigner(t)
	file := "*@example.com,!intern@* cert-authority " + written(authority.PublicKey())
	certify := func(by ssh.Signer, edit func(*ssh.Certificate)) *ssh.Certificate {
		c := &ssh.Certificate{
			Key:             newSigner(t).PublicKey(),
			CertType:        ssh.UserCert,
			ValidPrincipals: []string{"ada@example.com"},
			ValidBefore:     uint64(now.Unix() + 60),
		}
		edit(c)
		if err := c.SignCert(rand.Reader, by); err != nil {
			t.Fatal(err)
		}
		return c
	}
	good := certify(authority, func(*ssh.Certificate) {})
	grant, err := ParseSigners("", file).Allow(good, now)
	if err != nil || grant.Principal != "ada@example.com" || grant.Until.Sub(now) != time.Minute {
		t.Errorf("got %+v, %v", grant, err)
	}
	forged := certify(outsider, func(*ssh.Certificate) {})
	wantGrant(t, file, forged, "is not in the signers file")
	forged.SignatureKey = authority.PublicKey()
	wantGrant(t, file, forged, "has a certificate that")
	for _, edit := range []func(*ssh.Certificate){
		func(c *ssh.Certificate) { c.ValidBefore -= 61 },
		func(c *ssh.Certificate) { c.ValidPrincipals = []string{"intern@example.com"} },
		func(c *ssh.Certificate) { c.CertType = ssh.HostCert },
	} {
		wantGrant(t, file, certify(authority, edit), "has a certificate that")
	}
}

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Both signatures were made by ssh-keygen -Y sign.
func TestFrozenSignatures(t *testing.T) {
	key, err := Verify(fixture(t, "v1.lock"), fixture(t, "v1.lock.sig"))
	if err != nil {
		t.Fatal(err)
	}
	wantGrant(t, string(fixture(t, "allowed_signers")), key, "ada@example.com")
	if _, err := Verify(fixture(t, "v1.lock"), fixture(t, "for-git.sig")); !errors.Is(err, ErrNamespace) {
		t.Errorf("a signature for git gave %v", err)
	}
}

func FuzzSigners(f *testing.F) {
	key := newSigner(f).PublicKey()
	f.Add(string(fixture(f, "allowed_signers")))
	f.Add(`"a b" cert-authority,namespaces="*m*,!x",valid-after="20200101Z" ssh-ed25519 AAAA`)
	f.Fuzz(func(t *testing.T, file string) {
		if _, err := ParseSigners("", file).Allow(key, now); err == nil {
			t.Errorf("%q allows a key that it cannot name", file)
		}
	})
}

func FuzzVerify(f *testing.F) {
	f.Add(fixture(f, "v1.lock.sig"))
	f.Fuzz(func(t *testing.T, armored []byte) {
		if _, err := Verify([]byte("never signed"), armored); err == nil {
			t.Errorf("%q verifies", armored)
		}
	})
}
