package main

import (
	"bytes"
	"context"

	"github.com/echodag/echodag/viz"
)

type drawCmd struct {
	File   input  `arg:"" help:"A graph file or a model file, or - for standard input."`
	Output output `short:"o" required:"" placeholder:"FILE" help:"The picture to write: FILE.svg, FILE.dot, or - for SVG on standard output."`
}

func (c *drawCmd) Run(ctx context.Context, con *console) error {
	draw := viz.SVG
	switch ext := c.Output.extension(); ext {
	case ".svg", "":
	case ".dot", ".gv":
		draw = viz.DOT
	default:
		return usagef("-o %s: cannot draw a picture as %s; use .svg or .dot", c.Output, ext)
	}
	if err := checkFiles(con, c.Output, c.File); err != nil {
		return err
	}
	s, err := c.File.readEither(con)
	if err != nil {
		return err
	}
	// A layout cannot be interrupted, so no temporary file may wait for it.
	var picture bytes.Buffer
	if err := draw(&picture, s.graph); err != nil {
		return c.File.blame(err)
	}
	return c.Output.writeText(ctx, con, picture.String())
}
