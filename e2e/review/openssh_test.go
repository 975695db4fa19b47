//go:build e2e

package review_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"net"
	"os"
	"slices"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/mcptack/mcptack/internal/testkit"
)

// signing is a lock, and the tools of OpenSSH beside it.
type signing struct {
	*testkit.Env
	server *testkit.Server
}

func newSigning(t *testing.T) signing {
	env, server, _ := pinned(t, uptime("One."))
	return signing{env, server}
}

func (s signing) tool(argv ...string) {
	s.T.Helper()
	s.Finish(s.Program(argv...), "").Want(0)
}

// keygen makes the key "key", and allows it as ada.
func (s signing) keygen(kind, passphrase string) {
	s.tool("ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", "key")
	s.Write("signers", "ada "+s.Read("key.pub"))
}

func (s signing) sign(key string) testkit.Result {
	return s.Run("sign", "--lock", "team.lock", "--key", key)
}

// verify wants both programs to accept the signature, and then removes it.
func (s signing) verify() {
	s.T.Helper()
	cmd := s.Program("ssh-keygen", "-Y", "verify", "-f", "signers", "-I", "ada", "-n", "mcptack", "-s", "team.lock.sig")
	s.Finish(cmd, s.Read("team.lock")).Want(0, "Good")
	s.Run(s.server.After("check", "--lock", "team.lock", "--server", "ops", "--signers", "signers")...).Want(0)
	testkit.Check(s.T, os.Remove(s.Path("team.lock.sig")))
}

// socket returns a short path, as sockets need, and makes it the agent's.
func (s signing) socket() string {
	dir, err := os.MkdirTemp("", "agent")
	testkit.Check(s.T, err)
	s.T.Cleanup(func() { _ = os.RemoveAll(dir) })
	s.Vars["SSH_AUTH_SOCK"] = dir + "/s"
	return dir + "/s"
}

func (s signing) startAgent() {
	socket := s.socket()
	cmd := s.Program("ssh-agent", "-D", "-a", socket)
	testkit.Check(s.T, cmd.Start())
	go func() { _ = cmd.Wait() }()
	testkit.Eventually(s.T, "ssh-agent", func() bool { return s.Finish(s.Program("ssh-add", "-l"), "").Code == 1 })
}

func TestOpenSSHAndMcptackAcceptEachOthersSignatures(t *testing.T) {
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		t.Run(kind, func(t *testing.T) {
			s := newSigning(t)
			s.keygen(kind, "")
			s.sign("key").Want(0)
			s.verify()
			s.tool("ssh-keygen", "-q", "-Y", "sign", "-n", "mcptack", "-f", "key", "team.lock")
			s.verify()

			s.tool("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "authority")
			s.tool("ssh-keygen", "-q", "-s", "authority", "-I", "ada", "-n", "ada", "-V", "-5m:+1h", "key.pub")
			s.Write("signers", s.Read("signers")+"a* cert-authority "+s.Read("authority.pub"))
			s.sign("key-cert.pub").Want(0)
			s.verify()

			s.startAgent()
			s.tool("ssh-add", "key")
			testkit.Check(t, os.Remove(s.Path("key")))
			for _, public := range []string{"key.pub", "key-cert.pub"} {
				s.sign(public).Want(0)
				s.verify()
			}
			s.tool("ssh-add", "-D")
			s.sign("key.pub").Want(2, "ssh-agent doesn't hold")
		})
	}
}

func TestAKeyWithAPassphrase(t *testing.T) {
	s := newSigning(t)
	s.keygen("ed25519", "open sesame")
	s.sign("key").Want(2, "has a passphrase")
	signWith := func(passphrase string) testkit.Result {
		terminal := s.Terminal("sign", "--lock", "team.lock", "--key", "key")
		return terminal.Expect("Passphrase").Type(passphrase + "\n").Wait()
	}
	signWith("wrong").Want(2, "wrong passphrase")
	signWith("open sesame").Want(0)
	s.verify()
}

// securityKey is an agent that signs as one does for a FIDO device (PROTOCOL.u2f in OpenSSH).
// The device is in software.
type securityKey struct {
	agent.Agent
	private ed25519.PrivateKey
}

func (k securityKey) List() ([]*agent.Key, error) {
	public := k.private.Public().(ed25519.PublicKey)
	blob := ssh.Marshal(struct{ Type, Key, Application string }{ssh.KeyAlgoSKED25519, string(public), "ssh:"})
	return []*agent.Key{{Format: ssh.KeyAlgoSKED25519, Blob: blob}}, nil
}

func (k securityKey) Sign(_ ssh.PublicKey, data []byte) (*ssh.Signature, error) {
	application, message := sha256.Sum256([]byte("ssh:")), sha256.Sum256(data)
	touchedOnce := []byte{1, 0, 0, 0, 1} // the flag for a person's presence, and the counter
	signature := ed25519.Sign(k.private, slices.Concat(application[:], touchedOnce, message[:]))
	return &ssh.Signature{Format: ssh.KeyAlgoSKED25519, Blob: signature, Rest: touchedOnce}, nil
}

func TestAHardwareKeyInAnAgent(t *testing.T) {
	s := newSigning(t)
	_, private, err := ed25519.GenerateKey(nil)
	testkit.Check(t, err)
	device := securityKey{agent.NewKeyring(), private}
	listener, err := net.Listen("unix", s.socket())
	testkit.Check(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _ = agent.ServeAgent(device, conn) }()
		}
	}()
	keys, _ := device.List()
	s.Write("key.pub", keys[0].String()+"\n")
	s.Write("signers", "ada "+s.Read("key.pub"))
	s.sign("key.pub").Want(0)
	s.verify()

	// The private file of such a key is only a handle, which no library can sign with.
	s.Write("key", "a handle")
	s.sign("key").Want(0)
	s.verify()
}
