// The opcodes, and the formula of each elementwise one.
#pragma once
#include "hardware.cuh"

// In the order of opcode.go.
enum Opcode : int {
  op_constant,
  op_state,
  op_load,
  op_store,
  op_pop,
  op_push,
  op_send,
  op_receive,
  op_product,

  op_copy,
  op_scale,
  op_combine,
  op_mul,
  op_tanh,
  op_sigmoid,
  op_relu,
  op_tanh_slope,
  op_sigmoid_slope,
  op_positive,
};

// A Span is the elements first, first+stride, … before end.
struct Span {
  int first, end, stride;

  template <class F>
  INLINE void each(F f) const {
#pragma unroll 1
    for (int i = first; i < end; i += stride) f(i);
  }
};

// elementwise computes a span of y, which may be x or z.
template <class T>
INLINE void elementwise(int code, Span span, T* y, const T* x, const T* z, T a, T b) {
  auto set = [&](auto f) { span.each([&](int i) { y[i] = f(x[i], i); }); };
  switch (code) {
    case op_copy: return set([&](T v, int) { return v; });
    case op_scale: return set([&](T v, int) { return a * v; });
    case op_combine: return set([&](T v, int i) { return a * v + b * z[i]; });
    case op_mul: return set([&](T v, int i) { return v * z[i]; });
    case op_tanh: return set([&](T v, int) { return tanh(v); });
    case op_sigmoid: return set([&](T v, int) { return 1 / (1 + exp(-v)); });
    case op_relu: return set([&](T v, int) { return v < 0 ? 0 : v; });  // fmax would drop NaN
    case op_tanh_slope: return set([&](T v, int) { return 1 - v * v; });
    case op_sigmoid_slope: return set([&](T v, int) { return v * (1 - v); });
    case op_positive: return set([&](T v, int) { return T(v > 0); });
  }
}
