// Package ballast spares a short run the first dozen rounds of the garbage collector.
// It is a package of its own, without imports, so that it starts before the Kubernetes libraries fill the heap.
package ballast

// It is never touched, so it takes no memory.
var weight []byte //nolint:unused // It only has to exist.

func init() { weight = make([]byte, 40<<20) }
