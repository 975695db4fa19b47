package proxy

import (
	"fmt"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// ServeNothing is a server that offers nothing, until the client leaves. It is for an override whose server the agent
// would not have started, where an error would be shown to the person as a fault. If prompt is not "", it lists a
// prompt of that name, which cannot be got.
func ServeNothing(client transport.Conn, prompt string) {
	for {
		line, err := client.Read()
		if err != nil {
			return
		}
		if request, err := jsonrpc.Parse(line); err == nil && request.IsRequest() {
			_ = client.Write(emptyAnswer(request, prompt)) // a client that has gone ends the next read
		}
	}
}

func emptyAnswer(request jsonrpc.Message, prompt string) []byte {
	capabilities := `{"tools":{}}`
	if prompt != "" {
		capabilities = `{"tools":{},"prompts":{}}`
	}
	var result jsonrpc.Fields
	switch {
	case request.Method == protocol.Initialize:
		result = request.Body.Only("protocolVersion").
			With("capabilities", []byte(capabilities)).
			With("serverInfo", []byte(`{"name":"mcptack","version":"0"}`))
	case request.Method == "tools/list":
		result = result.With("tools", []byte(`[]`))
	case request.Method == "prompts/list" && prompt != "":
		result = result.With("prompts", fmt.Appendf(nil, `[{"name":%s}]`, jsontree.Quote(prompt)))
	case request.Method == protocol.Ping:
	default:
		return jsonrpc.Failure(request.ID, jsonrpc.CodeMethodNotFound, "this server is not in use here")
	}
	return jsonrpc.Result(request.ID, result)
}
