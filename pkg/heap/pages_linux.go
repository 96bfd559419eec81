package heap

import (
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
)

var advised sync.Once

// ExpectGrowth prepares for work that will fill the heap up to its floor. In pages of 4 KiB that takes some 10,000
// faults, a fifth of a large compile in a virtual machine, so the kernel is asked for huge pages. That costs a millisecond.
func ExpectGrowth() {
	advised.Do(func() {
		// Fresh memory is not touched, and once this block is collected the heap grows into it. The advice may be refused.
		pace := debug.SetGCPercent(-1)
		_ = syscall.Madvise(make([]byte, floor), syscall.MADV_HUGEPAGE)
		debug.SetGCPercent(pace)
		runtime.GC()
	})
}
