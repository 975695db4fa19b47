//go:build !unix

package webclient

import (
	"net/http"
	"net/url"
)

// Inline does nothing here, where an idle connection cannot be checked without waiting on it.
func Inline(*http.Client, *url.URL) {}
