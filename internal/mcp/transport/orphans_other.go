//go:build !linux

package transport

// AdoptOrphans does nothing here. On Windows the job object holds every descendant;
// macOS has no way to follow one that leaves its process group.
func AdoptOrphans() (killAll func()) { return func() {} }
