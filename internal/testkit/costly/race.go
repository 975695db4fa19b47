//go:build race

package costly

// With the race detector, growing a slice allocates twice and pools drop what they are given. The bounds on memory are
// held exactly by the run without it.
const inflation = 3
