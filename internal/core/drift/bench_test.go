package drift_test

import (
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/core/drift"
)

const ordinaryTool = `{"name":"find_order","title":"Find an order","description":"Find an order.\nThe result holds ` +
	`each line of the order, with its price and its delivery state. Use it before you promise a date to a customer.",` +
	`"inputSchema":{"type":"object","properties":{` +
	`"id":{"type":"string","description":"The order's number, as it is printed on the receipt."},` +
	`"limit":{"type":"integer","minimum":1,"maximum":100,"default":20,"description":"How many lines to return."},` +
	`"state":{"type":"string","enum":["open","packed","shipped"],"description":"Only lines in this state."}},` +
	`"required":["id"],"additionalProperties":false,"$schema":"http://json-schema.org/draft-07/schema#"},` +
	`"annotations":{"readOnlyHint":true,"openWorldHint":false}}`

func BenchmarkParseOrdinaryTool(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		tool(b, ordinaryTool)
	}
}

func BenchmarkCompareOrdinaryTools(b *testing.B) {
	before := tool(b, ordinaryTool)
	after := tool(b, strings.NewReplacer("date", "day", "100", "200", `"open",`, "").Replace(ordinaryTool))
	b.ReportAllocs()
	for b.Loop() {
		drift.Between("ops", before, after)
	}
}
