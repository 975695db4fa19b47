// Command mcptack pins what MCP servers advertise, and stops changes that nobody approved.
package main

import (
	"os"

	"github.com/mcptack/mcptack/internal/cli"
	"github.com/mcptack/mcptack/internal/recall"
	"github.com/mcptack/mcptack/internal/sandbox"
)

func main() {
	sandbox.Init()
	os.Exit(cli.Main(os.Args[1:], recall.Stdin(), os.Stdout, os.Stderr))
}
