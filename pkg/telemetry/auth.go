package telemetry

import (
	"github.com/ghaw/gh-aw/pkg/credential"
	"github.com/ghaw/gh-aw/pkg/decode"
	"github.com/ghaw/gh-aw/pkg/diag"
	"github.com/ghaw/gh-aw/pkg/permission"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// TokenVariable holds the app's token in the step that exports.
const TokenVariable = "GH_AW_OTLP_TOKEN"

// App makes collectors get a GitHub App's token or, when it names no app, the job's OIDC token.
type App struct {
	decode.Origin   `json:"-"`
	ClientID        string           `yaml:"client-id" json:"-" doc:"The app's client ID."`
	PrivateKey      credential.Token `yaml:"private-key" json:"-" doc:"Expression for the app's private key."`
	IgnoreIfMissing bool             `yaml:"ignore-if-missing" json:"-" doc:"Send no token when the client ID or key is empty."`
	Audience        string           `json:"audience,omitempty" doc:"The OIDC token's audience."`
	OIDC            bool             `yaml:"-" json:"oidc,omitempty"`
}

// Check implements [decode.Checker].
func (a *App) Check(diags *diag.List) {
	if a.OIDC = a.ClientID == ""; a.OIDC != (a.PrivateKey == "") {
		diags.Errorf(a.At(), "a GitHub App needs both client-id and private-key").Fix("give both, or neither to send the job's OIDC token")
	}
}

// Identity makes collectors get a cloud's token, in exchange for the job's OIDC token.
type Identity struct {
	Provider       string `json:"provider" aw:"required,enum=google"`
	Audience       string `json:"audience" aw:"required" doc:"The resource name of the workload identity provider."`
	ServiceAccount string `json:"service-account,omitempty" doc:"The address of an account to act as."`
}

// Credential returns what the exporting job needs: its scopes, and any app's token with the step that mints it.
func (s *Settings) Credential() (scopes permission.Set, token string, mint *tree.Node) {
	if s.Identity != nil || s.App != nil && s.App.OIDC {
		return permission.Writes(permission.IDToken), "", nil
	} else if a := s.App; a != nil {
		source := credential.Source{App: &credential.App{Origin: a.Origin, ClientID: a.ClientID, PrivateKey: a.PrivateKey, IgnoreIfMissing: a.IgnoreIfMissing}}
		token, mint = source.Resolve("otlp-token", nil, "''")
	}
	return nil, token, mint
}
