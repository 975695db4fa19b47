package transport

import "testing"

func TestBatchCommandLine(t *testing.T) {
	got := batchCommandLine(`C:\Program Files\npx.cmd`, []string{"-y", "", `a&b`, `say "hi"`, `%PATH%`, `C:\a b\`})
	want := `cmd.exe /d /e:on /v:off /s /c ""C:\Program Files\npx.cmd" -y "" "a&b" "say ""hi""" "%%cd:~,%PATH%%cd:~,%" "C:\a b\\""`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
