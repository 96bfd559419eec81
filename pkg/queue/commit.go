package queue

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"runtime"
	"slices"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/ghaw/gh-aw/pkg/parallel"
)

// Commit is one line of a ledger, or what a checkpoint's receipt has kept of one.
type Commit struct {
	Version     int               `json:"version"`
	ID          string            `json:"id"`
	Previous    *string           `json:"previous"`
	Request     Request           `json:"request"`
	Actor       json.RawMessage   `json:"actor"`
	PolicyEpoch string            `json:"policy_epoch"`
	At          int64             `json:"at"`
	Operations  []json.RawMessage `json:"operations"`
	Trace       *TraceIDs         `json:"trace,omitempty"`

	// line is canonical, and keeps the members that we don't know. A receipt has none.
	line       []byte
	repository string
	operations []operation
}

// Request is what an actor asked for. Its ID makes asking twice harmless.
type Request struct {
	ID          string          `json:"id"`
	Kind        string          `json:"kind"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Fingerprint string          `json:"fingerprint"`
}

// TraceIDs tie a commit to a distributed trace.
type TraceIDs struct {
	TraceID          string          `json:"trace_id,omitempty"`
	SpanID           string          `json:"span_id,omitempty"`
	PublisherAttempt json.RawMessage `json:"publisher_attempt,omitempty"`
}

type actor struct {
	Role       string `json:"role"`
	Principal  string `json:"principal"`
	Repository string `json:"repository"`
}

// operation has the members that we use of every kind of operation.
type operation struct {
	Definition
	Facts
	Epoch               string          `json:"epoch"`
	Policy              *Policy         `json:"policy"`
	Resource            json.RawMessage `json:"resource"`
	Handle              string          `json:"handle"`
	Sender              json.RawMessage `json:"sender"`
	CredentialPrincipal string          `json:"credential_principal"`
	KeepOpen            bool            `json:"keep_open"`
	Descriptor          json.RawMessage `json:"descriptor"`
	RetryNotBefore      int64           `json:"retry_not_before"`
	ExpectedPriority    int             `json:"expected_priority"`
	Config              *Pool           `json:"config"`
	Profile             *Profile        `json:"profile"`
	Available           bool            `json:"available"`
	Activate            *bool           `json:"activate"`
	CommentID           json.RawMessage `json:"comment_id"`
	raw                 json.RawMessage
}

// Facts are the members of an operation that a trace shows. None holds a payload, a result or a receipt.
type Facts struct {
	ClaimID       string          `json:"claim_id,omitempty"`
	DispatchID    string          `json:"dispatch_id,omitempty"`
	ClaimHandle   string          `json:"claim_handle,omitempty"`
	CompletionID  string          `json:"completion_id,omitempty"`
	State         string          `json:"state,omitempty"`
	Reason        string          `json:"reason,omitempty"`
	Disposition   string          `json:"disposition,omitempty"`
	Control       string          `json:"control,omitempty"`
	Value         json.RawMessage `json:"value,omitempty"`
	ObservationID string          `json:"observation_id,omitempty"`
	Observations  []string        `json:"observations,omitempty"`
	Run           *Run            `json:"run,omitempty"`
	RunID         string          `json:"run_id,omitempty"`
	RunAttempt    int             `json:"run_attempt,omitempty"`
	Evidence      *Evidence       `json:"evidence,omitempty"`
}

// unmarshal decodes checked JSON, which the result goes on pointing into. It is several times as fast as
// encoding/json, which would also take "Kind" for "kind".
func unmarshal(text []byte, target any) error {
	_, err := fastjson.Parse(text, target, fastjson.ZeroCopy|fastjson.DontMatchCaseInsensitiveStructFields)
	return err
}

func fingerprint(actor json.RawMessage, request Request) string {
	return digest([]byte(`{"actor":`), actor, quote([]byte(`,"kind":`), []byte(request.Kind)), []byte(`,"parameters":`), request.Parameters, []byte("}"))
}

// parseLines decodes and checks the lines on every core, since none depends on another.
func parseLines(text []byte) ([]*Commit, error) {
	switch {
	case len(text) > maxLedger:
		return nil, errTooLarge()
	case !bytes.HasSuffix(text, []byte("\n")):
		return nil, fail("ledger_invalid", "%s is empty or cut short: it does not end in a line feed", File)
	}
	var parts [][]byte
	for len(text) > 0 {
		end := min(len(text)-1, 1<<20)
		end += bytes.IndexByte(text[end:], '\n') + 1
		parts, text = append(parts, text[:end]), text[end:]
	}
	shares, failures := make([][]*Commit, len(parts)), make([]error, len(parts))
	parallel.Each(len(parts), runtime.GOMAXPROCS(0), func(i int) {
		scratch := &canonicalizer{items: maxItems}
		for line := range bytes.Lines(parts[i]) {
			commit, err := parseCommit(scratch, line[:len(line)-1])
			if failures[i] = err; err != nil {
				return
			}
			shares[i] = append(shares[i], commit)
		}
	})
	var commits []*Commit
	for i, share := range shares {
		if commits = append(commits, share...); failures[i] != nil {
			return nil, within(failures[i], "line %d", len(commits)+1)
		}
	}
	return commits, nil
}

func errTooLarge() error {
	return fail("resource_limit", "%s is larger than %d MiB", File, maxLedger>>20)
}

// within says where in the ledger a failure is. One without a code is damage to the ledger.
func within(err error, format string, args ...any) error {
	coded, ok := errors.AsType[*Error](err)
	if !ok {
		coded = &Error{"ledger_invalid", err.Error()}
	}
	return fail(coded.Code, format+": %.1000s", append(args, coded.Message)...)
}

func parseCommit(scratch *canonicalizer, line []byte) (c *Commit, err error) {
	if len(line) > maxLine {
		return nil, fail("resource_limit", "it is longer than %d MiB", maxLine>>20)
	}
	c = &Commit{}
	if c.line, err = scratch.run(line); err != nil {
		return nil, fail("ledger_invalid", "%v", err)
	}
	if err = unmarshal(c.line, c); err != nil || c.Version != protocol {
		var other struct {
			Version json.RawMessage `json:"version"`
		}
		if unmarshal(c.line, &other) == nil && string(other.Version) != "3" {
			return nil, fail("unsupported_protocol", "its protocol version is %.20s, and this gh-aw reads only version %d: use the github/gh-aw extension that keeps the queue", cmp.Or(string(other.Version), "missing"), protocol)
		}
		return nil, err
	}
	var by actor
	switch {
	case c.ID == "" || c.Request.ID == "" || unmarshal(c.Actor, &by) != nil || len(c.Operations) == 0 || len(c.Operations) > 256:
		return nil, errors.New("a commit needs an ID, a request, an actor and 1 to 256 operations")
	case fingerprint(c.Actor, c.Request) != c.Request.Fingerprint:
		return nil, fail("request_fingerprint", "request %q does not match its fingerprint", c.Request.ID)
	}
	if c.repository = by.Repository; c.Request.Kind == "checkpoint" {
		// It is decoded when it is restored: its "state" is of another type than that of other operations.
		c.operations = []operation{{Definition: Definition{Kind: "Checkpoint"}}}
		return c, nil
	}
	return c, c.decodeOperations()
}

func (c *Commit) decodeOperations() error {
	c.operations = make([]operation, len(c.Operations))
	for i, raw := range c.Operations {
		if err := unmarshal(raw, &c.operations[i]); err != nil {
			return err
		}
		c.operations[i].raw = raw
	}
	return nil
}

// chain orders commits by their links, and drops exact repeats.
func chain(commits []*Commit) ([]*Commit, error) {
	byID, after := make(map[string]*Commit, len(commits)), make(map[string]*Commit, len(commits))
	var roots []*Commit
	for _, c := range commits {
		twin := byID[c.ID]
		switch byID[c.ID] = c; {
		case twin != nil && !bytes.Equal(twin.line, c.line):
			return nil, fail("ledger_invalid", "two different commits have the ID %.256q", c.ID)
		case twin != nil:
		case c.Previous == nil:
			roots = append(roots, c)
		case after[*c.Previous] != nil:
			return nil, fail("ledger_invalid", "the ledger forks after commit %.256q", *c.Previous)
		default:
			after[*c.Previous] = c
		}
	}
	if len(roots) != 1 {
		return nil, fail("ledger_invalid", "the ledger has %d root commits, and needs exactly one", len(roots))
	}
	ordered := slices.Grow(roots, len(after))
	for c := after[roots[0].ID]; c != nil; c = after[c.ID] {
		ordered = append(ordered, c)
	}
	if len(ordered) != len(byID) {
		return nil, fail("ledger_invalid", "the ledger has a gap: no commit follows %.256q, yet %d remain", ordered[len(ordered)-1].ID, len(byID)-len(ordered))
	}
	return ordered, nil
}
