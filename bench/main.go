// Command bench measures mcptack beside its baselines, in one run, and prints the ratios.
//
//	go run ./bench [GROUP...]
//
// The programs of each comparison take turns, so that a busy machine weighs on all alike.
// Everything runs in a temporary home folder with a cleared environment, with every check and the log on.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

var groups = []struct {
	name string
	run  func(*workspace)
}{
	{"calls", measureCalls},
	{"remote", measureRemote},
	{"lists", measureLists},
	{"start", measureStart},
	{"memory", measureMemory},
	{"frozen", measureFrozen},
	{"shapes", measureShapes},
	{"hook", measureHook},
	{"skills", measureSkills},
	{"scaling", measureScaling},
	{"scan", measureIgnoredFolders},
	{"gateway", measureGateway},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) == 4 && os.Args[1] == offlineFlag {
		measureFrozenOffline(&workspace{os.Args[2]}, os.Args[3])
		return
	}
	w := newWorkspace()
	defer w.remove()
	fmt.Printf("%s/%s, %d cores, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	printCells("Work", "mcptack", "Baseline", "Result", "Target", "Met")
	fmt.Println("|---|---|---|---|---|---|")
	for _, group := range groups {
		if len(os.Args) == 1 || slices.Contains(os.Args[1:], group.name) {
			group.run(w)
		}
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// medians runs the contenders in turn for that many rounds, and returns the median of all samples of each.
func medians(rounds, samplesPerTurn int, contenders ...func() time.Duration) []time.Duration {
	samples := make([][]time.Duration, len(contenders))
	for round := range rounds + 1 {
		for i, contender := range contenders {
			for range samplesPerTurn {
				sample := contender()
				if round > 0 { // the first round warms up
					samples[i] = append(samples[i], sample)
				}
			}
		}
	}
	result := make([]time.Duration, len(samples))
	for i := range samples {
		slices.Sort(samples[i])
		result[i] = samples[i][len(samples[i])/2]
	}
	return result
}

func short(d time.Duration) string {
	if d < time.Millisecond {
		return fmt.Sprintf("%.0f µs", d.Seconds()*1e6)
	}
	return fmt.Sprintf("%.1f ms", d.Seconds()*1e3)
}

func printCells(cells ...string) { fmt.Println("|", strings.Join(cells, " | "), "|") }

func verdict(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

// noTarget is the target of a figure that is only reported.
const noTarget = 0

// printRow prints a result that should be at most target.
func printRow(work, ours, baseline string, result, target float64, unit string) {
	figure := fmt.Sprintf("%.2f%s", result, unit)
	if target == noTarget {
		printCells(work, ours, baseline, figure, "none", "")
		return
	}
	printCells(work, ours, baseline, figure, fmt.Sprintf("%g%s", target, unit), verdict(result <= target))
}

func printRatio(work string, ours time.Duration, baselineName string, baseline time.Duration, target float64) {
	printRow(work, short(ours), baselineName+" "+short(baseline), float64(ours)/float64(baseline), target, "×")
}
