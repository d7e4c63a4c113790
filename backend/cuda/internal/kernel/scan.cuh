// The persistent kernel: it interprets a table of instructions once a step.
// scan.go explains the fields, and package plan the teams, crews and frames.
#pragma once
#include "mailbox.cuh"
#include "matrix.cuh"

enum Flag : int { flag_barrier = 1, flag_split = 2, flag_whole_y = 4, flag_whole_x = 8, flag_whole_z = 16 };

// What every instruction reads. The interpreter fetches it one instruction ahead.
struct alignas(16) Head {
  int code, flags, count, y, x, z, first, log_lanes;
};

template <class T>
struct alignas(8) Scalar {
  T value;
};

template <class T>
struct Instruction {
  Head head;
  Scalar<T> a, b;
  int width, lag, mailbox, partials;
  int values_at, starts_at, columns_at, resident;
  T *data, *next;
  Matrix<T> w;
};

template <class T>
struct Scan {
  const Instruction<T>* table;
  i64 setup, length;
  u64* mailboxes;
  i64 mailbox_words, frame_size;
  i64 team, log_crew;
  i64 steps, batch, first_sequence, reverse;
};

// A Thread is one thread's place in a launch.
template <class T>
struct Thread {
  const Scan<T>& p;
  int lane, crew;  // its index among the threads of its sequence, and their number
  int sequence;
  bool real;  // crews beyond the batch repeat the last sequence, and store nothing
  T* frame;
  u64* mailboxes;

  INLINE Span span(const Head& h) const { return {lane, h.count, crew}; }

  // row returns where this block's part of the k-th of n rows lies, counting in the direction of the run.
  INLINE T* row(T* data, const Instruction<T>& in, int k, int n) const {
    return data + ((p.reverse ? n - 1 - k : k) * p.batch + sequence) * in.width + in.head.first;
  }

  INLINE u64* mailbox(const Instruction<T>& in, int step) const {
    return mailboxes + (step & 1) * int(p.mailbox_words) + in.mailbox;
  }
};

template <class T>
INLINE void copy(T* y, const T* x, Span span) {
  span.each([&](int i) { y[i] = x[i]; });
}

// localize narrows an instruction to the share of the block with the given rank.
template <class T>
INLINE Instruction<T> localize(Instruction<T> in, int rank, int team) {
  Head& h = in.head;
  h.count = in.width;
  if (h.flags & flag_split) {
    h.first = i64(in.width) * rank / team;
    h.count = i64(in.width) * (rank + 1) / team - h.first;
    if (h.flags & flag_whole_y) h.y += h.first;
    if (h.flags & flag_whole_x) h.x += h.first;
    if (h.flags & flag_whole_z) h.z += h.first;
  } else if (rank > 0) {
    // Of a value that all blocks have, the first stores it.
    if (h.code == op_store) h.count = 0;
    in.next = nullptr;
  }
  if (in.w.starts) {
    in.w.starts += h.first;
  } else {
    in.w.values += h.first * in.w.cols;
  }
  return in;
}

// A frame has fewer than 2¹⁶ elements, so columns in shared memory are short.
template <class T>
INLINE Matrix<T, unsigned short> resident_matrix(const Instruction<T>& in) {
  char* base = dynamic_shared();
  return {(T*)(base + in.values_at), in.w.starts ? (int*)(base + in.starts_at) : nullptr,
          (unsigned short*)(base + in.columns_at), in.w.cols};
}

// make_resident copies the block's rows of a matrix to shared memory.
template <class T>
INLINE void make_resident(const Instruction<T>& in) {
  char* base = dynamic_shared();
  const Matrix<T>& w = in.w;
  int rows = in.head.count, first = w.starts ? w.starts[0] : 0;
  Span entries{int(threadIdx.x), w.starts ? w.starts[rows] - first : rows * int(w.cols), int(blockDim.x)};
  copy((T*)(base + in.values_at), w.values + first, entries);
  if (w.starts == nullptr) return;
  entries.each([&](int k) { ((unsigned short*)(base + in.columns_at))[k] = w.columns[first + k]; });
  Span{entries.first, rows + 1, entries.stride}.each([&](int i) { ((int*)(base + in.starts_at))[i] = w.starts[i] - first; });
}

