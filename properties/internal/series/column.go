package series

import (
	"time"

	"github.com/retrysim/retrysim/actors/journal"
)

// A column has one value for each bucket so far.
type column[T any] []T

func (c *column[T]) at(i int) *T {
	if i >= len(*c) {
		*c = append(*c, make([]T, i+1-len(*c))...)
	}
	return &(*c)[i]
}

// fold joins every n buckets into one, and pads the column to size.
func (c *column[T]) fold(n, size int, join func(a, b T) T) {
	folded := make(column[T], size)
	for i, v := range *c {
		p := folded.at(i / n)
		*p = join(*p, v)
	}
	*c = folded
}

func sum[T int64 | float64](a, b T) T { return a + b }
func larger(a, b int64) int64         { return max(a, b) }

// A level is a number that stays as it is between changes.
type level struct {
	value int64
	since time.Duration
	peak  column[int64]
	area  column[float64] // value × nanoseconds
}

// add changes the level at the given time, after crediting the old value to the buckets it lasted through.
func (l *level) add(delta int64, at, bucket time.Duration) {
	for t := l.since; t < at && l.value != 0; {
		i := int(t / bucket)
		next := min(at, time.Duration(i+1)*bucket)
		*l.area.at(i) += float64(float64(l.value) * float64(next-t))
		*l.peak.at(i) = max(*l.peak.at(i), l.value)
		t = next
	}
	l.value, l.since = l.value+delta, at
	if delta > 0 {
		p := l.peak.at(int(at / bucket))
		*p = max(*p, l.value)
	}
}

func (l *level) fold(n, size int) {
	l.peak.fold(n, size, larger)
	l.area.fold(n, size, sum)
}

// means returns the level's mean in each bucket of a run that ended at end.
func (l *level) means(bucket, end time.Duration) []float64 {
	means := make([]float64, len(l.area))
	for i, area := range l.area {
		means[i] = area / float64(max(1, min(bucket, end-time.Duration(i)*bucket)))
	}
	return means
}

// A set holds calls, at one bit each.
type set struct{ words journal.Table[uint64] }

func (s *set) place(id journal.ID) (word *uint64, bit uint64) {
	return s.words.At(journal.NewID(id.Group(), id.Serial()/64)), 1 << (id.Serial() % 64)
}

func (s *set) has(id journal.ID) bool {
	word, bit := s.place(id)
	return *word&bit != 0
}

func (s *set) add(id journal.ID) {
	word, bit := s.place(id)
	*word |= bit
}
