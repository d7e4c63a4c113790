package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/echodag/echodag/auto/tune"
)

const (
	maxAttempts  = 6
	pollInterval = 100 * time.Millisecond
)

// A job is one trial. It is unique, so a study that starts again finds the jobs
// that it left, finished or not. The trial, like the job's output, is JSON in a
// string: the database would respell numbers.
type job struct {
	Study   string        `json:"study" river:"unique"`
	Trial   string        `json:"trial" river:"unique"`
	Timeout time.Duration `json:"timeout"`
}

func (job) Kind() string { return "echodag_trial" }

func (job) InsertOpts() river.InsertOpts {
	return river.InsertOpts{MaxAttempts: maxAttempts, UniqueOpts: river.UniqueOpts{ByArgs: true}}
}

// Run implements [tune.Runner]. It queues the trials and waits for workers to
// score them. It fails if River gives a trial up, since a score that is missing
// for want of a worker says nothing about the settings. If it ends early, it
// takes back the trials that no worker has started.
func (c *Cluster) Run(ctx context.Context, e *tune.Evaluator, trials []tune.Trial, done func(tune.Trial) error) error {
	if len(trials) == 0 {
		return nil
	}
	client, err := c.newClient(river.Config{})
	if err == nil {
		err = c.publish(ctx, e)
	}
	if err != nil {
		return c.secret.explain(ctx, err)
	}
	b := &batch{Cluster: c, client: client, study: e.ID(), queued: map[int64]tune.Trial{}}
	defer b.withdraw(ctx)
	for {
		var ended []*rivertype.JobRow
		if err = b.queue(ctx, trials); err == nil {
			ended, trials, err = b.poll(ctx)
		}
		if err != nil {
			return c.secret.explain(ctx, err)
		}
		for _, row := range ended {
			t, err := b.collect(row)
			if err == nil {
				err = done(t)
			}
			if err != nil {
				return err
			}
		}
		if len(b.queued)+len(trials) == 0 {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// publish stores a study, data and all, unless it is there. It deletes old ones
// whose last job River has cleaned away.
func (c *Cluster) publish(ctx context.Context, e *tune.Evaluator) error {
	found, err := c.pool.Exec(ctx, `UPDATE echodag.study SET used = now() WHERE id = $1`, e.ID())
	if err != nil || found.RowsAffected() > 0 {
		return err
	}
	file, err := e.MarshalJSON()
	if err != nil {
		return err
	}
	_, err = c.pool.Exec(ctx, `
		WITH stale AS (
			DELETE FROM echodag.study
			WHERE used < now() - interval '1 day' AND id NOT IN (SELECT args->>'study' FROM echodag.river_job))
		INSERT INTO echodag.study (id, file) VALUES ($1, $2) ON CONFLICT DO NOTHING`, e.ID(), file)
	return err
}

// A batch is the trials that one call waits for.
type batch struct {
	*Cluster
	client *river.Client[pgx.Tx]
	study  string
	queued map[int64]tune.Trial // by job
}

func (b *batch) ids() []int64 { return slices.Collect(maps.Keys(b.queued)) }

func (b *batch) queue(ctx context.Context, trials []tune.Trial) error {
	if len(trials) == 0 {
		return nil
	}
	jobs := make([]river.InsertManyParams, len(trials))
	byText := map[string]tune.Trial{}
	for i, t := range trials {
		text, err := t.MarshalJSON()
		if err != nil {
			return err
		}
		jobs[i].Args, byText[string(text)] = job{b.study, string(text), b.timeout}, t
	}
	results, err := b.client.InsertMany(ctx, jobs)
	for _, r := range results {
		var j job
		if err := json.Unmarshal(r.Job.EncodedArgs, &j); err != nil {
			return err
		}
		b.queued[r.Job.ID] = byText[j.Trial]
	}
	return err
}

// poll returns the jobs that have ended, and the trials whose jobs are gone,
// as when another run of the same study has withdrawn them.
func (b *batch) poll(ctx context.Context) (ended []*rivertype.JobRow, gone []tune.Trial, err error) {
	list, err := b.client.JobList(ctx, river.NewJobListParams().IDs(b.ids()...).First(len(b.queued)))
	if err != nil {
		return nil, nil, err
	}
	missing := maps.Clone(b.queued)
	for _, row := range list.Jobs {
		if delete(missing, row.ID); row.FinalizedAt != nil {
			ended = append(ended, row)
		}
	}
	for id, t := range missing {
		delete(b.queued, id)
		gone = append(gone, t)
	}
	return ended, gone, nil
}

// collect returns the result of a job that has ended.
func (b *batch) collect(row *rivertype.JobRow) (t tune.Trial, err error) {
	number := b.queued[row.ID].Number
	delete(b.queued, row.ID)
	if row.State != rivertype.JobStateCompleted {
		last := "none"
		if n := len(row.Errors); n > 0 {
			last = b.secret.mask(row.Errors[n-1].Error)
		}
		return t, fmt.Errorf("trial %d was %s at attempt %d; its last error: %s", number, row.State, row.Attempt, last)
	}
	var text string
	if err = json.Unmarshal(row.Output(), &text); err == nil {
		err = t.UnmarshalJSON([]byte(text))
	}
	if err != nil {
		return t, fmt.Errorf("the result of trial %d: %w", number, err)
	}
	return t, nil
}

// withdraw only spares the workers, so it is brief and its failure does not count.
func (b *batch) withdraw(ctx context.Context) {
	if len(b.queued) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = b.client.JobDeleteMany(ctx, river.NewJobDeleteManyParams().IDs(b.ids()...).First(len(b.queued)).
		States(rivertype.JobStateAvailable, rivertype.JobStateRetryable))
}
