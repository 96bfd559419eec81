package outputs

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Protection is the policy for protected files.
type Protection struct {
	Policy  string `json:"policy,omitempty" aw:"short,enum=blocked|fallback-to-issue|request-review|allowed,expr" doc:"Refuse (default), open an issue instead, flag the pull request for review, or allow."`
	Exclude List   `json:"exclude,omitempty" doc:"What is not protected: file names, paths, folders ending in /, and globs starting with /."`
}

// covers reports whether a change to a file could alter what is installed, who reviews, or what an agent or CI does.
func (p Protection) covers(file string) bool {
	const (
		anywhere = " package.json package-lock.json yarn.lock pnpm-lock.yaml npm-shrinkwrap.json bun.lock bun.lockb bunfig.toml deno.json deno.jsonc deno.lock" +
			" go.mod go.sum requirements.txt pipfile pipfile.lock pyproject.toml setup.py setup.cfg uv.lock gemfile gemfile.lock pom.xml build.gradle" +
			" build.gradle.kts settings.gradle settings.gradle.kts gradle.properties mix.exs mix.lock stack.yaml stack.yaml.lock global.json nuget.config" +
			" directory.packages.props codeowners design.md agents.md claude.md gemini.md .gitmodules .mcp.json "
		atRoot = " readme.md contributing.md security.md code_of_conduct.md" +
			// As links, these would lead tools to a folder that is not protected.
			" .github .agents .claude .codex .copilot .gemini .githooks .husky .vscode .devcontainer "
	)
	// A bare name does not reach into a dot-folder, where any file may be an instruction or a workflow.
	dotted := strings.HasPrefix(file, ".") && strings.Contains(file, "/")
	excluded := slices.ContainsFunc(p.Exclude.with(), func(entry string) bool {
		glob, rooted := strings.CutPrefix(entry, "/")
		return rooted && doublestar.MatchUnvalidated(glob, file) || entry == file || entry == path.Base(file) && !dotted || strings.HasSuffix(entry, "/") && strings.HasPrefix(file, entry)
	})
	if p.Policy == "allowed" || excluded {
		return false
	}
	// A checkout on Windows or macOS does not tell cases apart.
	file = strings.ReplaceAll(strings.ToLower(file), " ", "_")
	return dotted || strings.Contains(anywhere, " "+path.Base(file)+" ") || strings.Contains(atRoot, " "+file+" ")
}
