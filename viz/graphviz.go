package viz

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/goccy/go-graphviz/cgraph"
	"github.com/goccy/go-graphviz/gvc"

	"github.com/echodag/echodag/internal/safely"
	_ "github.com/echodag/echodag/viz/internal/cache/done" // guards go-graphviz's start-up
)

// A format is one of Graphviz's. PNG is not among ours, as go-graphviz's loses edges.
type format struct {
	name       string
	start, end string // of every whole picture
}

var (
	svgFormat = format{"svg", "<?xml", "</svg>\n"}
	dotFormat = format{"canon", "digraph", "}\n"}
)

// engine is locked for every call, since all of go-graphviz shares one memory.
// Its context is kept between calls, since each new one leaks.
var engine struct {
	sync.Mutex
	context *gvc.Context
}

// render lays out DOT source and returns the picture.
func render(source []byte, f format) ([]byte, error) {
	engine.Lock()
	defer engine.Unlock()
	var out bytes.Buffer
	err := safely.Do(func() error { return run(&out, source, f) })
	// go-graphviz reports few failures, and returns stale memory after them.
	picture := out.Bytes()
	if err == nil && (!bytes.HasPrefix(picture, []byte(f.start)) || !bytes.HasSuffix(picture, []byte(f.end))) {
		err = errors.New("no picture was made")
	}
	if err != nil {
		engine.context = nil // it would go on failing
		return nil, fmt.Errorf("graphviz: %w", err)
	}
	return picture, nil
}

// newContext passes a plugin that nothing uses. Given none, go-graphviz leaves the
// end of its list of plugins unmarked, and Graphviz reads on into used memory.
func newContext(ctx context.Context) (*gvc.Context, error) {
	unused, err := gvc.NewDevicePlugin(ctx, "unused:unused")
	if err != nil {
		return nil, err
	}
	return gvc.NewWithPlugins(ctx, unused)
}

func run(w io.Writer, source []byte, f format) (err error) {
	ctx := context.Background()
	if engine.context == nil {
		if engine.context, err = newContext(ctx); err != nil {
			return err
		}
	}
	g, err := cgraph.ParseBytes(source)
	if g == nil || err != nil {
		return err
	}
	defer func() { err = errors.Join(err, engine.context.FreeLayout(ctx, g), g.Close()) }()
	if err := engine.context.Layout(ctx, g, "dot"); err != nil {
		return err
	}
	return engine.context.RenderData(ctx, g, f.name, w)
}
