// Package secrets makes up credentials, and lists the places in a launch where people put them.
package secrets

import (
	"math/rand"
	"strings"
)

const (
	letters      = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumeric = letters + "0123456789"
	punctuation  = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"
)

// A Place is a part of a launch that holds a credential.
type Place struct {
	// Template is words with " ¦ " between them, and "§" for the credential. "E:" starts a variable or a header.
	Template string
	Generate func(*rand.Rand) string
}

func text(random *rand.Rand, chars string, length int) string {
	out := make([]byte, length)
	for i := range out {
		out[i] = chars[random.Intn(len(chars))]
	}
	return string(out)
}

// password has one mark of punctuation, other than those that its place cannot hold.
func password(except string) func(*rand.Rand) string {
	return func(random *rand.Rand) string {
		mark := text(random, punctuation, 1)
		if strings.Contains(except, mark) {
			mark = ""
		}
		return "Q" + text(random, alphanumeric, 6) + mark + "7" + text(random, alphanumeric, 6)
	}
}

func token(random *rand.Rand) string {
	return []string{
		text(random, alphanumeric, 24+random.Intn(30)),
		text(random, "0123456789abcdef", 32),
		text(random, alphanumeric+"-_", 43),
		"ghp_" + text(random, alphanumeric, 36),
	}[random.Intn(4)]
}

func awsKey(random *rand.Rand) string {
	key := []byte(text(random, alphanumeric+"+/", 40))
	key[random.Intn(len(key))] = '/'
	return string(key)
}

// Places are those that a launch must mask, whatever the credential is.
var Places = []Place{
	{"E:API_TOKEN=§", password("")},
	{"E:THING=§", password("")},
	{"E:THING=§", token},
	{"E:AWS_SECRET_ACCESS_KEY=§", awsKey},
	{"E:DATABASE_URL=postgres://app:§@db/shop", password("")},
	{"E:DSN=app:§@tcp(db:3306)/shop", password("")},
	{"E:CONNECTION=Server=db;User Id=sa;Password=§;Encrypt=true", password("")},
	{"E:API_TOKEN=§ ¦ server ¦ §", password("")},
	{`E:API_TOKEN=§ ¦ sh ¦ -c ¦ exec server --token "$API_TOKEN"`, password("")},
	{"E:PIP_INDEX_URL=https://app:§@index.example/simple", password("")},
	{"server ¦ --password ¦ §", password("")},
	{"server ¦ --api-key=§", password("")},
	{"server ¦ §", token},
	{"server ¦ §", awsKey},
	{"server ¦ --thing=§", token},
	{"server ¦ app:§@tcp(db:3306)/shop?tls=true", password("")},
	{"server ¦ jdbc:oracle:thin:scott/§@db", password("")},
	{"server ¦ jdbc:oracle:thin:scott/§@//db:1521/shop", password("")},
	{"server ¦ jdbc:mysql://db/shop?user=app&password=§&ssl=true", password("")},
	{"server ¦ jdbc:sqlserver://db:1433;user=sa;password=§;encrypt=true", password("")},
	{"server ¦ postgres://app:§@db/shop", password("")},
	{"server ¦ mongodb://app:§@a.example:1,b.example:2/shop?replicaSet=rs0", password("")},
	{"server ¦ redis://:§@db:6379/0", password("")},
	{"server ¦ Server=db;User Id=sa;Password=§;Encrypt=true", password("")},
	{"server ¦ --connection=Driver={ODBC Driver 18};Server=db;PWD={§};UID=sa", password("}")},
	{"server ¦ host=db user=app password=§ dbname=shop", password("")},
	{"server ¦ host=db password='§' dbname=shop", password(`'\`)},
	{"server ¦ DefaultEndpointsProtocol=https;AccountName=acme;AccountKey=§==;EndpointSuffix=core.example", awsKey},
	{"server ¦ https://acme.example/box?sv=2022-11-02&sp=r&sig=§", token},
	{`server ¦ --config ¦ {"region":"eu","apiKey":"§"}`, password(`"\`)},
	{"server ¦ -----BEGIN PRIVATE KEY-----\n§\n-----END PRIVATE KEY-----", awsKey},
	{"server ¦ --header ¦ Authorization: Bearer §", password("")},
	{"mysql ¦ -uroot ¦ -p§", password("")},
	{"docker ¦ run ¦ -i ¦ -e ¦ DB_PASSWORD=§ ¦ acme/server", password("")},
	{"sh ¦ -c ¦ PASSWORD='§' exec server", password("'")},
	{"sh ¦ -c ¦ exec server --token § 'postgres://app:§@db/shop'", token},
	{"sh ¦ -c ¦ KEY=${API_KEY:-§}; exec server", token},
	{"E:Authorization=Bearer § ¦ https://mcp.example/mcp", password("")},
	{"E:X-Thing=§ ¦ https://mcp.example/mcp", token},
	{"https://app:§@mcp.example/mcp", password("")},
	{"https://mcp.example/mcp?api_key=§", password("")},
	{"https://mcp.example/mcp?thing=§", token},
	{"https://mcp.example/s/§/mcp", token},
	{`https://mcp.example/mcp ¦ echo '{"Authorization": "Bearer §"}'`, token},
}

// PartIn returns six letters or digits in a row of a credential that are in text, or "".
func PartIn(text, credential string) string {
	const length = 6
	for i := range len(credential) - length + 1 {
		if part := credential[i : i+length]; strings.Trim(part, alphanumeric) == "" && strings.Contains(text, part) {
			return part
		}
	}
	return ""
}

// Fill puts a value into a template, and returns the command line or URL, and the variables or headers.
func Fill(template, value string) (words []string, table map[string]string) {
	table = map[string]string{}
	for word := range strings.SplitSeq(template, " ¦ ") {
		if variable, ok := strings.CutPrefix(word, "E:"); ok {
			name, text, _ := strings.Cut(variable, "=")
			table[name] = strings.ReplaceAll(text, "§", value)
		} else {
			words = append(words, strings.ReplaceAll(word, "§", value))
		}
	}
	if len(words) == 0 {
		words = []string{"server"}
	}
	return words, table
}
