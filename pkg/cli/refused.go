package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refusal is a command or flag of github/gh-aw that this program does not have.
type refusal struct {
	// command is a path of commands, and name a subcommand of it or, after "--", one of its flags with any shorthand.
	command, name, instead string
}

func refusals() []refusal {
	const (
		pullRequest = `commit the changes on a branch, and run "gh pr create"`
		trial       = `compile with --staged, or with --dry-run --emit, which preview every write; then push a branch and use "gh aw run --ref BRANCH"`
		dependabot  = `write .github/dependabot.yml yourself; its github-actions ecosystem covers the locks`
		completion  = `load the output of "gh aw completion bash" (or zsh, fish, powershell) in your shell's profile`
		elsewhere   = `clone that repository, and run this there`
	)
	return []refusal{
		{"", "add-wizard", `use "gh aw add", then "gh secret set" for the engine's key`},
		{"", "deploy", `clone the repository, run "gh aw add" there, then "gh pr create"`},
		{"", "secrets", `use "gh secret set" and "gh secret list"; the gh-aw-manifest line of each lock names the secrets that it reads`},
		{"", "domains", `the allowed domains are under "network" in the GH_AW_PLAN of each lock; "gh aw audit" shows what a run reached`},
		{"", "trial", trial},
		{"", "forecast", `"gh aw logs" reports the tokens and costs of past runs`},
		{"", "outcomes", `"gh aw audit RUN" lists what a run created`},
		{"", "hash-frontmatter", `the first line of each lock has the hash, and "gh aw status" says whether it is current`},
		{"", "pr", `use "gh pr checkout" and "gh pr create"`},
		{"", "project", `use "gh project create"`},
		{"", "env", `use "gh variable set" and "gh variable list"`},
		{"", "experiments", `"gh aw audit RUN" shows a run's variants`},
		{"mcp", "add", `write the server under "mcp-servers" in the workflow, then check it with "gh aw mcp inspect WORKFLOW"`},
		{"mcp", "list-tools", `use "gh aw mcp inspect WORKFLOW --server NAME"`},
		{"mcp inspect", "--check-secrets", `use "gh secret list"`},
		{"mcp inspect", "--inspector", `run "npx @modelcontextprotocol/inspector" yourself`},
		{"completion", "install", completion},
		{"completion", "uninstall", "remove the line that loads it from your shell's profile"},
		{"compile", "--trial", trial},
		{"compile", "--logical-repo", trial + `; to work on another repository, set "checkout" and each safe output's "target-repo"`},
		{"compile", "--dependabot", dependabot},
		{"compile", "--force", "compiling always replaces a lock, and writes no dependency file to overwrite; leave it out"},
		{"compile", "--action-mode", "a lock always gets the runtime from an action; choose which with --actions-repo and --action-tag"},
		{"compile", "--gh-aw-ref", "use --action-tag"},
		{"compile", "--actions-lock", "locks are always pinned to commits, which .github/aw/actions-lock.json records; leave it out"},
		{"lint", "--pyflakes", `run "actionlint -pyflakes pyflakes" on the locks yourself`},
		{"init", "--codespaces", `add the GitHub CLI feature, and "gh extension install" as postCreateCommand, to your devcontainer.json`},
		{"init", "--completions", completion},
		{"init", "--create-pull-request", pullRequest},
		{"new", "--interactive i", `use "gh aw new NAME" and edit the file, or ask a coding agent after "gh aw init"`},
		{"add", "--create-pull-request", pullRequest},
		{"add", "--pr", pullRequest},
		{"update", "--create-pull-request", pullRequest},
		{"update", "--pr", pullRequest},
		{"update", "--repo r", elsewhere},
		{"upgrade", "--create-pull-request", pullRequest},
		{"upgrade", "--audit", `it checked gh-aw's own Go modules; use "govulncheck -mode binary" on the program`},
		{"upgrade", "--json j", `it belonged to --audit; "gh aw compile --json" reports on the workflows`},
		{"upgrade", "--pre-releases", `this never replaces the program; use "gh extension install OWNER/gh-aw --pin TAG --force"`},
		{"run", "--push", `run "gh aw compile", then commit and push with git`},
		{"run", "--approve", `use "gh aw compile --approve", then commit and push`},
		{"run", "--engine e", `set "engine" in the workflow, compile and push`},
		{"run", "--auto-merge-prs", `set "auto-merge: true" under create-pull-request, or use "gh pr merge --auto"`},
		{"list", "--repo r", `use "gh workflow list --repo", or ` + elsewhere},
		{"list", "--path", "use --dir"},
	}
}

// refuse makes each refusal answer by its name, where cobra would only call it unknown. One that the program has since gained is left alone.
func refuse(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	commands := map[string]*cobra.Command{}
	var index func(string, *cobra.Command)
	index = func(path string, cmd *cobra.Command) {
		commands[strings.TrimSpace(path)] = cmd
		for _, child := range cmd.Commands() {
			index(path+" "+child.Name(), child)
		}
	}
	index("", root)
	// Cobra would answer a shell that it does not know with help on standard output, and success.
	commands["completion"].RunE = func(*cobra.Command, []string) error {
		return errors.New("completion takes bash, zsh, fish or powershell")
	}
	commands["completion"].Args = cobra.ArbitraryArgs
	for _, r := range refusals() {
		parent, words := commands[r.command], strings.Fields(r.name)
		failure := func() error {
			return fmt.Errorf("%s is not supported: %s", strings.TrimSpace(r.command+" "+words[0]), r.instead)
		}
		switch flag, isFlag := strings.CutPrefix(words[0], "--"); {
		case isFlag && parent.Flags().Lookup(flag) == nil:
			parent.Flags().AddFlag(&pflag.Flag{Name: flag, Shorthand: firstOf(words[1:]), Value: refusedFlag(failure), NoOptDefVal: "true", Hidden: true})
		case !isFlag && commands[strings.TrimSpace(r.command+" "+r.name)] == nil:
			parent.AddCommand(&cobra.Command{Use: r.name, Hidden: true, DisableFlagParsing: true, RunE: func(*cobra.Command, []string) error { return failure() }})
		}
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
			if failure, refused := invalid.GetFlag().Value.(refusedFlag); refused {
				return failure()
			}
		} else if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown {
			return fmt.Errorf(`%w; "%s --help" lists the flags`, err, cmd.CommandPath())
		}
		return err
	})
}

// refusedFlag is a flag that fails when it is given, unless to turn it off.
type refusedFlag func() error

func (f refusedFlag) Set(value string) error {
	if value == "false" {
		return nil
	}
	return f()
}

func (refusedFlag) String() string { return "" }
func (refusedFlag) Type() string   { return "bool" }
