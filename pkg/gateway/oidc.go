package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/ghaw/gh-aw/pkg/tools"
)

// oidcReuse is well within the five minutes for which Actions issues a token.
const oidcReuse = 2 * time.Minute

// withOIDC adds the job's OIDC token to each request. The agent sees neither it nor the means to get one.
func (g *Gateway) withOIDC(custom *tools.Custom, next http.RoundTripper) http.RoundTripper {
	var (
		mu      sync.Mutex
		token   string
		fetched time.Time
	)
	current := func(ctx context.Context) (_ string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if token == "" || time.Since(fetched) > oidcReuse {
			token, err = OIDCToken(ctx, g.options.Job.Getenv, cmp.Or(custom.Auth.Audience, custom.URL))
			fetched = time.Now()
			g.options.Session.Secret(token)
		}
		return token, err
	}
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		token, err := current(request.Context())
		if err != nil {
			return nil, fmt.Errorf("getting the job's OIDC token: %w", err)
		}
		request.Header.Set("Authorization", "Bearer "+token)
		return next.RoundTrip(request)
	})
}

// OIDCToken asks the runner for the job's OIDC token.
func OIDCToken(ctx context.Context, getenv func(string) string, audience string) (string, error) {
	address, err := url.Parse(getenv("ACTIONS_ID_TOKEN_REQUEST_URL"))
	if err != nil || address.Host == "" {
		return "", errors.New(`the job lacks the permission "id-token: write"`)
	}
	query := address.Query()
	if audience != "" {
		query.Set("audience", audience)
	}
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+getenv("ACTIONS_ID_TOKEN_REQUEST_TOKEN"))
	response, err := (&http.Client{Timeout: 30 * time.Second}).Do(request)
	if err != nil {
		return "", errors.Unwrap(err) // The outer error quotes the address, which the agent need not learn.
	}
	defer response.Body.Close()
	var body struct{ Value string }
	if json.NewDecoder(response.Body).Decode(&body) != nil || body.Value == "" {
		return "", fmt.Errorf("the runner's token service answered %d", response.StatusCode)
	}
	return body.Value, nil
}
