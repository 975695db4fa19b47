package review

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/mcptack/mcptack/internal/ui/report"
)

const day = 24 * time.Hour

// ParseDuration reads what time.ParseDuration does, and days and weeks: "15m", "7d", "2 weeks", "1d12h".
func ParseDuration(text string) (time.Duration, error) {
	units := map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": day, "day": day,
		"w": 7 * day, "week": 7 * day,
	}
	bad := fmt.Errorf("%q is not a length of time, such as 90s, 15m, 12h, 7d or 2w", text)
	rest := strings.ReplaceAll(strings.ToLower(text), " ", "")
	var total float64
	for {
		afterNumber := strings.TrimLeft(rest, "0123456789.")
		number, err := strconv.ParseFloat(rest[:len(rest)-len(afterNumber)], 64)
		rest = strings.TrimLeft(afterNumber, "abcdefghijklmnopqrstuvwxyz")
		name := afterNumber[:len(afterNumber)-len(rest)]
		if len(name) > len("ms") {
			name = strings.TrimSuffix(name, "s")
		}
		total += number * float64(units[name])
		if err != nil || units[name] == 0 || total > float64(100*365*day) {
			return 0, bad
		}
		if rest == "" {
			return time.Duration(total), nil
		}
	}
}

// ParseTime reads a moment as people give one to --since: "7d", "yesterday", "14:00", "2026-11-03 14:00", or RFC 3339.
// Whole is set for a day with no time, which begins at the moment returned.
func ParseTime(text string, now time.Time) (moment time.Time, whole bool, err error) {
	text = strings.TrimSpace(text)
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch strings.ToLower(text) {
	case "now":
		return now, false, nil
	case "today":
		return today, true, nil
	case "yesterday":
		return today.AddDate(0, 0, -1), true, nil
	}
	if ago, err := ParseDuration(strings.TrimSuffix(text, "ago")); err == nil {
		return now.Add(-ago), false, nil
	}
	stamp := strings.Replace(strings.ToUpper(text), " ", "T", 1)
	if strings.Count(stamp, "-") == 0 {
		stamp = today.Format(time.DateOnly) + "T" + stamp
	}
	layouts := []string{
		time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", time.RFC3339,
	}
	for _, layout := range layouts {
		if moment, err := time.ParseInLocation(layout, stamp, now.Location()); err == nil {
			return moment, layout == time.DateOnly, nil
		}
	}
	const examples = `7d, 2h, yesterday, 14:00, 2026-11-03 or "2026-11-03 14:00"`
	return time.Time{}, false, fmt.Errorf("%q is not a time, such as %s", text, examples)
}

// Ago says how long before now t was, such as "3 hours ago".
func Ago(t, now time.Time) string {
	switch since := now.Sub(t); {
	case since < time.Minute:
		return "just now"
	case since < time.Hour:
		return report.Count(int(since/time.Minute), "minute") + " ago"
	case since < 2*day:
		return report.Count(int(since/time.Hour), "hour") + " ago"
	default:
		return report.Count(int(since/day), "day") + " ago"
	}
}
