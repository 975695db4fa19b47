package signing

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/mcptack/mcptack/internal/text/textfile"
)

// Key can sign.
type Key struct {
	Public ssh.PublicKey
	sign   func(text []byte) ([]byte, error)
}

// Sign returns an armored signature, after checking that it verifies.
func (k *Key) Sign(text []byte) ([]byte, error) {
	armored, err := k.sign(text)
	if err != nil {
		return nil, fmt.Errorf("cannot sign with the key %s: %w", Fingerprint(k.Public), err)
	}
	if by, err := Verify(text, armored); err != nil || !SameKey(by, k.Public) {
		return nil, fmt.Errorf("the key %s made a signature that does not verify", Fingerprint(k.Public))
	}
	return armored, nil
}

// Keyring finds the key to sign with, once.
type Keyring struct {
	// File is a private key, or the public half of one that ssh-agent holds.
	// If it is "", a key that suits is looked for in ssh-agent and ~/.ssh.
	File string
	// Passphrase asks a person for a key's passphrase. It is nil if there is nobody to ask.
	Passphrase func(prompt string) ([]byte, error)

	found []*Key
}

// ErrNoKey is returned when no key was named, and none that suits was found.
var ErrNoKey = errors.New("no key that may sign it is in ssh-agent or ~/.ssh: pass --key FILE")

// Key returns the named key, whether or not it suits, or else the first that suits.
func (r *Keyring) Key(suits func(ssh.PublicKey) bool) (*Key, error) {
	for _, key := range r.found {
		if r.File != "" || suits(key.Public) {
			return key, nil
		}
	}
	key, err := r.find(suits)
	if err == nil {
		r.found = append(r.found, key)
	}
	return key, err
}

func (r *Keyring) find(suits func(ssh.PublicKey) bool) (*Key, error) {
	if r.File != "" {
		return r.open(r.File)
	}
	if key := inAgent(suits); key != nil {
		return key, nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		entries, _ := os.ReadDir(filepath.Join(home, ".ssh")) // no folder, no keys
		for _, entry := range entries {
			path := filepath.Join(home, ".ssh", entry.Name())
			if public := publicFile(path); public != nil && suits(public) {
				return r.open(path)
			}
		}
	}
	return nil, ErrNoKey
}

// publicFile reads a .pub file, or returns nil.
func publicFile(path string) ssh.PublicKey {
	if filepath.Ext(path) != ".pub" {
		return nil
	}
	text, _ := textfile.Read(path)
	public, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return public
}

func (r *Keyring) open(path string) (*Key, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the key: %w", err)
	}
	public, _, _, _, err := ssh.ParseAuthorizedKey(text)
	if err != nil {
		return r.openPrivate(path, text, publicFile(path+".pub"))
	}
	if key := sameInAgent(public); key != nil {
		return key, nil
	}
	private := strings.TrimSuffix(strings.TrimSuffix(path, ".pub"), "-cert")
	text, err = textfile.Read(private)
	if err != nil || private == path {
		return nil, fmt.Errorf("%s is a public key, and ssh-agent doesn't hold its private half: "+
			"run ssh-add, or name the private key", path)
	}
	return r.openPrivate(private, text, public)
}

