package cli

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/mcptack/mcptack/internal/approve/review"
)

// seconds is the flag for a length of time: 90s, 15m or 7d, or a bare number of seconds.
type seconds time.Duration

func (s *seconds) Type() string { return "DURATION" }

func (s *seconds) String() string {
	if *s == 0 {
		return "0"
	}
	return fmt.Sprintf("%gs", time.Duration(*s).Seconds())
}

func (s *seconds) Set(text string) error {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := review.ParseDuration(text)
	if err != nil {
		return errors.New("expected a length of time, such as 30s, 5m or 1d")
	}
	*s = seconds(duration)
	return nil
}
