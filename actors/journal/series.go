package journal

import "time"

// Series is a run over time, in buckets, for charts.
type Series struct {
	Bucket time.Duration
}
