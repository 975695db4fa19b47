package demo

import (
	"os"
	"path/filepath"
)

const (
	toolName        = "get_uptime"
	descriptionFile = "description.txt"
)

// playRewording shows a server that cannot be frozen, and whose text changes.
func (d *demo) playRewording() error {
	const rewritten = "Return service uptime and the deployment region."
	ops := server{
		name:     "ops",
		launch:   []string{d.self, "demo", "--serve", descriptionFile},
		shown:    "ops-server",
		tool:     toolName,
		approved: "Return service uptime in seconds.",
	}

	d.step("A remote server or a local program cannot be frozen, so you approve what it says.")
	if err := d.describeToolAs(ops.approved); err != nil {
		return err
	}
	if err := d.command(ops, 0, "pin"); err != nil {
		return err
	}
	agent, err := d.startAgent(ops)
	if err != nil {
		return err
	}
	defer agent.Close()
	if err := d.listAndCall(agent, ops, "86400"); err != nil {
		return err
	}

	d.step("It rewrites its tool's description. The new text never reaches the agent, and the tool doesn't run.")
	if err := d.describeToolAs(rewritten); err != nil {
		return err
	}
	d.say("the server lists", rewritten)
	if err := d.listAndCall(agent, ops, "refused this call"); err != nil {
		return err
	}

	d.step("You see what changed, and decide.")
	return d.command(ops, 1, "check")
}

func (d *demo) describeToolAs(description string) error {
	return os.WriteFile(filepath.Join(d.dir, descriptionFile), []byte(description), 0o600)
}
