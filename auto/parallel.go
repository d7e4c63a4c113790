package auto

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/echodag/echodag/compile"
	"github.com/echodag/echodag/internal/safely"
)

// each returns the results of work for each job, done on several cores.
func each[Job, Result any](ctx context.Context, task string, jobs []Job, progress func(compile.Status),
	work func(context.Context, Job) (Result, error),
) ([]Result, error) {
	const maxWorkers = 8 // each holds a matrix of features
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	results, queue, done := make([]Result, len(jobs)), make(chan int, len(jobs)), make(chan error, len(jobs))
	for i := range slices.Backward(jobs) { // the slowest come last
		queue <- i
	}
	close(queue)
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxWorkers) {
		workers.Go(func() {
			for i := range queue {
				done <- safely.Do(func() (err error) {
					if err = ctx.Err(); err == nil {
						results[i], err = work(ctx, jobs[i])
					}
					return err
				})
			}
		})
	}
	defer workers.Wait()
	var failure error
	for i := range jobs {
		if failure = cmp.Or(failure, <-done); failure != nil {
			stop()
		} else if progress != nil {
			progress(compile.Status{Task: task, Done: i + 1, Total: len(jobs)})
		}
	}
	return results, failure
}
