// Package signing makes and checks the detached SSH signatures of locks, in the format of ssh-keygen -Y.
package signing

import (
	"bytes"
	"errors"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// Namespace keeps a signature that was made for anything else, such as a commit, from counting for a lock.
const Namespace = "mcptack"

// Why a signature doesn't count. An agent may be the reader, so none names a way round.
var (
	ErrMalformed = errors.New("its signature file is damaged")
	ErrMismatch  = errors.New("it was edited after it was signed, so its signature does not match")
	ErrNamespace = errors.New(`its signature was made for another purpose (the namespace is not "` + Namespace + `")`)
)

// Verify checks that an armored signature covers text, and returns the key that made it.
// Whether that key may sign is for Signers to say. Line ends that a checkout turned into CRLF are no edit.
func Verify(text, armored []byte) (ssh.PublicKey, error) {
	signature, err := sshsig.Unarmor(armored)
	if err != nil {
		return nil, ErrMalformed
	}
	if signature.Namespace != Namespace {
		return nil, ErrNamespace
	}
	covers := func(text []byte) bool {
		err := sshsig.Verify(bytes.NewReader(text), signature, signature.PublicKey, signature.HashAlgorithm, Namespace)
		return err == nil
	}
	crlf := []byte("\r\n")
	if bytes.Contains(text, crlf) && covers(bytes.ReplaceAll(text, crlf, []byte("\n"))) || covers(text) {
		return signature.PublicKey, nil
	}
	return nil, ErrMismatch
}

// SameKey reports whether two keys are one, looking through certificates.
func SameKey(a, b ssh.PublicKey) bool { return bytes.Equal(bare(a).Marshal(), bare(b).Marshal()) }

// Fingerprint names a key as ssh-keygen -l does.
func Fingerprint(key ssh.PublicKey) string { return ssh.FingerprintSHA256(bare(key)) }

func bare(key ssh.PublicKey) ssh.PublicKey {
	if certificate, ok := key.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}
