package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/core/catalog"
	"github.com/mcptack/mcptack/internal/core/jsontree"
	"github.com/mcptack/mcptack/internal/testkit/costly"
)

const (
	shapesHome  = "shapes"
	shapeLength = 4_000_000
	// memoryTarget is how many times its size a message may cost.
	memoryTarget = 20
)

// peaks holds the memory that each piece of work took on one list, in MB.
type peaks map[string]float64

const (
	guardAdded = "Guard, a tool added"
	guardSmall = "Guard, a tool changed against a small pin"
	guardLarge = "Guard, a tool changed against as large a pin"
)

var shapeWork = []string{
	guardAdded, guardSmall, guardLarge, "`changes`", "`changes --json`", "`diff`", "`diff --json`", "`scan`",
}

// measureShapes gives the peak memory of each piece of work over the size of its input, on the shape that costs most.
// The figures of every shape go to stderr. The variable SHAPE picks those whose names hold its value.
func measureShapes(w *workspace) {
	if _, _, known := residentMB(os.Getpid()); !known {
		log.Print("memory is measured on Linux only")
		return
	}
	type worst struct {
		shape     string
		mb, ratio float64
	}
	worsts := map[string]worst{}
	idle := w.peaksOn(costly.SmallTool, strings.Replace(costly.SmallTool, "order", "offer", 1))
	log.Printf("%24s %s", "", strings.Join(shapeWork, " | "))
	measure := func(name string, tools func(version int) string) {
		if !strings.Contains(name, os.Getenv("SHAPE")) {
			return
		}
		after := tools(2)
		measured := w.peaksOn(tools(1), after)
		line := fmt.Sprintf("%24s", name)
		for _, work := range shapeWork {
			mb := measured[work] - idle[work]
			ratio := mb * 1e6 / float64(len(after))
			line += fmt.Sprintf(" %5.1f", ratio)
			if ratio > worsts[work].ratio {
				worsts[work] = worst{name, mb, ratio}
			}
		}
		log.Print(line)
	}
	for _, shape := range costly.Shapes() {
		measure(shape.Name, func(version int) string { return shape.Tool(shapeLength, version) })
	}
	measure("many tools", func(version int) string {
		return costly.ManyTools(catalog.MaxDefinitions, shapeLength/catalog.MaxDefinitions, version)
	})
	for _, work := range shapeWork {
		most := worsts[work]
		ours := fmt.Sprintf("%.0f MB above idle, on %s", most.mb, most.shape)
		printRow(work+": peak memory", ours, "message 4 MB", most.ratio, memoryTarget, "×")
	}
}

// peaksOn does each piece of work on a server that lists the tools in after. Before is the large pin.
func (w *workspace) peaksOn(before, after string) peaks {
	const home = shapesHome
	defer func() { check(os.RemoveAll(w.path(home))) }()
	listOf := func(tool string) string { return `{"tools":[` + tool + `]}` }
	list := w.write(home+"/list.json", listOf(after))
	small := w.write(home+"/small.json", listOf(costly.SmallTool))
	p := peaks{}
	p[guardAdded] = w.guardPeak(home+"/added", w.pinServers(home+"/added", 1, usualTools(1)), list)
	lock := w.pinServers(home, 1, listOf(costly.SmallTool))
	p[guardSmall] = w.guardPeak(home, lock, list)
	// A definition that repeats a key cannot be pinned, so the pin holds its last reading.
	pinnable := listOf(before)
	if lastReading, err := jsontree.Parse([]byte(pinnable)); errors.Is(err, jsontree.ErrDuplicateKey) {
		pinnable = string(lastReading.JSON())
	}
	p[guardLarge] = w.guardPeak(home+"/large", w.pinServers(home+"/large", 1, pinnable), list)
	p["`changes`"] = w.commandPeak("changes", "--lock", lock)
	p["`changes --json`"] = w.commandPeak("changes", "--lock", lock, "--json")
	p["`diff`"] = w.commandPeak("diff", small, list)
	p["`diff --json`"] = w.commandPeak("diff", small, list, "--json")
	p["`scan`"] = w.commandPeak("scan", "--tools-file", list)
	return p
}

// guardPeak returns how far a guard's peak rises above that of its start, when it lists and refuses a call.
func (w *workspace) guardPeak(home, lock, list string) float64 {
	cmd := w.command(home, "mcptack", "guard", "--lock", lock, "--server", "server0", "--", w.path("server"), list)
	c := open(cmd, bufio.NewReaderSize(nil, 8*shapeLength))
	idle := peakMB(cmd.Process.Pid)
	c.time(exchange{request: listTools.request})
	c.time(exchange{request: `"method":"tools/call","params":{"name":"big"}`})
	// The sighting and the log are written in the background. A guard that is ending waits for that only so long.
	for deadline := time.Now().Add(time.Minute); !w.hasLoggedCall(home) && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	check(c.in.Close())
	peak := idle
	for mb := idle; mb > 0; mb = peakMB(cmd.Process.Pid) {
		peak = max(peak, mb)
		time.Sleep(time.Millisecond)
	}
	check(cmd.Wait())
	return peak - idle
}

func (w *workspace) hasLoggedCall(home string) bool {
	files, _ := filepath.Glob(w.path(home + "/.mcptack/log/*.jsonl"))
	return slices.ContainsFunc(files, func(file string) bool {
		entries, _ := os.ReadFile(file)
		has := func(event string) bool { return bytes.Contains(entries, []byte(`"event":"`+event+`"`)) }
		return has("refused") || has("allowed")
	})
}

func (w *workspace) commandPeak(args ...string) float64 {
	cmd := w.command(shapesHome, "mcptack", args...)
	check(cmd.Start())
	peak := peakUntilExit(cmd)
	if code := cmd.ProcessState.ExitCode(); code != 0 && code != 1 {
		log.Printf("%s: %v", cmd, cmd.ProcessState)
	}
	return peak
}

// peakMB returns the most that a process has had in memory since it started its program, or 0 once it has ended.
func peakMB(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	var kiB float64
	_, _ = fmt.Sscan(figure, &kiB)
	return kiB * 1024 / 1e6
}
