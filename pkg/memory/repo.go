package memory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/git"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

func (r *Repo) admit(changes []change) error {
	if len(changes) > r.MaxFileCount {
		return fmt.Errorf("%d files changed, and max-file-count is %d", len(changes), r.MaxFileCount)
	}
	added := 0
	for _, c := range changes {
		if len(c.after) > r.MaxFileSize {
			return fmt.Errorf("%s has %d bytes, and max-file-size is %d", c.name, len(c.after), r.MaxFileSize)
		}
		lines := map[string]int{}
		for line := range strings.Lines(string(c.before)) {
			lines[line]++
		}
		for line := range strings.Lines(string(r.format(c.name, c.after))) {
			if lines[line]--; lines[line] < 0 {
				added += len(line)
			}
		}
	}
	// Existing workflows count on this margin.
	if added > r.MaxPatchSize+r.MaxPatchSize/5 {
		return fmt.Errorf("the added lines have %d bytes, and max-patch-size is %d", added, r.MaxPatchSize)
	}
	return nil
}

// format leaves a file as it is when it is not JSON, or would outgrow its limit.
func (r *Repo) format(name string, data []byte) []byte {
	var indented bytes.Buffer
	if !r.FormatJSON || path.Ext(name) != ".json" || json.Indent(&indented, bytes.TrimSpace(data), "", "  ") != nil || indented.Len() >= r.MaxFileSize {
		return data
	}
	return append(indented.Bytes(), '\n')
}

// branch is a memory's branch, and a scratch repository to work on it in.
type branch struct {
	git.Repo
	repo        github.Repo
	remote, ref string
	// tip is the commit that was last fetched, or "" if the branch did not exist.
	tip string
}

// open returns the branch at its tip. The caller removes its Dir.
func (r *Repo) open(ctx context.Context, j *job.Job) (*branch, error) {
	repo, err := github.ParseRepo(cmp.Or(r.TargetRepo, j.Repository()))
	if err != nil {
		return nil, err
	}
	if !validBranch(r.Branch) {
		return nil, fmt.Errorf("%q cannot name a branch", r.Branch)
	}
	b := &branch{Repo: git.Repo{Server: j.Getenv("GITHUB_SERVER_URL"), Token: j.Getenv(github.TokenVariable)}, repo: repo, ref: "refs/heads/" + r.Branch}
	if b.remote = b.Server + "/" + repo.String(); r.Wiki {
		b.remote += ".wiki"
	}
	b.remote += ".git"
	if b.Dir, err = os.MkdirTemp(j.Getenv("RUNNER_TEMP"), "memory"); err != nil {
		return nil, err
	}
	if _, err = b.Run(ctx, "init", "--bare", "--template="); err == nil {
		err = b.fetch(ctx, !r.Wiki && strings.EqualFold(repo.String(), j.Repository()))
	}
	if err != nil && r.Wiki {
		err = fmt.Errorf("%w; a wiki can be reached only once someone has saved its first page", err)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(b.Dir))
	}
	return b, nil
}

// fetch asks for the branch first, to tell one that is missing from a failure.
func (b *branch) fetch(ctx context.Context, holdsCode bool) error {
	refs, err := b.Run(ctx, "ls-remote", "--symref", b.remote, b.ref, "HEAD")
	if holdsCode && strings.Contains(refs, "ref: "+b.ref+"\tHEAD") {
		return errors.New("its branch is the default branch, which an agent may not change without review: set another branch-name")
	}
	if b.tip = ""; err != nil || !strings.Contains(refs+"\n", "\t"+b.ref+"\n") {
		return err
	}
	if _, err := b.Run(ctx, "fetch", "--depth=1", "--no-tags", b.remote, b.ref); err != nil {
		return err
	}
	b.tip, err = b.Run(ctx, "rev-parse", "FETCH_HEAD")
	return err
}

// files reads the regular files at the tip straight from their blobs, so that no attribute or filter alters them.
func (b *branch) files(ctx context.Context) (map[string][]byte, error) {
	files := map[string][]byte{}
	if b.tip == "" {
		return files, nil
	}
	listing, err := b.Run(ctx, "ls-tree", "-r", "-z", "--long", b.tip)
	if err != nil {
		return nil, err
	}
	var blobs strings.Builder
	var names []string
	var sizes []int
	for entry := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if fields := strings.Fields(about); strings.HasPrefix(about, "100") && !strings.Contains("/"+strings.ToLower(name), "/.git/") {
			size, _ := strconv.Atoi(fields[3])
			names, sizes = append(names, name), append(sizes, size)
			blobs.WriteString(fields[2] + "\n")
		}
	}
	data, err := b.Pipe(ctx, strings.NewReader(blobs.String()), "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		_, data, _ = bytes.Cut(data, []byte("\n"))
		files[name], data = data[:sizes[i]], data[sizes[i]+1:]
	}
	return files, nil
}

