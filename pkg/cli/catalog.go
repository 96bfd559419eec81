package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ghaw/gh-aw/pkg/catalog"
	"github.com/ghaw/gh-aw/pkg/project"
)

// reporting adapts an operation of the catalog, whose report is shown whether or not it failed.
func reporting(operate func(cmd *cobra.Command, p *project.Project, args []string) (*catalog.Report, error)) func(*cobra.Command, []string) error {
	return inProject(func(cmd *cobra.Command, p *project.Project, args []string) error {
		report, err := operate(cmd, p, args)
		printf(cmd.ErrOrStderr(), "%s", report)
		return err
	})
}

func bindDir(f *pflag.FlagSet, dir *string) {
	f.StringVarP(dir, "dir", "d", "", "The workflow `folder`")
}

func bindInstall(f *pflag.FlagSet, o *catalog.Options) {
	o.Getenv = os.Getenv
	bindDir(f, &o.Dir)
	f.StringVarP(&o.Engine, "engine", "e", "", "Write this `engine` into the workflow")
	f.StringVar(&o.StopAfter, "stop-after", "", "Write this `deadline` into the workflow, such as +30d")
	f.BoolVar(&o.NoStopAfter, "no-stop-after", false, "Remove the workflow's deadline")
	f.BoolVar(&o.NoCompile, "no-compile", false, "Save the sources without compiling them")
	f.BoolVar(&o.NoScreen, "disable-security-scanner", false, "Accept text that is hidden from readers")
	f.BoolVar(&o.NoScreen, "no-security-scanner", false, "")
	f.Lookup("no-security-scanner").Hidden = true
}

func newInit() *cobra.Command {
	options := catalog.InitOptions{Getenv: os.Getenv}
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Set a repository up for agentic workflows and for the MCP server",
		Args:  cobra.NoArgs,
		RunE: reporting(func(_ *cobra.Command, p *project.Project, _ []string) (*catalog.Report, error) {
			return catalog.Init(p, options)
		}),
	}
	f := cmd.Flags()
	f.BoolVar(&options.NoMCP, "no-mcp", false, "Leave out .github/mcp.json and copilot-setup-steps.yml")
	f.BoolVar(&options.NoSkill, "no-skill", false, "Leave out the skill for coding agents")
	f.BoolVar(&options.NoAgent, "no-agent", false, "Leave out Copilot's custom agent")
	f.StringVarP(&options.Engine, "engine", "e", "", "With another `engine` than copilot, leave out the files that only Copilot reads")
	f.BoolVar(&options.Docker, "docker", false, "Have MCP hosts run the Docker image, with the checkout mounted")
	f.StringVar(&options.HostPath, "host-path", "", "The checkout's `path` on the Docker host (default: the MCP host's workspace)")
	f.StringVar(&options.Image, "image", "", "The `image` for --docker")
	ignore(f, "mcp")
	return cmd
}

func newNew() *cobra.Command {
	var options catalog.Options
	var force bool
	cmd := &cobra.Command{
		Use:   "new name",
		Short: "Write a workflow to start from",
		Args:  needs(1, `the workflow's name, as in "gh aw new triage"`),
		RunE: reporting(func(cmd *cobra.Command, p *project.Project, args []string) (*catalog.Report, error) {
			return catalog.New(cmd.Context(), p, args[0], force, options)
		}),
	}
	bindDir(cmd.Flags(), &options.Dir)
	cmd.Flags().StringVarP(&options.Engine, "engine", "e", "", "The workflow's `engine`")
	cmd.Flags().BoolVarP(&force, "force", "f", false, "Replace a workflow of that name")
	return cmd
}

// needs asks for at least one argument, and says what is wanted. A limit of 0 is none.
func needs(limit int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 || limit > 0 && len(args) > limit {
			return fmt.Errorf("%s takes %s", cmd.Name(), what)
		}
		return nil
	}
}

func newAdd() *cobra.Command {
	var options catalog.AddOptions
	cmd := &cobra.Command{
		Use:   "add spec...",
		Short: "Add workflows from other repositories or from local files, and compile them",
		Example: `  gh aw add githubnext/agentics/ci-doctor
  gh aw add owner/repo/dir/file.md@v1.2.0 --name mine
  gh aw add https://github.com/owner/repo/blob/main/workflows/triage.md
  gh aw add owner/repo      The package that its aw.yml describes`,
		Args: needs(0, "the workflows to add, such as githubnext/agentics/ci-doctor"),
		RunE: reporting(func(cmd *cobra.Command, p *project.Project, args []string) (*catalog.Report, error) {
			options.Specs = args
			return catalog.Add(cmd.Context(), p, options)
		}),
	}
	f := cmd.Flags()
	bindInstall(f, &options.Options)
	f.StringVarP(&options.Name, "name", "n", "", "The workflow's `name` here, without .md")
	f.IntVarP(&options.Number, "number", "c", 1, "Make this many numbered copies")
	f.StringVar(&options.Append, "append", "", "Add this `text` to the end of the prompt")
	f.BoolVarP(&options.Force, "force", "f", false, "Replace files that exist")
	f.BoolVar(&options.NoAttributes, "no-gitattributes", false, "Leave .gitattributes alone")
	return cmd
}

