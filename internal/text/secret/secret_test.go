package secret

import (
	"slices"
	"strings"
	"testing"
)

func TestArgsMasksSecrets(t *testing.T) {
	for _, c := range [][2]string{
		{"--api-key|hunter2", "--api-key|[secret]"},
		{"--accessToken=hunter two", "--accessToken=[secret]"},
		{"-e|GITHUB_TOKEN=hunter2|image", "-e|GITHUB_TOKEN=[secret]|image"},
		{"--header|Authorization: Bearer hunter2", "--header|Authorization: Bearer [secret]"},
		{"-H|X-Tenant:hunter2", "-H|X-Tenant:[secret]"},
		{"--token|${TOKEN:-hunter2}", "--token|${TOKEN:-[secret]}"},
		{"postgresql://app:hunter2@db/shop", "postgresql://app:[secret]@db/shop"},
		{"postgresql://app:hun/ter#2@db/shop", "postgresql://app:[secret]@db/shop"},
		{"Server=db;User Id=sa;Password=hunter2;", "Server=db;User Id=sa;Password=[secret];"},
		{`--config|{"apiKey":"hunter2","region":"eu"}`, `--config|{"apiKey":"[secret]","region":"eu"}`},
		{"-c|TOKEN=hunter2 run --password hunter2; other", "-c|TOKEN=[secret] run --password [secret]; other"},
		{"-lc|TOKEN=hunter2;other", "-lc|TOKEN=[secret];other"},
		{"ghp_" + strings.Repeat("a", 36), "[secret]"},
		{"9f86d081884c7d659a2feaa0c55ad015", "[secret]"},
		{"https://x.example/s/Zk3mQ9vXb2LpT7wYc4Rn/mcp?key=a&v=2", "https://x.example/s/[secret]/mcp?key=[secret]&v=2"},
		{"https://x.example/123e4567-e89b-12d3-a456-426614174000/sse", "https://x.example/[secret]/sse"},
		{"https://t0k3n@x.example/mcp?profile=a1b2", "https://[secret]@x.example/mcp?profile=[secret]"},
	} {
		if got := strings.Join(Args(strings.Split(c[0], "|")), "|"); got != c[1] {
			t.Errorf("Args(%s)\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

// Whatever is masked is not pinned, so what says which code runs must stay.
func TestArgsKeepsTheRest(t *testing.T) {
	for _, line := range []string{
		"-y|@modelcontextprotocol/server-sequential-thinking@2026.7.4|/home/ann/MyVeryLongProjectFolderName",
		"run|-e|GITHUB_TOKEN|ghcr.io/acme/auth:1.2",
		"acme/server@sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
		"--from|git+https://x.example/acme/server@9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
		"--token|${TOKEN}|--key-file|/etc/key.pem|--max-tokens|4000|--no-auth|serve",
		"--header|Authorization: Bearer ${TOKEN}",
		"https://x.example:8443/mcp?read_only=true&features=docs,search&key=${KEY}",
		"http://localhost:3000/@acme/server/mcp",
		"postgresql://${USER}:${PASSWORD}@db/shop",
		`-c|run --token "$(other command)" https://x.example/?k=$(other)`,
		"-c|exec /nix/store/9f86d081884c7d659a2feaa0c55ad015-notes/bin/notes",
		"--include|docs/*.md,src/**/*.txt",
		"/tmp/TestInstallWrapsEachServer1234567890/001/server.json",
		"/var/cache/9f86d081884c7d659a2feaa0c55ad015/server.js",
	} {
		if args := strings.Split(line, "|"); !slices.Equal(Args(args), args) {
			t.Errorf("Args(%s) = %q", line, Args(args))
		}
	}
}

func FuzzArgs(f *testing.F) {
	f.Add("--key", "https://a:b@c/d?e=f#g")
	f.Add("-c", `{"token":"x"} ${A:-b}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		if masked := Args([]string{first, second, "--password=hunter2"}); strings.Contains(masked[2], "hunter2") {
			t.Errorf("the password is in %q", masked)
		}
	})
}
