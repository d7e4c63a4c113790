// What the kernels need of the GPU beyond CUDA C. The stand-in driver, which
// compiles them for the CPU, has its own version of each.
#pragma once

using i64 = long long;
using u64 = unsigned long long;

constexpr int warp_size = 32;
constexpr unsigned all_lanes = ~0u;

#define INLINE __device__ __forceinline__

#ifdef __CUDACC__

// The block's share of Launch.SharedBytes.
INLINE char* dynamic_shared() {
  extern __shared__ __align__(16) char bytes[];
  return bytes;
}

// post and peek move a word between running blocks in one piece, past the L1 cache.
INLINE void post(u64* p, u64 word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(p), "l"(word) : "memory");
}

INLINE u64 peek(const u64* p) {
  u64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(p) : "memory");
  return word;
}

// spin marks a turn of a loop that waits for another block.
INLINE void spin() {}

INLINE void prefetch(const void* p) { asm volatile("prefetch.global.L2 [%0];" ::"l"(p)); }

#endif

INLINE i64 thread_index() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