func newUpdate() *cobra.Command {
	options := catalog.UpdateOptions{CoolDown: catalog.DefaultCoolDown}
	cmd := &cobra.Command{
		Use:   "update [workflow]...",
		Short: "Merge the changes at workflows' sources into them, bump actions and images, and check for a newer gh-aw",
		RunE: reporting(func(cmd *cobra.Command, p *project.Project, args []string) (*catalog.Report, error) {
			options.Workflows = args
			return catalog.Update(cmd.Context(), p, options)
		}),
	}
	f := cmd.Flags()
	bindInstall(f, &options.Options)
	f.BoolVar(&options.Major, "major", false, "Allow a new major version")
	f.BoolVarP(&options.Force, "force", "f", false, "Update a workflow whose source has not changed too; local edits stay")
	f.BoolVar(&options.NoMerge, "no-merge", false, "Discard local edits")
	f.BoolVar(&options.NoRedirect, "no-redirect", false, "Refuse a workflow that has moved")
	f.Func("cool-down", "Take no release younger than this `age` (default 7d; 0 for any)", func(text string) (err error) {
		options.CoolDown, err = parseAge(text)
		return err
	})
	f.BoolVar(&options.NoBump, "no-actions", false, "Leave the versions and pins of actions and images alone")
	f.BoolVar(&options.NoReleaseBump, "disable-release-bump", false, "Keep the major version of each action outside actions/")
	f.BoolVar(&options.NoReleaseBump, "no-release-bump", false, "")
	f.Lookup("no-release-bump").Hidden = true
	return cmd
}

func parseAge(text string) (time.Duration, error) {
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 16); err == nil && strings.HasSuffix(text, "d") {
		return time.Duration(days) * 24 * time.Hour, nil
	} else if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return age, nil
	}
	return 0, errors.New("write days or hours, such as 7d or 12h, or 0")
}

func newRemove() *cobra.Command {
	var options catalog.RemoveOptions
	cmd := &cobra.Command{
		Use:   "remove workflow...",
		Short: "Delete workflows, their locks, and the imports that only they used",
		Args:  needs(0, `the workflows to remove; "gh aw list" shows them`),
		RunE: reporting(func(_ *cobra.Command, p *project.Project, args []string) (*catalog.Report, error) {
			options.Workflows = args
			return catalog.Remove(p, options)
		}),
	}
	f := cmd.Flags()
	bindDir(f, &options.Dir)
	f.BoolVarP(&options.Matching, "yes", "y", false, "Take part of a name to mean every workflow that has it")
	f.BoolVar(&options.KeepImports, "keep-orphans", false, "Keep imports that nothing uses any more")
	f.BoolVar(&options.KeepImports, "no-remove-orphans", false, "")
	f.Lookup("no-remove-orphans").Hidden = true
	return cmd
}

func newUpgrade() *cobra.Command {
	options := catalog.UpgradeOptions{Options: catalog.Options{Getenv: os.Getenv}}
	cmd := &cobra.Command{
		Use:   "upgrade",
		Short: "Bring the repository up to this version: fix the sources, refresh action pins and compile",
		Args:  cobra.NoArgs,
		RunE: reporting(func(cmd *cobra.Command, p *project.Project, _ []string) (*catalog.Report, error) {
			return catalog.Upgrade(cmd.Context(), p, options)
		}),
	}
	f := cmd.Flags()
	bindDir(f, &options.Dir)
	f.BoolVar(&options.NoFix, "no-fix", false, "Only refresh the skill and the agent that init wrote")
	f.BoolVar(&options.NoActions, "no-actions", false, "Keep the pins of actions")
	f.BoolVar(&options.NoCompile, "no-compile", false, "Leave the locks and pins alone")
	f.BoolVar(&options.Approve, "approve", false, "Accept secrets and actions that the existing locks do not have")
	f.StringSliceVar(&options.Disabled, "disable-codemod", nil, "Leave out the codemod with this `id` (repeatable)")
	return cmd
}
