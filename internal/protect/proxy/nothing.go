package proxy

import (
	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// ServeNothing is a server that offers nothing, until the client leaves. It is for an override whose server the agent
// would not have started, where an error would be shown to the person as a fault.
func ServeNothing(client transport.Conn) {
	for {
		line, err := client.Read()
		if err != nil {
			return
		}
		if request, err := jsonrpc.Parse(line); err == nil && request.IsRequest() {
			_ = client.Write(emptyAnswer(request)) // a client that has gone ends the next read
		}
	}
}

func emptyAnswer(request jsonrpc.Message) []byte {
	var result jsonrpc.Fields
	switch request.Method {
	case protocol.Initialize:
		result = request.Body.Only("protocolVersion").
			With("capabilities", []byte(`{"tools":{}}`)).
			With("serverInfo", []byte(`{"name":"mcptack","version":"0"}`))
	case "tools/list":
		result = result.With("tools", []byte(`[]`))
	case protocol.Ping:
	default:
		return jsonrpc.Failure(request.ID, jsonrpc.CodeMethodNotFound, "this server is not in use here")
	}
	return jsonrpc.Result(request.ID, result)
}
