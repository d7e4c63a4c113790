package main

import (
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/echodag/echodag/compile"
)

// patience is how long a command works before it shows a bar.
const patience = time.Second

// A progress shows a bar for the pass in hand. Its zero value shows nothing.
// A bar that cannot be drawn is no reason to fail, so its errors are dropped.
type progress struct {
	terminal io.Writer
	after    time.Time

	mu   sync.Mutex // an interrupt clears the bar from another goroutine
	bar  *progressbar.ProgressBar
	last compile.Status
}

func (p *progress) start(terminal io.Writer) {
	p.terminal, p.after = terminal, time.Now().Add(patience)
}

func (p *progress) report(s compile.Status) {
	if p.terminal == nil || time.Now().Before(p.after) {
		return
	}
	if s.Task != p.last.Task || s.Done < p.last.Done {
		p.clear()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar == nil {
		p.bar = progressbar.NewOptions(s.Total,
			progressbar.OptionSetWriter(p.terminal),
			progressbar.OptionSetDescription(printable(s.Task)),
			progressbar.OptionSetWidth(30),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionClearOnFinish(),
		)
	}
	p.last = s
	_ = p.bar.Set(s.Done)
}

// clear takes the bar off the terminal.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}
