// Package viz draws graphs, as SVG or as Graphviz's DOT, with no program to
// install. To draw a model, draw its graph.
//
// Data flows from top to bottom. Inputs are ovals, cells are rounded and
// shaded, transforms are plain boxes and readouts have a heavy border. The
// number on an edge is its width. The edges that a forecast follows back to
// the inputs are dashed.
//
// Names are shown as text. Characters that do not print appear as Go escapes,
// such as \n; a long name is wrapped, and past 120 characters loses its middle.
//
// A graph is refused if it has more than 500 inputs and nodes, if their number
// times that of its layers exceeds 5000, or if its edges together span more
// than 1000 layers. Graphviz never frees some tens of kilobytes of a picture.
//
// Importing the package starts Graphviz, whose compiled code is kept in
// "echodag-graphviz" under [os.UserCacheDir]. Without that folder a program
// starts more slowly, and works the same.
package viz

import (
	"bytes"
	"io"
	"regexp"

	"github.com/echodag/echodag/graph"
)

// SVG writes a picture of g to w: the same bytes for the same graph, and none
// if g is broken. It may be called from many goroutines at once.
func SVG(w io.Writer, g *graph.Graph) error {
	svg, err := draw(g, svgFormat)
	if err != nil {
		return err
	}
	_, err = w.Write(tidy(svg))
	return err
}

// DOT is like [SVG], but writes the picture in Graphviz's language, without
// positions, for editing or for another layout.
func DOT(w io.Writer, g *graph.Graph) error {
	dot, err := draw(g, dotFormat)
	if err != nil {
		return err
	}
	_, err = w.Write(dot)
	return err
}

func draw(g *graph.Graph, f format) ([]byte, error) {
	if err := g.Err(); err != nil {
		return nil, err
	}
	if err := checkSize(g); err != nil {
		return nil, err
	}
	return render(source(g), f)
}

// clutter matches Graphviz's comments, its link to an outside DTD, and the
// titles that a browser would show as tooltips, which hold only node numbers.
var clutter = regexp.MustCompile(`(?s)(<!--.*?-->|<!DOCTYPE.*?>|<title>.*?</title>)\n`)

// tidy removes the clutter, and names the fonts that have the widths of
// Helvetica, for which the layout was made.
func tidy(svg []byte) []byte {
	return bytes.ReplaceAll(clutter.ReplaceAll(svg, nil),
		[]byte(`"Helvetica,sans-Serif"`), []byte(`"Helvetica,Arial,Liberation Sans,sans-serif"`))
}
