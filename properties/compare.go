package properties

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
)

const (
	maxComparedRows = 256
	maxComparedRuns = 100_000
)

// CompareOptions say what [Compare] runs. All are optional.
type CompareOptions struct {
	// Seeds is how many to run, counting up from the scenario's own. 0 means 1.
	Seeds int
	// Vary asks for the grid of these values, which are YAML, in place of the variants.
	Vary []journal.Axis
	// Variant is the variant that Vary changes. Without Vary it is the only row.
	Variant string
	// Set changes every row, after its variant and before its varied values.
	Set []scenario.Change
	// Jobs is how many runs go at once. 0 means one for each core. It changes no result.
	Jobs int
	// Run is for every run, so its functions must be safe for concurrent use.
	// Series and Timeline apply only to each row's First.
	Run Options
	// Progress is called after each run, never twice at once.
	Progress func(done, total int)
}

// Compare runs each variant of s, or each cell of a grid, on the same seeds.
// With neither it has one row: the scenario as it stands. It refuses more than
// 256 rows or 100,000 runs, and any row that is not valid, before it runs anything.
func Compare(ctx context.Context, s *scenario.Scenario, o CompareOptions) (*journal.Comparison, error) {
	seeds := cmp.Or(o.Seeds, 1)
	if seeds < 0 || o.Jobs < 0 {
		return nil, fmt.Errorf("the numbers of seeds (%d) and jobs (%d) cannot be negative", o.Seeds, o.Jobs)
	}
	rows, err := planRows(s, &o, seeds)
	if err != nil {
		return nil, err
	}
	if err := runRows(ctx, rows, &o, seeds); err != nil {
		return nil, err
	}

	first := rows[0].First
	c := &journal.Comparison{Version: journal.ResultVersion, Scenario: first.Scenario, About: first.About, Axes: o.Vary}
	for i := range seeds {
		c.Seeds = append(c.Seeds, strconv.FormatUint(first.Seed+uint64(i), 10))
	}
	for _, row := range rows {
		c.Rows = append(c.Rows, row.finish())
	}
	return c, nil
}

func runRows(ctx context.Context, rows []*comparedRow, o *CompareOptions, seeds int) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(o.Jobs, runtime.GOMAXPROCS(0)))
	var mu sync.Mutex
	done, total := 0, len(rows)*seeds
	// Seed by seed, so that a row which cannot run says so early.
	for i := 0; i < total && running.Err() == nil; i++ {
		row, nth := rows[i%len(rows)], i/len(rows)
		group.Go(func() error {
			r, err := row.run(running, o.Run, nth)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			row.add(nth, r)
			if done++; o.Progress != nil {
				o.Progress(done, total)
			}
			return nil
		})
	}
	err := group.Wait()
	return cmp.Or(ctx.Err(), err)
}

func (row *comparedRow) run(ctx context.Context, o Options, nth int) (*journal.Result, error) {
	s := *row.scenario // a run only reads the maps that the copies share
	s.Seed += uint64(nth)
	s.Digest = "" // a replay file's belongs to one row and one seed
	if nth > 0 {
		o.Series, o.Timeline = false, false
	}
	r, err := Run(ctx, &s, o)
	if err != nil {
		return nil, fmt.Errorf("%s, seed %d: %w", row.Name, s.Seed, err)
	}
	return r, nil
}
