// Matrix × vector, with a few neighbouring threads, the lanes, on each row.
#pragma once
#include "hardware.cuh"

template <class T, class Index = int>
struct Matrix {
  const T* values;    // row by row
  const int* starts;  // of the rows; null if dense
  const Index* columns;
  i64 cols;
};

// strided_dot returns Σ values[k]·x[column(k)] for k = first, first+stride, … before end.
template <class T, class Column>
INLINE T strided_dot(const T* values, Column column, const T* x, int first, int end, int stride) {
  constexpr int in_flight = 4;
  T sum = 0;
#pragma unroll 1
  for (int k = first; k < end; k += in_flight * stride) {
    T w[in_flight], v[in_flight];
#pragma unroll
    for (int q = 0; q < in_flight; q++) {
      // Reading entry k again needs no branch, so that all loads overlap.
      int j = k + q * stride < end ? k + q * stride : k;
      w[q] = values[j];
      v[q] = x[column(j)];
    }
#pragma unroll
    for (int q = 0; q < in_flight; q++) {
      if (k + q * stride < end) sum += w[q] * v[q];
    }
  }
  return sum;
}

// lane_dot returns one lane's part of the product of a row with x.
template <class T, class Index>
INLINE T lane_dot(const Matrix<T, Index>& m, int row, const T* x, int lane, int lanes) {
  if (m.starts == nullptr) {
    return strided_dot(m.values + row * m.cols, [](int k) { return k; }, x, lane, int(m.cols), lanes);
  }
  return strided_dot(m.values, [&](int k) { return m.columns[k]; }, x, m.starts[row] + lane, m.starts[row + 1], lanes);
}

// sum_lanes adds up groups of lanes, a power of two, within a warp. The whole warp calls it.
template <class T>
INLINE T sum_lanes(T v, int lanes) {
#pragma unroll
  for (int d = 1; d < warp_size; d *= 2) {
    if (d >= lanes) break;
    v += __shfl_xor_sync(all_lanes, v, d);
  }
  return v;
}
