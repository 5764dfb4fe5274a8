// Hopper's products over a group of four warps. They are only called from code for sm_90a.
#pragma once

#include "ptx_sm90.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu::ptx {
namespace {

/// A matrix of swizzled lines in shared memory, as the tensor cores take it.
class MatrixDescriptor {
 public:
  /// If the lines do not lie along K, those of the next rows start `pieceBytes` later.
  __device__ WEFT_INLINE explicit MatrixDescriptor(const void* first, int lineBytes = 128, int pieceBytes = 16)
      : low_((sharedAddress(first) >> 4 & 0x3FFF) | pieceBytes >> 4 << 16),
        high_(lineBytes / 2 | (lineBytes == 128  ? 1U
                               : lineBytes == 64 ? 2U
                                                 : 3U)
                                  << 30) {}

  __device__ WEFT_INLINE MatrixDescriptor operator+(int bytes) const {
    MatrixDescriptor moved = *this;
    moved.low_ += bytes >> 4;
    return moved;
  }

  __device__ std::uint64_t bits() const { return std::uint64_t{high_} << 32 | low_; }

 private:
  unsigned low_;
  unsigned high_;
};

/// A batch of products lies between these two, and runs in the background.
__device__ WEFT_INLINE void beginProducts() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ WEFT_INLINE void commitProducts() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits until only the latest `Pending` batches may be running.
template <int Pending = 0>
__device__ WEFT_INLINE void awaitProducts() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

__device__ WEFT_INLINE void finishProducts() {
  commitProducts();
  awaitProducts();
}

/// Keeps the compiler from moving work on these registers to where products use them.
template <class T, int Count>
__device__ WEFT_INLINE void pin(T (&values)[Count]) {
  WEFT_UNROLL
  for (T& value : values) {
    if constexpr (std::is_same_v<T, float>) {
      asm volatile("" : "+f"(value)::"memory");
    } else {
      asm volatile("" : "+r"(value)::"memory");
    }
  }
}

// An instruction names each register of its sums, so the numbers of its other operands depend on how many there are.
#define WEFT_SUMS_4(c, i) c(sums[i]), c(sums[i + 1]), c(sums[i + 2]), c(sums[i + 3])
#define WEFT_SUMS_16(c, i) WEFT_SUMS_4(c, i), WEFT_SUMS_4(c, i + 4), WEFT_SUMS_4(c, i + 8), WEFT_SUMS_4(c, i + 12)
#define WEFT_SUMS_32(c, i) WEFT_SUMS_16(c, i), WEFT_SUMS_16(c, i + 16)
#define WEFT_SUMS_64(c, i) WEFT_SUMS_32(c, i), WEFT_SUMS_32(c, i + 32)
#define WEFT_SUMS_96(c, i) WEFT_SUMS_64(c, i), WEFT_SUMS_32(c, i + 64)
#define WEFT_SUMS_128(c, i) WEFT_SUMS_64(c, i), WEFT_SUMS_64(c, i + 64)
#define WEFT_NAMES_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define WEFT_NAMES_32 WEFT_NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define WEFT_NAMES_64                                                                \
  WEFT_NAMES_32                                                                      \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47" \
  ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define WEFT_NAMES_96                                                                \
  WEFT_NAMES_64                                                                      \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79" \
  ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define WEFT_NAMES_128                                                                           \
  WEFT_NAMES_96                                                                                  \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define WEFT_PRODUCT(count, columns, c, types, factors, inputs, flag, ...)                                        \
  if constexpr (Count == count) {                                                                                 \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %" #flag ", 0; wgmma.mma_async.sync.aligned.m64n" #columns types \
                 " {" WEFT_NAMES_##count "}, " factors(__VA_ARGS__) "; }"                                         \
                 : WEFT_SUMS_##count(c, 0)                                                                        \
                 : "r"(int{adds}), "l"(rhs.bits()), "n"(int{TransposesRhs}), inputs);                             \
  }
#define WEFT_PRODUCTS(c, types, factors, inputs)                                    \
  WEFT_PRODUCT(16, 32, c, types, factors, inputs(), 16, 17, 18, 19, 20, 21, 22)     \
  WEFT_PRODUCT(32, 64, c, types, factors, inputs(), 32, 33, 34, 35, 36, 37, 38)     \
  WEFT_PRODUCT(64, 128, c, types, factors, inputs(), 64, 65, 66, 67, 68, 69, 70)    \
  WEFT_PRODUCT(96, 192, c, types, factors, inputs(), 96, 97, 98, 99, 100, 101, 102) \
  WEFT_PRODUCT(128, 256, c, types, factors, inputs(), 128, 129, 130, 131, 132, 133, 134)
#define WEFT_WORDS() "r"(lhs[0]), "r"(lhs[1]), "r"(lhs[2]), "r"(lhs[3])
#define WEFT_MATRIX() "l"(lhs.bits()), "n"(int{TransposesLhs})
#define WEFT_FLOAT_WORDS(rhs, turn, a, b, c, d) "{%" #a ", %" #b ", %" #c ", %" #d "}, %" #rhs ", p, 1, 1"
#define WEFT_HALF_WORDS(rhs, turn, a, b, c, d) WEFT_FLOAT_WORDS(rhs, turn, a, b, c, d) ", %" #turn
#define WEFT_BYTE_MATRIX(rhs, turn, lhs, ...) "%" #lhs ", %" #rhs ", p"
#define WEFT_FLOAT_MATRIX(rhs, turn, lhs, ...) "%" #lhs ", %" #rhs ", p, 1, 1"
#define WEFT_HALF_MATRIX(rhs, turn, lhs, lhsTurn, ...) "%" #lhs ", %" #rhs ", p, 1, 1, %" #lhsTurn ", %" #turn

/// sums (64 x 2 Count) = lhs (64 rows of 32 bytes) * rhs, plus the old sums if it `adds`. A factor is transposed if its
/// lines do not lie along K, which only 16-bit ones may be.
template <class T, bool TransposesRhs = false, int Count>
__device__ WEFT_INLINE void multiplyGroup(float (&sums)[Count], const unsigned (&lhs)[4], MatrixDescriptor rhs,
                                          bool adds) {
  static_assert(Count == 16 || Count == 32 || Count == 64);
  if constexpr (std::is_same_v<T, float>) {
    WEFT_PRODUCTS("+f", "k8.f32.tf32.tf32", WEFT_FLOAT_WORDS, WEFT_WORDS)
  } else if constexpr (std::is_same_v<T, half>) {
    WEFT_PRODUCTS("+f", "k16.f32.f16.f16", WEFT_HALF_WORDS, WEFT_WORDS)
  } else {
    WEFT_PRODUCTS("+f", "k16.f32.bf16.bf16", WEFT_HALF_WORDS, WEFT_WORDS)
  }
}

/// The same with both factors in shared memory.
template <class T, bool TransposesLhs, bool TransposesRhs, class Sum, int Count>
__device__ WEFT_INLINE void multiplyShared(Sum (&sums)[Count], MatrixDescriptor lhs, MatrixDescriptor rhs, bool adds) {
  static_assert(Count == 16 || Count == 32 || Count == 64 || Count == 96 || Count == 128);
  if constexpr (std::is_same_v<T, half>) {
    WEFT_PRODUCTS("+f", "k16.f32.f16.f16", WEFT_HALF_MATRIX, WEFT_MATRIX)
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    WEFT_PRODUCTS("+f", "k16.f32.bf16.bf16", WEFT_HALF_MATRIX, WEFT_MATRIX)
  } else if constexpr (std::is_same_v<T, float>) {
    WEFT_PRODUCTS("+f", "k8.f32.tf32.tf32", WEFT_FLOAT_MATRIX, WEFT_MATRIX)
  } else if constexpr (std::is_signed_v<T>) {
    WEFT_PRODUCTS("+r", "k32.s32.s8.s8", WEFT_BYTE_MATRIX, WEFT_MATRIX)
  } else {
    WEFT_PRODUCTS("+r", "k32.s32.u8.u8", WEFT_BYTE_MATRIX, WEFT_MATRIX)
  }
}

#undef WEFT_SUMS_4
#undef WEFT_SUMS_16
#undef WEFT_SUMS_32
#undef WEFT_SUMS_64
#undef WEFT_SUMS_96
#undef WEFT_SUMS_128
#undef WEFT_NAMES_16
#undef WEFT_NAMES_32
#undef WEFT_NAMES_64
#undef WEFT_NAMES_96
#undef WEFT_NAMES_128
#undef WEFT_PRODUCT
#undef WEFT_PRODUCTS
#undef WEFT_WORDS
#undef WEFT_MATRIX
#undef WEFT_FLOAT_WORDS
#undef WEFT_HALF_WORDS
#undef WEFT_BYTE_MATRIX
#undef WEFT_FLOAT_MATRIX
#undef WEFT_HALF_MATRIX

}  // namespace
}  // namespace weft::detail::gpu::ptx
#endif
