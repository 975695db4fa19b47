//go:build !linux && !darwin && !windows

package store

// parentOf returns 0 for unknown: the hook then judges calls by itself.
func parentOf(int) int { return 0 }

func describeProcess(int) (process Process, isKnown bool) { return Process{}, false }
