package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/echodag/echodag/auto/tune"
	"github.com/echodag/echodag/internal/strictjson"
	"github.com/echodag/echodag/node"
)

// leastTimeout is when River starts to ask whether a job is past its own timeout.
const leastTimeout = time.Second

// keptStudies is how many studies a worker holds in memory between trials.
const keptStudies = 4

// Work scores the trials of any study in the database, so many at once and each
// on one thread. Their graphs may have the built-in kinds, and your own. Once
// ctx is done, it hands its unfinished trials back and returns nil.
func (c *Cluster) Work(ctx context.Context, workers int, own ...node.Kind) error {
	if workers < 1 || workers > river.QueueNumWorkersMax {
		return fmt.Errorf("workers must be in [1, %d], not %d", river.QueueNumWorkersMax, workers)
	}
	config := river.Config{
		Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: workers}},
		Workers: river.NewWorkers(), FetchCooldown: 10 * time.Millisecond,
		JobTimeout: leastTimeout, RescueStuckJobsAfter: leastTimeout,
	}
	river.AddWorker(config.Workers, &worker{cluster: c, own: own})
	client, err := c.newClient(config)
	if err == nil {
		// River tells a stop from a failed trial only if the stop comes by its own call.
		err = client.Start(context.WithoutCancel(ctx))
	}
	if err != nil {
		return c.secret.explain(ctx, err)
	}
	c.logger.Info("waiting for trials", "workers", workers)
	<-ctx.Done()
	ctx = context.WithoutCancel(ctx)
	return c.secret.explain(ctx, client.StopAndCancel(ctx))
}

type worker struct {
	river.WorkerDefaults[job]
	cluster *Cluster
	own     []node.Kind

	mu      sync.Mutex
	studies []loaded // the newest first
}

type loaded struct {
	id string
	*tune.Evaluator
}

func (*worker) Timeout(j *river.Job[job]) time.Duration {
	return j.Args.Timeout << min(max(j.Attempt, 1)-1, maxAttempts)
}

func (w *worker) Work(ctx context.Context, j *river.Job[job]) error {
	var t tune.Trial
	if err := t.UnmarshalJSON([]byte(j.Args.Trial)); err != nil {
		return err
	}
	log := w.cluster.logger.With("study", fmt.Sprintf("%.8s", j.Args.Study), "trial", t.Number)
	log.Info("started", "attempt", j.Attempt)
	e, err := w.load(ctx, j.Args.Study)
	if err == nil {
		t, err = e.Score(ctx, t, 1)
	}
	if err != nil {
		log.Warn("stopped", "error", err)
		return err
	}
	log.Info("finished", "score", t.Score)
	text, err := t.MarshalJSON()
	if err != nil {
		return err
	}
	return river.RecordOutput(ctx, string(text))
}

func (w *worker) load(ctx context.Context, id string) (*tune.Evaluator, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if i := slices.IndexFunc(w.studies, func(l loaded) bool { return l.id == id }); i >= 0 {
		return w.studies[i].Evaluator, nil
	}
	var file []byte
	if err := w.cluster.pool.QueryRow(ctx, `SELECT file FROM echodag.study WHERE id = $1`, id).Scan(&file); err != nil {
		return nil, w.cluster.secret.explain(ctx, err)
	}
	var study tune.Study
	if err := strictjson.Unmarshal(file, &study); err != nil {
		return nil, fmt.Errorf("the study is from another version of echodag: %w", err)
	}
	e, err := tune.NewEvaluator(&study, w.own...)
	if err != nil {
		return nil, err
	}
	w.studies = append([]loaded{{id, e}}, w.studies[:min(len(w.studies), keptStudies-1)]...)
	return e, nil
}
