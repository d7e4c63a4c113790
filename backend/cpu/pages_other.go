//go:build !linux

package cpu

import "github.com/echodag/echodag/internal/kernel"

func preferHugePages[T kernel.Float]([]T) {}
