package transport

import (
	"net/http"

	"github.com/mcptack/mcptack/internal/core/protocol"
)

// A QuirkReporter is a Conn that can say what it puts up with in its peer.
type QuirkReporter interface {
	// ReportQuirks must be called before the first Read or Write. Report may be called from any goroutine, and many
	// times for one quirk. It must not block, or use the Conn.
	ReportQuirks(report func(protocol.Quirk))
}

// quirkSink is embedded in a Conn to make it a QuirkReporter. The zero value reports to nobody.
type quirkSink struct{ report func(protocol.Quirk) }

// ReportQuirks implements QuirkReporter.
func (s *quirkSink) ReportQuirks(report func(protocol.Quirk)) { s.report = report }

func (s *quirkSink) tolerate(quirk protocol.Quirk) {
	if s.report != nil {
		s.report(quirk)
	}
}

// IsRejection reports whether a remote server answered with a status that SDKs use for a message they cannot read.
func IsRejection(err error) bool {
	status := statusOf(err)
	return status == http.StatusBadRequest || status == http.StatusUnprocessableEntity ||
		status == http.StatusInternalServerError
}
