package github

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

const maxAttempts = 4

// retry repeats a request that hit a rate limit, which GitHub has not acted on. After a server or
// network failure it repeats only those that are safe to apply twice.
func (c *Client) retry(ctx context.Context, r Request, use func(*http.Response) error) error {
	repeatable := r.repeatable || r.Method != http.MethodPost && r.Method != http.MethodPatch
	var waited time.Duration
	for attempt := 1; ; attempt++ {
		err := c.send(ctx, r, use)
		failure, ok := errors.AsType[*Error](err)
		if ok {
			failure.service = c.options.Service
		}
		if !ok || attempt == maxAttempts || ctx.Err() != nil {
			return err
		}
		wait := 125*time.Millisecond<<attempt + rand.N(250*time.Millisecond)
		if failure.RateLimited {
			wait = max(wait, failure.RetryAfter)
		} else if !repeatable || !failure.Transient() {
			return err
		}
		deadline, bounded := ctx.Deadline()
		if waited += wait; waited > c.options.MaxWait || bounded && time.Until(deadline) < wait {
			return err
		}
		if interrupted := c.options.Sleep(ctx, wait); interrupted != nil {
			return errors.Join(err, interrupted)
		}
	}
}

// maxCached bounds the memory that a long-lived client spends on responses.
const maxCached = 16 << 20

type cached struct {
	body   []byte
	header http.Header
}

func (c cached) size() int { return len(c.body) + 2048 }

// etagCache holds responses that can be revalidated. It starts afresh when full.
type etagCache struct {
	mu      sync.Mutex
	entries map[string]cached
	size    int
}

func (c *etagCache) get(key string) cached {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key]
}

func (c *etagCache) put(key string, entry cached) {
	if entry.header.Get("ETag") == "" || entry.size() > maxCached/8 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || c.size+entry.size() > maxCached {
		c.entries, c.size = map[string]cached{}, 0
	}
	c.entries[key] = entry
	c.size += entry.size()
}
