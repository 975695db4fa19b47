package secret

import (
	"strings"

	"github.com/mcptack/mcptack/internal/text/lazy"
	"github.com/mcptack/mcptack/internal/text/secret/first"
)

// keyLine is a line in the body of a private key. It has no room for words.
var keyLine = lazy.Regexp(`[A-Za-z0-9+/=]{40,}`)

// InFile masks the vendors' tokens and private keys in a file that a person is to review. It goes by shape alone, since
// what it masks could otherwise be an instruction that they never read.
func InFile(text string) string {
	if strings.Contains(text, privateKeyMark) {
		text = privateKey().ReplaceAllStringFunc(text, func(key string) string {
			return keyLine().ReplaceAllString(key, Mask)
		})
	}
	return first.VendorToken().ReplaceAllStringFunc(text, func(token string) string {
		const mostWords = 6
		if Issued(token) == "" || strings.Count(token, "-")+strings.Count(token, "_") > mostWords {
			return token
		}
		return Mask
	})
}
