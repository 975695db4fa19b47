//go:build !windows

package agent

func shortPath(path string) string { return path }
