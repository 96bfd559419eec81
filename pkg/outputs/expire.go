package outputs

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
)

// expiryLine returns the line that dates an item, or "". Unticking its box keeps the item open.
func expiryLine(after Expiry) string {
	if after.Duration() == 0 {
		return ""
	}
	at := time.Now().UTC().Add(after.Duration())
	return "- [x] expires " + marker("expires", at.Format("2006-01-02T15:04:05.000Z")) + " on " + at.Format("Jan 2, 2006, 3:04 PM") + " UTC"
}

// Expire is the phase of the maintenance workflow: it closes the issues, pull requests and discussions whose time has come.
func Expire(ctx context.Context, j *job.Job) error {
	s, err := newWritingSession(j)
	if err != nil {
		return err
	}
	c := s.ownCall(ctx, "expire")
	dated := regexp.MustCompile(`(?m)^[> ]*- \[[xX]\] expires <!-- gh-aw-expires: (\S+) -->`)
	var expired []*item
	// The list of issues holds pull requests too.
	for _, kind := range slices.Concat(issues(), discussions()) {
		found, failure := search(c.newest(kind, "open"), 0, func(open *item) bool {
			match := dated.FindStringSubmatch(open.Body)
			// Upstream quotes this line in its own posts, which then have another marker that is not quoted.
			if match == nil || !open.bears(markerStart) {
				return false
			}
			at, err := time.Parse(time.RFC3339, match[1])
			return err == nil && at.Before(time.Now())
		})
		// A repository may have issues or discussions turned off.
		if github.Status(failure) != http.StatusGone {
			expired, err = append(expired, found...), errors.Join(err, failure)
		}
	}
	// The rest can wait for the next run, and leave the hour's quota to other workflows.
	const most = 100
	for _, old := range expired[max(len(expired)-most, 0):] {
		c.key = "expired-" + dated.FindStringSubmatch(old.Body)[1]
		err = errors.Join(err, c.on(old).retire(paragraphs("Closed, as its time is up. To keep it open, reopen it and untick its \"expires\" box.", c.requestMarker())))
		j.Logf("%s has expired", old.URL)
	}
	return err
}

// ownCall returns a call that the runtime makes for itself, in the workflow's repository.
func (s *session) ownCall(ctx context.Context, name string) *call {
	return &call{session: s, ctx: ctx, tool: &tool{name: name, enabled: enabled{output: &Noop{}}}, repo: s.event.Repo, api: s.client, key: s.keyFor([]byte(name))}
}
