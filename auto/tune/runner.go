package tune

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A Runner is where trials run.
type Runner interface {
	// Run has every trial scored by [Evaluator.Score], and calls done once with
	// each result, in any order but one at a time. An error from done ends it.
	Run(ctx context.Context, e *Evaluator, trials []Trial, done func(Trial) error) error
}

// Local is the [Runner] that scores so many trials at once in this process. Each
// has one thread, and more only if cores would otherwise stand idle.
type Local int

// Run implements [Runner].
func (workers Local) Run(ctx context.Context, e *Evaluator, trials []Trial, done func(Trial) error) error {
	if workers < 1 {
		return fmt.Errorf("workers must be at least 1, not %d", workers)
	}
	threads := max(1, min(int(workers), runtime.GOMAXPROCS(0))/max(1, len(trials)))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(int(workers))
	var mu sync.Mutex
	for _, t := range trials {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			t, err := e.Score(ctx, t, threads)
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			return done(t)
		})
	}
	return group.Wait()
}
