// The opcodes, and the formula of each elementwise one.
#pragma once
#include "hardware.cuh"

// In the order of opcode.go.
enum Opcode : int {
  op_constant,
  op_state,
  op_product,
  op_receive,
  op_load,
  op_pop,
  op_push,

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

template <class T>
INLINE T elementwise(int code, T x, T z, T a, T b) {
  switch (code) {
    case op_scale: return a * x;
    case op_combine: return a * x + b * z;
    case op_mul: return x * z;
    case op_tanh: return tanh(x);
    case op_sigmoid: return 1 / (1 + exp(-x));
    case op_relu: return x < 0 ? 0 : x;  // fmax would drop NaN
    case op_tanh_slope: return 1 - x * x;
    case op_sigmoid_slope: return x * (1 - x);
    case op_positive: return x > 0;
    default: return x;
  }
}
