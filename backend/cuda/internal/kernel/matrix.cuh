// Matrix × vector, with a few neighbouring threads, the lanes, on each row.
#pragma once
#include "hardware.cuh"

template <class T>
struct Matrix {
  const T* values;    // row by row
  const int* starts;  // of the rows; null if dense
  const int* columns;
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

template <class T>
INLINE T dense_dot(const T* row, int cols, const T* x, int lane, int lanes) {
  return strided_dot(row, [](int k) { return k; }, x, lane, cols, lanes);
}

template <class T, class Index>
INLINE T sparse_dot(const T* values, const Index* columns, const int* start, const T* x, int lane, int lanes) {
  return strided_dot(values, [&](int k) { return columns[k]; }, x, start[0] + lane, start[1], lanes);
}

// lane_dot returns one lane's part of the product of a row with x.
template <class T>
INLINE T lane_dot(const Matrix<T>& m, int row, const T* x, int lane, int lanes) {
  if (m.starts) return sparse_dot(m.values, m.columns, m.starts + row, x, lane, lanes);
  return dense_dot(m.values + row * m.cols, int(m.cols), x, lane, lanes);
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
