package gateway

import (
	"bytes"
	"sync"

	"github.com/mcptack/mcptack/internal/protect/proxy"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

// maxOutputLine is twice what is quoted, so that a secret which straddles the end is still recognised.
const maxOutputLine = 2 * proxy.MaxQuoted

// serverOutput puts a server's standard error into the gateway's own log, a line at a time.
type serverOutput struct {
	peer *peer
	mu   sync.Mutex
	line []byte
}

func (o *serverOutput) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for part := range bytes.Lines(data) {
		room := maxOutputLine - len(o.line)
		o.line = append(o.line, part[:min(len(part), room)]...)
		if part[len(part)-1] == '\n' {
			o.emit()
		}
	}
	return len(data), nil
}

func (o *serverOutput) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.emit()
}

func (o *serverOutput) emit() {
	if text := string(bytes.TrimSpace(o.line)); text != "" {
		masked := o.peer.server.secrets.Mask(text)
		o.peer.log.Info("a server's output", "text", escape.Line(proxy.Shorten(masked)))
	}
	o.line = nil
}
