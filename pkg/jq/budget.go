package jq

import (
	"context"
	"errors"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// watchInterval is too short for a filter to fill much memory in.
	watchInterval = 200 * time.Microsecond
	// Filters run side by side until together they grow the heap by lightMemory, or one step may take lightStep.
	lightMemory = 8 << 20
	lightStep   = 4 << 20
)

// heavy holds a token while a filter is past those. Such filters take turns, since memory can be measured only
// for the whole process, which is also why this belongs to the process.
var heavy = sync.OnceValue(func() chan struct{} { return make(chan struct{}, 1) })

// light holds the one ceiling of the filters that run side by side. If each measured from its own start, each would add to the last.
var light struct {
	sync.Mutex
	running int
	ceiling uint64
}

// join counts a light filter in or out, and returns the ceiling.
func join(change int) uint64 {
	light.Lock()
	defer light.Unlock()
	if light.running == 0 {
		light.ceiling = heap() + lightMemory
	}
	light.running += change
	return light.ceiling
}

// budget is the context of a running filter, which ends when that passes a limit. It is for the filter's goroutine alone.
// gojq asks for Done before each instruction, so looking at the heap there needs no second goroutine, which a busy
// server might not run in time.
type budget struct {
	context.Context
	cancel context.CancelCauseFunc
	// ceiling is the size that the heap may reach.
	ceiling  uint64
	looked   time.Time
	hasTurn  bool
	patterns map[string]*pattern
}

// errCrowded ends a run that has to start again once it is its turn.
var errCrowded = errors.New("another filter is using the memory")

// start gives a run of a filter its budget, and returns the function that ends it. With wait, it first waits for the turn.
func (b *budget) start(ctx context.Context, limit time.Duration, wait bool) (end func()) {
	*b = budget{patterns: map[string]*pattern{}}
	if wait {
		select {
		case heavy() <- struct{}{}:
			b.hasTurn, b.ceiling = true, heap()+MaxMemory
		case <-ctx.Done():
		}
	}
	if !b.hasTurn {
		b.ceiling = join(1)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	b.Context, b.cancel, b.looked = ctx, cancel, time.Now()
	clock := time.AfterFunc(limit, func() { cancel(errTime) })
	return func() {
		clock.Stop()
		if cancel(nil); b.hasTurn {
			runtime.GC() // Its garbage would raise the next one's ceiling.
			<-heavy()
		} else {
			join(-1)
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
				b.takeTurn()
			}
		}
		b.looked = time.Now()
	}
	return b.Context.Done()
}

// takeTurn makes this the heavy filter. If another is, this run ends, since waiting would hold on to its memory.
func (b *budget) takeTurn() {
	select {
	case heavy() <- struct{}{}:
		// Other tools may have grown the heap since that ceiling was set.
		b.hasTurn, b.ceiling = true, max(join(-1), heap())+MaxMemory-lightMemory
	default:
		b.cancel(errCrowded)
	}
}

// need reports whether a step may take some bytes, and otherwise ends the filter in a way that "try" cannot catch.
func (b *budget) need(bytes float64) bool {
	if bytes > MaxValue {
		b.cancel(errTooLarge)
	} else if bytes > lightStep && !b.hasTurn {
		b.takeTurn()
	}
	return b.Err() == nil
}

func heap() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
