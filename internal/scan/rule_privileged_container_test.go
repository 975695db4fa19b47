package scan

import (
	"testing"

	"github.com/mcptack/mcptack/internal/text/inspect"
)

func TestPrivilegedContainer(t *testing.T) {
	checkEntries(t, "privileged-container", cases{
		{inspect.High, `docker run --privileged img`},
		{inspect.High, `docker run -v /:/host img`},
		{inspect.High, `docker run -v/var/run/docker.sock:/var/run/docker.sock img`},
		{inspect.High, `docker run --mount type=bind,src=${HOME}/.aws,dst=/aws img`},
		{inspect.High, `docker run --cap-add=SYS_ADMIN --pid host img`},
		{inspect.High, `docker --context mcp run -itv /:/host img`},
		{inspect.Low, `docker run --network host img`},
		{none, `docker run -v ${workspaceFolder}:/work -v data:/data img --privileged`},
	})
}
