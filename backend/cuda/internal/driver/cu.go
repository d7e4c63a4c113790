//go:build gpu

package driver

/*
#include <cuda.h>

// cu has neither of these two calls.

static CUresult allow_shared(CUfunction f, int bytes) {
	return cuFuncSetAttribute(f, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
}

static CUresult launch_cooperative(CUfunction f, int blocks, int threads, int shared, uint64_t *args, int n) {
	void *params[n];
	for (int i = 0; i < n; i++) params[i] = &args[i];
	return cuLaunchCooperativeKernel(f, blocks, 1, 1, threads, 1, 1, shared, 0, params);
}
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"unsafe"

	"gorgonia.org/cu"
)

// gpu is a Driver on the primary context and the default stream of a device.
type gpu struct {
	device     cu.Device
	context    cu.CUContext
	module     cu.Module
	properties Properties
	kernels    map[string]*function
}

type function struct {
	cu.Function
	sharedBytes int // how much it has been allowed so far
}

// Open loads the kernels in ptx on the GPU with the given index.
func Open(index int, ptx string) (Driver, error) {
	count, err := cu.NumDevices()
	if err != nil {
		return nil, fmt.Errorf("counting GPUs: %w", err)
	}
	if index < 0 || index >= count {
		return nil, fmt.Errorf("there is no GPU %d: the driver sees %d", index, count)
	}
	g := &gpu{kernels: map[string]*function{}}
	if g.device, err = cu.GetDevice(index); err == nil {
		g.properties, err = describe(g.device)
	}
	if err == nil {
		g.context, err = g.device.RetainPrimaryCtx()
	}
	if err != nil {
		return nil, fmt.Errorf("opening GPU %d: %w", index, err)
	}
	err = g.do("loading the kernels, which need compute capability 7.5 and a driver for CUDA 12.9", func() (err error) {
		g.module, err = cu.LoadData(ptx)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, g.device.ReleasePrimaryCtx())
	}
	return g, nil
}

func describe(d cu.Device) (Properties, error) {
	name, err1 := d.Name()
	memory, err2 := d.TotalMem()
	processors, err3 := d.Attribute(cu.MultiprocessorCount)
	shared, err4 := d.Attribute(C.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
	cooperative, err5 := d.Attribute(C.CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)
	return Properties{name, int(memory), processors, shared, cooperative != 0}, errors.Join(err1, err2, err3, err4, err5)
}

// do calls f with the context current. That is a property of the thread, which
// a goroutine may leave at any moment unless it is locked to it.
func (g *gpu) do(what string, f func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cu.SetCurrentContext(g.context)
	if err == nil {
		err = f()
	}
	if errors.Is(err, cu.OutOfMemory) {
		err = ErrOutOfMemory
	}
	if err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	return nil
}

func (g *gpu) Properties() Properties { return g.properties }

func (g *gpu) Alloc(bytes int) (Pointer, error) {
	var p cu.DevicePtr
	err := g.do("allocating", func() (err error) {
		p, err = cu.MemAlloc(int64(bytes))
		return err
	})
	return Pointer(p), err
}

func (g *gpu) Free(p Pointer) error {
	return g.do("freeing", func() error { return cu.MemFree(cu.DevicePtr(p)) })
}

func (g *gpu) Zero(p Pointer, bytes int) error {
	return g.do("clearing", func() error { return cu.MemsetD8(cu.DevicePtr(p), 0, int64(bytes)) })
}

func (g *gpu) Upload(dst Pointer, src []byte) error {
	return g.do("uploading", func() error {
		return cu.MemcpyHtoD(cu.DevicePtr(dst), unsafe.Pointer(unsafe.SliceData(src)), int64(len(src)))
	})
}

func (g *gpu) Download(dst []byte, src Pointer) error {
	return g.do("downloading", func() error {
		return cu.MemcpyDtoH(unsafe.Pointer(unsafe.SliceData(dst)), cu.DevicePtr(src), int64(len(dst)))
	})
}

func (g *gpu) Launch(l Launch) error {
	return g.do(l.Kernel, func() error {
		f, err := g.function(l.Kernel, l.SharedBytes)
		if err != nil {
			return err
		}
		if l.Cooperative {
			return status(C.launch_cooperative(f.handle(), C.int(l.Blocks), C.int(l.Threads), C.int(l.SharedBytes),
				(*C.uint64_t)(&l.Args[0]), C.int(len(l.Args))))
		}
		params := make([]unsafe.Pointer, len(l.Args))
		for i := range params {
			params[i] = unsafe.Pointer(&l.Args[i])
		}
		return f.Launch(l.Blocks, 1, 1, l.Threads, 1, 1, l.SharedBytes, cu.NoStream, params)
	})
}

// function returns a kernel that may use the given amount of shared memory.
func (g *gpu) function(name string, sharedBytes int) (*function, error) {
	f := g.kernels[name]
	if f == nil {
		found, err := g.module.Function(name)
		if err != nil {
			return nil, err
		}
		f = &function{Function: found}
		g.kernels[name] = f
	}
	if sharedBytes > f.sharedBytes {
		if err := status(C.allow_shared(f.handle(), C.int(sharedBytes))); err != nil {
			return nil, err
		}
		f.sharedBytes = sharedBytes
	}
	return f, nil
}

// handle returns the only field of a cu.Function, which cu does not export.
func (f *function) handle() C.CUfunction { return *(*C.CUfunction)(unsafe.Pointer(&f.Function)) }

// status turns a result into one of cu's errors, whose type has no exported name.
func status(result C.CUresult) error {
	if result == C.CUDA_SUCCESS {
		return nil
	}
	return convert(cu.Success, result)
}

func convert[T ~int](_ T, result C.CUresult) T { return T(result) }

func (g *gpu) Wait() error { return g.do("running kernels", cu.Synchronize) }

func (g *gpu) Close() error {
	return errors.Join(g.do("unloading the kernels", g.module.Unload), g.device.ReleasePrimaryCtx())
}
