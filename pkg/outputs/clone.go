package outputs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/ascii"
	"github.com/ghaw/gh-aw/pkg/git"
	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/sanitize"
)

// clone is a bare, shallow copy of a call's repository. With no work tree, nothing of the agent's is ever run or followed.
type clone struct {
	*call
	git git.Repo
	// refs is the folder that fetched branches go to.
	refs string
	// origin is the clone as it talks to the pull request's repository, when this one talks to a fork.
	origin *clone
}

// withClone gives use an empty clone for as long as it runs.
func (c *call) withClone(use func(*clone) error) error {
	dir, err := os.MkdirTemp(c.job.Getenv("RUNNER_TEMP"), "gh-aw-clone-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	const name, email = "github-actions[bot]", "41898282+github-actions[bot]@users.noreply.github.com"
	r := &clone{call: c, refs: "refs/heads/", git: git.Repo{Dir: dir, Server: c.job.Getenv("GITHUB_SERVER_URL"), Token: c.api.Token(), Env: []string{
		"GIT_DIR=" + dir, "GIT_AUTHOR_NAME=" + name, "GIT_AUTHOR_EMAIL=" + email, "GIT_COMMITTER_NAME=" + name, "GIT_COMMITTER_EMAIL=" + email,
	}}}
	if _, err := r.run("init", "--quiet", "--bare"); err != nil {
		return err
	}
	return use(r)
}

func (r *clone) remote() string { return r.webURL() + ".git" }

// webURL returns the address of the call's repository.
func (c *call) webURL() string { return c.job.Getenv("GITHUB_SERVER_URL") + "/" + c.repo.String() }

func (r *clone) run(args ...string) (string, error) { return r.git.Run(r.ctx, args...) }

// history is how many commits back a patch's starting point is looked for.
const history = 200

// fetch returns the tip of a branch, or "" when there is no such branch.
func (r *clone) fetch(branch string, depth int) (string, error) {
	ref := "refs/heads/" + branch
	if listed, err := r.run("ls-remote", r.remote(), ref); err != nil || !strings.Contains(listed+"\n", "\t"+ref+"\n") {
		return "", err
	}
	if _, err := r.run("fetch", "--quiet", "--no-tags", fmt.Sprint("--depth=", depth), r.remote(), "+"+ref+":"+r.refs+branch); err != nil {
		return "", err
	}
	return r.run("rev-parse", "--verify", r.refs+branch)
}

// reaches reports whether a commit that the agent names is part of a branch. Any other could be a stranger's, from a fork.
func (r *clone) reaches(branch, sha string) bool {
	depths := []int{0, history}
	if r.tool.output.(changer).changes().FullHistory {
		depths = append(depths, math.MaxInt32) // To git, this depth means all.
	}
	for _, depth := range depths {
		if depth > 0 {
			_, _ = r.fetch(branch, depth) // A failure leaves the answer at no.
		}
		if _, err := r.run("merge-base", "--is-ancestor", sha, r.refs+branch); err == nil {
			return true
		}
	}
	return false
}

// series is commits that are ready to publish.
type series struct {
	start string
	// made lists them oldest first, and files is all that the agent changed in them.
	made, files []string
}

func (s series) tip() string {
	if len(s.made) == 0 {
		return s.start
	}
	return s.made[len(s.made)-1]
}

// delivered returns the newest commit of a fetched branch that an earlier attempt made for the call, or "",
// and how many of the patch's commits the branch has with it.
func (r *clone) delivered(branch string) (sha string, count int, err error) {
	newest, err := r.run("log", "-1", "--format=%H %B", "--fixed-strings", "--grep="+r.trailer(), r.refs+branch)
	sha, _, _ = strings.Cut(newest, " ")
	_, place, _ := strings.Cut(newest, r.trailer())
	_, _ = fmt.Sscanf(place, " %d/", &count) // Without a place, none counts.
	return sha, max(count, 0), err
}

// replay makes the patch's commits, but for the first skipped, anew on top of start. Each says its place, so that an interrupted push can go on.
// A merge stays one only if it brings in a commit of the branch base.
func (r *clone) replay(commits []commit, skipped int, start, base, suffix string) (series, error) {
	s := series{start: start}
	if _, err := r.run("read-tree", start); err != nil {
		return s, err
	}
	for i := skipped; i < len(commits); i++ {
		c, trailer := commits[i], fmt.Sprintf("%s %d/%d", r.trailer(), i+1, len(commits))
		if len(c.diff) > 0 {
			if _, err := r.git.Pipe(r.ctx, bytes.NewReader(c.diff), "apply", "--cached", "--3way", "--whitespace=nowarn"); err != nil {
				return s, fmt.Errorf("the patch does not fit: %w", err)
			}
		}
		root, err := r.run("write-tree")
		if err != nil {
			return s, err
		}
		args, before := []string{"commit-tree", "--no-gpg-sign", root, "-p", s.tip()}, s.tip()
		if len(c.parents) == 2 && r.reaches(base, c.parents[1]) {
			// The agent's part in a merge is how it differs from git's own, which fails on a conflict but still names its tree.
			merged, _ := r.run("merge-tree", "--write-tree", "--no-messages", s.tip(), c.parents[1])
			merged, _, _ = strings.Cut(merged, "\n")
			args, before = append(args, "-p", c.parents[1]), cmp.Or(merged, before)
		}
		changed, err := r.run("diff-tree", "-r", "-z", "--no-renames", "--name-only", before, root)
		if err != nil {
			return s, err
		}
		if changed == "" && before == s.tip() {
			continue
		}
		subject, body, _ := strings.Cut(r.policy().Lines(c.message), "\n")
		sha, err := r.git.Pipe(r.ctx, strings.NewReader(paragraphs(cmp.Or(subject, "Update")+suffix, strings.TrimSpace(body), trailer)+"\n"), args...)
		if err != nil {
			return s, err
		}
		s.made, s.files = append(s.made, strings.TrimSpace(string(sha))), append(s.files, splitNUL(changed)...)
	}
	return s, nil
}

func splitNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// push moves a branch. With force it may lose commits.
func (r *clone) push(branch, sha string, force bool) error {
	args := []string{"push", "--quiet", r.remote(), map[bool]string{true: "+"}[force] + sha + ":refs/heads/" + branch}
	_, err := r.run(args...)
	if err != nil && r.origin != nil && strings.Contains(err.Error(), "shallow update") {
		// The fork is behind, and takes the commits that it lacks only with their history.
		if _, err = r.origin.run("fetch", "--quiet", "--no-tags", "--unshallow", r.origin.remote()); err == nil {
			_, err = r.run(args...)
		}
	}
	return err
}

// publish puts a series on a branch and returns the branch's new tip. Unless the branch is fresh, it must be at the series' start.
func (o *Changes) publish(r *clone, s series, branch string, fresh bool) (tip string, err error) {
	if !o.SignedCommits.Or(true) {
		return s.tip(), r.push(branch, s.tip(), fresh)
	}
	tip, err = r.sign(s, branch, fresh)
	if err != nil && (fresh || tip == s.start) {
		r.attempt("pushing without a signature", err)
		return s.tip(), r.push(branch, s.tip(), fresh)
	}
	return tip, err
}

// sign has GitHub make the series' commits, and returns how far the branch got.
func (r *clone) sign(s series, branch string, fresh bool) (tip string, err error) {
	var commits []github.NewCommit
	for _, sha := range s.made {
		described, err := r.describe(sha)
		if err != nil {
			return s.start, err
		}
		commits = append(commits, described)
	}
	if tip = s.start; fresh {
		err = r.push(branch, tip, true)
	}
	for i := 0; i < len(commits) && err == nil; i++ {
		commits[i].Repo, commits[i].Branch, commits[i].Parent = r.repo, branch, tip
		var made string
		made, err = r.api.CreateCommit(r.ctx, commits[i])
		tip = cmp.Or(made, tip)
	}
	return tip, err
}

var errInexpressible = errors.New("GitHub's API cannot sign a merge, a link, a submodule or an executable file")

func (r *clone) describe(sha string) (described github.NewCommit, err error) {
	about, err := r.run("log", "-1", "--format=%P%x00%s%x00%b", sha)
	raw, err2 := r.run("diff-tree", "-r", "-z", "--no-renames", sha+"^", sha)
	if err = errors.Join(err, err2); err != nil {
		return described, err
	}
	parts := strings.SplitN(about, "\x00", 3)
	if described.Headline, described.Body = parts[1], strings.TrimSpace(parts[2]); strings.Contains(parts[0], " ") {
		return described, errInexpressible
	}
	const regular, absent = "100644", "000000"
	for entry := range slices.Chunk(splitNUL(raw), 2) {
		switch fields := strings.Fields(entry[0][1:]); {
		case fields[1] == absent && fields[0] != "160000":
			described.Deletions = append(described.Deletions, github.FileChange{Path: entry[1]})
		case fields[1] != regular || fields[0] != regular && fields[0] != absent:
			return described, errInexpressible
		default:
			content, err := r.git.Pipe(r.ctx, nil, "cat-file", "blob", fields[3])
			if err != nil {
				return described, err
			}
			described.Additions = append(described.Additions, github.FileChange{Path: entry[1], Contents: append([]byte{}, content...)})
		}
	}
	return described, nil
}

// startCI adds an empty commit with a second token, if there is one: what a job's own token pushes starts no workflow.
// That token is never the one that pushes to a fork.
func (c *call) startCI(branch, tip string) {
	if key := c.tool.key + "-ci"; c.fork == nil && c.job.Getenv(tokenVariableOf(key)) != "" {
		_, err := c.clientOf(key).CreateCommit(c.ctx, github.NewCommit{Repo: c.repo, Branch: branch, Parent: tip, Headline: "Start CI"})
		c.attempt("starting CI", err)
	}
}

// branchName returns name as git accepts it.
func branchName(name string) string {
	var parts []string
	for part := range strings.SplitSeq(sanitize.Truncate(name, 128), "/") {
		part = strings.Join(strings.FieldsFunc(part, func(r rune) bool { return !ascii.InWord(r, "-_.") }), "-")
		part = strings.Join(strings.FieldsFunc(part, func(r rune) bool { return r == '.' }), ".")
		if part = strings.TrimLeft(strings.ReplaceAll(part+"/", ".lock/", "-lock/"), "-."); part != "/" {
			parts = append(parts, strings.TrimSuffix(part, "/"))
		}
	}
	return strings.Join(parts, "/")
}

// salt sets the call's branch apart from those of other runs, and is the same in every attempt.
func (c *call) salt() string { return "-" + c.key[len(c.key)-8:] }
