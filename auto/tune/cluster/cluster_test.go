package cluster_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/echodag/echodag"
	"github.com/echodag/echodag/auto/tune"
	"github.com/echodag/echodag/auto/tune/cluster"
	"github.com/echodag/echodag/internal/modeltest"
	"github.com/echodag/echodag/series/system"
)

// A database is a new one, on the server that ECHODAG_TEST_DATABASE names.
type database struct {
	*testing.T
	url *url.URL
}

func newDatabase(t *testing.T) database {
	t.Helper()
	server := os.Getenv("ECHODAG_TEST_DATABASE")
	if server == "" {
		t.Skip("ECHODAG_TEST_DATABASE has no URL of a PostgreSQL server; .ci/cluster starts one")
	}
	u, err := url.Parse(server)
	modeltest.Check(t, err)
	own, name := *u, "test_"+strings.ToLower(rand.Text())
	own.Path = "/" + name
	database{t, u}.exec("CREATE DATABASE " + name)
	t.Cleanup(func() { database{t, u}.exec("DROP DATABASE " + name + " WITH (FORCE)") })
	return database{t, &own}
}

// exec returns the number of rows that a statement finds or changes.
func (d database) exec(statement string) int {
	d.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, d.url.String())
	modeltest.Check(d, err)
	tag, err := conn.Exec(ctx, statement)
	modeltest.Check(d, errors.Join(err, conn.Close(ctx)))
	return int(tag.RowsAffected())
}

func (d database) jobs(where string) int {
	d.Helper()
	return d.exec("SELECT FROM echodag.river_job WHERE " + where)
}

func (d database) awaitJobs(where string, n int) {
	d.Helper()
	for end := time.Now().Add(time.Minute); d.jobs(where) != n; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(end) {
			d.Fatalf("%d jobs have %s, want %d", d.jobs(where), where, n)
		}
	}
}

func (d database) open(opts ...cluster.Option) *cluster.Cluster {
	d.Helper()
	c, err := cluster.Open(d.Context(), d.url.String(), opts...)
	modeltest.Check(d, err)
	d.Cleanup(c.Close)
	return c
}

// background runs f until the test ends or stop is called, which returns its error.
func background(t *testing.T, f func(context.Context) error) (stop func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	var group errgroup.Group
	group.Go(func() error { return f(ctx) })
	stop = func() error {
		cancel()
		return group.Wait()
	}
	t.Cleanup(func() { _ = stop() })
	return stop
}

func (d database) work(opts ...cluster.Option) (stop func() error) {
	c := d.open(opts...)
	return background(d.T, func(ctx context.Context) error { return c.Work(ctx, 2) })
}

// newStudy has some trials whose leak is not valid.
func newStudy(t *testing.T, seed int64) *tune.Study {
	t.Helper()
	data, err := system.Lorenz(500)
	modeltest.Check(t, err)
	s, err := tune.NewStudy(echodag.ESN(echodag.Units(20)).Graph(3, 3), 20, data)
	modeltest.Check(t, err)
	s.Seed, s.Trials, s.Population, s.Seeds = seed, 8, 4, 1
	s.Space = []tune.Range{{Path: "reservoir.leak", Low: 0.2, High: 1.6}, {Path: "output.alpha", Low: 1e-9, High: 1e-5, Log: true}}
	return s
}

// matchesLocal runs a study on c and in this process.
func matchesLocal(ctx context.Context, s *tune.Study, c *cluster.Cluster) error {
	far, err := s.Run(ctx, tune.On(c))
	if err != nil {
		return err
	}
	near, err := s.Run(ctx)
	if err == nil && (!reflect.DeepEqual(far.Trials, near.Trials) || far.Best.Number != near.Best.Number) {
		return errors.New("the cluster's trials differ from the local ones")
	}
	return err
}

