// Kernels that apply one op to many rows in device memory.
#pragma once
#include "matrix.cuh"
#include "opcode.cuh"

template <class T>
struct View {
  T* data;
  i64 stride;

  INLINE T* row(i64 r) const { return data + r * stride; }
};

template <class T>
struct MapRows {
  View<T> y, x, z;
  i64 rows, width, code;
  double a, b;
};

template <class T>
INLINE void map_rows(MapRows<T> p) {
  i64 r = thread_index() / p.width;
  int i = thread_index() - r * p.width;
  if (r < p.rows) p.y.row(r)[i] = elementwise<T>(p.code, p.x.row(r)[i], p.z.data ? p.z.row(r)[i] : 0, p.a, p.b);
}

template <class T>
struct ProductRows {
  View<T> y, x, z;
  Matrix<T> w;
  i64 rows, width, log_lanes;
};

template <class T>
INLINE void product_rows(ProductRows<T> p) {
  int lanes = 1 << p.log_lanes, lane = threadIdx.x & (lanes - 1);
  i64 element = thread_index() >> p.log_lanes, r = element / p.width;
  int i = element - r * p.width;
  T sum = sum_lanes(r < p.rows ? lane_dot(p.w, i, p.x.row(r), lane, lanes) : 0, lanes);
  if (r < p.rows && lane == 0) p.y.row(r)[i] = p.z.data ? sum + p.z.row(r)[i] : sum;
}

template <class T>
struct SparseOuter {
  T* dst;
  View<T> y, x;
  Matrix<T> w;
  i64 rows, width, entries;
};

template <class T>
INLINE void sparse_outer(SparseOuter<T> p) {
  i64 k = thread_index();
  if (k >= p.entries) return;
  int i = 0, j = p.w.columns[k];
  for (int end = p.width; end - i > 1;) {  // starts[i] ≤ k < starts[end]
    int middle = i + (end - i) / 2;
    (p.w.starts[middle] <= k ? i : end) = middle;
  }
  double sum = 0;
#pragma unroll 8
  for (i64 r = 0; r < p.rows; r++) sum += double(p.y.row(r)[i]) * p.x.row(r)[j];
  p.dst[k] = sum;
}
