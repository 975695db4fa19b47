//go:build !race

package costly

const inflation = 1
