// Command gen writes the assembly of package kernel.
// Each routine has a Go twin in that package, which says what it computes.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/format"
	"log"
	"os"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

func main() {
	const dir = ".."
	if err := errors.Join(generateAVX(dir, false), generateAVX(dir, true), generateNEON(dir)); err != nil {
		log.Fatal(err)
	}
}

// generateAVX writes AVX-512 if wide, and AVX2 otherwise.
func generateAVX(dir string, wide bool) error {
	ctx := build.NewContext()
	ctx.ConstraintExpr("!purego")
	var sets bytes.Buffer
	var name string
	constants := pool{}
	for _, size := range []int{8, 4} {
		t := newTarget(ctx, constants, wide, size)
		t.arithmetic()
		t.activations()
		t.dot()
		t.pack()
		t.tile()
		t.denseVec()
		t.rotate()
		t.eliminate()
		t.sparseLanes()
		t.windows()
		// These gain nothing from longer vectors.
		if wide {
			t.borrow("transpose", "sparseVec")
		} else {
			t.transpose()
			t.sparseVec()
		}
		name = t.name
		sets.WriteString(t.set())
	}
	if !wide {
		ctx.Function("pause")
		ctx.Attributes(attr.NOSPLIT)
		ctx.SignatureExpr("func()")
		ctx.PAUSE()
		ctx.RET()
	}

	file, err := ctx.Result()
	if err != nil {
		return err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return err
	}
	for _, f := range file.Functions() {
		// The allocator reaches for the upper sixteen registers unasked.
		for _, in := range f.Instructions() {
			if !wide && slices.ContainsFunc(in.Registers(), upper) {
				return fmt.Errorf("%s needs more registers than AVX2 has", f.Name)
			}
		}
	}
	config := printer.Config{Name: "gen", Pkg: "kernel"}
	assembly, err := printer.NewGoAsm(config).Print(file)
	if err != nil {
		return err
	}
	stubs, err := printer.NewStubs(config).Print(file)
	if err != nil {
		return err
	}
	if stubs, err = format.Source(append(stubs, sets.Bytes()...)); err != nil {
		return err
	}
	return save(dir+"/"+name+"_amd64", assembly, stubs)
}

func save(path string, assembly, stubs []byte) error {
	if err := os.WriteFile(path+".s", assembly, 0o644); err != nil {
		return err
	}
	return os.WriteFile(path+".go", stubs, 0o644)
}
