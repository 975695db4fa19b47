package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/lab/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var serve string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a bad release being held back and a change being stopped, in a temporary folder",
		Long: "Freeze a built-in package and publish a bad release of it, on loopback. Then let a built-in server " +
			"change, and watch the real guard refuse it. Nothing of yours is read or written.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if serve != "" {
				return demo.Serve(a.stdio(), serve)
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			return demo.Run(ctx, self, a.stdout, styleFor(a.stdout))
		},
	}
	cmd.Flags().StringVar(&serve, "serve", "", "be the demo's server")
	_ = cmd.Flags().MarkHidden("serve")
	return cmd
}
