package first

import "strings"

// URL masks a URL's password, the parts of its path that look like tokens, and
// every query value but plain words and small numbers under harmless names.
// It takes URLs that hold placeholders, which no URL parser would.
func URL(raw string) string {
	head, rest, found := strings.Cut(raw, "://")
	if !found {
		head, rest = "", raw
	} else {
		head += "://"
	}
	address, query := rest, ""
	if i := strings.IndexAny(rest, "?#"); i >= 0 && !inPassword(rest, i) {
		address, query = rest[:i], rest[i:]
	}
	if at := userInfoEnd(address); at >= 0 {
		head += userInfo(address[:at]) + "@"
		address = address[at+1:]
	}
	host, path := address, ""
	if i := strings.IndexAny(address, "/;"); i >= 0 {
		host, path = address[:i], address[i:]
	}
	return head + host + urlPath(path) + urlQuery(query)
}

// userInfoEnd returns the offset of the "@" before the host, or -1. A password may hold "@" and slashes.
func userInfoEnd(address string) int {
	at := strings.LastIndex(address, "@")
	if slash := strings.Index(address, "/"); slash >= 0 && slash < at && !inPassword(address, slash) {
		return -1 // the "@" is in the path
	}
	return at
}

// inPassword reports whether offset i of "user:password@host" lies in the password.
func inPassword(rest string, i int) bool {
	user, password, found := strings.Cut(rest[:i], ":")
	port, _, _ := strings.Cut(password, "/")
	isPort := port != "" && strings.Trim(port, "0123456789") == ""
	if !found || isPort || strings.ContainsAny(user, "/@{[") {
		return false
	}
	return !strings.Contains(password, "@") && strings.Contains(rest[i:], "@")
}

func userInfo(info string) string {
	if placeholder().ReplaceAllString(info, "") == ":" {
		return withoutDefault(info)
	}
	user, password, found := strings.Cut(info, ":")
	switch {
	case found && !strings.Contains(user, "{"):
		return tokens(user) + ":" + Value(password)
	case Plain().MatchString(info):
		return info
	}
	return Value(info)
}

func urlPath(path string) string {
	segments := strings.Split(named(path), "/")
	for i := len(segments) - 1; i > 0; i-- {
		if Name(segments[i-1]) && segments[i] != "" && !Plain().MatchString(segments[i]) {
			segments[i] = Value(segments[i])
		}
		segments[i] = tokens(uuid().ReplaceAllString(segments[i], Mask))
	}
	return strings.Join(segments, "/")
}

func urlQuery(query string) string {
	if query == "" {
		return ""
	}
	pairs := strings.Split(query[1:], "&")
	for i, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		switch {
		case !found && query[0] == '?' && !Plain().MatchString(pair):
			pairs[i] = Value(pair)
		case found && (Name(name) || name == "k" || name == "code" || !Plain().MatchString(value)):
			pairs[i] = name + "=" + Value(value)
		}
	}
	return query[:1] + strings.Join(pairs, "&")
}
