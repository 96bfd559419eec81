package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/fix"
	"github.com/ghaw/gh-aw/pkg/project"
)

// complete has the shell offer workflows' names to every command whose usage line takes one, and the values of two flags.
func complete(cmd *cobra.Command) {
	if cmd.Flags().Lookup("engine") != nil {
		_ = cmd.RegisterFlagCompletionFunc("engine", cobra.FixedCompletions(engine.IDs(), cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	}
	if cmd.Flags().Lookup("disable-codemod") != nil {
		_ = cmd.RegisterFlagCompletionFunc("disable-codemod", codemodIDs) // As above.
	}
	_, usage, _ := strings.Cut(cmd.Use, " ")
	if usage = strings.TrimPrefix(usage, "["); cmd.ValidArgsFunction == nil &&
		(strings.HasPrefix(usage, "workflow") || strings.HasPrefix(usage, "lock") || strings.HasPrefix(usage, "pattern")) {
		cmd.ValidArgsFunction = workflowNames
	}
	for _, child := range cmd.Commands() {
		complete(child)
	}
}

func codemodIDs(*cobra.Command, []string, string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, codemod := range fix.Codemods() {
		ids = append(ids, codemod.ID)
	}
	return ids, cobra.ShellCompDirectiveNoFileComp
}

func workflowNames(cmd *cobra.Command, args []string, typed string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if strings.Contains(cmd.Use, "|path") && (strings.Contains(typed, "/") || strings.HasPrefix(typed, ".")) {
		return nil, cobra.ShellCompDirectiveDefault
	}
	given, _ := cmd.Flags().GetString("dir") // Not every command has the flag.
	dir, dirErr := project.WorkflowDir(given)
	p, err := project.Open(".")
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	defer p.Close()
	if files, _ := project.Sources(p, dir); dirErr == nil && (len(args) == 0 || strings.HasSuffix(cmd.Use, "...")) {
		for _, file := range files {
			if id := project.ID(file); strings.HasPrefix(id, typed) && !slices.Contains(args, id) && !strings.EqualFold(id, "README") {
				names = append(names, id)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
