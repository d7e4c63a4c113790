package viz

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/goccy/go-graphviz/cgraph"
	"github.com/goccy/go-graphviz/gvc"

	"github.com/echodag/echodag/internal/safely"
	_ "github.com/echodag/echodag/viz/internal/cache/done" // guards go-graphviz's start-up
)

var (
	// engineMu is held for every call: all of go-graphviz shares one memory.
	engineMu sync.Mutex

	// engine is made once, since each one leaks. It has none of the plug-ins
	// for PNG, whose pictures lose edges.
	engine = sync.OnceValues(func() (*gvc.Context, error) { return gvc.NewWithPlugins(context.Background()) })
)

// render lays out DOT source and returns it in the given format.
func render(source []byte, format string) ([]byte, error) {
	engineMu.Lock()
	defer engineMu.Unlock()
	var out bytes.Buffer
	err := safely.Do(func() (err error) {
		e, err := engine()
		if err != nil {
			return err
		}
		g, err := cgraph.ParseBytes(source)
		if err != nil {
			return err
		}
		ctx := context.Background()
		defer func() { err = errors.Join(err, e.FreeLayout(ctx, g), g.Close()) }()
		if err := e.Layout(ctx, g, "dot"); err != nil {
			return err
		}
		return e.RenderData(ctx, g, format, &out)
	})
	if err != nil {
		return nil, fmt.Errorf("graphviz: %w", err)
	}
	return out.Bytes(), nil
}
