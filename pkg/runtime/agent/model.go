package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ghaw/gh-aw/pkg/engine"
	"github.com/ghaw/gh-aw/pkg/engine/meter"
	"github.com/ghaw/gh-aw/pkg/sandbox"
)

// model is the way to the model, as the engine is told it.
type model struct {
	id, base string
	// credential holds the key's placeholder, under the variable that the engine reads.
	credential map[string]string
}

// routeModel binds the engine's key to its model's API, behind the meter.
func (r *runner) routeModel(ctx context.Context) error {
	base, variable := r.modelBase()
	route := sandbox.Route{URL: base, Filter: r.meter.Filter}
	if r.secret(variable) != "" {
		route.URL, route.Target = sandbox.Alias+"/model", base
		r.session.Secret(base)
	}
	name, key := r.modelKey(variable)
	switch {
	case r.plan.Auth != nil:
		// The engine wants a key before it asks for anything. What it sends is replaced.
		key, route.Authorize = sandbox.Opaque("federated"), (&federation{runner: r, base: base}).authorize
	case key.Placeholder == "" && variable == "":
		return fmt.Errorf(`%s has no key: add the repository secret %s`, r.engine.Name, r.engine.Secrets[len(r.engine.Secrets)-1])
	default:
		route.Headers = map[string][]*sandbox.Secret{}
		for name := range strings.FieldsSeq(keyHeaders) {
			route.Headers[name] = []*sandbox.Secret{key}
		}
	}
	if key.Placeholder != "" {
		route.Filter = func(next http.RoundTripper) http.RoundTripper { return r.meter.Filter(ownKey{key.Placeholder, next}) }
	}
	// A local model needs no key, but most engines do not start without one.
	r.model = model{base: strings.TrimSuffix(route.URL, "/"), credential: map[string]string{name: cmp.Or(key.Placeholder, "none")}}
	if err := r.session.Route(route); err != nil {
		return fmt.Errorf("the model's API: %w", err)
	}
	if name == copilotToken {
		if err := r.routeCopilotAccount(key); err != nil {
			return err
		}
	}
	return r.resolveModel(ctx)
}

// keyHeaders are where the providers take a key.
const keyHeaders = "Authorization X-Api-Key Api-Key X-Goog-Api-Key"

// ownKey takes every key but the workflow's off a request. The provider is always reachable,
// and the owner of another key could read in that account's logs whatever the agent sent with it.
type ownKey struct {
	placeholder string
	next        http.RoundTripper
}

func (o ownKey) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	for name := range strings.FieldsSeq(keyHeaders) {
		if values := request.Header.Values(name); len(values) != 1 || strings.TrimPrefix(values[0], "Bearer ") != o.placeholder {
			request.Header.Del(name)
		}
	}
	request.Header.Del("Cookie")
	if query := request.URL.Query(); slices.ContainsFunc(slices.Collect(maps.Keys(query)), isKeyParameter) {
		maps.DeleteFunc(query, func(name string, _ []string) bool { return isKeyParameter(name) })
		request.URL.RawQuery = query.Encode()
	}
	return o.next.RoundTrip(request)
}

func isKeyParameter(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, "key") || strings.HasSuffix(name, "_token")
}

const copilotToken = "COPILOT_GITHUB_TOKEN"

// modelBase returns the address of the model's API, and the variable that it came from, if any.
func (r *runner) modelBase() (base, variable string) {
	for _, name := range r.engine.Bases {
		// Another provider's address is more than another host for the same API.
		if base := strings.TrimSpace(r.job.Getenv(name)); base != "" && (r.plan.APITarget == "" || name == engine.CopilotProvider) {
			return base, name
		}
	}
	address, _ := url.Parse(r.engine.Base)
	if tenant := r.tenant(); tenant != "" && r.engine.ID == "copilot" {
		address.Host = "copilot-api." + tenant
	}
	address.Host = cmp.Or(r.plan.APITarget, address.Host)
	return address.String(), ""
}

// tenant returns the host of an enterprise with data residency, or "".
func (r *runner) tenant() string {
	if host := strings.TrimPrefix(r.job.Getenv("GITHUB_SERVER_URL"), "https://"); strings.HasSuffix(host, ".ghe.com") {
		return host
	}
	return ""
}

