//go:build unix

package marketplace

import (
	"errors"
	"strings"
	"testing"

	"github.com/mcptack/mcptack/internal/testkit"
)

func TestASmallDownloadCannotFillTheDisk(t *testing.T) {
	e := testkit.New(t)
	e.Write("large", strings.Repeat("0", 2<<20))
	const script = "git init -q && git add large && git -c user.name=t -c user.email=t@example.com commit -qm Large"
	e.Finish(e.Program("sh", "-c", script), "").Want(0)
	defer func(before int64) { mostBytes = before }(mostBytes)
	mostBytes = 1 << 20
	d := download(t.TempDir())
	id, err := d.fetch(t.Context(), e.Dir, "")
	testkit.Check(t, err)
	if err := d.export(t.Context(), id, d.files()); !errors.Is(err, errTooLarge) {
		t.Errorf("the error is %v", err)
	}
}
