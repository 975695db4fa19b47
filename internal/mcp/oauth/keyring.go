package oauth

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/zalando/go-keyring"
)

// KeyringVariable, set to "off", keeps mcptack away from the system keyring.
const KeyringVariable = "MCPTACK_KEYRING"

const (
	keyringService = "mcptack"
	// keyringTimeout leaves a person time to unlock the keyring, and ends the wait where nobody can.
	keyringTimeout = 30 * time.Second
)

// ErrNotInKeyring is a Keyring's answer for an account that it lacks.
var ErrNotInKeyring = keyring.ErrNotFound

// A Keyring holds secrets by account name.
type Keyring interface {
	Get(account string) (string, error)
	Set(account, secret string) error
	Delete(account string) error
}

// SystemKeyring returns the macOS Keychain, the Windows Credential Manager or the Secret Service,
// or nil if that is turned off.
func SystemKeyring() Keyring {
	if os.Getenv(KeyringVariable) == "off" {
		return nil
	}
	return systemKeyring{}
}

type systemKeyring struct{}

func (systemKeyring) Get(account string) (string, error) {
	return ask(func() (string, error) { return keyring.Get(keyringService, account) })
}

func (systemKeyring) Set(account, secret string) error {
	_, err := ask(func() (string, error) { return "", keyring.Set(keyringService, account, secret) })
	return err
}

func (systemKeyring) Delete(account string) error {
	_, err := ask(func() (string, error) { return "", keyring.Delete(keyringService, account) })
	return err
}

func ask(call func() (string, error)) (string, error) {
	if !hasSession() {
		return "", errors.New("there is no desktop session")
	}
	type answer struct {
		secret string
		err    error
	}
	answered := make(chan answer, 1)
	go func() {
		secret, err := call()
		answered <- answer{secret, err}
	}()
	select {
	case a := <-answered:
		return a.secret, a.err
	case <-time.After(keyringTimeout):
		return "", errors.New("it does not answer")
	}
}

// hasSession looks for the session bus where the D-Bus library does. Without one, the library
// would launch a bus of its own and leave it running.
func hasSession() bool {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" || os.Getenv("DBUS_SESSION_BUS_ADDRESS") != "" {
		return true
	}
	_, err := os.Stat("/run/user/" + strconv.Itoa(os.Getuid()) + "/bus")
	return err == nil
}
