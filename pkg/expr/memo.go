package expr

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// analysis is what parsing one expression tells.
type analysis struct {
	paths []string
	err   error
}

// memoBytes bounds what is remembered; past it, the memo starts afresh.
const memoBytes = 1 << 20

// A repository's locks hold the same few expressions thousands of times, and the parser's set-up is
// dear. The answer depends on the text alone, so sharing it cannot change a result.
var (
	memo     sync.Map // body → *analysis
	memoSize atomic.Int64
)

func analyze(body string) *analysis {
	if known, ok := memo.Load(body); ok {
		return known.(*analysis)
	}
	body = strings.Clone(body) // The memo must not keep a whole file alive.
	node, err := Parse(body)
	result := &analysis{err: err}
	if err == nil {
		result.paths = slices.Clip(Paths(node)) // So that appending to it copies.
	}
	const overhead = 128
	if memoSize.Add(int64(len(body))+overhead) > memoBytes {
		memo.Clear()
		memoSize.Store(0)
	}
	memo.Store(body, result)
	return result
}
