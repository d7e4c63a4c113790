// Package team shares the work of one call among the idle cores.
//
// Waking a goroutine takes longer than a small time step, so the helpers of a
// [Team] spin between tasks. The caller never depends on one: it runs whatever
// no helper has started. Helpers therefore leave freely, when they are idle,
// when other callers need the cores, and when they keep the caller waiting.
package team

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/echodag/echodag/internal/kernel"
)

const (
	// patience is how long a goroutine spins before it gives up its core.
	patience = 100 * time.Microsecond

	// tardy is more than it takes to wake a thread on an idle core.
	tardy = time.Millisecond

	// After a stall, the caller works alone for penalty times as long, and
	// twice as long each time that the stall recurs, up to longestRest.
	penalty     = 8
	longestRest = 500 * time.Millisecond

	// asleep is added to Team.pending by a caller that waits on Team.wake.
	asleep = 1 << 30
)

// busy counts the goroutines at work in all teams, since all share the cores.
var busy atomic.Int32

// A Team runs tasks for one goroutine at a time. It allocates nothing after
// New. If a task panics, the other parts finish and the panic continues in the
// caller.
type Team struct {
	seats   []seat        // seat 0 is the caller's
	cores   int32         // zero outside Begin and End
	absent  time.Duration // for which the helpers have done nothing
	rest    time.Duration // for which the caller last chose to work alone
	resume  time.Time     // the end of that rest
	wake    chan struct{}
	helpers sync.WaitGroup
	failure atomic.Pointer[any]

	// The state of Each.
	drain func(part int)
	item  func(part, i int)
	items int64

	_       padding
	task    func(part int)
	pending atomic.Int32 // parts not yet finished
	next    atomic.Int64 // the first item not yet started
	alone   atomic.Bool  // tells helpers to leave
	_       padding
}

// padding keeps what one core writes off the cache lines that others poll.
type padding [128]byte

// A seat is one part of each task, and the helper that prefers it, so that the
// part's data stays in one core's cache.
type seat struct {
	offered atomic.Bool
	manned  atomic.Bool
	help    func() // stored, since a go statement with arguments allocates
	_       padding
}

// New returns a team of at most size ≥ 1 goroutines, the caller included.
func New(size int) *Team {
	t := &Team{seats: make([]seat, size), wake: make(chan struct{}, 1)}
	t.drain = t.takeItems
	for part := range t.seats {
		t.seats[part].help = func() { t.help(part) }
	}
	return t
}

// Size returns the most parts that a task may have.
func (t *Team) Size() int { return len(t.seats) }

// Begin counts the caller's core as busy and lets the team hire helpers. Until
// then the caller runs every part, which suits short calls.
func (t *Team) Begin() {
	busy.Add(1)
	t.cores = int32(runtime.GOMAXPROCS(0))
}

// End undoes Begin, if it was called, and returns once no helper is left.
func (t *Team) End() {
	if t.cores == 0 {
		return
	}
	t.alone.Store(true)
	start := time.Now()
	t.helpers.Wait()
	if wait := time.Since(start); wait > tardy {
		t.retreat(wait)
	}
	t.cores = 0
	busy.Add(-1)
}

// Do calls task once for each of 1 ≤ parts ≤ Size parts, and waits. The parts
// should take equally long, and a microsecond or more.
func (t *Team) Do(parts int, task func(part int)) {
	if stall := t.run(task, parts); stall > 0 {
		t.retreat(stall)
	}
}

// retreat dismisses the helpers for a while, since the machine is busy.
func (t *Team) retreat(stall time.Duration) {
	now, rest := time.Now(), penalty*stall
	if now.Sub(t.resume) < t.rest {
		rest = max(rest, 2*t.rest)
	}
	t.absent, t.rest = 0, min(rest, longestRest)
	t.resume = now.Add(t.rest)
	t.alone.Store(true)
}

// Each calls item for each i from 0 to n−1, starting them in order, and waits.
// Calls that overlap in time have different parts, below both Size and n.
func (t *Team) Each(n int, item func(part, i int)) {
	t.item, t.items = item, int64(n)
	t.next.Store(0)
	t.run(t.drain, max(1, min(n, len(t.seats))))
}

func (t *Team) takeItems(part int) {
	for part == 0 || busy.Load() <= t.cores {
		i := t.next.Add(1) - 1
		if i >= t.items {
			return
		}
		t.item(part, int(i))
	}
}

// run performs a task, and returns the time lost to helpers that lack a core.
func (t *Team) run(task func(part int), parts int) (stall time.Duration) {
	if !t.hire(parts) {
		for part := range parts {
			task(part)
		}
		return 0
	}
	t.task = task
	t.pending.Store(int32(parts))
	for part := 1; part < parts; part++ {
		t.seats[part].offered.Store(true)
	}
	start := time.Now()
	t.perform(0)
	helped := false
	for part := parts - 1; part > 0; part-- {
		if t.seats[part].claim() {
			t.perform(part)
		} else {
			helped = true
		}
	}
	if helped {
		t.absent = 0
	} else if t.absent += time.Since(start); t.absent > tardy {
		stall = t.absent
	}
	if !spin(func() bool { return t.pending.Load() == 0 }) {
		worked := time.Since(start)
		if t.pending.Add(asleep) != asleep {
			<-t.wake
		}
		// Uneven parts explain a shorter sleep.
		if slept := time.Since(start) - worked; slept > worked {
			stall = slept
		}
	}
	if failure := t.failure.Load(); failure != nil {
		t.failure.Store(nil)
		panic(*failure)
	}
	return stall
}

// hire starts helpers while cores are idle, and reports whether there are any.
func (t *Team) hire(parts int) (hired bool) {
	if t.cores == 0 {
		return false
	}
	if t.alone.Load() {
		if time.Now().Before(t.resume) {
			return false
		}
		t.alone.Store(false)
	}
	for part := 1; part < parts; part++ {
		s := &t.seats[part]
		if !s.manned.Load() {
			if n := busy.Load(); n >= t.cores || !busy.CompareAndSwap(n, n+1) {
				continue
			}
			s.manned.Store(true)
			t.helpers.Add(1)
			go s.help()
		}
		hired = true
	}
	return hired
}

func (t *Team) help(part int) {
	s := &t.seats[part]
	called := func() bool { return s.offered.Load() || t.alone.Load() }
	for busy.Load() <= t.cores && spin(called) && !t.alone.Load() {
		if s.claim() {
			t.perform(part)
		}
	}
	busy.Add(-1)
	s.manned.Store(false)
	t.helpers.Done()
}

func (s *seat) claim() bool { return s.offered.Load() && s.offered.CompareAndSwap(true, false) }

func (t *Team) perform(part int) {
	defer func() {
		if r := recover(); r != nil {
			failure := r // only this copy escapes to the heap
			t.failure.Store(&failure)
		}
		if t.pending.Add(-1) == asleep {
			t.wake <- struct{}{}
		}
	}()
	t.task(part)
}

// spin reports whether done became true before patience ran out.
func spin(done func() bool) bool {
	var start time.Time
	for {
		for range 128 {
			if done() {
				return true
			}
			kernel.Pause()
		}
		if start.IsZero() {
			start = time.Now()
		} else if time.Since(start) > patience {
			return done()
		}
	}
}
