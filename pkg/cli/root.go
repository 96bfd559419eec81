// Package cli is the command line: each command binds its flags, calls one operation and presents the result.
// Data goes to standard output and talk to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/heap"
	"github.com/ghaw/gh-aw/pkg/project"
	"github.com/ghaw/gh-aw/pkg/version"
)

// exitStatus is the error of a command that has already said what went wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command that the process's arguments name, and returns the exit status.
func Main() int {
	if ref, tagged := version.Installed(); tagged {
		version.Version = ref
	}
	heap.RaiseFloor()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	err := newRoot().ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "error:", diag.Printable(err.Error()))
		return 1
	}
	return 0
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "gh-aw",
		Short:         "Compile, check and analyse GitHub Agentic Workflows",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "gh aw"},
		Version:       version.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().BoolP("verbose", "v", false, "Say more")
	root.PersistentFlags().Bool("banner", false, "")
	_ = root.PersistentFlags().MarkHidden("banner") // The flag was defined on the line above.
	root.AddCommand(
		newCompile(),
		newValidate(),
		newLint(),
		newStatus(),
		newList(),
		newLogs(),
		newAudit(),
		newAuditDiff(),
		newHealth(),
		newChecks(),
		newDoctor(),
		newMCP(),
		newMCPServer(),
		newRuntime(),
		newFix(),
		newInit(), newNew(), newAdd(), newUpdate(), newRemove(), newUpgrade(),
		newEnable(), newDisable(), newRun(),
		newWorkQueue(),
		newSchema(),
		newVersion(),
	)
	complete(root)
	refuse(root)
	return root
}

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			line := "gh aw version " + version.Version
			if commit := version.Revision(); commit != "" {
				line += " (" + commit + ")"
			}
			printf(cmd.OutOrStdout(), "%s\n", line)
		},
	}
}

func verbose(cmd *cobra.Command) bool {
	on, _ := cmd.Flags().GetBool("verbose")
	return on
}

// inProject adapts a command that works on the checkout around the working folder.
func inProject(run func(cmd *cobra.Command, p *project.Project, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		p, err := project.Open(".")
		if err != nil {
			return err
		}
		defer p.Close()
		return run(cmd, p, args)
	}
}

func firstOf(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
