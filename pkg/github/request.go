package github

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// maxBody bounds a response that is read whole. It is the size of the largest file that GitHub serves.
const maxBody = 100 << 20

// maxReadTime ends the reading of a whole response that has stalled, so that it is asked for again.
const maxReadTime = 2 * time.Minute

// Request is a REST call.
type Request struct {
	// Method defaults to GET.
	Method string
	// Path is below the API's root: build it with [Path], [Repo.Path] and [Query].
	// A whole URL that GitHub returned also serves, if it is on the API's origin.
	Path string
	// Accept defaults to JSON.
	Accept string
	// Body, unless nil, is sent as JSON; a []byte is sent as it is. ContentType defaults to JSON.
	Body        any
	ContentType string

	etag string
	// repeatable marks a POST that changes nothing.
	repeatable bool
}

// Get decodes the JSON at path into out.
func (c *Client) Get(ctx context.Context, path string, out any) error {
	return c.Do(ctx, http.MethodGet, path, nil, out)
}

// Do sends body as JSON and decodes the answer into out. Either may be nil.
func (c *Client) Do(ctx context.Context, method, path string, body, out any) error {
	return c.Call(ctx, Request{Method: method, Path: path, Body: body}, out)
}

// Call makes a request and decodes the answer into out, which may be nil.
func (c *Client) Call(ctx context.Context, r Request, out any) error {
	data, _, err := c.Read(ctx, r)
	if err != nil || out == nil || len(data) == 0 {
		return err
	}
	if err := json.Unmarshal(data, out); err != nil {
		return fmt.Errorf("reading %s's answer to %s %s: %w", c.service(), r.Method, r.Path, err)
	}
	return nil
}

// Read returns a whole response, which the caller must not change. A repeated GET is conditional,
// and so spends no quota when nothing has changed.
func (c *Client) Read(ctx context.Context, r Request) (body []byte, header http.Header, err error) {
	r.Method = cmp.Or(r.Method, http.MethodGet)
	key := r.Method + " " + r.Accept + " " + r.Path
	known := c.cache.get(key)
	r.etag = known.header.Get("ETag")
	err = c.retry(ctx, r, func(response *http.Response) error {
		defer response.Body.Close()
		if response.StatusCode == http.StatusNotModified {
			body, header = known.body, known.header
			return nil
		}
		defer time.AfterFunc(maxReadTime, func() { response.Body.Close() }).Stop()
		data, err := io.ReadAll(io.LimitReader(response.Body, maxBody+1))
		if err != nil {
			return transportError(r, err)
		}
		if len(data) > maxBody {
			return fmt.Errorf("%s's answer to %s %s is larger than %d MB", c.service(), r.Method, r.Path, maxBody>>20)
		}
		body, header = data, response.Header
		if r.Method == http.MethodGet {
			c.cache.put(key, cached{body, header})
		} else if r.Path == c.options.GraphQLURL {
			return graphQLFailure(response, data)
		}
		return nil
	})
	return body, header, err
}

// Open returns a successful response as a stream, for downloads. The caller closes it.
func (c *Client) Open(ctx context.Context, r Request) (body io.ReadCloser, err error) {
	r.Method = cmp.Or(r.Method, http.MethodGet)
	err = c.retry(ctx, r, func(response *http.Response) error {
		body = response.Body
		return nil
	})
	return body, err
}

// send makes one attempt, and hands a successful response to use.
func (c *Client) send(ctx context.Context, r Request, use func(*http.Response) error) error {
	address, err := c.resolve(r.Path)
	if err != nil {
		return err
	}
	payload, raw := r.Body.([]byte)
	if r.Body != nil && !raw {
		if payload, err = json.Marshal(r.Body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, address, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header.Set("Accept", cmp.Or(r.Accept, "application/vnd.github+json"))
	request.Header.Set("User-Agent", "gh-aw")
	request.Header.Set("X-GitHub-Api-Version", "2022-11-28")
	if payload != nil {
		request.Header.Set("Content-Type", cmp.Or(r.ContentType, "application/json"))
	}
	if token := c.token(); token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if r.etag != "" {
		request.Header.Set("If-None-Match", r.etag)
	}
	maps.Copy(request.Header, c.options.Header)
	response, err := c.http.Do(request)
	if err != nil {
		return transportError(r, err)
	}
	if response.StatusCode/100 == 2 || response.StatusCode == http.StatusNotModified && r.etag != "" {
		return use(response)
	}
	defer response.Body.Close()
	return responseError(r, response)
}

// resolve refuses an address that would take the token off the API's origin, or a name out of its place in a path.
func (c *Client) resolve(path string) (string, error) {
	if path == c.options.GraphQLURL {
		return path, nil
	}
	address := path
	if !strings.HasPrefix(path, "http://") && !strings.HasPrefix(path, "https://") {
		address = c.options.APIURL + "/" + strings.TrimPrefix(path, "/")
	}
	root, err := url.Parse(c.options.APIURL)
	if err != nil {
		return "", fmt.Errorf("reading the address of GitHub's API: %w", err)
	}
	u, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	if !sameOrigin(u, root) {
		return "", fmt.Errorf("refusing a request to %s: GitHub's API is at %s", u.Host, root.Host)
	}
	for segment := range strings.SplitSeq(strings.TrimPrefix(u.Path, "/"), "/") {
		if segment == "." || segment == ".." {
			return "", fmt.Errorf("refusing a request for %q: a name in it is %q", path, segment)
		}
	}
	// DELETE .../labels/ with a missing name would remove every label.
	if escaped := u.EscapedPath(); strings.HasSuffix(escaped, "/") || strings.Contains(escaped, "//") {
		return "", fmt.Errorf("refusing a request for %q: a name in it is empty", path)
	}
	return address, nil
}
