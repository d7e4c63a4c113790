package team

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func withCores(t *testing.T, n int) {
	before := runtime.GOMAXPROCS(n)
	t.Cleanup(func() {
		runtime.GOMAXPROCS(before)
		if n := busy.Load(); n != 0 {
			t.Errorf("%d goroutines are still counted as busy", n)
		}
	})
}

// The counters are plain, so the race detector checks the hand-overs too.
func TestEveryPartAndItemRunsOnce(t *testing.T) {
	withCores(t, 4)
	var callers sync.WaitGroup
	for size := 1; size <= 6; size++ {
		callers.Go(func() {
			team := New(size)
			for round := range 300 {
				if round%3 > 0 {
					team.Begin()
				}
				parts, items, occupied := make([]int, 1+round%size), make([]int, round%17), make([]bool, size)
				team.Do(len(parts), func(part int) { parts[part]++ })
				team.Each(len(items), func(part, i int) {
					if occupied[part] {
						t.Errorf("two items overlap in part %d", part)
					}
					occupied[part] = true
					runtime.Gosched()
					items[i]++
					occupied[part] = false
				})
				team.End()
				for _, n := range append(parts, items...) {
					if n != 1 {
						t.Errorf("a team of %d ran the parts %v and the items %v times", size, parts, items)
						return
					}
				}
			}
		})
	}
	callers.Wait()
}

// withHelper has a helper run work, in a task whose first part waits for that.
// It tries again when the helper has given up before the task reached it.
func withHelper(team *Team, work func()) {
	for helped := false; !helped; {
		var started, over atomic.Bool
		team.Do(2, func(part int) {
			if part == 0 {
				for !started.Load() && team.seats[1].manned.Load() {
					runtime.Gosched()
				}
				over.Store(!started.Load())
				return
			}
			if !over.Load() {
				helped = true
				started.Store(true)
				work()
			}
		})
	}
}

func TestHelperPanicReachesCaller(t *testing.T) {
	withCores(t, 2)
	team := New(2)
	team.Begin()
	defer team.End()
	func() {
		defer func() {
			if r := recover(); r != "broken" {
				t.Errorf("recovered %v", r)
			}
		}()
		withHelper(team, func() { panic("broken") })
	}()
	withHelper(team, func() {}) // the team is still usable
}

func TestCallerWorksAloneAfterStall(t *testing.T) {
	withCores(t, 2)
	team := New(2)
	team.Begin()
	defer team.End()
	finished, start := false, time.Now()
	withHelper(team, func() {
		for team.pending.Load() < asleep {
			runtime.Gosched()
		}
		time.Sleep(3 * time.Since(start)) // longer than the caller can have worked
		finished = true
	})
	if !finished || !team.alone.Load() {
		t.Errorf("after a stall: finished = %v, alone = %v", finished, team.alone.Load())
	}
}

func TestOnlyIdleCoresAreHired(t *testing.T) {
	withCores(t, 2)
	first, second := New(8), New(8)
	first.Begin()
	second.Begin()
	if first.hire(8) {
		t.Error("a helper was hired with both cores busy")
	}
	second.End()
	if !first.hire(8) || busy.Load() > 2 {
		t.Errorf("with one core idle, %d are now busy", busy.Load())
	}
	first.End()
	for part := range first.seats {
		if first.seats[part].manned.Load() {
			t.Errorf("helper %d outlived End", part)
		}
	}
}