// They also open the empty database together. Two are the same study.
func TestStudiesShareADatabase(t *testing.T) {
	d := newDatabase(t)
	var group errgroup.Group
	for _, seed := range []int64{1, 2, 2} {
		s := newStudy(t, seed)
		group.Go(func() error {
			c, err := cluster.Open(t.Context(), d.url.String())
			if err != nil {
				return err
			}
			defer c.Close()
			return matchesLocal(t.Context(), s, c)
		})
	}
	d.work()
	modeltest.Check(t, group.Wait())
	if all, once := d.jobs("true"), d.jobs("state = 'completed' AND attempt = 1"); all != 16 || once != 16 {
		t.Errorf("there are %d jobs, and %d ran once; want 16", all, once)
	}
	if d.jobs("metadata->>'output' LIKE '%+Inf%'") == 0 {
		t.Error("no trial failed, so no failure was carried back")
	}
}

func TestAnInterruptedStudyWithdrawsItsTrials(t *testing.T) {
	d := newDatabase(t)
	c, s := d.open(), newStudy(t, 1)
	stop := background(t, func(ctx context.Context) error { return matchesLocal(ctx, s, c) })
	d.awaitJobs("true", 4)

	// What another run withdraws is queued again.
	d.exec("DELETE FROM echodag.river_job")
	d.awaitJobs("id > 4", 4)
	if err := stop(); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
	d.awaitJobs("true", 0)
}

func TestATrialThatIsGivenUpIsAnError(t *testing.T) {
	d := newDatabase(t)
	c, s := d.open(), newStudy(t, 1)
	var group errgroup.Group
	group.Go(func() error { return matchesLocal(t.Context(), s, c) })
	d.awaitJobs("true", 4)
	d.exec(`UPDATE echodag.river_job SET max_attempts = 1; UPDATE echodag.study SET file = '{"newer": 1}'`)
	stop := d.work()
	if err := group.Wait(); err == nil || !strings.Contains(err.Error(), "discarded") || !strings.Contains(err.Error(), "another version") {
		t.Errorf("the error is %v", err)
	}
	modeltest.Check(t, stop())

	d.exec("DELETE FROM echodag.study; DELETE FROM echodag.river_job WHERE state <> 'discarded'")
	d.work()
	modeltest.Check(t, matchesLocal(t.Context(), s, c))
}

func TestAStoppedWorkerHandsItsTrialBack(t *testing.T) {
	d := newDatabase(t)
	c, s := d.open(), newStudy(t, 1)
	s.Trials, s.Seeds, s.Space = 1, tune.MaxSeeds, []tune.Range{{Path: "reservoir.units", Low: 900, High: 1000, Integer: true}}
	background(t, func(ctx context.Context) error { return matchesLocal(ctx, s, c) })
	stop := d.work()
	d.awaitJobs("state = 'running'", 1)
	modeltest.Check(t, stop())
	d.awaitJobs("state = 'available' AND attempt = 0", 1)
}

type logBuffer struct {
	sync.Mutex
	bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.Buffer.Write(p)
}

func TestARealServerLetsNoPasswordOut(t *testing.T) {
	d := newDatabase(t)
	password, _ := d.url.User.Password()
	if password == "" {
		t.Skip("the server takes no password")
	}
	for want, wrong := range map[string]string{
		"the user or the password": strings.Replace(d.url.String(), password, secret, 1),
		"refuses the user":         "host=" + d.url.Hostname() + " port=" + d.url.Port() + " user= password=" + secret,
		"no database of that name": d.url.String() + secret,
		"SQLSTATE 42704":           d.url.String() + "?" + secret + "=1",
	} {
		_, err := cluster.Open(t.Context(), wrong)
		wantSecretKept(t, err, want)
	}

	// A worker's failure quotes the study, which here has the password for a key.
	var log logBuffer
	c, s := d.open(), newStudy(t, 1)
	var group errgroup.Group
	group.Go(func() error { return matchesLocal(t.Context(), s, c) })
	d.awaitJobs("true", 4)
	d.exec(`UPDATE echodag.river_job SET max_attempts = 1; UPDATE echodag.study SET file = '{"` + password + `": 1}'`)
	stop := d.work(cluster.Logger(slog.New(slog.NewTextHandler(&log, nil))))
	err := group.Wait()
	modeltest.Check(t, stop())
	for _, text := range []string{log.String(), err.Error()} {
		if strings.Contains(text, password) || !strings.Contains(text, "***") {
			t.Errorf("the password is not masked in %q", text)
		}
	}
}
