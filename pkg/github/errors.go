package github

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/diag"
)

// Error is a failed request. One with status 404 matches [fs.ErrNotExist].
type Error struct {
	Method, Path string
	// Status is 0 when no answer came. GraphQL's NOT_FOUND is 404, its FORBIDDEN 403, and any other of its errors 422.
	Status int
	// Message is GitHub's explanation, with the details of a validation failure.
	Message string
	// Needs is what GitHub says that the token lacks, such as "issues=write".
	Needs string
	// RateLimited is set for both the primary and the secondary limit. RetryAfter is when it lifts.
	RateLimited bool
	RetryAfter  time.Duration

	// service is who answered, if not GitHub.
	service string
	cause   error
}

func (e *Error) Error() string {
	service := cmp.Or(e.service, "GitHub")
	text := fmt.Sprintf("%s answered %d to %s %s: %s", service, e.Status, e.Method, e.Path, e.Message)
	switch {
	case e.Status == 0:
		text = fmt.Sprintf("%s did not answer %s %s: %s", service, e.Method, e.Path, e.Message)
	case e.RateLimited:
		text += fmt.Sprintf(" (try again in %s)", e.RetryAfter.Round(time.Second))
	case e.Status == http.StatusUnauthorized:
		text += " (the token is missing, expired or for another host)"
	case e.Status == http.StatusForbidden && e.Needs != "":
		text += " (the token needs " + e.Needs + ")"
	}
	return diag.Printable(text)
}

func (e *Error) Unwrap() error {
	if e.Status == http.StatusNotFound {
		return fs.ErrNotExist
	}
	return e.cause
}

// Transient reports a failure of the server or the network, after which a write may or may not have been applied.
func (e *Error) Transient() bool { return e.Status == 0 || e.Status >= http.StatusInternalServerError }

// Status returns the status of the [Error] in err, or 0.
func Status(err error) int {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Status
	}
	return 0
}

// IsNotFound reports a 404, which GitHub also answers for what the token may not see.
func IsNotFound(err error) bool { return Status(err) == http.StatusNotFound }

// transportError leaves out the URL that net/http reports, since after a redirect it is a signed one.
func transportError(r Request, err error) *Error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return &Error{Method: r.Method, Path: r.Path, Message: err.Error(), cause: err}
}

func responseError(r Request, response *http.Response) *Error {
	var body struct {
		Message string
		// Errors is a list, except that Jira maps fields to their faults, and lists the rest under ErrorMessages.
		Errors        json.RawMessage
		ErrorMessages []string
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&body) // A proxy's error page is not JSON.
	e := &Error{
		Method: r.Method, Path: r.Path, Status: response.StatusCode,
		Message: cmp.Or(body.Message, http.StatusText(response.StatusCode)),
		Needs:   response.Header.Get("X-Accepted-GitHub-Permissions"),
	}
	var details []json.RawMessage
	var faults map[string]string
	_, _ = json.Unmarshal(body.Errors, &details), json.Unmarshal(body.Errors, &faults)
	for _, field := range slices.Sorted(maps.Keys(faults)) {
		body.ErrorMessages = append(body.ErrorMessages, field+": "+faults[field])
	}
	e.Message = strings.Join(append([]string{e.Message}, body.ErrorMessages...), "; ")
	for _, raw := range details {
		var detail struct{ Message, Field, Code string }
		if json.Unmarshal(raw, &detail) != nil {
			_ = json.Unmarshal(raw, &detail.Message) // Some endpoints list plain strings.
		}
		e.Message += "; " + cmp.Or(detail.Message, detail.Field+" "+detail.Code)
	}
	if e.Status == http.StatusTooManyRequests || e.Status == http.StatusForbidden &&
		(response.Header.Get("Retry-After") != "" || response.Header.Get("X-RateLimit-Remaining") == "0" ||
			strings.Contains(strings.ToLower(e.Message), "rate limit")) {
		e.RateLimited, e.RetryAfter = true, retryAfter(response.Header)
	}
	return e
}

// retryAfter follows GitHub's order: Retry-After, the reset time of a spent quota, else a minute.
func retryAfter(header http.Header) time.Duration {
	if seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if err != nil || header.Get("X-RateLimit-Remaining") != "0" {
		return time.Minute
	}
	now, err := http.ParseTime(header.Get("Date")) // The server's clock is the one that counts.
	if err != nil {
		now = time.Now()
	}
	return min(max(time.Unix(reset, 0).Sub(now), 0), 24*time.Hour) + time.Second
}
