package main

import (
	"fmt"
	"log"
	"os/exec"
	"strings"
	"time"
)

// A growingList returns a tools/list result of factor times the usual size, with edit in every description.
type growingList func(factor int, edit string) string

func moreTools(factor int, edit string) string {
	return toolList(1000*factor, strings.Repeat(sentence, 5)+edit)
}

func moreText(factor int, edit string) string {
	return toolList(10, strings.Repeat(sentence+edit, 1000*factor))
}

// measureScaling runs each command on some input and on ten times as much, with every tool changed.
func measureScaling(w *workspace) {
	w.measureGrowth("tools", moreTools)
	w.measureGrowth("text", moreText)
}

func (w *workspace) measureGrowth(what string, list growingList) {
	small := w.scalingCommands(what, list, 1)
	large := w.scalingCommands(what, list, 10)
	for _, name := range []string{"diff", "check", "scan"} {
		w.compareSizes(fmt.Sprintf("`%s` at 10 times the %s", name, what), small[name], large[name])
	}
}

// scalingCommands writes the inputs of one size, and returns each command's arguments by its name.
func (w *workspace) scalingCommands(what string, list growingList, factor int) map[string][]string {
	home := fmt.Sprint("scaling-", what, factor)
	before := list(factor, "")
	old := w.write(home+"/old.json", before)
	changed := w.write(home+"/new.json", list(factor, "It is slow. "))
	lock := w.pinServers(home, 1, before)
	return map[string][]string{
		"diff":  {"diff", old, changed},
		"check": {"check", "--lock", lock, "--server", "server0", "--tools-file", changed},
		"scan":  {"scan", "--tools-file", changed, "--fail-on", "critical"},
	}
}

func (w *workspace) compareSizes(work string, small, large []string) {
	var peaks [2]float64
	contender := func(i int, args []string) func() time.Duration {
		return func() time.Duration {
			code := 1
			if args[0] == "scan" {
				code = 0
			}
			cmd := w.command("scaling", "mcptack", args...)
			start := time.Now()
			check(cmd.Start())
			peaks[i] = max(peaks[i], peakUntilExit(cmd))
			if cmd.ProcessState.ExitCode() != code {
				log.Panicf("%s: want exit %d, got %v", cmd, code, cmd.ProcessState)
			}
			return time.Since(start)
		}
	}
	m := medians(3, 1, contender(0, small), contender(1, large))
	printRatio(work+": time", m[1], "smaller", m[0], 12)
	if peaks[0] > 0 {
		ours, baseline := fmt.Sprintf("%.0f MB", peaks[1]), fmt.Sprintf("smaller %.0f MB", peaks[0])
		printRow(work+": memory", ours, baseline, peaks[1]/peaks[0], 12, "×")
	}
}

// peakUntilExit samples a program's memory. The peak that comes with its exit status would include ours.
func peakUntilExit(cmd *exec.Cmd) (peak float64) {
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case <-exited:
			return peak
		case <-time.After(time.Millisecond):
			peak = max(peak, peakMB(cmd.Process.Pid))
		}
	}
}