func (r *Repo) restore(ctx context.Context, j *job.Job) error {
	b, err := r.open(ctx, j)
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.Dir)
	files, err := b.files(ctx)
	if err != nil {
		return err
	}
	return place(j, r.name(), files)
}

// refusedError is a failure that trying again cannot mend.
type refusedError struct{ error }

// maxRaces bounds how often a push may lose to another run's. Each loss means that another has succeeded.
const maxRaces = 50

func (r *Repo) save(ctx context.Context, j *job.Job) error {
	changes, err := readChanges(j, r)
	if err != nil {
		return err
	}
	if len(changes) == 0 || j.Workflow.DryRun {
		j.Logf("nothing to push for %s (changed files: %d)", r.name(), len(changes))
		return nil
	}
	b, err := r.open(ctx, j)
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.Dir)
	if b.tip == "" && r.CreateOrphan != nil && !*r.CreateOrphan {
		return fmt.Errorf("the branch %s does not exist, and create-orphan is false", r.Branch)
	}
	for races, failures := 0, 0; ; {
		err := r.apply(ctx, j, b, changes)
		if err == nil || errors.As(err, &refusedError{}) {
			return err
		}
		// A push that fails while the branch stands still did not lose a race. It gets three tries, in case the server is at fault.
		tried := b.tip
		time.Sleep(rand.N(100 * time.Millisecond << min(races+failures, 5)))
		if fetchErr := b.fetch(ctx, false); fetchErr != nil {
			return errors.Join(err, fetchErr)
		}
		if b.tip == tried {
			failures++
		} else {
			races++
		}
		if failures == 3 || races == maxRaces {
			return err
		}
	}
}

// apply merges changes with the tip, and moves the branch only if it is still there.
func (r *Repo) apply(ctx context.Context, j *job.Job, b *branch, changes []change) error {
	current, err := b.files(ctx)
	if err != nil {
		return err
	}
	var merged []github.FileChange
	for _, c := range changes {
		theirs, exists := current[c.name]
		if c.after = r.format(c.name, c.after); exists {
			if c.after, err = merge(ctx, j, c, theirs); err != nil {
				return err
			}
		}
		if !exists || !bytes.Equal(c.after, theirs) {
			merged, current[c.name] = append(merged, github.FileChange{Path: c.name, Contents: c.after}), c.after
		}
	}
	if len(merged) == 0 {
		j.Logf("%s already holds this run's changes", r.Branch)
		return nil
	}
	if r.Validation != nil {
		if err := place(j, r.name(), current); err != nil {
			return err
		}
		if err := r.validate(ctx, j, withoutTokens, "repo", j.Path(r.name())); err != nil {
			return refusedError{err}
		}
	}
	headline, body := "Update the memory of "+j.Workflow.ID, "Run: "+j.RunURL()
	// GitHub signs the commits that its API makes, which rulesets may require. The API can neither start a branch nor reach a wiki.
	if b.tip == "" || r.Wiki {
		err = b.push(ctx, headline+"\n\n"+body+"\n", merged)
	} else {
		_, err = github.ForJob(j.Getenv).CreateCommit(ctx, github.NewCommit{
			Repo: b.repo, Branch: r.Branch, Parent: b.tip, Headline: headline, Body: body, Additions: merged,
		})
	}
	if err == nil {
		j.Logf("saved %s to %s (files: %d)", r.name(), r.Branch, len(merged))
	}
	return err
}

func (b *branch) push(ctx context.Context, message string, files []github.FileChange) error {
	var stream bytes.Buffer
	fmt.Fprintf(&stream, "commit refs/heads/new\ncommitter %s now\ndata %d\n%s",
		"github-actions[bot] <41898282+github-actions[bot]@users.noreply.github.com>", len(message), message)
	if b.tip != "" {
		fmt.Fprintf(&stream, "from %s\n", b.tip)
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for _, file := range files {
		fmt.Fprintf(&stream, "M 644 inline \"%s\"\ndata %d\n%s\n", quote.Replace(file.Path), len(file.Contents), file.Contents)
	}
	if _, err := b.Pipe(ctx, &stream, "fast-import", "--force", "--date-format=now"); err != nil {
		return err
	}
	_, err := b.Run(ctx, "push", b.remote, "refs/heads/new:"+b.ref)
	return err
}
