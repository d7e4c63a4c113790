// CUDA C and hardware.cuh, for the CPU.
#pragma once
#include <math.h>

#include "threads.h"

#define __device__
#define __forceinline__ inline
#define __align__(n) __attribute__((aligned(n)))
#define __shared__ static  // blocks that use it run one at a time

#include "hardware.cuh"

using std::min;

inline void __syncthreads() { Grid::current->meet(Grid::current->fiber->block->barrier); }

template <class T>
T __shfl_sync(unsigned, T v, int from) {
  Warp& warp = Grid::current->fiber->block->warps[threadIdx.x / 32];
  uint64_t* values = warp.values[warp.barrier.round % 2];
  memcpy(&values[threadIdx.x % 32], &v, sizeof v);
  Grid::current->meet(warp.barrier);
  memcpy(&v, &values[from % 32], sizeof v);
  return v;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T v, int bits) {
  return __shfl_sync(mask, v, threadIdx.x ^ bits);
}

inline char* dynamic_shared() { return Grid::current->fiber->block->shared.data(); }

inline void post(u64* p, u64 word) { *p = word, Grid::current->events++; }

inline Pair peek(const volatile u64* p) {
  if (uintptr_t(p) % sizeof(Pair)) __builtin_trap();
  return {p[0], p[1]};
}

inline void spin() { Grid::current->yield(); }
inline void prefetch(const void*) {}
