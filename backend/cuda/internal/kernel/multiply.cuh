// The tiled matrix product behind dense products, Outer, Gram, Cross and the
// updates of the Cholesky factorisation.
#pragma once
#include "rows.cuh"

constexpr int tile = 64, tile_depth = 16, tile_threads = 128;

template <class S>
struct Operand {
  const S* data;
  i64 across, along;  // the strides of i and of k
  const double* shift;
};

template <class T>
struct Sum {
  View<T> out, addend;
  i64 m, n, lower;
  double scale;
  T* partial;  // [parts][m][n], if the depth is split
  i64 parts;

  INLINE bool has(i64 i, i64 j) const { return i < m && j < n && !(lower && j > i); }

  INLINE void finish(i64 i, i64 j, T sum) const {
    out.row(i)[j] = addend.data ? addend.row(i)[j] + T(scale) * sum : T(scale) * sum;
  }
};

template <class A, class B, class T>
struct Multiply {
  Operand<A> a;
  Operand<B> b;
  Sum<T> sum;
  const double* weights;
  i64 depth;
};

// The padding keeps rows aligned to 16 bytes and spreads columns over the banks.
template <class T>
using Slab = T[tile_depth][tile + 16 / sizeof(T)];

// A Loader is one thread's part in copying an operand to shared memory, a slab
// at a time. It holds the next slab in registers while the last is multiplied.
template <class S>
struct Loader {
  static constexpr int count = tile * tile_depth / tile_threads;
  const S* next;
  i64 hop, advance;
  int i, k, di, dk, rows;
  double shift;
  S held[count];

  INLINE Loader(const Operand<S>& o, i64 first, i64 size, i64 begin) {
    // Neighbouring threads read neighbouring addresses. Only an operand with
    // across = 1 has a shift, so that a thread needs one value of it.
    int t = threadIdx.x;
    if (o.across == 1) {
      i = t % tile, k = t / tile, di = 0, dk = tile_threads / tile;
    } else {
      i = t / tile_depth, k = t % tile_depth, di = tile_threads / tile_depth, dk = 0;
    }
    rows = min(size - first, i64(tile));
    next = o.data + (first + i) * o.across + (begin + k) * o.along;
    hop = di * o.across + dk * o.along;
    advance = tile_depth * o.along;
    shift = o.shift && i < rows ? o.shift[first + i] : 0;
  }

  INLINE void fetch(int depth) {
#pragma unroll
    for (int q = 0; q < count; q++) held[q] = i + q * di < rows && k + q * dk < depth ? next[q * hop] : 0;
    next += advance;
  }

  // A row of weight zero becomes zeros in both operands, whatever it holds.
  template <class T>
  INLINE void put(Slab<T>& slab, int depth, const double* weights, bool weigh) const {
#pragma unroll
    for (int q = 0; q < count; q++) {
      int kq = k + q * dk;
      T v = kq < depth ? T(held[q]) - T(shift) : 0;
      if (weights && kq < depth) v = weights[kq] == 0 ? 0 : weigh ? T(weights[kq]) * v : v;
      slab[kq][i + q * di] = v;
    }
  }
};

// A block computes a tile over one part of the depth; a thread, 8×4 of the tile.
template <class A, class B, class T>
INLINE void multiply(Multiply<A, B, T> p) {
  constexpr int height = 8, width = 4, across = tile / width;
  __shared__ __align__(16) Slab<T> a, b;
  const Sum<T>& s = p.sum;
  unsigned tiles_m = (s.m + tile - 1) / tile, tiles_n = (s.n + tile - 1) / tile;
  i64 j0 = blockIdx.x % tiles_n * i64(tile), i0 = blockIdx.x / tiles_n % tiles_m * i64(tile);
  if (s.lower && j0 > i0) return;
  i64 part = blockIdx.x / tiles_n / tiles_m, begin = p.depth * part / s.parts;
  int depth = p.depth * (part + 1) / s.parts - begin;
  const double* weights = p.weights ? p.weights + begin : nullptr;

  Loader<A> from_a(p.a, i0, s.m, begin);
  Loader<B> from_b(p.b, j0, s.n, begin);
  from_a.fetch(depth);
  from_b.fetch(depth);
  int row = threadIdx.x / across * height, col = threadIdx.x % across;
  T sums[height][width] = {};
  for (; depth > 0; depth -= tile_depth) {
    from_a.put(a, depth, weights, true);
    from_b.put(b, depth, weights, false);
    __syncthreads();
    from_a.fetch(depth - tile_depth);
    from_b.fetch(depth - tile_depth);
    if (weights) weights += tile_depth;
#pragma unroll 4
    for (int k = 0; k < tile_depth; k++) {
#pragma unroll
      for (int r = 0; r < height; r++) {
#pragma unroll
        for (int c = 0; c < width; c++) sums[r][c] += a[k][row + r] * b[k][col + c * across];
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int r = 0; r < height; r++) {
#pragma unroll
    for (int c = 0; c < width; c++) {
      i64 i = i0 + row + r, j = j0 + col + c * across;
      if (!s.has(i, j)) continue;
      if (s.parts > 1) {
        s.partial[(part * s.m + i) * s.n + j] = sums[r][c];
      } else {
        s.finish(i, j, sums[r][c]);
      }
    }
  }
}

// Adding the parts in order, not with atomics, gives the same bits every time.
template <class T>
INLINE void sum_parts(Sum<T> s) {
  i64 i = thread_index() / s.n, j = thread_index() - i * s.n;
  if (!s.has(i, j)) return;
  T sum = 0;
  for (i64 part = 0; part < s.parts; part++) sum += s.partial[(part * s.m + i) * s.n + j];
  s.finish(i, j, sum);
}
