package policies

import (
	"context"
	"log/slog"
)

// LogHooks returns hooks that write to l: a trip as a warning, other state
// changes as information, and failed attempts, failed calls and streaks at the
// debug level, since an outage makes a flood of those.
func LogHooks(l *slog.Logger) Hooks {
	return Hooks{
		StateChange: func(c StateChange) {
			level := slog.LevelInfo
			if c.To == StateOpen {
				level = slog.LevelWarn
			}
			l.LogAttrs(context.Background(), level, "breaker changed",
				slog.String("name", c.Name), slog.String("from", c.From.String()), slog.String("to", c.To.String()))
		},
		Attempt: func(ctx context.Context, a AttemptEnd) {
			if a.Err != nil {
				l.LogAttrs(ctx, slog.LevelDebug, "attempt failed",
					slog.String("name", a.Name), slog.Int("attempt", a.Number), slog.Bool("probe", a.Probe),
					slog.Duration("took", a.Took), slog.Any("error", a.Err))
			}
		},
		Call: func(ctx context.Context, c CallEnd) {
			if c.Err != nil {
				l.LogAttrs(ctx, slog.LevelDebug, "call failed",
					slog.String("name", c.Name), slog.String("reason", c.Reason.String()), slog.Int("attempts", c.Attempts),
					slog.Duration("took", c.Took), slog.Any("error", c.Err))
			}
		},
		Streak: func(s Streak) {
			l.LogAttrs(context.Background(), slog.LevelDebug, "failure streak",
				slog.String("name", s.Name), slog.Int("failures", s.Failures))
		},
	}
}
