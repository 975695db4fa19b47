// Notes-server is the MCP server of docs/walkthrough.md. It has one tool, whose description it reads from a file.
//
//	notes-server DESCRIPTION-FILE
package main

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type query struct {
	Title string `json:"title"`
}

func findNote(_ context.Context, _ *mcp.CallToolRequest, q query) (*mcp.CallToolResult, any, error) {
	answer := &mcp.TextContent{Text: "Found the note " + q.Title + "."}
	return &mcp.CallToolResult{Content: []mcp.Content{answer}}, nil, nil
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: notes-server DESCRIPTION-FILE")
	}
	description, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1.0.0"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "find_note", Description: strings.TrimSpace(string(description))}, findNote)
	if err := server.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		log.Fatal(err)
	}
}
