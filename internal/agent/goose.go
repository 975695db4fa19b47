package agent

import "time"

var goose = Agent{
	ID: "goose", Title: "Goose",
	userFiles: func(m *Machine) []string {
		if m.OS == "windows" {
			return []string{m.app("Block/goose/config/config.yaml")}
		}
		return []string{m.xdg("goose/config.yaml")}
	},
	tables:      [][]string{{"extensions"}},
	timeoutUnit: time.Second,
	format:      format{command: "cmd", env: "envs", url: "uri", http: "streamable_http"},
}
