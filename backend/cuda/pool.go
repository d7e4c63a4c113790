package cuda

import (
	"errors"
	"fmt"

	"github.com/echodag/echodag/backend/cuda/internal/driver"
)

// maxIdleBlocks bounds the pool of a process that asks for ever new sizes.
const maxIdleBlocks = 4096

// A pool keeps freed memory for the next request of the same size, because the
// driver is slow to allocate and waits for the GPU to free. A block can be
// reused while kernels still work on it, since the GPU works in order.
type pool struct {
	driver driver.Driver
	used   map[driver.Pointer]int // with their sizes
	idle   map[int][]driver.Pointer

	idleBlocks, idleBytes, maxIdleBytes int
}

func newPool(drv driver.Driver, maxIdleBytes int) pool {
	return pool{driver: drv, used: map[driver.Pointer]int{}, idle: map[int][]driver.Pointer{}, maxIdleBytes: maxIdleBytes}
}

// get returns memory that holds anything.
func (p *pool) get(bytes int) (driver.Pointer, error) {
	if list := p.idle[bytes]; len(list) > 0 {
		block := list[len(list)-1]
		p.idle[bytes], p.used[block] = list[:len(list)-1], bytes
		p.idleBlocks--
		p.idleBytes -= bytes
		return block, nil
	}
	block, err := p.driver.Alloc(bytes)
	if errors.Is(err, ErrOutOfMemory) && p.idleBlocks > 0 {
		if err = p.drain(); err == nil {
			block, err = p.driver.Alloc(bytes)
		}
	}
	if err != nil {
		return 0, fmt.Errorf("%d bytes: %w", bytes, err)
	}
	p.used[block] = bytes
	return block, nil
}

func (p *pool) put(blocks ...driver.Pointer) error {
	for _, block := range blocks {
		bytes := p.used[block]
		delete(p.used, block)
		p.idle[bytes] = append(p.idle[bytes], block)
		p.idleBlocks++
		p.idleBytes += bytes
	}
	if p.idleBlocks > maxIdleBlocks || p.idleBytes > p.maxIdleBytes {
		return p.drain()
	}
	return nil
}

// drain hands the idle blocks back to the driver, and returns its first error.
func (p *pool) drain() (first error) {
	for _, list := range p.idle {
		for _, block := range list {
			if err := p.driver.Free(block); first == nil {
				first = err
			}
		}
	}
	clear(p.idle)
	p.idleBlocks, p.idleBytes = 0, 0
	return first
}

func (p *pool) close() error {
	for block, bytes := range p.used {
		p.idle[bytes] = append(p.idle[bytes], block)
	}
	clear(p.used)
	return p.drain()
}
