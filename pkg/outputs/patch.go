package outputs

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// commit is one commit of a patch file. All of it is the agent's word.
type commit struct {
	sha     string
	parents []string
	message string
	diff    []byte
}

// patchScript prints the name of a branch and then its own commits, in a form that "git am" also takes.
// Unlike "git format-patch", it keeps merges. When nothing is committed, the work tree stands for one commit.
const patchScript = `repo=$1 branch=$2 known=$3 subject=$4
shift 4
holds() {
	case $(git -C "$1" config remote.origin.url | tr A-Z a-z) in */"$repo" | */"$repo".git) ;; *) return 1 ;; esac
}
holds . || cd "$(find . -maxdepth 4 -name .git -prune | while read -r found; do holds "${found%.git}" && echo "${found%.git}" && break; done)."
head=$(git rev-parse --verify HEAD)
tip=$(git rev-parse -q --verify "refs/heads/$branch" || echo "$head")
known="--remotes $known $(cat "$(git rev-parse --git-path shallow)" 2>/dev/null || true)"
if [ "$tip" = "$head" ] && [ -z "$(git rev-list --ignore-missing -1 "$tip" --not $known)" ]; then
	index=$(git rev-parse --absolute-git-dir)/index
	cp -p "$index" "$index.draft"
	export GIT_INDEX_FILE="$index.draft"
	git add -u
	git ls-files -oz --exclude-standard | grep -zv '/$' | git update-index --add -z --stdin
	tip=$(git -c user.name=agent -c user.email=agent@localhost commit-tree -p "$head" -m "$subject" "$(git write-tree)")
fi
git symbolic-ref -q --short HEAD || echo
git log --ignore-missing --first-parent --reverse --full-history --sparse -p -M --binary --full-index --diff-merges=first-parent \
	--no-ext-diff --no-textconv --no-color --no-show-signature --src-prefix=a/ --dst-prefix=b/ \
	--format='From %H Mon Sep 17 00:00:00 2001%nParents: %P%nFrom: %an <%ae>%nSubject: [PATCH] %s%n%n%b%n---' "$tip" --not $known -- . "$@"
`

// capture takes the commits of a branch, or of the one that is checked out, from the sandbox, and returns the latter's name.
// Commits that an earlier call has delivered, where continues holds for it, are left out.
func (o *Changes) capture(c *call, branch, subject string, continues func(*call) bool) (current string, err error) {
	known := []string{c.job.Getenv("GITHUB_SHA")}
	for _, earlier := range c.accepted {
		if earlier.tool == c.tool && earlier.repo.Is(c.repo) && continues(earlier) {
			commits, _ := o.commits(earlier)
			for _, delivered := range commits {
				known = append(known, delivered.sha)
			}
		}
	}
	args := []string{strings.ToLower(c.repo.String()), branch, strings.Join(known, " "), subject}
	for _, pattern := range o.excluded() {
		args = append(args, ":(exclude,glob)"+pattern)
	}
	out, err := c.shell(o.sizeLimit(), patchScript, args...)
	if errors.Is(err, errTooLarge) {
		return "", fmt.Errorf("the patch is larger than %d KB (max-patch-size)", o.sizeLimit()>>10)
	} else if err != nil {
		return "", fmt.Errorf("reading your commits: %w", err)
	}
	name, patch, _ := bytes.Cut(out, []byte("\n"))
	return string(name), c.attach(fmt.Sprintf("aw-%d.patch", len(c.accepted)+1), patch)
}

func (o *Changes) sizeLimit() int { return o.MaxPatchSize.Or(defaultPatchSize) << 10 }

// commits returns those commits of the call's patch that change something or merge.
func (o *Changes) commits(c *call) ([]commit, error) {
	patch, err := c.attached(o.sizeLimit())
	if err != nil {
		return nil, err
	}
	return parsePatch(patch)
}

// digest tells a patch from another that a new run of the agent describes in the same words. The commits' IDs differ in any case.
func (o *Changes) digest(c *call) []byte {
	commits, _ := o.commits(c) // The check reports a bad patch.
	sum := sha256.New()
	for _, commit := range commits {
		sum.Write(commit.diff)
	}
	return sum.Sum(nil)
}

var commitHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^From ([0-9a-f]{40}) Mon Sep 17 00:00:00 2001\nParents: ((?:[0-9a-f]{40} ?)*)\nFrom: .*\nSubject: \[PATCH\] `)
})

func parsePatch(patch []byte) (commits []commit, err error) {
	const maxCommits = 250
	starts := commitHeader().FindAllSubmatchIndex(patch, maxCommits+1)
	switch {
	case len(starts) > maxCommits:
		return nil, fmt.Errorf("the patch has more than %d commits", maxCommits)
	case len(patch) > 0 && (len(starts) == 0 || starts[0][0] > 0):
		return nil, errors.New("the patch does not start with a commit")
	}
	for i, at := range starts {
		text := patch[at[1]:]
		if i+1 < len(starts) {
			text = patch[at[1]:starts[i+1][0]]
		}
		const divider = "\n---\n\n"
		message, _, changes := bytes.Cut(text, []byte(divider+"diff --git "))
		next := commit{sha: string(patch[at[2]:at[3]]), parents: strings.Fields(string(patch[at[4]:at[5]]))}
		if changes {
			next.diff = text[len(message)+len(divider):]
		}
		next.message = strings.TrimSpace(strings.TrimSuffix(string(message), "\n---\n"))
		if changes || len(next.parents) > 1 {
			commits = append(commits, next)
		}
	}
	return commits, nil
}

// namedFiles returns the files that commits say they change, merges aside. It serves to warn the agent;
// the job that writes asks git instead.
func namedFiles(commits []commit) (files []string) {
	unquote := func(name string) string {
		if plain, err := strconv.Unquote(name); err == nil {
			return plain
		}
		return name
	}
	for _, c := range commits {
		for line := range strings.Lines(string(c.diff)) {
			line = strings.TrimSuffix(line, "\n")
			if pair, ok := strings.CutPrefix(line, "diff --git "); ok && len(c.parents) < 2 && len(pair) > 2 {
				// The two names differ only in a rename, which has lines of its own.
				if old, updated := unquote(pair[:len(pair)/2]), unquote(pair[len(pair)/2+1:]); strings.TrimPrefix(old, "a/") == strings.TrimPrefix(updated, "b/") {
					files = append(files, strings.TrimPrefix(old, "a/"))
				}
			}
			for _, prefix := range []string{"rename from ", "rename to "} {
				if name, ok := strings.CutPrefix(line, prefix); ok && len(c.parents) < 2 {
					files = append(files, unquote(name))
				}
			}
		}
	}
	return files
}
