// Package done ends what package cache began. Import it beside go-graphviz.
//
// It imports the least of go-graphviz that it can, so that it is initialized
// right after that has started, before any package of the user's.
package done

import (
	_ "github.com/goccy/go-graphviz/cdt" // waits for the start-up

	"github.com/echodag/echodag/viz/internal/cache"
)

func init() { cache.Finish() }
