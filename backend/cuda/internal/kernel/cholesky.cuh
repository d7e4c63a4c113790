// The steps of a blocked Cholesky factorisation and solve that are not products.
#pragma once
#include "rows.cuh"

constexpr int panel = 64;

// The padding spreads a column over the banks.
using Triangle = double[panel][panel + 1];

struct ShiftDiagonal {
  View<double> g;
  double* diagonal;
  i64 n;
  double alpha;
};

INLINE void shift_diagonal(ShiftDiagonal p) {
  i64 j = thread_index();
  if (j < p.n) p.diagonal[j] = p.g.row(j)[j] += p.alpha;
}

struct FactorPanel {
  View<double> g;
  double* diagonal;
  i64 n;
};

// Columns stay unscaled until the end, which saves a barrier for each.
INLINE void factor_panel(FactorPanel p) {
  __shared__ Triangle a;
  int n = p.n, k = threadIdx.x % panel;
  Span rows{k + int(threadIdx.x / panel), n, int(blockDim.x / panel)};
  rows.each([&](int i) { a[i][k] = p.g.row(i)[k]; });
  for (int j = 0; j < n; j++) {
    __syncthreads();
    if (k <= j || rows.first >= n) continue;
    double factor = a[k][j] / a[j][j];
    rows.each([&](int i) { a[i][k] -= a[i][j] * factor; });
  }
  rows.each([&](int i) {
    double pivot = a[k][k], root = sqrt(pivot);
    p.g.row(i)[k] = i == k ? root : a[i][k] / root;
    if (i == k) p.diagonal[k] = pivot > 0 && isfinite(pivot) ? pivot / p.diagonal[k] : -1;
  });
}

struct Strided {
  double* data;
  i64 down, right;

  INLINE double& at(i64 i, i64 j) const { return data[i * down + j * right]; }
};

struct Substitute {
  Strided l, b;
  i64 n, cols;
};

// A warp solves for one column of b, with two of its elements in each lane.
INLINE void substitute(Substitute p) {
  __shared__ Triangle l;  // with reciprocals on the diagonal
  int n = p.n, k = threadIdx.x % panel;
  Span{k + int(threadIdx.x / panel), n, int(blockDim.x / panel)}.each([&](int i) {
    l[i][k] = i == k ? 1 / p.l.at(i, k) : p.l.at(i, k);
  });
  __syncthreads();

  i64 col = thread_index() / warp_size;
  if (col >= p.cols) return;
  int low = threadIdx.x % warp_size, high = low + warp_size;
  double u = low < n ? p.b.at(low, col) : 0, v = high < n ? p.b.at(high, col) : 0;
  for (int j = 0; j < n; j++) {
    double x = __shfl_sync(all_lanes, j < warp_size ? u : v, j % warp_size) * l[j][j];
    if (low >= j && low < n) u = low == j ? x : u - l[low][j] * x;
    if (high >= j && high < n) v = high == j ? x : v - l[high][j] * x;
  }
  if (low < n) p.b.at(low, col) = u;
  if (high < n) p.b.at(high, col) = v;
}
