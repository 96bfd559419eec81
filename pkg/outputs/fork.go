package outputs

import (
	"cmp"
	"strings"

	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/expr"
	"github.com/ghaw/gh-aw/pkg/github"
)

// Fork holds the keys that put a pull request's branch in another repository than the pull request.
type Fork struct {
	HeadRepo  string           `json:"head-repo,omitempty" doc:"The fork that holds the branch."`
	HeadToken credential.Token `yaml:"head-github-token" json:"-" doc:"Expression for the token that writes to head-repo. Default: the output's."`
	HeadApp   *credential.App  `yaml:"head-github-app" json:"-" doc:"GitHub App that mints that token."`
}

func (o *Fork) headSource() credential.Source {
	return credential.Source{Token: o.HeadToken, App: o.HeadApp}
}

func (o *Fork) settle(own *Common, diags *diag.List) {
	checkRepo(o.HeadRepo, own.Origin, "head-repo", diags)
	switch app := o.HeadApp; {
	case o.HeadRepo == "" && o.headSource() != (credential.Source{}):
		diags.Errorf(own.At(), "there is a credential for a fork, but no fork").Fix("add head-repo, or use github-token or github-app")
	case app == nil:
	case !expr.Has(o.HeadRepo):
		owner, name, _ := strings.Cut(o.HeadRepo, "/")
		if app.Owner = cmp.Or(app.Owner, owner); app.Repositories == nil {
			app.Repositories = []string{name}
		}
	case app.Owner == "" || app.Repositories == nil:
		diags.Errorf(app.At(), "the app's installation cannot be told from an expression in head-repo").Fix("add owner and repositories")
	}
}

// useFork gives the call its fork, if head-repo names one.
func (o *Fork) useFork(c *call) (err error) {
	if o.HeadRepo == "" || strings.EqualFold(o.HeadRepo, c.repo.String()) {
		return nil
	}
	fork := *c
	if token := c.job.Getenv(tokenVariableOf(c.tool.key + "-head")); token != "" {
		fork.api = c.api.WithToken(token)
	}
	fork.repo, err = github.ParseRepo(o.HeadRepo)
	c.fork = &fork
	return err
}

// qualified returns a branch as the call's repository names it.
func (c *call) qualified(branch string) string {
	if c.fork == nil {
		return branch
	}
	return c.fork.repo.Owner + ":" + branch
}

// head returns the clone as it talks to the repository that holds the pull request's branch.
func (r *clone) head() *clone {
	if r.fork == nil {
		return r
	}
	head := &clone{call: r.fork, git: r.git, refs: "refs/fork/", origin: r}
	head.git.Token = r.fork.api.Token()
	return head
}
