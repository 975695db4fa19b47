package review

import (
	"cmp"
	"os"
	"os/user"
	"strconv"
)

// Me returns the name under which this user's decisions are logged: the account's, as the system gives it.
func Me() string {
	if account, err := user.Current(); err == nil && account.Username != "" {
		return account.Username
	}
	return cmp.Or(os.Getenv("USER"), "uid "+strconv.Itoa(os.Getuid()))
}
