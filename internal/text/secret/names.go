package secret

import (
	"slices"
	"strings"

	"github.com/mcptack/mcptack/internal/text/secret/first"
)

// A role is what a name says about its value.
type role int

const (
	unknown role = iota
	credential
	// aboutCredential is a name such as --auth or TOKEN_TTL, whose value may be a credential or a setting.
	aboutCredential
	commandLine
	codeSource
	location
	// identifier is a name such as project_ref, whose value looks generated and is no secret.
	identifier
	setting
)

// These lists have a space on each side of each word, for isIn.
const (
	moreSecretWords = " pin otp totp salt seed mnemonic session sid sas hmac cred creds psk keys tokens apitoken " +
		"mysqlpwd accountkey appkey licensekey masterkey subscriptionkey "
	switchPrefixes = " use skip with without enable disable require allow ask prompt always force ignore "
	commandWords   = " command cmd script exec eval shell stdio run args arguments options opts flags helper call "
	codeWords      = " package pkg image module plugin require import loader entrypoint bin binary executable program "
	addressWords   = " host hosts hostname server url uri endpoint address addr domain domains proxy registry origin " +
		"origins gateway broker brokers "
	idEndings = " id ids ref name slug uuid guid "
	idWords   = " ref project projects database databases db dbname schema workspace workspaces org orgs " +
		"organization organizations organisation tenant tenants account accounts team teams space spaces base bases " +
		"channel channels folder folders site sites repo repos repository page pages board boards zone zones cluster " +
		"clusters subscription subscriptions feature features toolset toolsets tools branch bucket collection " +
		"dataset table namespace warehouse catalog deployment region model "
	settingWords = " mode level env environment stage profile user username role scope scopes type kind format " +
		"method transport protocol provider backend driver engine version port timeout limit ttl size count " +
		"enabled disabled only readonly path paths dir dirs directory directories root roots file files home name " +
		"location locale lang language tz timezone policy permissions access operations actions services groups " +
		"context target source index accept agent sslmode header issuer audience list allowlist denylist "
	// settingValues are words that nobody takes for a password.
	settingValues = " true false yes no on off none all auto default enabled disabled debug info warn warning error " +
		"verbose trace quiet silent production prod development dev staging test testing sandbox preview local " +
		"localhost remote read write only readonly readwrite restricted unrestricted strict required optional " +
		"stdio http https sse streamable oauth oauth2 oidc basic bearer "
)

func isIn(list, word string) bool {
	return word != "" && !strings.Contains(word, " ") && strings.Contains(list, " "+word+" ")
}

func roleOf(name string) role {
	words := SplitName(name)
	if len(words) == 0 {
		return unknown
	}
	last := words[len(words)-1]
	switch {
	case isIn(commandWords, last) && !Name(name):
		return commandLine
	case isIn(addressWords, last):
		return location
	case isSecretName(name, words):
		return secretRole(words)
	case isIn(codeWords, last):
		return codeSource
	case isIn(idWords, last), len(words) > 1 && isIn(idEndings, last) && isIn(idWords, words[len(words)-2]):
		return identifier
	case isIn(settingWords, last), isIn(idEndings, last), isPostgresSetting(last), isIn(" max min ", words[0]):
		return setting
	}
	return unknown
}

func isSecretName(name string, words []string) bool {
	last := words[len(words)-1]
	if last == "tokens" && slices.Contains(words, "max") {
		return false
	}
	return first.Name(name) || isIn(moreSecretWords, last) && words[0] != "no"
}

func secretRole(words []string) role {
	last := words[len(words)-1]
	isSetting := isIn(settingWords, last) || isIn(commandWords, last) || isIn(codeWords, last)
	if isSetting || isIn(" auth session keys tokens seed ", last) || isIn(switchPrefixes, words[0]) {
		return aboutCredential
	}
	return credential
}

// isPostgresSetting knows the names that run their words together, such as PGDATABASE.
func isPostgresSetting(word string) bool {
	return isIn(" pghost pgdatabase pguser pgsslmode pgservice ", word)
}

func (r role) isSecret() bool { return r == credential || r == aboutCredential }

// isSettingWord reports whether a value is a small number, or is made of settingValues.
func isSettingWord(value string) bool {
	if value == "" || len(value) <= 5 && only(value, digits+".-") {
		return true
	}
	parts := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune(",-_", r) })
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !isIn(settingValues, part) })
}
