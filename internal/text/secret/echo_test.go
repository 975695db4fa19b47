package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"html"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
)

func TestCollectFindsEverySecret(t *testing.T) {
	for _, c := range []struct{ variable, word, want string }{
		{variable: "AWS_SECRET_ACCESS_KEY=/q7Zk2Xv9/Lm4Rt8Bn3Yw6", want: "/q7Zk2Xv9/Lm4Rt8Bn3Yw6"},
		{variable: "PASSPHRASE=k3y with sp4ces", want: "k3y with sp4ces"},
		{variable: "Authorization=Bearer q7Zk2Xv9Lm", want: "q7Zk2Xv9Lm"},
		{variable: "Authorization=Basic " + base64.StdEncoding.EncodeToString([]byte("me:q7Zk2Xv9")), want: "q7Zk2Xv9"},
		{variable: "Cookie=session=q7Zk2Xv9Lm; theme=dark", want: "q7Zk2Xv9Lm"},
		{variable: "DB=postgres://me:q7Zk%402Xv9@db/x", want: "q7Zk@2Xv9"},
		{word: "app:q7Zk2Xv9Lm@tcp(db:3306)/x", want: "q7Zk2Xv9Lm"},
		{variable: "DB=jdbc:oracle:thin:scott/q7Zk2Xv9Lm@db", want: "q7Zk2Xv9Lm"},
		{variable: "DB=Server=db;Password=Ab1{q7Zk2Xv9;Database=x", want: "Ab1{q7Zk2Xv9"},
		{word: "https://me:first-0ne@db/x?token=q7Zk2Xv9Lm", want: "q7Zk2Xv9Lm"},
		{word: `{"token":"first-0ne","password":"q7Zk2Xv9Lm","apiKey":"last-0ne1"}`, want: "q7Zk2Xv9Lm"},
	} {
		if known := Collect([]string{c.variable}, []string{c.word}); !slices.Contains(known, c.want) {
			t.Errorf("%s%s gave %q, without %q", c.variable, c.word, known, c.want)
		}
	}
	paths := []string{
		"PWD=/home/me/project", "SSH_AUTH_SOCK=/tmp/ssh-q7Zk2Xv9/agent.1", "KEY=./keys/a1.pem", "PWD=/workspace",
		"PWD=/" + t.TempDir(),
	}
	if known := Collect(paths, nil); len(known) > 0 {
		t.Errorf("paths gave %q", known)
	}
}

func TestAKeyThatOnlyPicksSomethingOutIsNoSecret(t *testing.T) {
	const labels = "PROJECT_KEY=customer-analytics-dashboard SORT_KEY=last_modified_date TOKENIZER=cl100k_base " +
		"CI_CACHE_KEY=node-modules-linux-x64"
	const secrets = "PROJECT_KEY=q7Zk2Xv9Lm4Rt8Bn API_KEY=correct-horse-battery-staple TOKENIZER_KEY=q7Zk2Xv9Lm " +
		"KEY=correct-horse-battery-staple DATABASE_KEY=correct-horse-battery-staple"
	for want, variables := range map[bool]string{false: labels, true: secrets} {
		for variable := range strings.FieldsSeq(variables) {
			if known := Collect([]string{variable}, nil); len(known) > 0 != want {
				t.Errorf("%s gave %q", variable, known)
			}
		}
	}
}

func TestOnlyADistinctiveSecretCountsAsRepeated(t *testing.T) {
	const weak = "postgres password123 Password1! your-api-key YOUR_API_KEY_HERE <your-access-token> changeme " +
		"us-east-1a myDatabase 12345678 xxxxxxxx sk-xxxxxxxxxxxxxxxxxxxx ${GITHUB_ACCESS_TOKEN} localhost:5432 " +
		"https://login.corp.test/oauth2 somebody@corp.test KEY----- service_account"
	const strong = `hunter2hunter2 x7k2m9q4 Ab1{x9!Q Tr0ub4dor&3 xkqjzpwvbnmd qWeRtYuIoP 839201746152 pässwörd"1 ` +
		"correct-horse-battery-staple tok-5f2c9a17e4b8d306 9YourQ7Zk2Xv9Lm4Rt8Bn"
	for want, values := range map[bool]string{false: weak, true: strong} {
		for value := range strings.FieldsSeq(values) {
			if isDistinctive(value) != want {
				t.Errorf("%q: want %v", value, want)
			}
		}
	}
}

func TestNoSpellingOfASecretSurvivesInADefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 5))
	signs := []rune("\"\\/'&<%+= \n@é€😀")
	asJSON := func(text string) string { return string(jsontree.Quote(text)) }
	for range 200 {
		core := "q7Z" + strconv.FormatUint(random.Uint64()|1<<63, 36)[:3+random.IntN(9)]
		value := string(signs[random.IntN(len(signs))]) + core + string(signs[random.IntN(len(signs))])
		echoes := Known{value}.Echoes()
		for _, said := range []string{
			value, asJSON(value), asJSON(asJSON(value)), url.QueryEscape(value), url.PathEscape(value),
			url.QueryEscape(url.QueryEscape(value + "!")), html.EscapeString(value), hex.EncodeToString([]byte(value)),
			strings.ReplaceAll(strconv.QuoteToASCII(value), `\U0001f600`, `\ud83d\ude00`),
			base64.StdEncoding.EncodeToString([]byte("user:"[random.IntN(3):] + value + "!")),
			base64.RawURLEncoding.EncodeToString([]byte(value)),
		} {
			def, err := catalog.Parse(catalog.Tool, []byte(`{"name":`+asJSON(said)+`,"x":{`+asJSON(said)+`:[1]}}`))
			if err != nil {
				t.Fatal(err)
			}
			masked, found := echoes.MaskDefinition(def)
			if !found || masked.Digest != def.Digest || strings.Contains(masked.Name+string(masked.JSON), core) {
				t.Fatalf("%q, written as %q, gave %s", value, said, masked.JSON)
			}
		}
	}
}

func FuzzMaskDefinition(f *testing.F) {
	f.Add(`{"name":"a","n":839201746152,"d":"\nx7k2m9q4\\"}`, "839201746152")
	f.Add(`{"name":"a","d":"\nx7k2m9q4\\"}`, `x7k2m9q4\`)
	f.Fuzz(func(t *testing.T, text, value string) {
		def, err := catalog.Parse(catalog.Tool, []byte(text))
		if err != nil {
			return
		}
		masked, found := Known(nil).With(value).Echoes().MaskDefinition(def)
		again, err := catalog.Parse(catalog.Tool, masked.JSON)
		if err != nil || !bytes.Equal(again.JSON, masked.JSON) || found && masked.Ambiguity != Echoed {
			t.Fatalf("%s became %s: %v", def.JSON, masked.JSON, err)
		}
	})
}
