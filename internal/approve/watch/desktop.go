package watch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"runtime"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/guard"
	"github.com/mcptack/mcptack/internal/store"
)

// desktopPatience is short because a guard's recording waits for it.
const desktopPatience = 5 * time.Second

// ErrNoDesktop marks a notice that was not shown, as happens on a machine with no desktop.
var ErrNoDesktop = errors.New("cannot show a desktop notice")

// Desktop shows notices through the system's own notifications.
type Desktop struct {
	program []string
	// policy is that of the guard which sends them, if one does.
	policy guard.Policy
}

// FindDesktop returns the desktop's channel, or none if notices are switched off or no program can show them.
func FindDesktop() []Channel { return desktopFor("") }

func desktopFor(policy guard.Policy) []Channel {
	if os.Getenv("MCPTACK_NOTIFY") == "off" {
		return nil
	}
	for _, program := range desktopPrograms(runtime.GOOS) {
		if _, err := exec.LookPath(program[0]); err == nil {
			return []Channel{Desktop{program, policy}}
		}
	}
	return nil
}

// The text is handed over as whole arguments, or in variables: never as part of a script.
const (
	titleWord = "{title}"
	bodyWord  = "{body}"

	windowsToast = `$m = [Windows.UI.Notifications.ToastNotificationManager, ` +
		`Windows.UI.Notifications, ContentType = WindowsRuntime]; ` +
		`$x = $m::GetTemplateContent('ToastText02'); $t = $x.GetElementsByTagName('text'); ` +
		`$t.Item(0).InnerText = $env:MCPTACK_TITLE; $t.Item(1).InnerText = $env:MCPTACK_BODY; ` +
		`$m::CreateToastNotifier('{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe')` +
		`.Show([Windows.UI.Notifications.ToastNotification]::new($x))`
)

func desktopPrograms(system string) [][]string {
	switch system {
	case "darwin":
		return [][]string{{
			"osascript",
			"-e", "on run argv",
			"-e", "display notification (item 2 of argv) with title (item 1 of argv)",
			"-e", "end run",
			titleWord, bodyWord,
		}}
	case "windows":
		return [][]string{{"powershell", "-NoProfile", "-NonInteractive", "-Command", windowsToast}}
	}
	const service = "org.freedesktop.Notifications"
	return [][]string{
		{"notify-send", "--app-name=mcptack", "--icon=dialog-warning", "--", titleWord, bodyWord},
		{
			"busctl", "--user", "call", "--", service, "/org/freedesktop/Notifications", service, "Notify",
			"susssasa{sv}i", "mcptack", "0", "dialog-warning", titleWord, bodyWord, "0", "0", "-1",
		},
	}
}

// ID implements Channel.
func (Desktop) ID() string { return "desktop" }

// Send implements Channel.
func (d Desktop) Send(ctx context.Context, notice Notice) error {
	ctx, cancel := context.WithTimeout(ctx, desktopPatience)
	defer cancel()
	body := strings.Join(notice.Lines, "\n")
	cmd := exec.CommandContext(ctx, d.program[0])
	for _, word := range d.program[1:] {
		cmd.Args = append(cmd.Args, strings.NewReplacer(titleWord, notice.Title, bodyWord, body).Replace(word))
	}
	cmd.Env = append(sessionEnvironment(), "MCPTACK_TITLE="+notice.Title, "MCPTACK_BODY="+body)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %s: %w", ErrNoDesktop, d.program[0], err)
	}
	return nil
}

// sessionEnvironment finds the session bus for a guard whose agent stripped the environment.
// Under a borrowed home folder, as in a test, the person's desktop is left alone.
func sessionEnvironment() []string {
	environment := os.Environ()
	if runtime.GOOS != "linux" || os.Getenv("DBUS_SESSION_BUS_ADDRESS")+os.Getenv("XDG_RUNTIME_DIR") != "" {
		return environment
	}
	if account, err := user.Current(); err == nil && account.HomeDir == os.Getenv("HOME") {
		environment = append(environment, "XDG_RUNTIME_DIR=/run/user/"+account.Uid)
	}
	return environment
}

// GuardNotices returns what a guard calls with its news.
// An added tool causes no refusal, so nothing else would tell of it.
func GuardNotices(home store.Home, policy guard.Policy) func(lockID, server string) {
	return func(lockID, server string) {
		if desktop := desktopFor(policy); desktop != nil {
			// A failure is passed over, since many machines have no desktop.
			_ = Announce(context.Background(), home, lockID, []string{server}, desktop...)
		}
	}
}