template <class T, class Index>
INLINE void product(const Thread<T>& t, const Head& h, const Matrix<T, Index>& w, int partials) {
  int lanes = 1 << h.log_lanes, lane = t.lane & (lanes - 1);
  int row = t.lane >> h.log_lanes, rows_at_once = t.crew >> h.log_lanes;
  // A warp leaves once its first row is beyond the share, unless it must meet a barrier.
  int lead = lanes > warp_size ? 0 : (t.lane & -warp_size) >> h.log_lanes;
#pragma unroll 1
  for (; lead < h.count; lead += rows_at_once, row += rows_at_once) {
    bool inside = row < h.count, writes = inside && lane == 0;
    T addend = writes && h.z >= 0 ? t.frame[h.z + row] : 0;
    T sum = sum_lanes(inside ? lane_dot(w, row, t.frame + h.x, lane, lanes) : 0, lanes);
    if (lanes > warp_size) {  // then one turn of the loop covers all rows
      T* mine = t.frame + partials + t.lane / warp_size;
      if (lane % warp_size == 0) *mine = sum;
      __syncthreads();
      if (lane < warp_size) sum = sum_lanes(lane < lanes / warp_size ? mine[lane] : 0, lanes / warp_size);
    }
    if (writes) t.frame[h.y + row] = sum + addend;
  }
}

template <class T>
INLINE void execute(const Thread<T>& t, const Head& h, const Instruction<T>& in, int step) {
  if (h.code == op_product) {
    if (in.resident) return product(t, h, resident_matrix(in), in.partials);
    return product(t, h, Matrix<T>(in.w), in.partials);
  }
  if (t.lane >= h.count) return;
  Span span = t.span(h);
  T *y = t.frame + h.y, *x = t.frame + h.x;
  if (h.code > op_product) return elementwise(h.code, span, y, x, t.frame + h.z, in.a.value, in.b.value);
  int steps = t.p.steps;
  switch (h.code) {
    case op_load: {
      constexpr int ahead = 4;  // steps: enough to hide the latency of device memory
      const T *now = t.row(in.data, in, step, steps), *later = t.row(in.data, in, min(step + ahead, steps - 1), steps);
      return span.each([&](int i) {
        prefetch(later + i);
        y[i] = now[i];
      });
    }
    case op_store:
      if (t.real) copy(t.row(in.data, in, step, steps), x, span);
      return;
    case op_pop: return copy(y, x + step % in.lag * h.count, span);
    case op_push: return copy(y + step % in.lag * h.count, x, span);
    case op_send: return send(t.mailbox(in, step) + h.first * words_in<T>, step + 1, x, span);
    case op_receive: return receive(y, t.mailbox(in, step), step + 1, span);
  }
}

// restore fills the frame with constants and states.
template <class T>
INLINE void restore(const Thread<T>& t, const Instruction<T>& in) {
  const Head& h = in.head;
  if (h.code == op_constant) return copy(t.frame + h.y, in.data + h.first, t.span(h));
  for (int k = 0; k < in.lag; k++) copy(t.frame + h.y + k * h.count, t.row(in.data, in, k, in.lag), t.span(h));
}

template <class T>
INLINE void save(const Thread<T>& t, const Instruction<T>& in) {
  const Head& h = in.head;
  if (in.next == nullptr || !t.real) return;
  for (int k = 0; k < in.lag; k++) {
    copy(t.row(in.next, in, k, in.lag), t.frame + h.y + (int(t.p.steps) + k) % in.lag * h.count, t.span(h));
  }
}

template <class T>
INLINE void scan(Scan<T> p) {
  int setup = p.setup, length = p.length, team = p.team, crew = 1 << p.log_crew;
  int member = threadIdx.x >> p.log_crew, place = blockIdx.x / team * (blockDim.x >> p.log_crew) + member;
  auto* table = (Instruction<T>*)dynamic_shared();
  Thread<T> t{p,
              int(threadIdx.x & (crew - 1)),
              crew,
              int(min(p.first_sequence + place, p.batch - 1)),
              p.first_sequence + place < p.batch,
              (T*)(table + length) + member * int(p.frame_size),
              p.mailboxes + 2 * place * p.mailbox_words};

  for (int k = threadIdx.x; k < length; k += blockDim.x) table[k] = localize(p.table[k], blockIdx.x % team, team);
  __syncthreads();
  for (int k = 0; k < setup; k++) restore(t, table[k]);
  for (int k = setup; k < length; k++) {
    if (table[k].resident) make_resident(table[k]);
  }
  __syncthreads();

  if (setup < length) {
    Head next = table[setup].head;
    for (int step = 0, k = setup; step < int(p.steps);) {
      const Instruction<T>& in = table[k];
      Head h = next;
      bool last = ++k == length;
      if (last) k = setup;
      next = table[k].head;
      if (h.flags & flag_barrier) __syncthreads();
      execute(t, h, in, step);
      step += last;
    }
  }

  __syncthreads();
  for (int k = 0; k < setup; k++) save(t, table[k]);
}
