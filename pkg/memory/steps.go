package memory

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/plan"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// nameVariable tells a phase which memory its step is for. Each has its own step, because each may have its own token.
const nameVariable = "GH_AW_MEMORY"

// archiveDir is where, below the runner's temporary folder, caches wait to be uploaded or saved.
// They travel as archives, since an artifact cannot hold every file name.
const archiveDir = "gh-aw/cache-memory"

// maxNote leaves room for a heading and a footer in a comment of 65,536 characters.
const maxNote = 60000

// Permissions returns what the agent job needs to restore the memories.
func (s *Set) Permissions() permission.Set {
	var scopes []string
	if len(s.Repos) > 0 {
		scopes = append(scopes, permission.Contents)
	}
	if s.Comment != nil {
		scopes = append(scopes, permission.Issues, permission.PullRequests)
	}
	return permission.Reads(scopes...)
}

// RestoreSteps returns the steps that fill the folders, before the workflow's own steps.
func (s *Set) RestoreSteps() (steps []*tree.Node) {
	const phase = "restore-memory"
	for _, c := range s.Caches {
		restore := s.cacheStep("Download", "actions/cache/restore@v5", &c, tree.S("restore-keys", strings.Join(s.prefixes(&c), "\n")))
		steps = append(steps, restore, s.phaseStep("Check", phase, c.name(), ""))
	}
	for _, r := range s.Repos {
		source := credential.Source{Token: r.Token, App: cmp.Or(r.ReadApp, r.App)}.For(r.TargetRepo)
		steps = append(steps, s.tokenSteps("Restore", phase, r.name(), source, permission.Reads(permission.Contents))...)
	}
	if c := s.Comment; c != nil {
		steps = append(steps, s.tokenSteps("Restore", phase, commentName, c.For(c.TargetRepo), permission.Reads(permission.Issues, permission.PullRequests))...)
	}
	return steps
}

// UploadSteps returns the agent job's last steps, which upload the caches that [Pack] archived.
func (s *Set) UploadSteps() (steps []*tree.Node) {
	for _, c := range s.Caches {
		if !c.RestoreOnly {
			steps = append(steps, action("Upload "+c.name(), "actions/upload-artifact@v7",
				tree.S("name", s.context.ArtifactPrefix+c.name()), tree.S("path", "${{ runner.temp }}/"+archiveDir+"/"+c.name()+".tar"),
				tree.F("retention-days", tree.Int(cmp.Or(c.RetentionDays, 1))), tree.F("overwrite", tree.Bool(true))).Placed(c.At()))
		}
	}
	return steps
}

// Job saves memories. It must run only when the agent job has succeeded and threat detection has
// passed, and its steps need gh-aw on PATH.
type Job struct {
	Name        string
	Permissions permission.Set
	Steps       []*tree.Node
	WritesCache bool
	// Staged keeps the job from saving: the next run would take what a preview remembers as done.
	Staged decode.Bool
}

// Jobs returns the jobs that save. None needs a concurrency group, which would cancel waiting runs and lose what they learned.
func (s *Set) Jobs() []Job {
	const phase, download = "save-memory", "actions/download-artifact@v8"
	regardless := tree.String("${{ !cancelled() }}") // One memory over its limit does not cost the others.
	caches := Job{Name: "update_cache_memory", Permissions: permission.Set{}, WritesCache: true, Staged: s.context.Staged}
	for _, c := range s.Caches {
		if c.RestoreOnly {
			continue
		}
		fetch := action("Download "+c.name(), download, tree.S("name", s.context.ArtifactPrefix+c.name()), tree.S("path", "${{ runner.temp }}/"+archiveDir))
		unpack, save := s.phaseStep("Unpack", phase, c.name(), ""), s.cacheStep("Save", "actions/cache/save@v5", &c)
		if len(caches.Steps) > 0 {
			id := "unpack-" + strconv.Itoa(len(caches.Steps))
			fetch, unpack = fetch.With("if", regardless), unpack.With("id", tree.String(id)).With("if", regardless)
			save = save.With("if", tree.String("${{ !cancelled() && steps."+id+".outcome == 'success' }}"))
		}
		caches.Steps = append(caches.Steps, fetch, unpack, save)
	}
	repos := Job{Name: "push_repo_memory", Permissions: permission.Writes(permission.Contents), Staged: s.context.Staged}
	for i, r := range s.Repos {
		source := credential.Source{Token: r.Token, App: cmp.Or(r.WriteApp, r.App)}.For(r.TargetRepo)
		for _, step := range s.tokenSteps("Push", phase, r.name(), source, repos.Permissions) {
			if i > 0 && step.Get("if") == nil {
				step = step.With("if", regardless)
			}
			repos.Steps = append(repos.Steps, step)
		}
	}
	comment := Job{Name: "update_comment_memory", Permissions: permission.Writes(permission.Issues, permission.PullRequests)}
	if s.Comment != nil {
		comment.Steps = s.tokenSteps("Save", phase, commentName, s.Comment.For(s.Comment.TargetRepo), comment.Permissions)
	}
	for _, j := range []*Job{&repos, &comment} {
		if len(j.Steps) > 0 {
			changes := action("Download the agent's output", download, tree.S("name", s.context.ArtifactPrefix+"agent"), tree.S("path", job.Dir))
			j.Steps = slices.Insert(j.Steps, 0, changes)
		}
	}
	return slices.DeleteFunc([]Job{caches, repos, comment}, func(j Job) bool { return len(j.Steps) == 0 })
}

// Saves reports whether [Set.Jobs] has any job.
func (s *Set) Saves() bool {
	return s.Comment != nil || len(s.Repos) > 0 || slices.ContainsFunc(s.Caches, func(c Cache) bool { return !c.RestoreOnly })
}

func action(name, uses string, with ...tree.Field) *tree.Node {
	return tree.Map(tree.S("name", name), tree.S("uses", uses), tree.F("with", tree.Map(with...)))
}

// cacheStep's key names the attempt too, because an entry can never be replaced.
func (s *Set) cacheStep(verb, uses string, c *Cache, with ...tree.Field) *tree.Node {
	key := tree.S("key", s.prefixes(c)[0]+"${{ github.run_id }}-${{ github.run_attempt }}")
	return action(verb+" "+c.name(), uses, append([]tree.Field{tree.S("path", job.Dir+"/"+c.name()), key}, with...)...).Placed(c.At())
}

func (s *Set) tokenSteps(verb, phase, name string, source credential.Source, scopes permission.Set) []*tree.Node {
	token, mint := source.Resolve(strings.ReplaceAll(name, "/", "-")+"-token", scopes, "github.token")
	return tree.List(mint, s.phaseStep(verb, phase, name, token)).Items
}

func (s *Set) phaseStep(verb, phase, name, token string) *tree.Node {
	env := []tree.Field{tree.S(nameVariable, name), tree.S(github.TokenVariable, token)}
	var section plan.Builder
	_ = section.Add(plan.Memory, s) // The compiler reports any error when it adds the same section.
	variables := section.Variables(plan.Memory)
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, tree.S(variable, variables[variable]))
	}
	return tree.Map(tree.S("name", verb+" "+name), tree.S("run", "gh-aw runtime "+phase), tree.F("env", tree.Map(env...)))
}
