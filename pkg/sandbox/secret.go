package sandbox

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"html"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Secret is a value that stays outside the sandbox. Inside, its placeholder stands for it.
type Secret struct {
	Placeholder string
	value       string
}

// Opaque returns a placeholder for a value that is no secret, but that an engine might expand or reformat.
func Opaque(value string) *Secret {
	if value = strings.TrimSpace(value); value == "" {
		return &Secret{}
	}
	// Programs choose how to authenticate by a token's prefix.
	prefix := ""
	for _, known := range []string{"github_pat_", "ghp_", "gho_", "ghu_", "ghs_", "sk-", "sk-proj-", "sk-ant-", "AIza"} {
		if strings.HasPrefix(value, known) {
			prefix = known
		}
	}
	return &Secret{Placeholder: prefix + "placeholder_" + rand.Text(), value: value}
}

// Value returns what the placeholder stands for, without the spaces and line breaks around it.
func (s *Secret) Value() string { return s.value }

// minSecret is the length below which a value is left alone: replacing "1" or "true" everywhere would destroy the text.
const minSecret = 6

// Scrubber replaces secrets in text, also when they are encoded. It is immutable, and the nil Scrubber changes nothing.
type Scrubber struct {
	// patterns is indexed by first byte, longest first.
	patterns [256][]pattern
}

type pattern struct{ text, replacement []byte }

// With returns a Scrubber that also replaces secret.
func (s *Scrubber) With(secret, replacement string) *Scrubber {
	if secret = strings.TrimSpace(secret); len(secret) < minSecret {
		return s
	}
	with := &Scrubber{}
	if s != nil {
		*with = *s
	}
	texts := spellings(secret)
	for _, key := range keysIn(secret) {
		texts = append(texts, spellings(key)...)
	}
	for _, text := range texts {
		list := append(slices.Clone(with.patterns[text[0]]), pattern{[]byte(text), []byte(replacement)})
		slices.SortStableFunc(list, func(a, b pattern) int { return cmp.Compare(len(b.text), len(a.text)) })
		with.patterns[text[0]] = list
	}
	return with
}

// keysIn returns the parts of an address that may be its credential. A server that repeats a request leaves out its own origin.
func keysIn(secret string) []string {
	address, err := url.Parse(secret)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil
	}
	password, _ := address.User.Password()
	keys := []string{password}
	for name, values := range address.Query() {
		if slices.ContainsFunc([]string{"key", "token", "secret", "sig", "pass", "auth", "code"}, func(word string) bool { return strings.Contains(strings.ToLower(name), word) }) {
			keys = append(keys, values...)
		}
	}
	// Short words are the API's own, and may be anywhere in a text.
	for part := range strings.FieldsFuncSeq(address.User.Username()+"/"+address.Path+"/"+address.RawQuery, func(r rune) bool { return r == '/' || r == '=' || r == '&' }) {
		if len(part) >= 20 && strings.ContainsAny(part, "0123456789") {
			keys = append(keys, part)
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return len(key) < minSecret })
}

// spellings returns the ways in which servers and logs commonly repeat a value.
func spellings(secret string) []string {
	texts := []string{secret}
	// An MCP result is JSON in a JSON string, and an engine's log quotes it once more.
	for range 3 {
		for _, text := range texts {
			escaped, _ := json.Marshal(text)
			for _, quoted := range []string{string(escaped), strconv.Quote(text), strconv.QuoteToASCII(text)} {
				inner := quoted[1 : len(quoted)-1]
				texts = append(texts, inner, strings.ReplaceAll(inner, "/", `\/`))
			}
		}
		slices.Sort(texts)
		texts = slices.Compact(texts)
	}
	query := url.QueryEscape(secret)
	texts = append(texts, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(secret), html.EscapeString(secret))
	// Within longer base64 text, only the characters that depend on no neighbouring byte are known.
	for shift := range 3 {
		encoded := base64.StdEncoding.EncodeToString(append(make([]byte, shift), secret...))
		if known := encoded[(shift*4+2)/3 : (shift+len(secret))*4/3]; len(known) >= 8 {
			texts = append(texts, known, strings.NewReplacer("+", "-", "/", "_").Replace(known))
		}
	}
	// The lines of a private key are often printed with a prefix each.
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= 32 {
			texts = append(texts, line)
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// scrub appends the scrubbed input to out. Unless the input is final, it stops where a secret may be cut off.
func (s *Scrubber) scrub(out, input []byte, final bool) (scrubbed, rest []byte) {
	start := 0
	for i := 0; s != nil && i < len(input); i++ {
		for _, p := range s.patterns[input[i]] {
			if bytes.HasPrefix(input[i:], p.text) {
				out = append(append(out, input[start:i]...), p.replacement...)
				start = i + len(p.text)
				i = start - 1
				break
			}
			if !final && bytes.HasPrefix(p.text, input[i:]) {
				return append(out, input[start:i]...), input[i:]
			}
		}
	}
	return append(out, input[start:]...), nil
}

// String returns text without the secrets.
func (s *Scrubber) String(text string) string {
	scrubbed, _ := s.scrub(nil, []byte(text), true)
	return string(scrubbed)
}

// Reader scrubs a stream. It holds back only what may be the start of a secret, so events are not delayed.
func (s *Scrubber) Reader(source io.Reader) io.Reader {
	return &scrubbingReader{scrubber: s, source: source}
}

type scrubbingReader struct {
	scrubber    *Scrubber
	source      io.Reader
	ready, held []byte
	err         error
}

func (r *scrubbingReader) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.source.Read(p)
		r.ready, r.held = r.scrubber.scrub(nil, append(r.held, p[:n]...), errors.Is(r.err, io.EOF))
	}
	if len(r.ready) == 0 {
		return 0, r.err
	}
	n := copy(p, r.ready)
	r.ready = r.ready[n:]
	return n, nil
}
