// Package heap fits Go's memory management to short runs that allocate much and keep little.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// floor is how much the heap may always grow before the collector runs. Go's own is 4 MiB, at which a compile
// of a large repository spends a fifth of its time collecting a heap that is hardly growing.
const floor = 40 << 20

// RaiseFloor sets the collector's pace now and after each cycle: Go's default, once what is live reaches floor.
func RaiseFloor() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const goFloor = 4 << 20 // Go scales this by the percentage too.
	var pace func(live uint64)
	pace = func(live uint64) {
		debug.SetGCPercent(max(100, min(floor*100/goFloor, int(floor*100/max(live, 1)))))
		// Nothing refers to this object, so the next cycle frees it.
		runtime.AddCleanup(new([32]byte), func(sample []metrics.Sample) {
			metrics.Read(sample)
			pace(sample[0].Value.Uint64())
		}, []metrics.Sample{{Name: "/gc/heap/live:bytes"}})
	}
	pace(0)
}
