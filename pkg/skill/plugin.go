package skill

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/git"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

// PluginVariable tells [FetchPlugin] which plugin to get, and FolderVariable where to put it.
const (
	PluginVariable = "GH_AW_PLUGIN"
	FolderVariable = "GH_AW_PLUGIN_DIR"
)

// PluginFolder returns where a workflow's i-th plugin goes.
func PluginFolder(i int) string { return fmt.Sprint(job.Dir, "/plugins/", i) }

// Plugin is one item of "plugins": a bundle of skills, sub-agents and hooks that the engine loads itself.
type Plugin struct {
	decode.Origin
	credential.Source
	Name string `yaml:"plugin" aw:"short,required" doc:"owner/repo@ref, or owner/repo/path@ref."`
}

// Check implements [decode.Checker].
func (p *Plugin) Check(diags *diag.List) {
	if at, err := parse(p.Name); err != nil || at.ref == "" {
		diags.Errorf(p.At("plugin"), "%q does not name a plugin and its version", p.Name).Fix("write owner/repo@ref or owner/repo/path@ref")
	}
}

// Repository returns the owner/name that holds the plugin.
func (p *Plugin) Repository() string {
	at, _ := parse(p.Name) // Check has reported any fault.
	return at.repo
}

// Newest returns each plugin once. Imports may name one at several releases of a major version, and the highest is kept.
func Newest(plugins []Plugin, diags *diag.List) (kept []Plugin) {
	for _, p := range plugins {
		name, ref, _ := strings.Cut(p.Name, "@")
		i := slices.IndexFunc(kept, func(other Plugin) bool { return strings.HasPrefix(other.Name, name+"@") })
		if i < 0 {
			kept = append(kept, p)
		} else if earlier := kept[i].Name[len(name)+1:]; earlier != ref && (!semver.IsValid(ref) || semver.Major(ref) != semver.Major(earlier)) {
			diags.Errorf(p.At("plugin"), "the plugin %s is named at both %s and %s", name, earlier, ref).Fix("name the same version everywhere")
		} else if semver.Compare(ref, earlier) > 0 {
			kept[i] = p
		}
	}
	return kept
}

// FetchPlugin is the phase that gets one plugin. It runs in the agent's job, since an artifact would drop its programs' modes.
func FetchPlugin(ctx context.Context, j *job.Job) error {
	name, target := strings.TrimSpace(j.Getenv(PluginVariable)), j.Getenv(FolderVariable)
	err := fetch(ctx, j, name, func(repo git.Repo, at location, _ []string) error {
		if err := checkOut(ctx, repo, at.folder); err != nil {
			return err
		}
		return os.CopyFS(target, os.DirFS(filepath.Join(repo.Dir, at.folder)))
	})
	if err != nil {
		return fmt.Errorf("fetching the plugin %s: %w", name, err)
	}
	return nil
}
