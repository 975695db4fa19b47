package report

import (
	"fmt"
	"io"
	"strings"
)

// Table prints rows in columns. Cells must be escaped already, and may be coloured. A row's last cell widens no column.
func Table(w io.Writer, indent string, rows [][]string) {
	const widest = 40 // one long name must not push every other row off the screen
	var widths []int
	for _, row := range rows {
		for i, cell := range row[:max(len(row)-1, 0)] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			if width := shownWidth(cell); width <= widest {
				widths[i] = max(widths[i], width)
			}
		}
	}
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			line += cell
			if i < len(row)-1 {
				line += strings.Repeat(" ", max(widths[i]-shownWidth(cell), 0)+2)
			}
		}
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
}

func shownWidth(cell string) int {
	width, inColor := 0, false
	for _, r := range cell {
		switch {
		case r == '\x1b' || inColor:
			inColor = r != 'm'
		default:
			width++
		}
	}
	return width
}
