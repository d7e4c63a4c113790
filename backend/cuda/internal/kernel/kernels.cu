// The entry points. Each file below has the kernels' arguments as structs,
// which the Go file of the same name mirrors.
#include "cholesky.cuh"
#include "multiply.cuh"
#include "rows.cuh"
#include "scan.cuh"

#ifdef __CUDACC__

// gorgonia.org/cu passes 8 bytes a parameter, so a struct travels as words.
#define FIVE(type, p) type p##0, type p##1, type p##2, type p##3, type p##4
#define WORDS(type) FIVE(type, a), FIVE(type, b), FIVE(type, c), FIVE(type, d)

template <class Args, int n>
INLINE void unpack(void (*body)(Args), const u64 (&words)[n]) {
  static_assert(sizeof(Args) <= sizeof words, "too many arguments");
  Args args;
  memcpy(&args, words, sizeof args);
  body(args);
}

#define KERNEL(name, threads, ...)                                            \
  extern "C" __global__ void __launch_bounds__(threads, 1) name(WORDS(u64)) { \
    unpack(__VA_ARGS__, {WORDS()});                                           \
  }

#endif

#define KERNELS(name, threads)                 \
  KERNEL(name##_float32, threads, name<float>) \
  KERNEL(name##_float64, threads, name<double>)

KERNELS(scan, 512)
KERNELS(map_rows, 256)
KERNELS(product_rows, 256)
KERNELS(sparse_outer, 256)

// Named after the types of a, b and the sum.
KERNEL(multiply_float32_float32_float32, tile_threads, multiply<float, float, float>)
KERNEL(multiply_float32_float32_float64, tile_threads, multiply<float, float, double>)
KERNEL(multiply_float32_float64_float64, tile_threads, multiply<float, double, double>)
KERNEL(multiply_float64_float64_float64, tile_threads, multiply<double, double, double>)
KERNELS(sum_parts, 256)

KERNEL(shift_diagonal_float64, 256, shift_diagonal)
KERNEL(factor_panel_float64, 1024, factor_panel)
KERNEL(substitute_float64, 256, substitute)
