package scan

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestTokenBudget(t *testing.T) {
	long := strings.Repeat("Many words. ", 50)
	f := newFixture(t).withCatalog(`[{"name":"a"},{"name":"b","description":"` + long + `"}]`)
	cost := f.run().Servers[0]
	sum := cost.Heaviest[0].Tokens + cost.Heaviest[1].Tokens
	if cost.Tools != 2 || cost.Heaviest[0].Name != "b" || cost.Tokens != sum || cost.Tokens < 100 {
		t.Fatalf("cost: %+v", cost)
	}
	f.options.MaxTokens = cost.Tokens
	f.want("token-budget", none)
	f.options.MaxTokens--
	f.want("token-budget", inspect.High)
}
