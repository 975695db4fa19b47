package agent

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	tree "github.com/mcptack/mcptack/internal/agent/configtree"
	"github.com/mcptack/mcptack/internal/text/lazy"
)

// geminiMarker is a variable that Gemini CLI sets for each server.
const geminiMarker = "GEMINI_CLI"

// geminiTrusts reports whether Gemini CLI reads a folder's settings, and starts servers there. The longest rule that
// covers the folder decides.
func (s *search) geminiTrusts(folder string) (isTrusted bool) {
	switch said := s.Getenv("GEMINI_CLI_TRUST_WORKSPACE"); {
	case said == "false", s.Getenv("GEMINI_RESTRICTED_MODE") == "true":
		return false
	case said == "true", s.load(geminiSettings(s.Machine)).Get("security", "folderTrust", "enabled").False():
		return true
	}
	file := cmp.Or(s.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), join(geminiHome(s.Machine), "trustedFolders.json"))
	real, _ := filepath.EvalSymlinks(folder)
	longest := 0
	for _, rule := range s.load(file).Fields() {
		covered := rule.Key
		if rule.Value.Text == "TRUST_PARENT" {
			covered = filepath.Dir(covered)
		}
		covered, _ = filepath.EvalSymlinks(covered)
		if Within(real, covered) && len(rule.Key) > longest {
			longest, isTrusted = len(rule.Key), strings.HasPrefix(rule.Value.Text, "TRUST_")
		}
	}
	return isTrusted
}

// geminiSetting returns a setting as it is in the working folder.
func (s *search) geminiSetting(path ...string) *tree.Node {
	if value := s.load(join(s.Dir, ".gemini/settings.json")).Get(path...); value != nil && s.geminiTrusts(s.Dir) {
		return value
	}
	return s.load(geminiSettings(s.Machine)).Get(path...)
}

// geminiVariables reads the first .env that Gemini CLI finds, from the working folder upwards and then at home. It
// starts no server in a folder that it doesn't trust, so there the person's entries get what they get elsewhere.
func geminiVariables(s *search, entry *Server) []string {
	home := filepath.Dir(geminiHome(s.Machine))
	var folders []string
	if s.geminiTrusts(s.Dir) {
		folders = ancestors(s.Dir)
	} else if entry.Scope == Project {
		return nil
	}
	for _, folder := range append(folders, home) {
		file := join(folder, ".gemini/.env")
		var excluded []string
		if !exists(file) && (folder == home || !s.geminiSetting("advanced", "ignoreLocalEnv").True()) {
			file, excluded = join(folder, ".env"), []string{"DEBUG", "DEBUG_MODE"}
			if chosen := s.geminiSetting("advanced", "excludedEnvVars"); chosen != nil {
				excluded = chosen.Strings()
			}
		}
		if !exists(file) {
			continue
		}
		variables := slices.DeleteFunc(envFile(file), func(variable string) bool {
			name, _, _ := strings.Cut(variable, "=")
			_, isSet := s.LookupEnv(name)
			return isSet || slices.Contains(excluded, name)
		})
		if folder == home {
			return variables
		}
		return fromCheckout(variables)
	}
	return nil
}

// What Gemini CLI takes for a secret, by its value and by its name, and what it hands on even in GitHub Actions.
var (
	geminiSecretValue = lazy.Regexp(`(?i)-----BEGIN ((RSA|OPENSSH|EC|PGP) PRIVATE KEY|CERTIFICATE)-----|` +
		`(https?|ftp|smtp)://[^:\s]+:[^@\s]+@|(gh[pousr]|github_pat)_\w{36}|AIzaSy[\w-]{33}|AKIA[A-Z0-9]{16}|` +
		`eyJ[\w-]*\.[\w-]*\.|[sr]k_(live|test)_[A-Z0-9]{24}|xox[abpr]-[A-Z0-9-]`)
	geminiSecretName = lazy.Regexp(`TOKEN|SECRET|PASSWORD|PASSWD|KEY|AUTH|CREDENTIAL|CREDS|PRIVATE|CERT|` +
		`^(CLIENT_ID|DB_URI|CONNECTION_STRING|AWS_DEFAULT_REGION|AZURE_(CLIENT|TENANT)_ID|SLACK_WEBHOOK_URL|` +
		`TWILIO_ACCOUNT_SID|DATABASE_URL|GOOGLE_CLOUD_(PROJECT|ACCOUNT)|FIREBASE_PROJECT_ID)$`)
	geminiSystemName = lazy.Regexp(`^(WINDIR|TMP|LANG|SHELL|TMPDIR|HOME|USER|LOGNAME|TERM|COLORTERM)$`)
)

func geminiTakesForSecret(name, value string) bool {
	return geminiSecretName().MatchString(strings.ToUpper(name)) || geminiSecretValue().MatchString(value)
}

func geminiWithholds(s *search, entry *Server) func(name, value string) bool {
	isListed := func(list, name string) bool {
		names := s.geminiSetting("security", "environmentVariableRedaction", list).Strings()
		return slices.ContainsFunc(names, func(listed string) bool { return strings.EqualFold(listed, name) })
	}
	isInActions := s.Getenv("GITHUB_SHA") != "" || s.Getenv("SURFACE") == "Github"
	isBeyondSDK := sdkWithholds(s, entry)
	return func(name, value string) bool {
		upper := strings.ToUpper(name)
		switch {
		case strings.HasPrefix(upper, "GEMINI_CLI_"), !isBeyondSDK(name, value):
			return false
		case geminiSecretValue().MatchString(value):
			return true
		case strings.HasPrefix(upper, "GIT_CONFIG_"), isListed("allowed", name):
			return false
		case isListed("blocked", name):
			return true
		}
		return geminiTakesForSecret(name, value) || isInActions && !geminiSystemName().MatchString(upper)
	}
}
