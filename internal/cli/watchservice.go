package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/agent"
	"github.com/mcptack/mcptack/internal/approve/watch"
	"github.com/mcptack/mcptack/internal/protect/install"
	"github.com/mcptack/mcptack/internal/ui/escape"
)

func (a *app) watchInstallCommand() *cobra.Command {
	var f watchSettings
	var configs, skip []string
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Run watch whenever you are logged in, as a systemd user unit, launchd agent or scheduled task",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, _, err := f.resolve(cmd); err != nil {
				return err
			}
			service, err := a.service()
			if err != nil {
				return err
			}
			service.Webhook = strings.TrimSpace(f.webhook)
			service.Flags = []string{"--every", f.every}
			if f.reguard {
				service.Flags = append(service.Flags, "--reguard")
			}
			for _, name := range skip {
				service.Flags = append(service.Flags, "--skip", name)
			}
			if err := service.AddFiles(string(f.lock), configs); err != nil {
				return err
			}
			binary, err := install.FindBinary(service.Machine, service.Home)
			if err := errors.Join(err, binary.Place()); err != nil {
				return err
			}
			service.Binary = binary.Path
			return a.installService(service)
		},
	}
	f.register(cmd)
	cmd.Flags().StringArrayVar(&configs, "config", nil,
		"watch the servers of this client config `FILE` (default: those found on this machine)")
	cmd.Flags().StringArrayVar(&skip, "skip", nil, "leave this `SERVER` out")
	return cmd
}

func (a *app) watchUninstallCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall",
		Short: "Stop watch, and remove what watch install wrote",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			service, err := a.service()
			if err != nil {
				return err
			}
			removed, err := service.Uninstall()
			if removed {
				file := service.Machine.Short(service.File())
				fmt.Fprintf(a.stdout, "Stopped watch, and removed %s.\n", escape.Line(file))
			} else if err == nil {
				fmt.Fprintln(a.stdout, "watch is not installed.")
			}
			return err
		},
	}
}

// service refuses in an agent's shell: to replace or remove the service would silence it.
func (a *app) service() (watch.Service, error) {
	if err := a.audience.RefuseAgent("nothing was changed"); err != nil {
		return watch.Service{}, err
	}
	m, err := agent.ThisMachine()
	if err != nil {
		return watch.Service{}, err
	}
	home, err := a.home()
	return watch.Service{Machine: m, Home: home}, err
}

func (a *app) installService(service watch.Service) error {
	message, err := service.Install()
	if err == nil {
		fmt.Fprintln(a.stdout, escape.Line(message))
	}
	return err
}
