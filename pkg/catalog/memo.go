package catalog

import "sync"

// downloads is how many files are asked for at once. GitHub's secondary limits allow 100.
const downloads = 8

// memo makes each key's value once, however many goroutines ask. The zero value is ready.
type memo[T any] struct{ values sync.Map }

func (m *memo[T]) get(key string, compute func() (T, error)) (T, error) {
	once, known := m.values.Load(key)
	if !known {
		once, _ = m.values.LoadOrStore(key, sync.OnceValues(compute))
	}
	return once.(func() (T, error))()
}
