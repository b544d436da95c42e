package words_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/retrysim/retrysim/reports/internal/words"
)

func TestFiguresAtTheirEdges(t *testing.T) {
	for want, got := range map[string]string{
		"0%": words.Percent(0), "<0.1%": words.Percent(1e-9), "99.9%": words.Percent(0.999), ">99.9%": words.Percent(1 - 1e-9), "100%": words.Percent(1),
		"1.201×": words.Load(1.201), "2.000×": words.Load(1.9996), "1.73×": words.PeakLoad(1.731), "2,465.20×": words.PeakLoad(2465.2),
		"0.25ms": words.Millis(0.25), "999ms": words.Millis(999.4), "1s": words.Millis(999.6), "1,200s": words.Millis(1.2e6),
		"25ms": words.Span(25 * time.Millisecond), "20m": words.Span(20 * time.Minute), "1m30s": words.Span(90 * time.Second),
		"1h": words.Span(time.Hour), "1h10m": words.Span(70 * time.Minute),
		"0.000250s": words.Instant(250 * time.Microsecond), "2.105s": words.Instant(2105400 * time.Microsecond),
		"a, b, c, d, e and f":      words.List([]string{"a", "b", "c", "d", "e", "f"}),
		"a, b, c, d, e and 2 more": words.List([]string{"a", "b", "c", "d", "e", "f", "g"}),
		"café 注文":                  words.Clean("café 注文"), "注…": words.Clip("注文書", 2),
	} {
		assert.Equal(t, want, got)
	}
}
