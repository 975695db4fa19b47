package testkit

import (
	"crypto/ed25519"
	"encoding/pem"

	"golang.org/x/crypto/ssh"
)

// SSHKey makes a key pair in the files name and name.pub. It returns the private key's path,
// and that of a signers file, name.signers, which allows the key as name@example.com.
func (e *Env) SSHKey(name string) (key, signers string) {
	e.T.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	Check(e.T, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	Check(e.T, err)
	public, err := ssh.NewPublicKey(private.Public())
	Check(e.T, err)
	line := string(ssh.MarshalAuthorizedKey(public))
	e.Write(name+".pub", line)
	return e.Write(name, string(pem.EncodeToMemory(block))), e.Write(name+".signers", name+"@example.com "+line)
}
