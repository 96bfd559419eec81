//go:build !linux

package heap

// ExpectGrowth does nothing outside Linux.
func ExpectGrowth() {}
