// What the kernels need of the GPU beyond CUDA C. The stand-in driver, which
// compiles them for the CPU, has its own version of each.
#pragma once

using i64 = long long;
using u64 = unsigned long long;

constexpr int warp_size = 32;
constexpr unsigned all_lanes = ~0u;

#define INLINE __device__ __forceinline__

struct Pair {
  u64 even, odd;
};

#ifdef __CUDACC__

// The block's share of Launch.SharedBytes.
INLINE char* dynamic_shared() {
  extern __shared__ __align__(16) char bytes[];
  return bytes;
}

// post and peek move words between running blocks, past the L1 cache, each word in one piece.
INLINE void post(u64* p, u64 word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(p), "l"(word) : "memory");
}

INLINE Pair peek(const u64* p) {
  Pair pair;
  asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];" : "=l"(pair.even), "=l"(pair.odd) : "l"(p) : "memory");
  return pair;
}

// spin marks a turn of a loop that waits for another block.
INLINE void spin() {}

INLINE void prefetch(const void* p) { asm volatile("prefetch.global.L2 [%0];" ::"l"(p)); }

#endif

INLINE i64 thread_index() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

// A Span is one thread's part of a loop: first, first+stride, … before end.
struct Span {
  int first, end, stride;

  template <class F>
  INLINE void each(F f) const {
#pragma unroll 1
    for (int i = first; i < end; i += stride) f(i);
  }
};
