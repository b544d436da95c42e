package properties

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/retrysim/retrysim/actors/journal"
	"github.com/retrysim/retrysim/actors/scenario"
	"github.com/retrysim/retrysim/properties/internal/shard"
)

// MergeOptions are like the [SweepOptions] of the same names. Run must be that of the shards.
type MergeOptions struct {
	Dir       string
	UniqueDir bool
	Run       Options
}

// Merge joins the folders of all the shards of one sweep. Its result and its
// files are those of the same sweep made in one piece. It refuses, by name, a
// shard that is missing, repeated, unfinished, damaged or from another sweep.
func Merge(ctx context.Context, dirs []string, o MergeOptions) (*journal.Sweep, error) {
	whole, parts, err := shard.Join(dirs)
	if err != nil {
		return nil, err
	}
	s, err := scenario.Parse("the scenario in "+dirs[0], []byte(whole.Scenario), scenario.Options{})
	if err != nil {
		return nil, err
	}
	h := newHunt(s, whole, o.Run)
	if err := o.Run.supplies(s, nil); err != nil {
		return nil, err
	}
	var checks errgroup.Group
	checks.SetLimit(runtime.GOMAXPROCS(0))
	for i, part := range parts {
		checks.Go(func() error { return h.vouch(ctx, part, dirs[i]) })
	}
	if err := checks.Wait(); err != nil {
		return nil, err
	}
	if o.Dir != "" {
		held, err := h.open(o.Dir, o.UniqueDir)
		if err != nil {
			return nil, err
		}
		defer h.folder.Close()
		whole.FailureHash = held.FailureHash
		if err := h.folder.Save(whole); err != nil {
			return nil, err
		}
	}
	return h.conclude(ctx, nil, nil)
}
