package sandbox

import (
	"path"
	"slices"
	"strings"
)

// systemFolders hold programs and libraries, and are shown read-only. All of
// /usr would be too much: images keep applications in /usr/src, and npm keeps
// tokens in /usr/etc.
func systemFolders() []string {
	return []string{
		"/bin", "/sbin", "/lib", "/lib32", "/lib64",
		"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/share",
		"/usr/local/bin", "/usr/local/sbin", "/usr/local/lib", "/usr/local/lib64", "/usr/local/libexec",
		"/usr/local/share",
		"/etc/alternatives", "/etc/ld.so.cache", "/nix/store",
	}
}

// IsSystem reports whether file is part of the system that every sandbox shows.
func IsSystem(file string) bool {
	return slices.ContainsFunc(systemFolders(), func(dir string) bool { return Within(file, dir) })
}

// CanReplace reports whether a Scratch folder may stand at dir.
func CanReplace(dir string) bool {
	for _, kept := range append(systemFolders(), "/proc", "/dev", "/sys", "/etc") {
		if Within(dir, kept) || Within(kept, dir) {
			return false
		}
	}
	return !Within(Home, dir)
}

// Within reports whether file is dir or lies under it. Both are clean, absolute
// and written with slashes.
func Within(file, dir string) bool {
	return file == dir || strings.HasPrefix(file, strings.TrimSuffix(dir, "/")+"/")
}

const caBundle = "/etc/ssl/certs/ca-certificates.crt"

// etcFiles stand in for the real /etc, which tells too much about the machine.
func etcFiles(ca []byte) []File {
	return []File{
		{Path: "/etc/passwd", Data: []byte("root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::" + Home + ":/bin/sh\n")},
		{Path: "/etc/group", Data: []byte("root:x:0:\nuser:x:1000:\n")},
		{Path: "/etc/hosts", Data: []byte("127.0.0.1 localhost workstation\n")},
		{Path: "/etc/resolv.conf", Data: []byte("nameserver 127.0.0.1\n")},
		{Path: "/etc/nsswitch.conf", Data: []byte("passwd: files\ngroup: files\nhosts: files dns\n")},
		{Path: caBundle, Data: ca},
		{Path: "/etc/ssl/cert.pem", Data: ca},
		{Path: "/etc/pki/tls/certs/ca-bundle.crt", Data: ca},
	}
}

// environment is the program's whole environment. Its settings cannot take the
// recorder's CA away, nor move the home folder from the decoys.
func environment(spec Spec) []string {
	fixed := []string{
		"HOME=" + Home, "PWD=" + WorkDir, "TMPDIR=" + TempDir, "USER=user", "LOGNAME=user",
		"PATH=" + strings.Join(searchPath(spec), ":"),
		"PYTHONDONTWRITEBYTECODE=1", "SSL_CERT_DIR=" + path.Dir(caBundle),
	}
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
		"GIT_SSL_CAINFO", "AWS_CA_BUNDLE", "DENO_CERT"} {
		fixed = append(fixed, name+"="+caBundle)
	}
	values := map[string]string{}
	for _, pair := range slices.Concat([]string{"LANG=C.UTF-8", "TZ=UTC", "SHELL=/bin/sh"}, spec.Env, fixed) {
		name, _, _ := strings.Cut(pair, "=")
		values[name] = pair
	}
	var env []string
	for _, pair := range values {
		env = append(env, pair)
	}
	slices.Sort(env)
	return env
}

func searchPath(spec Spec) []string {
	return slices.Concat(spec.Path, []string{"/usr/local/bin", "/usr/bin", "/bin"})
}
