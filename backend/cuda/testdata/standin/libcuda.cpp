// A stand-in for libcuda.so.1, for tests on a machine with no GPU. It runs the
// kernels' own source on the CPU. It never runs the PTX, and knows nothing of
// memory ordering or speed.
#include <cuda.h>

#include <cstdio>
#include <map>
#include <mutex>
#include <string>

#include "cuda_c.h"

namespace {

constexpr int processors = 8, default_shared_bytes = 48 << 10, most_shared_bytes = 64 << 10;
constexpr size_t memory_bytes = 1 << 30;

struct Kernel {
  unsigned most_threads;
  void (*call)(void** params);
  unsigned shared_bytes = default_shared_bytes;
};

std::map<std::string, Kernel> kernels;

template <class Args>
void call(void (*body)(Args), void** params) {
  Args args;
  for (size_t i = 0; i < sizeof args / 8; i++) memcpy((char*)&args + 8 * i, params[i], 8);
  body(args);
}

}  // namespace

#define KERNEL(name, threads, ...) \
  static const auto name = kernels.emplace(#name, Kernel{threads, [](void** params) { call(__VA_ARGS__, params); }});
#include "kernels.cu"

namespace {

std::mutex lock;
std::map<CUdeviceptr, std::unique_ptr<Memory>> heap;
size_t heap_bytes;
CUresult fault;  // as on a GPU, it shows at the next call and never goes away
thread_local CUcontext current_context;

void report(const char* problem) {
  fprintf(stderr, "stand-in driver: %s\n", problem);
  fault = CUDA_ERROR_LAUNCH_FAILED;
}

template <class F>
CUresult in_context(F f) {
  std::lock_guard guard(lock);
  return !current_context ? CUDA_ERROR_INVALID_CONTEXT : fault ? fault : f();
}

// Calls f with the address of n bytes, which must lie within one allocation.
template <class F>
CUresult with_bytes(CUdeviceptr p, size_t n, F f) {
  return in_context([&] {
    auto it = heap.upper_bound(p);
    if (it == heap.begin() || (--it, p + n > it->first + it->second->size())) return CUDA_ERROR_INVALID_VALUE;
    f((void*)p);
    return CUDA_SUCCESS;
  });
}

CUresult launch(CUfunction f, unsigned blocks, unsigned threads, unsigned shared, void** params, bool cooperative) {
  return in_context([&] {
    const Kernel& kernel = *(Kernel*)f;
    bool regular = threads >= 32 && (threads & (threads - 1)) == 0;
    if (!blocks || !regular || threads > kernel.most_threads || shared > kernel.shared_bytes) return CUDA_ERROR_INVALID_VALUE;
    if (cooperative && blocks > processors) return CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
    blockDim.x = threads;
    Grid grid([&] { kernel.call(params); });
    unsigned at_once = cooperative ? blocks : 1;
    for (unsigned first = 0; first < blocks && !fault; first += at_once) {
      if (const char* problem = grid.run(first, at_once, (shared + 15) / 16 * 16)) report(problem);
    }
    return CUDA_SUCCESS;
  });
}

template <class T, class V>
CUresult answer(T* out, V value) {
  *out = T(value);
  return CUDA_SUCCESS;
}

}  // namespace

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return answer(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int index) { return answer(device, index); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return answer(bytes, memory_bytes); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) { return answer(context, &heap); }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext context) { return answer(&current_context, context); }
CUresult cuCtxSynchronize() {
  return in_context([] { return CUDA_SUCCESS; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  snprintf(name, size, "stand-in");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return answer(value, processors);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return answer(value, most_shared_bytes);
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: return answer(value, 1);
    default: return CUDA_ERROR_NOT_SUPPORTED;
  }
}

CUresult cuModuleLoadData(CUmodule* module, const void* ptx) {
  return in_context([&] { return answer(module, new std::string((const char*)ptx)); });
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context([&] {
    delete (std::string*)module;
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleGetFunction(CUfunction* f, CUmodule module, const char* name) {
  return in_context([&] {
    bool in_ptx = ((std::string*)module)->find(std::string(".entry ") + name + "(") != std::string::npos;
    return in_ptx && kernels.count(name) ? answer(f, &kernels.at(name)) : CUDA_ERROR_NOT_FOUND;
  });
}

// All modules share the kernels, so a limit only ever rises.
CUresult cuFuncSetAttribute(CUfunction f, CUfunction_attribute attribute, int value) {
  return in_context([&] {
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value > most_shared_bytes) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    unsigned& limit = ((Kernel*)f)->shared_bytes;
    return answer(&limit, std::max<unsigned>(limit, value));
  });
}

CUresult cuMemAlloc(CUdeviceptr* p, size_t bytes) {
  return in_context([&] {
    if (bytes == 0) return CUDA_ERROR_INVALID_VALUE;
    if (bytes > memory_bytes - heap_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
    auto memory = std::make_unique<Memory>(bytes);
    *p = CUdeviceptr(memory->data());
    heap[*p] = std::move(memory), heap_bytes += bytes;
    return CUDA_SUCCESS;
  });
}

CUresult cuMemFree(CUdeviceptr p) {
  return in_context([&] {
    auto entry = heap.extract(p);
    if (!entry) return CUDA_ERROR_INVALID_VALUE;
    heap_bytes -= entry.mapped()->size();
    if (!entry.mapped()->intact()) report("a write before the start of an allocation");
    return fault;
  });
}

CUresult cuMemsetD8(CUdeviceptr dst, unsigned char value, size_t n) {
  return with_bytes(dst, n, [&](void* p) { memset(p, value, n); });
}

CUresult cuMemcpyHtoD(CUdeviceptr dst, const void* src, size_t n) {
  return with_bytes(dst, n, [&](void* p) { memcpy(p, src, n); });
}

CUresult cuMemcpyDtoH(void* dst, CUdeviceptr src, size_t n) {
  return with_bytes(src, n, [&](void* p) { memcpy(dst, p, n); });
}

CUresult cuLaunchKernel(CUfunction f, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                        unsigned shared, CUstream, void** params, void**) {
  return launch(f, blocks, threads, shared, params, false);
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned,
                                   unsigned, unsigned shared, CUstream, void** params) {
  return launch(f, blocks, threads, shared, params, true);
}
