package jq

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// watchInterval is too short for a filter to fill much memory in.
	watchInterval = 200 * time.Microsecond
	// A filter runs beside any others until it grows the heap by lightMemory, or one step may take lightStep.
	lightMemory = 8 << 20
	lightStep   = 4 << 20
)

// heavy holds a token while a filter is past those. Such filters take turns, since memory can be measured only
// for the whole process, which is also why this belongs to the process.
var heavy = sync.OnceValue(func() chan struct{} { return make(chan struct{}, 1) })

// budget is the context of a running filter, which ends when that passes a limit. It is for the filter's goroutine alone.
// gojq asks for Done before each instruction, so looking at the heap there needs no second goroutine, which a busy
// server might not run in time.
type budget struct {
	context.Context
	cancel   context.CancelCauseFunc
	clock    *time.Timer
	deadline time.Time
	// ceiling is the size that the heap may reach.
	ceiling  uint64
	looked   time.Time
	hasTurn  bool
	patterns map[string]*pattern
}

// start gives a run of a filter its budget, and returns the function that ends it.
func (b *budget) start(ctx context.Context, limit time.Duration) (end func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	*b = budget{
		Context: ctx, cancel: cancel, clock: time.AfterFunc(limit, func() { cancel(errTime) }), deadline: time.Now().Add(limit),
		ceiling: heap() + lightMemory, looked: time.Now(), patterns: map[string]*pattern{},
	}
	return func() {
		b.clock.Stop()
		if cancel(nil); b.hasTurn {
			runtime.GC() // Its garbage would raise the next one's ceiling.
			<-heavy()
		}
	}
}

func (b *budget) Done() <-chan struct{} {
	if time.Since(b.looked) > watchInterval {
		if heap() > b.ceiling {
			// Garbage is no reason to refuse.
			if runtime.GC(); heap() > b.ceiling && b.hasTurn {
				b.cancel(errMemory)
			} else if heap() > b.ceiling {
				b.takeTurn(lightMemory)
			}
		}
		b.looked = time.Now()
	}
	return b.Context.Done()
}

// takeTurn waits for the heavy filter before this one, which has used some memory already. The clock stands meanwhile.
func (b *budget) takeTurn(used uint64) {
	if !b.clock.Stop() {
		b.cancel(errTime)
		return
	}
	left := time.Until(b.deadline)
	select {
	case heavy() <- struct{}{}:
		b.hasTurn, b.ceiling = true, heap()+MaxMemory-used
		b.clock.Reset(left)
	case <-b.Context.Done():
	}
}

// need reports whether a step may take some bytes, and otherwise ends the filter in a way that "try" cannot catch.
func (b *budget) need(bytes float64) bool {
	if bytes > MaxValue {
		b.cancel(errTooLarge)
	} else if bytes > lightStep && !b.hasTurn {
		b.takeTurn(0)
	}
	return b.Err() == nil
}

func heap() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
