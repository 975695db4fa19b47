package main

import (
	"fmt"
	"log"
	"os/exec"
	"strings"
	"time"
)

// measureScaling runs each command on some input and on ten times as much, with every tool changed.
func measureScaling(w *workspace) {
	for _, growth := range []struct {
		what string
		list func(factor int, edit string) string
	}{
		{"tools", func(factor int, edit string) string { return toolList(1000*factor, strings.Repeat(sentence, 5)+edit) }},
		{"text", func(factor int, edit string) string { return toolList(10, strings.Repeat(sentence+edit, 1000*factor)) }},
	} {
		var commands [2]map[string][]string
		for i, factor := range []int{1, 10} {
			home := fmt.Sprint("scaling-", growth.what, factor)
			before := growth.list(factor, "")
			old, changed := w.write(home+"/old.json", before), w.write(home+"/new.json", growth.list(factor, "It is slow. "))
			commands[i] = map[string][]string{
				"diff":  {"diff", old, changed},
				"check": {"check", "--lock", w.pinServers(home, 1, before), "--server", "server0", "--tools-file", changed},
				"scan":  {"scan", "--tools-file", changed, "--fail-on", "critical"},
			}
		}
		for _, name := range []string{"diff", "check", "scan"} {
			w.compareSizes(fmt.Sprintf("`%s` at 10 times the %s", name, growth.what), commands[0][name], commands[1][name])
		}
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
			cmd, start := w.command("scaling", "mcptack", args...), time.Now()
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
		printRow(work+": memory", fmt.Sprintf("%.0f MB", peaks[1]), fmt.Sprintf("smaller %.0f MB", peaks[0]), peaks[1]/peaks[0], 12, "×")
	}
}

// peakUntilExit samples a program's memory. The kernel's own peak would include ours, inherited through exec.
func peakUntilExit(cmd *exec.Cmd) (peak float64) {
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case <-exited:
			return peak
		case <-time.After(5 * time.Millisecond):
			resident, _, _ := residentMB(cmd.Process.Pid)
			peak = max(peak, resident)
		}
	}
}
