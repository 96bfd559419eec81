package catalog

import (
	"context"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/version"
)

type release struct {
	Tag        string    `json:"tag_name"`
	Draft      bool      `json:"draft"`
	Prerelease bool      `json:"prerelease"`
	Published  time.Time `json:"published_at"`
}

// semantic returns a tag in the form that package semver reads, or "" if it is no version.
func semantic(tag string) string {
	if v := "v" + strings.TrimPrefix(tag, "v"); semver.IsValid(v) && (v == tag || strings.Count(tag, ".") >= 2) {
		return v
	}
	return ""
}

// isRelease tells v1.2.3 from a branch, and from v1, which its owner moves.
func isRelease(tag string) bool { return strings.Count(semantic(tag), ".") >= 2 }

func newer(a, b string) bool { return semver.Compare(semantic(a), semantic(b)) > 0 }

// nextRef returns the branch or tag that a workflow which follows ref should follow now. It is never an older release.
func (u *updater) nextRef(ctx context.Context, repo *repository, ref string) (string, error) {
	moving := !isRelease(ref)
	if semantic(ref) == "" || moving && !u.options.Major {
		return ref, nil
	}
	next, held, why, err := u.newest(ctx, repo, ref, u.options.Major)
	if moving && semver.Major(semantic(next)) == semver.Major(semantic(ref)) {
		next = ref
	}
	if why != "" && (!moving || semver.Major(semantic(held)) != semver.Major(semantic(ref))) {
		u.notef("%s %s is held back: %s.", repo.Remote, held, why)
	}
	return next, err
}

// newest returns the highest release that may follow ref, or else ref. held is the highest of all, and why says what keeps it back.
func (u *updater) newest(ctx context.Context, repo *repository, ref string, anyMajor bool) (next, held, why string, err error) {
	if !repo.listed {
		if repo.releases, err = github.All[release](ctx, repo.client, repo.Path("releases"), ""); err != nil {
			return "", "", "", err
		}
		repo.listed = true
	}
	trusted := strings.EqualFold(repo.Owner, "actions") || strings.EqualFold(repo.Owner, "github")
	next, held = ref, ref
	for _, r := range repo.releases {
		v := semantic(r.Tag)
		major := semver.Major(v) != semver.Major(semantic(ref))
		reason := ""
		switch {
		case r.Draft || r.Prerelease || semver.Prerelease(v) != "" || !newer(r.Tag, next):
			continue
		case major && !anyMajor:
			reason = "it is a new major version; ask for major updates to take it"
		case !trusted && time.Since(r.Published) < u.options.CoolDown:
			reason = "it is too recent; pass --cool-down 0 to take it now"
		default:
			next = r.Tag
		}
		if reason != "" && newer(r.Tag, held) {
			held, why = r.Tag, reason
		}
	}
	if !newer(held, next) {
		held, why = next, ""
	}
	return next, held, why, nil
}

// checkVersion says whether a newer gh-aw has been released. Not finding out is no failure.
func (s *session) checkVersion(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	repo, _ := github.ParseRepo(version.Repository()) // It comes from the module's path.
	host := "github.com"
	if s.Getenv("GITHUB_API_URL") != "" {
		host = "" // Whoever names a server wants no other contacted.
	}
	var latest release
	switch err := github.ForUser(s.Getenv, host).Get(ctx, repo.Path("releases", "latest"), &latest); {
	case github.IsNotFound(err):
	case err != nil:
		s.notef("Could not check for a newer gh-aw: %v.", err)
	case semantic(version.Version) == "":
		s.notef("The latest release of gh-aw is %s; this is a development build.", latest.Tag)
	case newer(latest.Tag, version.Version):
		s.notef(`gh-aw %s has been released, and this is %s: run "gh extension upgrade aw" or pull the new image, then "gh aw upgrade".`, latest.Tag, version.Version)
	default:
		s.notef("gh-aw %s is the latest release.", version.Version)
	}
}
