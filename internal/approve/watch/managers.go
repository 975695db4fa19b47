package watch

import (
	"cmp"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/store"
	"github.com/mcptack/mcptack/internal/text/textfile"
)

const (
	serviceName = "mcptack-watch"
	description = "Watch pinned MCP servers for changes"
)

// between returns what stands between two marks, or "".
func between(text, opening, closing string) string {
	_, rest, _ := strings.Cut(text, opening)
	if inner, _, found := strings.Cut(rest, closing); found {
		return inner
	}
	return ""
}

func systemd(m *agent.Machine) manager {
	const unit = serviceName + ".service"
	settings := cmp.Or(m.Getenv("XDG_CONFIG_HOME"), filepath.Join(m.Home, ".config"))
	return manager{
		kind:   "systemd user unit",
		file:   filepath.Join(settings, "systemd", "user", unit),
		render: systemdUnit,
		start:  [][]string{{"systemctl", "--user", "daemon-reload"}, {"systemctl", "--user", "enable", "--now", unit}},
		stop:   [][]string{{"systemctl", "--user", "disable", "--now", unit}},
		link:   filepath.Join(settings, "systemd", "user", "default.target.wants", unit),
		program: func(text string) string {
			unquote := strings.NewReplacer(`\\`, `\`, `\"`, `"`, "%%", "%")
			return unquote.Replace(between(text, `ExecStart="`, `" "watch"`))
		},
	}
}

func systemdUnit(argv []string, dir, path string) []byte {
	quote := func(word string) string {
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(word) + `"`
	}
	command := quote(argv[0]) // the only word in which $ means nothing
	for _, word := range argv[1:] {
		command += " " + strings.ReplaceAll(quote(word), "$", "$$")
	}
	return fmt.Appendf(nil, `# Written by mcptack watch install. Remove it with mcptack watch uninstall.
[Unit]
Description=%s

[Service]
ExecStart=%s
WorkingDirectory=%s
Environment=%s
Restart=on-failure
RestartSec=60
Nice=10

[Install]
WantedBy=default.target
`, description, command, strings.ReplaceAll(dir, "%", "%%"), quote("PATH="+path))
}

const launchdLabel = "io.github.mcptack.watch"

func launchd(m *agent.Machine) manager {
	domain := fmt.Sprintf("gui/%d", os.Getuid())
	file := filepath.Join(m.Home, "Library", "LaunchAgents", launchdLabel+".plist")
	return manager{
		kind: "launchd agent", file: file, render: launchdAgent,
		start: [][]string{{"launchctl", "bootstrap", domain, file}},
		stop:  [][]string{{"launchctl", "bootout", domain + "/" + launchdLabel}},
		program: func(text string) string {
			return html.UnescapeString(between(text, "<array>\n    <string>", "</string>"))
		},
	}
}

func launchdAgent(argv []string, dir, path string) []byte {
	var arguments strings.Builder
	for _, word := range argv {
		fmt.Fprintf(&arguments, "    <string>%s</string>\n", html.EscapeString(word))
	}
	return fmt.Appendf(nil, `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>%s</string>
  <key>ProgramArguments</key>
  <array>
%s  </array>
  <key>WorkingDirectory</key><string>%s</string>
  <key>EnvironmentVariables</key><dict><key>PATH</key><string>%s</string></dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>60</integer>
  <key>ProcessType</key><string>Background</string>
</dict>
</plist>
`, launchdLabel, arguments.String(), html.EscapeString(dir), html.EscapeString(path))
}

func taskScheduler(home store.Home) manager {
	file := home.Path("watch", serviceName+".xml")
	return manager{
		kind: "scheduled task", file: file, render: scheduledTask,
		start: [][]string{
			{"schtasks", "/Create", "/F", "/TN", serviceName, "/XML", file},
			{"schtasks", "/Run", "/TN", serviceName},
		},
		stop: [][]string{
			{"schtasks", "/End", "/TN", serviceName},
			{"schtasks", "/Delete", "/F", "/TN", serviceName},
		},
		program: func(text string) string { return between(html.UnescapeString(text), `--headless "`, `"`) },
	}
}

// scheduledTask runs under conhost, which keeps a console window from opening. A task has its user's PATH already.
func scheduledTask(argv []string, dir, _ string) []byte {
	arguments := "--headless"
	for _, word := range argv {
		arguments += " " + quoteForWindows(word)
	}
	user := strings.TrimPrefix(os.Getenv("USERDOMAIN")+`\`+os.Getenv("USERNAME"), `\`)
	return textfile.Encoding{BOM: true, UTF16: true}.Encode(fmt.Appendf(nil, `<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>%s</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>%s</UserId></LogonTrigger></Triggers>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <RestartOnFailure><Interval>PT1M</Interval><Count>10</Count></RestartOnFailure>
  </Settings>
  <Actions>
    <Exec>
      <Command>conhost.exe</Command>
      <Arguments>%s</Arguments>
      <WorkingDirectory>%s</WorkingDirectory>
    </Exec>
  </Actions>
</Task>
`, description, html.EscapeString(user), html.EscapeString(arguments), html.EscapeString(dir)))
}

// quoteForWindows doubles the backslashes before each quote, the closing one included.
func quoteForWindows(word string) string {
	pieces := strings.Split(word, `"`)
	for i, piece := range pieces {
		pieces[i] += piece[len(strings.TrimRight(piece, `\`)):]
	}
	return `"` + strings.Join(pieces, `\"`) + `"`
}