// modelKey returns the key that applies and its variable. All the keys are known to the scrubber afterwards.
func (r *runner) modelKey(baseVariable string) (name string, key *sandbox.Secret) {
	names := r.engine.Keys
	// A GitHub token is never sent to another provider.
	if baseVariable == engine.CopilotProvider {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == copilotToken })
	}
	name, key = names[0], &sandbox.Secret{}
	for _, candidate := range r.engine.Keys {
		if secret := r.session.Secret(r.job.Getenv(candidate)); secret.Placeholder != "" && slices.Contains(names, candidate) {
			name, key = candidate, secret
		}
	}
	return name, key
}

// routeCopilotAccount lets Copilot read its account's plan and policies. The addresses that hand out further tokens stay closed.
func (r *runner) routeCopilotAccount(key *sandbox.Secret) error {
	for _, path := range []string{"/copilot_internal/user", "/copilot_internal/managed_settings", "/copilot_internal/team_customizations",
		"/copilot_internal/content_exclusion", "/copilot/mcp_registry"} {
		err := r.session.Route(sandbox.Route{
			URL: "https://api." + cmp.Or(r.tenant(), "github.com") + path, Exact: true,
			Headers: map[string][]*sandbox.Secret{"Authorization": {key}},
		})
		if err != nil {
			return fmt.Errorf("the Copilot account's API: %w", err)
		}
	}
	return nil
}

// resolveModel turns what the workflow or the repository calls the model into an ID.
func (r *runner) resolveModel(ctx context.Context) (err error) {
	name := cmp.Or(r.plan.Model, r.job.Getenv(r.engine.ModelVariable(r.detection)))
	name, options, _ := strings.Cut(name, "?")
	if options != "" {
		r.job.Warnf("the model's options (%s) have no effect: pass them in engine.args", options)
	}
	// Claude knows these itself, for whichever provider it is given.
	if _, own := r.plan.Models.Aliases[name]; !own && r.engine.ID == "claude" && slices.Contains([]string{"sonnet", "haiku", "opus"}, name) {
		r.model.id = name
		return nil
	}
	r.model.id, err = meter.Resolve(name, r.plan.Models, func() ([]string, error) { return r.catalog(ctx) })
	// A router's IDs start with a provider's name in their own right.
	if provider, id, ok := strings.Cut(r.model.id, "/"); ok && slices.Contains(r.engine.Providers, provider) {
		if _, variable := r.modelBase(); variable == "" {
			r.model.id = id
		}
	}
	return err
}

// catalog lists the models that the key may use.
func (r *runner) catalog(ctx context.Context) ([]string, error) {
	path, header := "/models", "Authorization"
	switch r.engine.ID {
	case "claude":
		path, header = "/v1/models?limit=1000", "X-Api-Key"
	case "gemini":
		path, header = "/v1beta/models?pageSize=1000", "X-Goog-Api-Key"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.model.base+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Anthropic-Version", "2023-06-01")
	for name, placeholder := range r.model.credential {
		if header == "Authorization" || name == "ANTHROPIC_AUTH_TOKEN" {
			header, placeholder = "Authorization", "Bearer "+placeholder
		}
		request.Header.Set(header, placeholder)
	}
	var listing struct {
		Data   []struct{ ID string }
		Models []struct{ Name string }
	}
	if err := Exchange(r.session.Client(), request, &listing); err != nil {
		return nil, err
	}
	var ids []string
	for _, entry := range listing.Data {
		ids = append(ids, entry.ID)
	}
	for _, entry := range listing.Models {
		ids = append(ids, strings.TrimPrefix(entry.Name, "models/"))
	}
	return ids, nil
}

// Exchange sends a request and decodes its answer, which must be a success.
func Exchange(client *http.Client, request *http.Request, answer any) error {
	ctx, cancel := context.WithTimeout(request.Context(), time.Minute)
	defer cancel()
	response, err := client.Do(request.WithContext(ctx))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body := io.LimitReader(response.Body, 16<<20)
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(body)
		return fmt.Errorf("the server answered %d: %.300s", response.StatusCode, text)
	}
	return json.NewDecoder(body).Decode(answer)
}
