// The entries of a scan's table, and how a block makes them its own.
#pragma once
#include "mailbox.cuh"
#include "matrix.cuh"
#include "opcode.cuh"

enum Flag : int {
  flag_barrier = 1 << 0,
  flag_split = 1 << 1,
  flag_whole_y = 1 << 2,
  flag_whole_x = 1 << 3,
  flag_whole_z = 1 << 4,
  flag_whole_c = 1 << 5,
  flag_send = 1 << 6,
  flag_store = 1 << 7,
  flag_fetch = 1 << 8,
  flag_resident = 1 << 9,
  flag_sparse = 1 << 10,
};

template <class T>
struct alignas(8) Scalar {
  T value;
};

// The part that the interpreter always reads, in as few loads as can be.
struct alignas(16) Head {
  int code, flags, count, terms;
  int y, x, z, c;

  INLINE bool has(Flag f) const { return flags & f; }
};

template <class T>
struct Instruction {
  Head head;
  int log_lanes, values_at, starts_at, columns_at;
  int func, mailbox, partials, lag;
  Scalar<T> a, b;
  T *data, *out;
  Matrix<T> w;
  i64 stride;
  int width;
};

// localize narrows an instruction to the share of the block with the given rank.
template <class T>
INLINE Instruction<T> localize(Instruction<T> in, int rank, int team) {
  Head& h = in.head;
  if (!h.has(flag_split)) {
    h.count = in.width;
    if (rank > 0) h.flags &= ~flag_store;  // every block has the value, and the first stores it
    return in;
  }
  int first = i64(in.width) * rank / team;
  h.count = i64(in.width) * (rank + 1) / team - first;
  if (h.has(flag_whole_y)) h.y += first;
  if (h.has(flag_whole_x)) h.x += first;
  if (h.has(flag_whole_z)) h.z += first;
  if (h.has(flag_whole_c)) h.c += first;
  in.mailbox += first * words_in<T>;
  in.data += first, in.out += first;
  if (h.has(flag_sparse)) {
    in.w.starts += first;
  } else {
    in.w.values += first * in.w.cols;
  }
  return in;
}

template <class T>
INLINE T* shared_at(int offset) {
  return (T*)(dynamic_shared() + offset);
}

// make_resident copies the block's rows of a matrix to shared memory. A frame
// has at most 2¹⁶ elements, so the columns can be short there.
template <class T>
INLINE void make_resident(const Instruction<T>& in) {
  const Matrix<T>& w = in.w;
  bool sparse = in.head.has(flag_sparse);
  int rows = in.head.count, first = sparse ? w.starts[0] : 0;
  Span entries{int(threadIdx.x), sparse ? w.starts[rows] - first : rows * int(w.cols), int(blockDim.x)};
  entries.each([&](int k) { shared_at<T>(in.values_at)[k] = w.values[first + k]; });
  if (!sparse) return;
  entries.each([&](int k) { shared_at<unsigned short>(in.columns_at)[k] = w.columns[first + k]; });
  Span{entries.first, rows + 1, entries.stride}.each([&](int i) { shared_at<int>(in.starts_at)[i] = w.starts[i] - first; });
}

// lane_dot is that of the instruction's matrix, wherever it lies.
template <class T>
INLINE T lane_dot(const Instruction<T>& in, int row, const T* frame, int lane, int lanes) {
  const Head& h = in.head;
  const T* x = frame + h.x;
  if (!h.has(flag_resident)) return lane_dot(in.w, row, x, lane, lanes);
  const T* values = shared_at<T>(in.values_at);
  if (h.has(flag_sparse)) {
    return sparse_dot(values, shared_at<unsigned short>(in.columns_at), shared_at<int>(in.starts_at) + row, x, lane, lanes);
  }
  int cols = in.w.cols;
  return dense_dot(values + row * cols, cols, x, lane, lanes);
}
