// Command empty is the yardstick for the hook's cost: a Go program that does nothing.
package main

func main() {}
