package outputs

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ghaw/gh-aw/pkg/github"
	"github.com/ghaw/gh-aw/pkg/tree"
)

// service is an issue tracker other than GitHub. Variables of the apply step say where it is and who writes.
type service struct {
	name string
	// address holds the root of the API, and credentials are the variables that are sent there.
	address     variable
	credentials []variable
	// settings are further variables that the output reads.
	settings []variable
	// header returns what authorises a request.
	header func(getenv func(string) string) (http.Header, error)
}

// variable is a name, and what the lock gives it unless safe-outputs.env does.
type variable struct{ name, usual string }

// serviceEnv returns the variables that the apply step needs for an output's tracker, beside those of its job.
func (c *Config) serviceEnv(e enabled) (env []tree.Field) {
	if e.service == nil {
		return nil
	}
	for _, v := range slices.Concat([]variable{e.service.address}, e.service.credentials, e.service.settings) {
		if value := c.valueOf(v); value != c.Env[v.name] {
			env = append(env, tree.S(v.name, value))
		}
	}
	return env
}

func (c *Config) valueOf(v variable) string {
	if v.name == linearKey && c.LinearToken != "" {
		return string(c.LinearToken)
	}
	return cmp.Or(c.Env[v.name], v.usual)
}

// Destinations yields the value of each credential that goes to a tracker, and the address, or its expression, that it goes to.
func (c *Config) Destinations() iter.Seq2[string, string] {
	return func(yield func(credential, address string) bool) {
		for _, e := range c.enabled {
			if e.service == nil || c.stagedForSure(e.output) {
				continue
			}
			for _, v := range e.service.credentials {
				if !yield(c.valueOf(v), cmp.Or(c.valueOf(e.service.address), e.service.address.name)) {
					return
				}
			}
		}
	}
}

func (s *service) client(getenv func(string) string) (*github.Client, error) {
	root, unset := need(getenv, s.address.name)
	header, err := s.header(getenv)
	if err = errors.Join(unset, err); err != nil {
		return nil, err
	}
	u, err := url.Parse(root)
	if err != nil || u.Host == "" || u.User != nil || u.RawQuery+u.Fragment != "" || u.Scheme != "https" && (u.Scheme != "http" || !net.ParseIP(u.Hostname()).IsLoopback()) {
		return nil, fmt.Errorf("%s must be an HTTPS address with no login or query in it", s.address.name)
	}
	header.Set("Accept", "application/json")
	return github.New(github.Options{Service: s.name, APIURL: root, Header: header}), nil
}

// need returns a variable that must be set.
func need(getenv func(string) string, name string) (string, error) {
	if value := strings.TrimSpace(getenv(name)); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("%s is empty: check its secret or variable, or set it under safe-outputs.env", name)
}

func basic(user, password string) http.Header {
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))}}
}

// signed returns the whole of a new post in a tracker, where a marker cannot be hidden.
func (c *call) signed(text prose) string { return paragraphs(c.attributed(string(text)), c.trailer()) }

var markdownMarks = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^> ?|\[[^\]]*\]\(`) })

// framed is [call.attributed] for plain text: the header and the footer lose the marks of their quotes and links.
func (c *call) framed(text string) string {
	const place = "\x00"
	frame := markdownMarks().ReplaceAllStringFunc(c.attributed(place), func(match string) string {
		return strings.Replace(strings.TrimLeft(match, "> ["), "](", " (", 1)
	})
	return strings.Replace(frame, place, text, 1)
}

// post creates the call's one post in a tracker, unless it is among the latest there, and notes its address and ID.
func (c *call) post(latest func() ([]*item, error), create func() (*item, error)) error {
	made, err := c.once(fetched(latest), 0, create)
	if err == nil {
		c.outcome.URL, c.outcome.ID = made.URL, made.NodeID
	}
	return err
}
