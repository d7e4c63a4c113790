package main

// rotate keeps the row that two rotations share in registers.
func (t *target) rotate() {
	t.routine("rotate", "(panel, turns []T)", func() {
		panel, turns := t.base("panel"), t.base("turns")
		store := func(row group) {
			for j, v := range row {
				t.store(v, at(panel, j*t.bytes()), nil)
			}
		}
		x := t.loadGroup(panel, panelVectors, nil)
		t.while(t.length("turns"), 2, func() {
			c, s := all(t.splat(at(turns, 0))), all(t.splat(at(turns, t.size)))
			z := make(group, panelVectors)
			for j := range z {
				z[j] = t.load(at(panel, (panelVectors+j)*t.bytes()), nil)
			}
			store(t.update(t.fmadd231, c, x, t.binary(t.mul, s, z)))
			t.update(choose(t, t.VFNMADD213PD, t.VFNMADD213PS), t.binary(t.mul, c, z), s, x)
			t.advance(panelVectors*t.bytes(), panel)
			t.advance(2*t.size, turns)
		})
		store(x)
	})
}
