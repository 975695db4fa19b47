//go:build unix

package watch_test

import (
	"encoding/xml"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/testkit"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

const awkward = `/a b/100% "$x" <&>\`

// installOn installs for that system, whose own program is a stand-in, and returns the file and that program's calls.
func installOn(t *testing.T, system, program string, code int) (file, message, calls string) {
	env := testkit.New(t)
	standIn(env, program, code)
	t.Setenv("PATH", env.Path("bin"))
	service := watch.Service{
		Machine: &agent.Machine{Home: env.Home, OS: system, Env: []string{"PATH=/opt/node/bin"}},
		Home:    store.Home{Dir: env.Path("~/.mcptack")},
		Binary:  "/bin/mcptack", Flags: []string{"--lock", awkward}, Webhook: "https://hooks.example/s3cr3t",
	}
	message, err := service.Install()
	testkit.Check(t, err)
	text, err := textfile.Read(service.File())
	testkit.Check(t, err)
	if strings.Contains(string(text), "s3cr3t") || !strings.Contains(env.Read("~/.mcptack/watch/webhook"), "s3cr3t") {
		t.Error("the webhook should be in its own file, and only there")
	}
	removed, err := service.Uninstall()
	if !removed || err != nil || service.Installed() || env.Read("~/.mcptack/watch/webhook") != "" {
		t.Errorf("uninstall gave %v, %v", removed, err)
	}
	return strings.ReplaceAll(string(text), env.Home, "~"), message, env.Read(program + ".calls")
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestSystemdUnit(t *testing.T) {
	file, message, calls := installOn(t, "linux", "systemctl", 0)
	wantAll(t, file, `ExecStart="/bin/mcptack" "watch" "--home" "~/.mcptack" "--lock" "/a b/100%% \"$$x\" <&>\\" "--webhook-file"`, `Environment="PATH=/opt/node/bin"`)
	wantAll(t, calls, "--user enable --now mcptack-watch.service", "--user disable --now")
	wantAll(t, message, "is running")

	_, message, _ = installOn(t, "linux", "systemctl", 1)
	wantAll(t, message, "is not running", "Start it with: systemctl --user enable --now")
}

func TestLaunchdAgent(t *testing.T) {
	file, _, calls := installOn(t, "darwin", "launchctl", 0)
	var plist struct {
		Arguments []string `xml:"dict>array>string"`
	}
	testkit.Check(t, xml.Unmarshal([]byte(file), &plist))
	want := []string{
		"/bin/mcptack", "watch", "--home", "~/.mcptack", "--lock", awkward,
		"--webhook-file", "~/.mcptack/watch/webhook",
	}
	if diff := cmp.Diff(want, plist.Arguments); diff != "" {
		t.Error(diff)
	}
	wantAll(t, calls, "bootstrap gui/", "bootout gui/")
}

func TestScheduledTask(t *testing.T) {
	file, _, calls := installOn(t, "windows", "schtasks", 0)
	var task struct {
		Arguments string `xml:"Actions>Exec>Arguments"`
	}
	testkit.Check(t, xml.Unmarshal([]byte(strings.Replace(file, "UTF-16", "UTF-8", 1)), &task))
	wantAll(t, task.Arguments, `"--lock" "/a b/100% \"$x\" <&>\\" "--webhook-file"`)
	wantAll(t, calls, "/Create", "/Run", "/Delete")
}

func TestInstallAndBothWaysToUninstall(t *testing.T) {
	env := testkit.New(t)
	standIn(env, "systemctl", 0)
	standIn(env, "launchctl", 0)
	service := watch.Service{Machine: &agent.Machine{Home: env.Home, OS: runtime.GOOS}}
	env.Run("watch", "install").Want(2, "there is no lock")
	env.Run(env.Server(script("One.")).After("pin", "--lock", "team.lock")...).Want(0)

	for _, undo := range [][]string{{"watch", "uninstall"}, {"uninstall", "--yes"}} {
		env.Run("watch", "install", "--lock", "team.lock", "--every", "1h").Want(0, "is running")
		wantAll(t, env.Read(service.File()), env.Path("team.lock"), env.Path("~/.mcptack/bin/mcptack"), "1h")
		env.Vars["CLAUDECODE"] = "1"
		env.Run(undo...).Want(2, "agent's shell")
		delete(env.Vars, "CLAUDECODE")
		env.Run(undo...).Want(0, "Stopped watch")
		if left, _ := os.ReadDir(env.Home); len(left) != 1 || service.Installed() {
			t.Errorf("the home folder holds %v, want .mcptack alone", left)
		}
	}
	env.Run("watch", "uninstall").Want(0, "not installed")
}
