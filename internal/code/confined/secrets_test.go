package confined

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/code/sandbox"
	"github.com/mcptack/mcptack/internal/code/servercode"
)

func TestSecretsBecomeDecoysAndSettingsStay(t *testing.T) {
	for given, want := range map[string]string{
		"API_KEY=re_0123456789abcdef":                       "API_KEY=re_{$API_KEY}",
		"PASSWORD=/hunter2":                                 "PASSWORD={$PASSWORD}",
		"PASSWORD=/hunter.2":                                "PASSWORD={$PASSWORD}",
		"SECRET={hunter2":                                   "SECRET={$SECRET}",
		`SERVICE_CREDENTIALS={"pin": "4711"}`:               "SERVICE_CREDENTIALS={$SERVICE_CREDENTIALS}",
		"DATABASE_URL=postgres://me:hunter2@db.test/app":    "DATABASE_URL=postgres://me:{$DATABASE_URL}@db.test/app",
		`HEADERS={"Authorization": "Bearer abcdef1234567"}`: `HEADERS={"Authorization": "Bearer {$HEADERS}"}`,
		"ODD=Zx81kPq0Lm2Nv7Bc4Rt9Wy":                        "ODD={$ODD}",
		"USE_AUTH=true":                                     "USE_AUTH=true",
		"STATE=/data/Zx81kPq0Lm2Nv7Bc4Rt9Wy/state.json":     "STATE=/data/Zx81kPq0Lm2Nv7Bc4Rt9Wy/state.json",
		"API_URL=https://api.test/v1":                       "API_URL=https://api.test/v1",
	} {
		spec := sandbox.Spec{Env: []string{given}, Scratch: []string{"/data/Zx81kPq0Lm2Nv7Bc4Rt9Wy"}}
		s := New(&servercode.Plan{Spec: spec}, Options{})
		if got := s.Decoys.Mask(s.spec.Env[len(s.spec.Env)-1]); got != want {
			t.Errorf("%s became %s", given, got)
		}
	}
}

func TestOnlyCredentialsThatAreUnsetAreSupplied(t *testing.T) {
	s := New(&servercode.Plan{}, Options{Env: []string{"GIVEN_TOKEN=x"}})
	const complaint = "ERR_BAD_CONFIG: set SLACK_BOT_TOKEN, SLACK_TEAM_ID and GIVEN_TOKEN; see NODE_OPTIONS"
	first := s.supplyMissing(complaint, nil)
	again := s.supplyMissing(complaint, nil)
	if !first || again || !slices.Equal(s.Supplied, []string{"SLACK_BOT_TOKEN", "SLACK_TEAM_ID"}) {
		t.Errorf("supplied %v", s.Supplied)
	}
}

func TestOurOwnSecretsAreFoundUnderAnyName(t *testing.T) {
	t.Setenv("VAULT_TOKEN", "correct-horse-91x7")
	t.Setenv("DB_PASSWORD", "postgres")
	spec := sandbox.Spec{
		Argv: []string{"--login", "me:correct-horse-91x7"},
		Env:  []string{"DB=postgres://db.test/app", "OTHER=postgres"},
	}
	s := New(&servercode.Plan{Spec: spec}, Options{LikeOurs: true})
	got := s.Decoys.Mask(strings.Join(slices.Concat(s.spec.Argv, s.spec.Env), " "))
	for _, want := range []string{
		"me:{the secret", "VAULT_TOKEN={$VAULT_TOKEN}", "DB=postgres://db", "OTHER={$OTHER}",
	} {
		if !strings.Contains(got, want) || strings.Contains(got, "horse") {
			t.Errorf("want %s, and no secret", want)
		}
	}
}

func TestSettingsThatCannotBeMadeUpAreNamed(t *testing.T) {
	s := New(&servercode.Plan{Spec: sandbox.Spec{Env: []string{"NOTES_KEY="}}}, Options{})
	s.supplyMissing("MISSING_AUTH_TOKEN\n--api-key is required\nNOTES_URL must be set\nLOG_LEVEL is info", nil)
	s.supplyMissing("NOTES_KEY is empty", nil)
	if got := fmt.Sprint(s.Supplied, s.Lacking); got != "[NOTES_KEY] [--api-key NOTES_URL]" {
		t.Errorf("supplied and lacking: %s", got)
	}
}
