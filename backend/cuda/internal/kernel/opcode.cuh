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

  op_power,
  op_signed_power,
  op_abs_power,
};

template <class T>
INLINE T power(int code, T x, T e) {
  if (x != x || (x == 0 && e < 0)) return NAN;
  T y = pow(code == op_power ? x : fabs(x), e);
  return code != op_signed_power || x > 0 ? y : x == 0 ? x : -y;
}

// function is the elementwise opcodes that read x alone.
template <class T>
INLINE T function(int code, T x) {
  switch (code) {
    case op_tanh: return tanh(x);
    case op_sigmoid: return 1 / (1 + exp(-x));
    case op_relu: return x < 0 ? 0 : x;  // fmax would drop NaN
    case op_tanh_slope: return 1 - x * x;
    case op_sigmoid_slope: return x * (1 - x);
    case op_positive: return x > 0;
    default: return x;
  }
}

template <class T>
INLINE T elementwise(int code, T x, T z, T a, T b) {
  switch (code) {
    case op_scale: return a * x;
    case op_combine: return a * x + b * z;
    case op_mul: return x * z;
    default: return code >= op_power ? power(code, x, a) : function(code, x);
  }
}
