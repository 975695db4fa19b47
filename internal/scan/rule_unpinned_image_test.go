package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestUnpinnedImage(t *testing.T) {
	checkEntries(t, "unpinned-image", cases{
		{inspect.Medium, `docker run -i --rm -e TOKEN org/server`},
		{inspect.Medium, `podman run registry.example:5000/server:latest`},
		{inspect.Low, `docker run --name x -it registry.example:5000/server:1.2`},
		{none, `docker run -i --rm org/server@sha256:0a1b2c`},
		{none, `docker exec -i running npm run server`},
		{none, `docker mcp gateway run`},
		{none, `docker exec -i running server`},
	})
}
