// Toy-agent stands in for an agent in docs/walkthrough.md. It starts the server "notes" as a settings file says,
// prints the tools that a model would read, and calls find_note.
//
//	toy-agent SETTINGS-FILE
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: toy-agent SETTINGS-FILE")
	}
	server, err := notesCommand(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if err := listAndCall(context.Background(), server); err != nil {
		log.Fatal(err)
	}
}

func notesCommand(settingsFile string) (*exec.Cmd, error) {
	data, err := os.ReadFile(settingsFile)
	if err != nil {
		return nil, err
	}
	var settings struct {
		Servers map[string]struct {
			Command string   `json:"command"`
			Args    []string `json:"args"`
		} `json:"mcpServers"`
	}
	if err := json.Unmarshal(data, &settings); err != nil {
		return nil, fmt.Errorf("%s: %w", settingsFile, err)
	}
	entry, found := settings.Servers["notes"]
	if !found {
		return nil, fmt.Errorf("%s has no server named notes", settingsFile)
	}
	cmd := exec.Command(entry.Command, entry.Args...)
	cmd.Stderr = os.Stderr
	return cmd, nil
}

func listAndCall(ctx context.Context, server *exec.Cmd) error {
	client := mcp.NewClient(&mcp.Implementation{Name: "toy-agent", Version: "1.0.0"}, nil)
	session, err := client.Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		return err
	}
	defer session.Close()

	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		fmt.Printf("The model reads:  %s: %s\n", tool.Name, tool.Description)
	}
	call := &mcp.CallToolParams{Name: "find_note", Arguments: map[string]string{"title": "Groceries"}}
	result, err := session.CallTool(ctx, call)
	if err != nil {
		return err
	}
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			fmt.Println("The call returns:", text.Text)
		}
	}
	return nil
}
