// Command mcptack keeps MCP servers at the release and the text that you approved.
package main

import (
	"os"

	"github.com/mcptack/mcptack/internal/cli"
	"github.com/mcptack/mcptack/internal/code/sandbox"
)

func main() {
	sandbox.Init()
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
