// The persistent kernel: it interprets a table of instructions once a step.
// Package plan explains the teams, crews and frames.
#pragma once
#include "instruction.cuh"

template <class T>
struct Scan {
  const Instruction<T>* table;
  u64* mailboxes;
  int setup, length;
  int mailbox_words, frame_size;
  int team, crew;
  int steps, first, end, batch;
  i64 lane_rows;
};

// A Thread is one thread's place in a launch, and in time.
template <class T>
struct Thread {
  int lane, crew;  // its index among the threads of its sequence, and their number
  i64 origin;  // the row of its sequence at the first step
  int sequence;
  int muted;  // flag_store in a crew beyond the batch, which repeats the last sequence
  T* frame;
  int step, steps;
  u64* mailbox;

  // Products start at the first warp and elementwise work at the last, so that a little of each overlaps.
  INLINE Span span(const Head& h) const { return {crew - 1 - lane, h.count, crew}; }

  INLINE T* row(T* data, const Instruction<T>& in) const { return data + (step * in.stride + origin * in.width); }

  INLINE T* state(T* data, const Instruction<T>& in, int k) const {
    return data + (k * in.stride + i64(sequence) * in.width);
  }

  INLINE T fetch(const Instruction<T>& in, int i) const {
    constexpr int ahead = 4;  // steps: enough to hide the latency of device memory
    const T* p = row(in.data, in) + i;
    if (step + ahead < steps) prefetch(p + ahead * in.stride);
    return *p;
  }

  // put delivers element i of a result. Other blocks wait for it, so they come first.
  INLINE void put(const Head& h, const Instruction<T>& in, int i, T value) const {
    if (h.has(flag_send)) send(mailbox + in.mailbox, step + 1, i, value);
    if (h.y >= 0) frame[h.y + i] = value;
    if (h.flags & flag_store & ~muted) row(in.out, in)[i] = value;
  }
};

template <class T>
INLINE void product(const Thread<T>& t, const Head& h, const Instruction<T>& in) {
  int log = in.log_lanes, lanes = 1 << log, lane = t.lane & (lanes - 1);
  // A warp leaves once its first row is beyond the share, unless it must meet a barrier.
  int row = t.lane >> log, lead = lanes > warp_size ? 0 : (t.lane & -warp_size) >> log;
#pragma unroll 1
  for (; lead < h.count; lead += t.crew >> log, row += t.crew >> log) {
    bool inside = row < h.count, owner = inside && lane == 0;
    T z = 0;
    if (owner && h.has(flag_fetch)) z = t.fetch(in, row);
    T sum = 0;
    if (inside) Span{0, h.terms + 1, 1}.each([&](int k) { sum += lane_dot((&in)[k], row, t.frame, lane, lanes); });
    sum = sum_lanes(sum, lanes);
    if (lanes > warp_size) {  // then one turn of the loop covers all rows
      T* partials = t.frame + in.partials + unsigned(t.lane) / warp_size;
      if (lane % warp_size == 0) *partials = sum;
      __syncthreads();
      if (lane < warp_size) sum = sum_lanes(lane < lanes / warp_size ? partials[lane] : 0, lanes / warp_size);
    }
    if (!owner) continue;
    if (h.z >= 0) z = t.frame[h.z + row];
    T c = h.c >= 0 ? t.frame[h.c + row] : 0, y = sum + z;
    if (in.func != op_copy) y = function(in.func, y);
    t.put(h, in, row, h.c >= 0 ? in.a.value * y + in.b.value * c : y);
  }
}

template <class T>
INLINE void execute(const Thread<T>& t, const Head& h, const Instruction<T>& in) {
  if (h.code == op_product) return product(t, h, in);
  if (h.code == op_receive) return receive(t.frame + h.y, t.mailbox + in.mailbox, t.step + 1, h.count, t.lane, t.crew);
  if (t.span(h).first >= h.count) return;
  const T* x = t.frame + h.x;
  if (h.code >= op_copy) {
    return t.span(h).each([&](int i) {
      t.put(h, in, i, elementwise(h.code, x[i], h.z >= 0 ? t.frame[h.z + i] : 0, in.a.value, in.b.value));
    });
  }
  if (h.code == op_load) return t.span(h).each([&](int i) { t.put(h, in, i, t.fetch(in, i)); });
  int oldest = unsigned(t.step) % in.lag * h.count;
  if (h.code == op_pop) return t.span(h).each([&](int i) { t.put(h, in, i, x[oldest + i]); });
  t.span(h).each([&](int i) { t.frame[h.y + oldest + i] = x[i]; });
}

// restore fills the frame with a constant or a state.
template <class T>
INLINE void restore(const Thread<T>& t, const Instruction<T>& in) {
  const Head& h = in.head;
  if (h.code == op_constant) return t.span(h).each([&](int i) { t.frame[h.y + i] = in.data[i]; });
  for (int k = 0; k < in.lag; k++) {
    t.span(h).each([&](int i) { t.frame[h.y + k * h.count + i] = t.state(in.data, in, k)[i]; });
  }
}

template <class T>
INLINE void save(const Thread<T>& t, const Instruction<T>& in) {
  const Head& h = in.head;
  if (!(h.flags & flag_store & ~t.muted)) return;
  for (int k = 0; k < in.lag; k++) {
    const T* x = t.frame + h.y + (t.steps + k) % in.lag * h.count;
    t.span(h).each([&](int i) { t.state(in.out, in, k)[i] = x[i]; });
  }
}

template <class T>
INLINE void scan(Scan<T> p) {
  auto* table = shared_at<Instruction<T>>(0);
  const Instruction<T>*body = table + p.setup, *end = table + p.length;
  int member = threadIdx.x / p.crew, place = blockIdx.x / p.team * (blockDim.x / p.crew) + member;
  Thread<T> t{};
  t.lane = threadIdx.x % p.crew, t.crew = p.crew, t.steps = p.steps;
  t.sequence = min(p.first + place, p.end - 1), t.muted = p.first + place < p.end ? 0 : flag_store;
  t.origin = t.sequence / p.batch * p.lane_rows + t.sequence % p.batch;
  t.frame = (T*)end + member * p.frame_size;

  for (int k = threadIdx.x; k < p.length; k += blockDim.x) table[k] = localize(p.table[k], blockIdx.x % p.team, p.team);
  __syncthreads();
  for (auto* in = table; in < body; in++) restore(t, *in);
  for (auto* in = body; in < end; in++) {
    if (in->head.has(flag_resident)) make_resident(*in);
  }
  __syncthreads();

  for (; t.step < p.steps; t.step++) {
    t.mailbox = p.mailboxes + (2 * place + (t.step & 1)) * p.mailbox_words;
#pragma unroll 1
    for (auto* in = body; in < end; in++) {
      Head h = in->head;
      if (h.has(flag_barrier)) __syncthreads();
      execute(t, h, *in);
      in += h.terms;
    }
  }

  __syncthreads();
  for (auto* in = table; in < body; in++) save(t, *in);
}
