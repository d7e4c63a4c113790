package plan

import (
	"slices"

	"github.com/echodag/echodag/backend/cuda/internal/kernel"
)

// uses returns how often each value is read or stored.
func (s *Step) uses() []int {
	uses := make([]int, len(s.Nodes))
	for _, v := range s.Outputs {
		uses[v]++
	}
	for _, n := range s.Nodes {
		for _, v := range n.Args {
			uses[v]++
		}
	}
	return uses
}

// fuse lets each Map take over the work of its arguments where it can, so that
// a whole leaky cell becomes one Product. It leaves those arguments to prune.
func (s *Step) fuse() {
	uses := s.uses()
	for v, n := range s.Nodes {
		switch {
		case n.Kind != Map:
		case n.Code == kernel.Combine:
			s.Nodes[v] = s.fuseSum(n, uses)
		case n.Code.IsFunc():
			if p := s.Nodes[n.Args[0]]; p.linear() && uses[n.Args[0]] == 1 {
				p.Code = n.Code
				s.Nodes[v] = p
			}
		}
	}
}

// linear reports whether n is y = W·x + z, with or without the z.
func (n Node) linear() bool { return n.Kind == Product && n.Code == kernel.Copy && !n.HasC }

func (s *Step) fuseSum(sum Node, uses []int) Node {
	terms, factors, sole := slices.Clone(sum.Args), []float64{1, 1}, []bool{false, false}
	for k, v := range terms {
		sole[k] = uses[v] == 1
		if n := s.Nodes[v]; n.Kind == Map && n.Code == kernel.Scale {
			terms[k], factors[k], sole[k] = n.Args[0], n.A, sole[k] && uses[n.Args[0]] == 1
		}
	}
	for k, v := range slices.Backward(terms) {
		if p := s.Nodes[v]; sole[k] && p.linear() && !p.HasZ && factors[0] == 1 && factors[1] == 1 {
			p.Args, p.HasZ = []int{p.Args[0], terms[1-k]}, true
			return p
		}
	}
	for k, v := range slices.Backward(terms) {
		if p := s.Nodes[v]; sole[k] && p.Kind == Product && !p.HasC {
			p.Args, p.HasC, p.A, p.B = append(slices.Clone(p.Args), terms[1-k]), true, factors[k], factors[1-k]
			return p
		}
	}
	sum.Args, sum.A, sum.B = terms, factors[0], factors[1]
	return sum
}

// prune drops the nodes that neither an output nor a state depends on.
func (s *Step) prune() {
	live := make([]bool, len(s.Nodes))
	queue := slices.Clone(s.Outputs)
	for v, n := range s.Nodes {
		if n.Kind == Delay {
			queue = append(queue, v)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if v := queue[0]; !live[v] {
			live[v] = true
			queue = append(queue, s.Nodes[v].Args...)
		}
	}
	var kept []Node
	place := make([]int, len(s.Nodes))
	for v, n := range s.Nodes {
		if live[v] {
			place[v], kept = len(kept), append(kept, n)
		}
	}
	renumber := func(list []int) {
		for i, v := range list {
			list[i] = place[v]
		}
	}
	for _, n := range kept {
		renumber(n.Args)
	}
	renumber(s.Outputs)
	s.Nodes = kept
}