// openPrivate is given the key's public half or certificate, if that is known.
func (r *Keyring) openPrivate(path string, text []byte, public ssh.PublicKey) (*Key, error) {
	signer, err := ssh.ParsePrivateKey(text)
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if isLocked && public == nil {
		public = locked.PublicKey
	}
	if err != nil && public != nil {
		if key := sameInAgent(public); key != nil {
			return key, nil
		}
		if strings.HasPrefix(public.Type(), "sk-") {
			return onHardware(path, public), nil
		}
	}
	switch {
	case isLocked && r.Passphrase == nil:
		return nil, fmt.Errorf("the key %s has a passphrase: add it to ssh-agent, or run this at a terminal", path)
	case isLocked:
		passphrase, err := r.Passphrase("Passphrase for " + path + ":")
		if err != nil {
			return nil, fmt.Errorf("no passphrase was given for %s: %w", path, err)
		}
		if signer, err = ssh.ParsePrivateKeyWithPassphrase(text, passphrase); err != nil {
			return nil, fmt.Errorf("cannot open the key %s: wrong passphrase", path)
		}
	case err != nil:
		return nil, fmt.Errorf("%s is not an SSH key that mcptack can read: "+
			"make one with ssh-keygen -t ed25519, or name the .pub file of a key in ssh-agent", path)
	}
	if public == nil || !SameKey(public, signer.PublicKey()) {
		public = signer.PublicKey()
	}
	return &Key{public, func(text []byte) ([]byte, error) { return signWith(signer, public, text) }}, nil
}

func sameInAgent(public ssh.PublicKey) *Key { return inAgent(identicalTo(public)) }

// identicalTo matches one key exactly. Unlike SameKey, it tells a certificate from the key within.
func identicalTo(key ssh.PublicKey) func(ssh.PublicKey) bool {
	return func(other ssh.PublicKey) bool { return bytes.Equal(other.Marshal(), key.Marshal()) }
}

// inAgent returns the first key in ssh-agent that suits, or nil.
func inAgent(suits func(ssh.PublicKey) bool) *Key {
	var found ssh.PublicKey
	err := withAgent(suits, func(_ ssh.Signer, public ssh.PublicKey) error {
		found = public
		return nil
	})
	if err != nil {
		return nil
	}
	// The agent is dialled again for each signature: a review can outlast a connection.
	return &Key{found, func(text []byte) (armored []byte, err error) {
		err = withAgent(identicalTo(found), func(signer ssh.Signer, public ssh.PublicKey) (err error) {
			armored, err = signWith(signer, public, text)
			return err
		})
		return armored, err
	}}
}

func withAgent(suits func(ssh.PublicKey) bool, use func(ssh.Signer, ssh.PublicKey) error) error {
	conn, err := dialAgent()
	if err != nil {
		return fmt.Errorf("cannot reach ssh-agent: %w", err)
	}
	defer conn.Close()
	signers, err := agent.NewClient(conn).Signers()
	if err != nil {
		return err
	}
	for _, signer := range signers {
		if public, err := ssh.ParsePublicKey(signer.PublicKey().Marshal()); err == nil && suits(public) {
			return use(signer, public)
		}
	}
	return errors.New("ssh-agent no longer holds it")
}

// presented signs as a key or as its certificate, and never with SHA-1, which ssh-keygen refuses.
type presented struct {
	ssh.AlgorithmSigner
	public ssh.PublicKey
}

func (p presented) PublicKey() ssh.PublicKey { return p.public }

func (p presented) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	if bare(p.public).Type() == ssh.KeyAlgoRSA {
		return p.SignWithAlgorithm(random, data, ssh.KeyAlgoRSASHA512)
	}
	return p.AlgorithmSigner.Sign(random, data)
}

func signWith(signer ssh.Signer, public ssh.PublicKey, text []byte) ([]byte, error) {
	if chooser, ok := signer.(ssh.AlgorithmSigner); ok {
		signer = presented{chooser, public}
	}
	signature, err := sshsig.Sign(bytes.NewReader(text), signer, sshsig.HashSHA512, Namespace)
	if err != nil {
		return nil, err
	}
	return sshsig.Armor(signature), nil
}

// onHardware leaves a security key that no agent holds to ssh-keygen, which can talk to the device.
func onHardware(path string, public ssh.PublicKey) *Key {
	return &Key{bare(public), func(text []byte) ([]byte, error) {
		cmd := exec.Command("ssh-keygen", "-q", "-Y", "sign", "-n", Namespace, "-f", path)
		cmd.Stdin, cmd.Stderr = bytes.NewReader(text), os.Stderr // where it asks for a touch
		return cmd.Output()
	}}
}
