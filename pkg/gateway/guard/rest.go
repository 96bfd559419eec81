package guard

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// rest answers a GET for path, which is below the API's root and still escaped.
func (j *judge) rest(request *http.Request, path string) (*http.Response, error) {
	// An escaped slash counts as a slash, as it may for the server.
	path, err := url.PathUnescape(strings.TrimSuffix(path, "/"))
	segments := strings.Split(path, "/")
	if err != nil || path != "" && slices.ContainsFunc(segments, func(s string) bool { return s == "" || s == "." || s == ".." }) {
		return nil, refuse("the path has an empty or relative part")
	}
	// Only now, since a tool's argument must not climb to an endpoint of a tool that is not offered.
	if !j.grades() && !j.scoped() {
		return j.send(request, nil)
	}
	var repo repository
	opaque := false
	if name, below, ok := splitRepository(segments); ok {
		if repo, err = j.repository(name); err != nil {
			return nil, err
		}
		if err = j.checkRepository(repo); err != nil {
			return nil, err
		}
		if opaque, err = j.checkPath(repo, below, request.URL.Query()); err != nil {
			return nil, err
		}
		if len(below) > 0 && isContent(below[0]) && !listsRuns(below) {
			return j.send(request, nil)
		}
	}
	response, err := j.send(request, nil)
	if err != nil || request.Method == http.MethodHead || response.StatusCode >= http.StatusBadRequest ||
		response.StatusCode == http.StatusNoContent || response.StatusCode/100 == 3 && repo.name != "" {
		return response, err
	}
	if opaque && !strings.Contains(response.Header.Get("Content-Type"), "json") {
		return response, nil
	}
	root, err := readJSON(response)
	if err != nil {
		return nil, err
	}
	// An event or a project's card says little but what the item in it does.
	carriers := map[string]bool{"issue": true, "pull_request": true, "comment": true, "review": true, "payload": true, "source": len(segments) > 3, "content": true}
	root, err = prune(root, carriers, func(object *tree.Node) (*tree.Node, error) {
		return j.withoutTitle(object, repo), j.checkObject(object, repo)
	})
	if err != nil {
		return nil, err
	}
	return withJSON(response, root), nil
}

// splitRepository finds the repository in a path. Links to later pages name it by its ID.
func splitRepository(segments []string) (name string, below []string, ok bool) {
	switch first := strings.ToLower(segments[0]); {
	case (first == "repos" || first == "networks") && len(segments) >= 3:
		return segments[1] + "/" + segments[2], segments[3:], true
	case first == "repositories" && len(segments) >= 2:
		return segments[1], segments[2:], true
	}
	return "", nil, false
}

// isContent reports whether the endpoints below a segment serve files, which may be large and may look like any JSON.
func isContent(segment string) bool {
	return slices.Contains([]string{"actions", "contents", "git", "license", "readme", "releases", "tarball", "zipball"}, segment)
}

// listsRuns reports whether a path below a repository is that of a workflow run, of one of its attempts, or of a list of runs.
func listsRuns(below []string) bool {
	return below[0] == "actions" && (has(below[len(below)-1:], "runs") || len(below) > 2 && has([]string{"runs", "attempts"}, below[len(below)-2]))
}

// withoutTitle takes from a workflow run the text that GitHub copied from the item that started it. A run does not say whose that is.
func (j *judge) withoutTitle(run *tree.Node, repo repository) *tree.Node {
	title, event := run.Get("display_title"), run.Get("event").Text()
	head := run.Get("head_repository", "full_name").Text()
	// For these events the head is the pull request's, and only a writer has a branch in the repository.
	ofPull := strings.HasPrefix(event, "pull_request")
	if title == nil || j.minimum == None || repo.private || ofPull && strings.EqualFold(head, repo.name) ||
		!ofPull && !strings.HasPrefix(event, "issue") && !strings.HasPrefix(event, "discussion") {
		return run
	}
	withheld := tree.String("(withheld by tools.github.min-integrity)")
	if run.Get("name").Text() == title.Text() { // As it is with run-name.
		run = run.With("name", withheld)
	}
	if ofPull {
		run = run.With("head_branch", withheld).With("head_commit", tree.Null())
	}
	return run.With("display_title", withheld)
}

// checkSubject judges a notification, which has only the title of its item.
func (j *judge) checkSubject(subject *tree.Node, repo repository) error {
	_, below, _ := splitRepository(strings.Split(strings.TrimPrefix(subject.Get("url").Text(), j.client.APIURL()+"/"), "/"))
	switch kind := subject.Get("type").Text(); {
	case !j.grades() || !has([]string{"Issue", "PullRequest", "Discussion"}, kind):
		return nil
	case len(below) == 2 && kind != "Discussion":
		return j.checkParent(repo, below[0], below[1])
	}
	return j.checkItem(item{repository: repo})
}

