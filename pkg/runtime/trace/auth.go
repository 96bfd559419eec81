package trace

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/ghaw/gh-aw/pkg/gateway"
	"github.com/ghaw/gh-aw/pkg/runtime/agent"
	"github.com/ghaw/gh-aw/pkg/runtime/job"
	"github.com/ghaw/gh-aw/pkg/telemetry"
)

// bearer returns the token that the collectors get, or "" if the workflow gives them only headers.
func bearer(ctx context.Context, j *job.Job, settings telemetry.Settings) (string, error) {
	switch {
	case settings.Identity != nil:
		return google(ctx, j, settings.Identity)
	case settings.App != nil && settings.App.OIDC:
		return gateway.OIDCToken(ctx, j.Getenv, settings.App.Audience)
	}
	return j.Getenv(telemetry.TokenVariable), nil
}

// google trades the job's OIDC token for Google Cloud's, and that for a service account's if one is named.
func google(ctx context.Context, j *job.Job, identity *telemetry.Identity) (string, error) {
	const host, scope = "//iam.googleapis.com/", "https://www.googleapis.com/auth/cloud-platform"
	provider := host + strings.TrimPrefix(strings.TrimPrefix(identity.Audience, "https:"), host)
	assertion, err := gateway.OIDCToken(ctx, j.Getenv, "https:"+provider)
	if err != nil {
		return "", err
	}
	token, err := trade(ctx, "https://sts.googleapis.com/v1/token", http.Header{}, map[string]string{
		"grantType": "urn:ietf:params:oauth:grant-type:token-exchange", "audience": provider, "scope": scope, "subjectToken": assertion,
		"subjectTokenType": "urn:ietf:params:oauth:token-type:jwt", "requestedTokenType": "urn:ietf:params:oauth:token-type:access_token",
	})
	if err != nil || identity.ServiceAccount == "" {
		return token, err
	}
	return trade(ctx, "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/"+url.PathEscape(identity.ServiceAccount)+":generateAccessToken",
		http.Header{"Authorization": {"Bearer " + token}}, map[string][]string{"scope": {scope}})
}

func trade[Body any](ctx context.Context, address string, header http.Header, body Body) (string, error) {
	data, _ := json.Marshal(body) // It holds only text.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(data))
	if err != nil {
		return "", err
	}
	header.Set("Content-Type", "application/json")
	request.Header = header
	var granted struct {
		Federated   string `json:"access_token"`
		AccessToken string
	}
	if err := agent.Exchange(http.DefaultClient, request, &granted); err != nil {
		return "", fmt.Errorf("%s: %w", request.URL.Host, err)
	}
	if granted.Federated+granted.AccessToken == "" {
		return "", fmt.Errorf("%s gave no token", request.URL.Host)
	}
	return cmp.Or(granted.Federated, granted.AccessToken), nil
}

// authorize adds any token to the headers. Sentry takes its key in a header of its own, which workflows write as Authorization.
func authorize(header http.Header, address, token string) {
	if parsed, err := url.Parse(address); err == nil && strings.Contains(parsed.Hostname(), "sentry") && header.Get("Authorization") != "" {
		header.Set("X-Sentry-Auth", header.Get("Authorization"))
		header.Del("Authorization")
	}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
}
