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
		Short: "Watch the guard stop a change, in a temporary folder",
		Long: "Approve a built-in server, let it change, and watch the real guard refuse it. " +
			"Nothing of yours is read or written.",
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
