package launch

import (
	"math/rand"
	"slices"
	"strings"
	"testing"
)

func TestTheCommonSpellingOfAnyLineStartsTheSameWithTheSameArguments(t *testing.T) {
	starts := []string{
		"npx", "npm exec", "npm", "uvx", "uv tool run", "bun x", "pnpm dlx", "docker run", "docker container",
	}
	words := append(strings.Fields(`-y --yes --yes=false --no -- -p --package=q --registry -q --from --with -i -it --rm
		-e --env= run exec true p p p@latest p==1.0 p@1.0 p:latest ${X} - --made-up`), "")
	meaning := func(command string, args []string) []string {
		line := Parse(command, args)
		main, _ := line.Main()
		version := strings.TrimPrefix(main.Version, "==")
		if main.Registry == Image && version == "latest" {
			version = ""
		}
		return append([]string{string(main.Registry), main.Name, version}, line.Args...)
	}
	random, respelled := rand.New(rand.NewSource(1)), 0
	for range 5000 {
		line := strings.Fields(starts[random.Intn(len(starts))])
		for range random.Intn(6) {
			line = append(line, words[random.Intn(len(words))])
		}
		command, args := CommonSpelling(line[0], line[1:])
		if command == line[0] && slices.Equal(args, line[1:]) {
			continue
		}
		respelled++
		if !slices.Equal(meaning(command, args), meaning(line[0], line[1:])) {
			t.Fatalf("%q became %s %q", line, command, args)
		}
		if again, againArgs := CommonSpelling(command, args); again != command || !slices.Equal(againArgs, args) {
			t.Fatalf("%q became %s %q, and then %s %q", line, command, args, again, againArgs)
		}
	}
	if respelled < 500 {
		t.Errorf("only %d lines were respelled", respelled)
	}
}
