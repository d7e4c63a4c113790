// Package cluster runs the trials of a study on many machines, as jobs on River
// over PostgreSQL. River queues them, rescues those of a dead worker and retries
// them. Any number of studies and workers may share a database.
//
// No error or log line of this package holds the database's password.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/echodag/echodag/internal/safely"
)

// schema keeps our jobs from any other River in the database, whose leader would
// discard them as of an unknown kind.
const schema = "echodag"

// connectTimeout holds unless the URL has a connect_timeout.
const connectTimeout = 15 * time.Second

// A Cluster is a database of trials. It is a [tune.Runner] for studies, and
// [Cluster.Work] serves them.
type Cluster struct {
	options
	pool   *pgxpool.Pool
	secret secret
}

// An Option changes a setting of a [Cluster].
type Option func(*options)

type options struct {
	timeout time.Duration
	logger  *slog.Logger
}

// TrialTimeout sets how long the first attempt at a trial that is queued from
// here may take, and so how long that of a dead worker waits for its rescue. It
// doubles with each attempt. The default is 5 minutes, and the least is a second.
func TrialTimeout(d time.Duration) Option { return func(o *options) { o.timeout = d } }

// Logger has each trial that a worker starts and ends logged, and River's warnings.
func Logger(l *slog.Logger) Option { return func(o *options) { o.logger = l } }

// Open connects to the database that a URL, or libpq's key=value form, names.
// It creates the schema "echodag" there, or brings it up to date.
func Open(ctx context.Context, url string, opts ...Option) (*Cluster, error) {
	const year = 365 * 24 * time.Hour
	c := &Cluster{options: options{timeout: 5 * time.Minute}}
	if safely.Apply(&c.options, opts); c.timeout < leastTimeout || c.timeout > year {
		return nil, fmt.Errorf("the trial timeout must be from %v to a year, not %v", leastTimeout, c.timeout)
	}
	if url == "" {
		return nil, errors.New("the database URL is empty")
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errMalformed
	}
	if c.secret = secret(config.ConnConfig.Password); config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	if c.logger == nil {
		c.logger = slog.New(slog.DiscardHandler)
	}
	c.logger = slog.New(censor{c.logger.Handler(), c.secret, slog.LevelInfo})

	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig.Copy())
	if err != nil {
		return nil, unreachable(ctx, err)
	}
	defer conn.Close(ctx) //nolint:errcheck // the server ends a broken session, and its lock, by itself
	if c.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, errMalformed
	}
	if err := c.migrate(ctx, conn); err != nil {
		c.Close()
		return nil, c.secret.explain(ctx, err)
	}
	return c, nil
}

// Close ends the connections, once no call is using them.
func (c *Cluster) Close() { c.pool.Close() }

// migrate holds a lock until conn closes, since processes may start together.
func (c *Cluster) migrate(ctx context.Context, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, `SELECT pg_advisory_lock(hashtext('echodag'))`); err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, `
		CREATE SCHEMA IF NOT EXISTS echodag;
		CREATE TABLE IF NOT EXISTS echodag.study (id text PRIMARY KEY, file bytea NOT NULL, used timestamptz NOT NULL DEFAULT now())`); err != nil {
		return err
	}
	migrator, err := rivermigrate.New(riverpgxv5.New(c.pool), &rivermigrate.Config{Schema: schema, Logger: c.riverLogger()})
	if err == nil {
		_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	}
	return err
}

func (c *Cluster) riverLogger() *slog.Logger {
	return slog.New(censor{c.logger.Handler(), c.secret, slog.LevelWarn})
}

func (c *Cluster) newClient(config river.Config) (*river.Client[pgx.Tx], error) {
	config.Schema, config.Logger = schema, c.riverLogger()
	return river.NewClient(riverpgxv5.New(c.pool), &config)
}
