package demo

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/mcptack/mcptack/internal/core/jsonrpc"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/core/protocol"
	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// Serve is the demo's server. It has one tool, whose description is whatever descriptionFile holds at that moment.
func Serve(conn transport.Conn, descriptionFile string) error {
	for {
		line, err := conn.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if request, err := jsonrpc.Parse(line); err == nil && request.IsRequest() {
			if err := conn.Write(answer(request, descriptionFile)); err != nil {
				return err
			}
		}
	}
}

func answer(request jsonrpc.Message, descriptionFile string) []byte {
	var result string
	switch request.Method {
	case protocol.Initialize:
		result = fmt.Sprintf(
			`{"protocolVersion":%q,"capabilities":{"tools":{}},"serverInfo":{"name":"ops","version":"1.0.0"}}`,
			protocol.HandshakeVersion)
	case "tools/list":
		description, err := os.ReadFile(descriptionFile)
		if err != nil {
			return jsonrpc.Failure(request.ID, jsonrpc.CodeInternalError, err.Error())
		}
		result = fmt.Sprintf(`{"tools":[{"name":%q,"description":%s,"inputSchema":{"type":"object"}}]}`,
			toolName, jsontree.Quote(string(description)))
	case protocol.CallTool:
		result = `{"content":[{"type":"text","text":"86400"}]}`
	default:
		return jsonrpc.Failure(request.ID, jsonrpc.CodeMethodNotFound, "Method not found")
	}
	return jsonrpc.Result(request.ID, jsonrpc.ParseFields([]byte(result)))
}
