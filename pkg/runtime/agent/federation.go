package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/ghaw/gh-aw/pkg/gateway"
)

// federation trades the job's OIDC token for the model's, and again when that is about to expire.
type federation struct {
	*runner
	// base is the real address of the model's API.
	base string

	mu      sync.Mutex
	token   string
	renewAt time.Time
}

// authorize replaces whatever credential a request has.
func (f *federation) authorize(request *http.Request) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Now().After(f.renewAt) {
		if err := f.renew(request.Context()); err != nil {
			err = fmt.Errorf("engine.auth: getting a token from %s: %w", f.plan.Auth.Provider, err)
			f.stop(err)
			return err
		}
	}
	request.Header.Del("X-Api-Key")
	request.Header.Del("Api-Key")
	request.Header.Set("Authorization", "Bearer "+f.token)
	if f.plan.Auth.Provider == "anthropic" {
		request.Header.Set("Anthropic-Beta", strings.Join(append(request.Header.Values("Anthropic-Beta"), "oauth-2025-04-20"), ","))
	}
	return nil
}

func (f *federation) renew(ctx context.Context) error {
	audience, build := "api://AzureADTokenExchange", f.azure
	if f.plan.Auth.Provider == "anthropic" {
		audience, build = "https://api.anthropic.com", f.anthropic
	}
	assertion, err := gateway.OIDCToken(ctx, f.job.Getenv, cmp.Or(f.plan.Auth.Audience, audience))
	if err != nil {
		return err
	}
	f.session.Secret(assertion)
	address, contentType, body := build(assertion)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	var granted struct {
		Token   string `json:"access_token"`
		Seconds int    `json:"expires_in"`
	}
	if err := Exchange(http.DefaultClient, request, &granted); err != nil {
		return err
	}
	f.session.Secret(granted.Token)
	f.token, f.renewAt = granted.Token, time.Now().Add(time.Duration(granted.Seconds)*time.Second*3/4)
	return nil
}

func (f *federation) anthropic(assertion string) (address, contentType string, body []byte) {
	a := f.plan.Auth
	body, _ = json.Marshal(struct {
		Grant          string `json:"grant_type"`
		Assertion      string `json:"assertion"`
		Rule           string `json:"federation_rule_id"`
		Organization   string `json:"organization_id"`
		ServiceAccount string `json:"service_account_id"`
		Workspace      string `json:"workspace_id,omitempty"`
	}{"urn:ietf:params:oauth:grant-type:jwt-bearer", assertion, a.FederationRuleID, a.OrganizationID, a.ServiceAccountID, a.WorkspaceID})
	return strings.TrimSuffix(f.base, "/") + "/v1/oauth/token", "application/json", body
}

func (f *federation) azure(assertion string) (address, contentType string, body []byte) {
	a := f.plan.Auth
	login, scope := "login.microsoftonline.com", "cognitiveservices.azure.com"
	switch a.AzureCloud {
	case "usgovernment":
		login, scope = "login.microsoftonline.us", "cognitiveservices.azure.us"
	case "china":
		login, scope = "login.chinacloudapi.cn", "cognitiveservices.azure.cn"
	}
	form := url.Values{
		"grant_type": {"client_credentials"}, "client_id": {a.AzureClientID}, "scope": {cmp.Or(a.AzureScope, "https://"+scope+"/.default")},
		"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}, "client_assertion": {assertion},
	}
	// Azure's own libraries take the same variable for private clouds.
	authority := strings.TrimSuffix(cmp.Or(f.job.Getenv("AZURE_AUTHORITY_HOST"), "https://"+login), "/")
	return authority + "/" + url.PathEscape(a.AzureTenantID) + "/oauth2/v2.0/token", "application/x-www-form-urlencoded", []byte(form.Encode())
}