// checkPath judges the answers that do not name their author, by the item or ref that they belong to.
// opaque says that the answer need not be JSON.
func (j *judge) checkPath(repo repository, below []string, query url.Values) (opaque bool, err error) {
	if len(below) == 0 {
		return false, nil
	}
	kind, rest := strings.ToLower(below[0]), below[1:]
	if (kind == "issues" || kind == "pulls") && len(rest) > 0 && rest[0] != "comments" && rest[0] != "events" {
		// Comments and reviews are judged one by one. So is an issue itself, whose answer is always JSON.
		if len(rest) > 1 && has([]string{"comments", "reviews", "labels", "reactions"}, rest[1]) || kind == "issues" && len(rest) == 1 {
			return false, nil
		}
		return true, j.checkParent(repo, kind, rest[0])
	}
	refs := slices.Concat(query["ref"], query["sha"])
	if kind == "commits" && len(rest) > 1 && has([]string{"status", "statuses", "check-runs", "check-suites", "comments", "pulls"}, rest[len(rest)-1]) {
		return false, nil
	}
	switch {
	case has([]string{"commits", "compare", "tarball", "zipball"}, kind):
		refs = append(refs, strings.Split(strings.Join(rest, "/"), "...")...)
	case kind == "git" && len(rest) > 1 && (rest[0] == "trees" || rest[0] == "commits"):
		refs = append(refs, strings.Join(rest[1:], "/"))
	case kind != "contents" && kind != "readme":
		return false, nil
	}
	for _, ref := range refs {
		if err := j.checkRef(repo, ref); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (j *judge) checkParent(repo repository, kind, number string) error {
	if !j.grades() {
		return nil
	}
	parent, err := j.fetchItem(repo, kind, number)
	if err != nil {
		return err
	}
	return j.checkItem(parent)
}

func (j *judge) checkRef(repo repository, ref string) error {
	if rest, ok := strings.CutPrefix(strings.TrimPrefix(ref, "refs/"), "pull/"); ok {
		number, _, _ := strings.Cut(rest, "/")
		return j.checkParent(repo, "pulls", number)
	}
	if j.minimum < Merged || ref == "" || ref == "HEAD" || ref == repo.defaultBranch {
		return nil
	}
	merged, err := j.onDefaultBranch(repo, ref)
	if err != nil || merged {
		return err
	}
	return j.deny(repo.name+"@"+ref, "it is not on the default branch, and tools.github.min-integrity asks for merged")
}

// checkObject judges one object of an answer. repo is the repository that the request's path names, if any.
func (j *judge) checkObject(object *tree.Node, repo repository) error {
	if object.Get("full_name") != nil && object.Get("owner") != nil {
		return j.checkRepository(restRepository(object))
	}
	isItem := object.Get("author_association") != nil || object.Get("user") != nil && (object.Get("body") != nil || object.Get("title") != nil)
	if inner := cmp.Or(object.Get("repository"), object.Get("base", "repo")); inner.Get("full_name") != nil {
		repo = restRepository(inner)
	} else if name := j.repositoryIn(object, isItem); name != "" {
		var err error
		if repo, err = j.repository(name); github.IsNotFound(err) {
			return j.deny(name, "the repository cannot be looked up")
		} else if err != nil {
			return err
		}
	} else if !isItem {
		return nil
	}
	if isItem {
		return j.checkItem(restItem(object, repo))
	}
	if err := j.checkRepository(repo); err != nil {
		return err
	}
	return j.checkSubject(object.Get("subject"), repo)
}

// repositoryIn returns the repository that an object refers to by name or by address, or "".
func (j *judge) repositoryIn(object *tree.Node, isItem bool) string {
	if name := object.Get("repo", "name").Text(); strings.Contains(name, "/") {
		return name
	}
	address := object.Get("repository_url").Text()
	if isItem {
		address = cmp.Or(address, object.Get("url").Text())
	}
	name, _, _ := splitRepository(strings.Split(strings.TrimPrefix(address, j.client.APIURL()+"/"), "/"))
	return name
}

func restRepository(object *tree.Node) repository {
	return repository{name: object.Get("full_name").Text(), defaultBranch: object.Get("default_branch").Text(), private: !object.Get("private").IsFalse()}
}

func restItem(object *tree.Node, repo repository) item {
	head := object.Get("head", "repo", "full_name").Text()
	it := item{
		repository:  repo,
		author:      object.Get("user", "login").Text(),
		bot:         object.Get("user", "type").Text() == "Bot",
		association: object.Get("author_association").Text(),
		merged:      object.Get("merged").Text() == "true" || cmp.Or(object.Get("merged_at").Text(), object.Get("pull_request", "merged_at").Text()) != "",
		pull:        object.Get("pull_request") != nil,
		ownBranch:   head != "" && head == object.Get("base", "repo", "full_name").Text(),
		reacted:     object.Get("reactions", "total_count").Text() != "0",
		id:          object.Get("node_id").Text(),
		number:      object.Get("number").Text(),
		url:         object.Get("html_url").Text(),
	}
	for _, label := range object.Get("labels").Elements() {
		it.labels = append(it.labels, label.Get("name").Text())
	}
	return it
}
