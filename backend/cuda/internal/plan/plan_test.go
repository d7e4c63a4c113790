package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/echodag/echodag/backend"
	"github.com/echodag/echodag/backend/backendtest"
	"github.com/echodag/echodag/backend/cuda/internal/driver"
	"github.com/echodag/echodag/backend/cuda/internal/kernel"
)

var h100 = driver.Properties{Processors: 132, SharedBytes: 227 << 10, Cooperative: true}

func newJob(t *testing.T, c *backendtest.Case) Job {
	t.Helper()
	step, err := Lower(&c.Program)
	if err != nil {
		t.Fatal(err)
	}
	j := Job{Step: step, GPU: h100, Precision: backend.Float32, Batch: c.Batch}
	for _, n := range step.Nodes {
		m := n.Selection
		if n.Kind == Product && m == nil {
			if m = c.Weights[n.Index]; n.Transposed {
				m = m.Transposed()
			}
		}
		j.Matrices = append(j.Matrices, m)
	}
	return j
}

func forecast(batch, units int, density float64) *backendtest.Case {
	return backendtest.NewCase(1, 1, batch).Reservoir(units, density, true)
}

func codes(ops []Op) (list []kernel.Opcode) {
	for i := 0; i < len(ops); i += 1 + int(ops[i].Terms) {
		list = append(list, ops[i].Code)
	}
	return list
}

func TestForecastTakesFewInstructions(t *testing.T) {
	s := newJob(t, forecast(1, 1000, 0.1)).Best()
	want := []kernel.Opcode{kernel.Product, kernel.Receive, kernel.Copy, kernel.Product}
	if got := codes(s.Ops[s.Setup:]); s.Team == 1 || !slices.Equal(got, want) {
		t.Errorf("a team of %d runs %v, want %v", s.Team, got, want)
	}
	for _, op := range s.Ops {
		if op.Code == kernel.Product && op.Flags&kernel.Resident == 0 {
			t.Errorf("the weights of node %d stay in device memory", op.Node)
		}
	}
}

func TestExchangesOverlap(t *testing.T) {
	step, err := Lower(&backend.Program{Ops: []backend.Op{
		{Code: backend.Delay, Width: 64, Lag: 1, Args: []backend.Value{2}},
		{Code: backend.Delay, Width: 64, Lag: 1, Args: []backend.Value{3}, Index: 1},
		{Code: backend.Product, Width: 64, Args: []backend.Value{0}},
		{Code: backend.Product, Width: 64, Args: []backend.Value{1}},
	}})
	if err != nil {
		t.Fatal(err)
	}
	want := []kernel.Opcode{kernel.Product, kernel.Product, kernel.Receive, kernel.Receive}
	if got := codes(newTable(step, backend.Float64, 4).body); !slices.Equal(got, want) {
		t.Errorf("two reservoirs run %v, want %v", got, want)
	}
}

func TestChoice(t *testing.T) {
	if s := newJob(t, forecast(200, 50, 0.2)).Best(); s.Team != 1 {
		t.Errorf("small reservoirs have teams of %d blocks", s.Team)
	}
	long := forecast(1, 100, 0.1)
	long.Program.Ops[1].Lag = 1 << 20
	if newJob(t, long).Best() != nil {
		t.Error("a ring that fits no block has a scan")
	}
	j := newJob(t, forecast(1, 1000, 0.1))
	j.GPU.Cooperative = false
	if slices.ContainsFunc(j.Scans(), func(s *Scan) bool { return s.Team > 1 }) {
		t.Error("a GPU without cooperative launches has a team")
	}
}

func TestLanesFillTheGPU(t *testing.T) {
	const steps, warmUp = 5000, 100
	for _, c := range []*backendtest.Case{
		backendtest.NewCase(1, 1, 1).Reservoir(100, 0.1, false),
		backendtest.NewCase(1, 1, 1).Reservoir(1000, 0.1, false),
		backendtest.NewCase(1, 1, 5).Reservoir(2000, 0.005, false),
	} {
		j := newJob(t, c)
		alone, twin := j.Best(), 0
		for _, leg := range j.Probe(alone, steps)[1:] {
			twin += leg
		}
		s, count := j.Lanes(j.Crowded(), alone, steps, warmUp)
		if blocks := s.Team * s.Teams; blocks < h100.Processors/2 || blocks > h100.Processors || s.Teams*s.Crews < count*c.Batch {
			t.Errorf("%d lanes of %d sequences run in %d teams of %+v", count, c.Batch, s.Teams, s.Shape)
		}
		if twin < warmUp || twin > steps/probeShare {
			t.Errorf("the twin takes %d steps", twin)
		}
		if s, _ := j.Lanes(j.Crowded(), alone, steps, steps/2); s != nil {
			t.Error("lanes warm up for half the steps")
		}
	}
}

// These are what keeps the blocks of a team from waiting for ever.
func TestTeamsCannotDeadlock(t *testing.T) {
	for seed := range uint64(100) {
		for _, s := range newJob(t, backendtest.RandomCase(seed)).Scans() {
			if s.SharedBytes > h100.SharedBytes || s.Team > 1 && s.Team*s.Teams > h100.Processors {
				t.Fatalf("seed %d: %d teams of %+v with %d bytes do not fit", seed, s.Teams, s.Shape, s.SharedBytes)
			}
			var sent, received []int32
			for _, op := range s.Ops {
				if op.Flags&kernel.Send != 0 && int(op.Width) >= s.Team {
					sent = append(sent, op.Mailbox)
				}
				if op.Code == kernel.Receive {
					if received = append(received, op.Mailbox); !slices.Contains(sent, op.Mailbox) {
						t.Fatalf("seed %d, %+v: not every block has sent node %d", seed, s.Shape, op.Node)
					}
				}
			}
			if len(sent) != len(received) {
				t.Fatalf("seed %d, %+v: %d values sent, %d received", seed, s.Shape, len(sent), len(received))
			}
		}
	}
}

func TestUnknownOpsAreRefused(t *testing.T) {
	for _, op := range []backend.Op{{Code: 200}, {Code: backend.Apply, Func: 200}} {
		if _, err := Lower(&backend.Program{Ops: []backend.Op{op}}); err == nil || !strings.Contains(err.Error(), "200") {
			t.Errorf("%+v gave the error %v", op, err)
		}
	}
}
