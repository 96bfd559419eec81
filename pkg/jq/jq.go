// Package jq applies a client's jq filter to a result. A filter can read neither files nor the environment.
package jq

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/itchyny/gojq"

	"github.com/ghaw/gh-aw/pkg/tree"
)

// Limits on one filter.
const (
	MaxLength = 8 << 10
	MaxTime   = 900 * time.Millisecond
	MaxOutput = 8 << 20
	// MaxMemory is how far the heap may grow while a filter runs.
	MaxMemory = 48 << 20
	// MaxValue and MaxDepth bound what one step may make or walk.
	MaxValue = 32 << 20
	MaxDepth = 10_000
)

// limitError says which limit a filter passed.
type limitError string

func (e limitError) Error() string {
	return string(e) + "; select less, or leave out the filter and process the result yourself"
}

const (
	errTime     limitError = "it ran for more than 0.9 s"
	errOutput   limitError = "its output is larger than 8 MiB"
	errMemory   limitError = "it needs more than 48 MiB of memory"
	errTooLarge limitError = "one step of it may need more than 32 MiB, or 10,000 levels"
)

// Filter is a compiled jq program. The nil filter changes nothing. A filter is for one goroutine at a time.
type Filter struct {
	code   *gojq.Code
	budget budget
}

// Compile reads a filter. An empty one gives nil.
func Compile(text string) (*Filter, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > MaxLength {
		return nil, fmt.Errorf("the jq filter is longer than %d KiB", MaxLength>>10)
	}
	query, err := gojq.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("invalid jq filter: %w", err)
	}
	f := &Filter{}
	if f.code, err = compileGuarded(query, &f.budget); err != nil {
		return nil, fmt.Errorf("invalid jq filter: %w", err)
	}
	return f, nil
}

// Apply returns value as JSON, or what the filter makes of it: each of its outputs as JSON on a line.
func (f *Filter) Apply(ctx context.Context, value any) (string, error) {
	out, err := tree.JSON(value)
	if err != nil {
		return "", fmt.Errorf("encoding the result: %w", err)
	}
	if f != nil {
		var input any
		decoder := json.NewDecoder(bytes.NewReader(out))
		decoder.UseNumber()
		if err := decoder.Decode(&input); err != nil {
			return "", fmt.Errorf("encoding the result: %w", err)
		}
		if out, err = f.run(ctx, input, MaxTime); err != nil {
			return "", fmt.Errorf("applying the jq filter: %w", err)
		}
	}
	return string(bytes.TrimSuffix(out, []byte("\n"))), nil
}

// run filters on the caller's goroutine, so that nothing goes on after the answer. The guards keep each step short.
func (f *Filter) run(ctx context.Context, input any, limit time.Duration) ([]byte, error) {
	out, err := f.attempt(ctx, input, limit, false)
	if errors.Is(err, errCrowded) {
		return f.attempt(ctx, input, limit, true)
	}
	return out, err
}

func (f *Filter) attempt(ctx context.Context, input any, limit time.Duration, wait bool) (out []byte, err error) {
	defer f.budget.start(ctx, limit, wait)()
	for outputs := f.code.RunWithContext(&f.budget, input); ; {
		value, more := outputs.Next()
		err, _ := value.(error)
		if f.budget.Err() != nil {
			return nil, context.Cause(f.budget.Context)
		} else if halt, ok := errors.AsType[*gojq.HaltError](err); !more || ok && halt.Value() == nil {
			return out, nil
		} else if raised, ok := errors.AsType[gojq.ValueError](err); ok && size(raised.Value()) > MaxOutput {
			return nil, errTooLarge
		} else if err != nil {
			return nil, err
		} else if size(value) > MaxValue {
			return nil, errOutput
		}
		data, _ := gojq.Marshal(value) // Every value that a filter yields can be encoded.
		if len(out)+len(data) > MaxOutput {
			return nil, errOutput
		}
		out = append(append(out, data...), '\n')
	}
}
