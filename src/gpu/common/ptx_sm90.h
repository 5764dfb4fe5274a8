// Hopper's barriers, bulk copies and warp-group products. They are only called from code for sm_90a.
#pragma once

#include <cstdint>

#include "ptx.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu::ptx {
namespace {

/// In shared memory. A phase ends when its arrivals, and the bytes that it was told to expect, have come.
class Barrier {
 public:
  __device__ WEFT_INLINE void initialise(int arrivals) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
  }
  __device__ WEFT_INLINE void arrive() {
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(address()) : "memory");
  }
  __device__ WEFT_INLINE void arriveAfterCopies() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address()) : "memory");
  }
  __device__ WEFT_INLINE void arriveExpecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes) : "memory");
  }

  /// Starts a copy whose bytes this barrier counts.
  __device__ WEFT_INLINE void copy(void* to, Index from, int bytes) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(
                     sharedAddress(to)),
                 "l"(from), "r"(bytes), "r"(address())
                 : "memory");
  }

  /// Waits for the end of the phase with this parity. The one before the first counts as odd, and as ended.
  __device__ WEFT_INLINE void wait(unsigned parity) const {
    asm volatile(
        "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again; }" ::"r"(address()),
        "r"(parity)
        : "memory");
  }

 private:
  __device__ unsigned address() const { return sharedAddress(&state_); }
  std::uint64_t state_;
};

/// Lets the copy engine and the tensor cores see what threads wrote to shared memory.
__device__ WEFT_INLINE void fenceProxyAsync() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

__device__ WEFT_INLINE unsigned largestInWarp(unsigned value) {
  asm volatile("redux.sync.max.u32 %0, %0, 0xFFFFFFFF;" : "+r"(value));
  return value;
}

/// For one warp group of a block.
__device__ WEFT_INLINE void syncWarpGroup() { asm volatile("bar.sync 1, 128;" ::: "memory"); }

template <int Registers>
__device__ WEFT_INLINE void growRegisters() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}
template <int Registers>
__device__ WEFT_INLINE void shrinkRegisters() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

/// Describes rows of 128 bytes with the 128-byte swizzle. Adding 2 moves 32 bytes along them.
__device__ WEFT_INLINE std::uint64_t describeRows(const void* rows) {
  constexpr std::uint64_t kEightRowsApart = 1024 >> 4;
  return (sharedAddress(rows) >> 4 & 0x3FFF) | std::uint64_t{1} << 16 | kEightRowsApart << 32 | std::uint64_t{1} << 62;
}

/// Products run in the background between these two. Pinning keeps the compiler from moving work on their registers
/// there.
__device__ WEFT_INLINE void beginProducts() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ WEFT_INLINE void finishProducts() {
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
}

template <int Count>
__device__ WEFT_INLINE void pin(float (&values)[Count]) {
  WEFT_UNROLL
  for (float& value : values) asm volatile("" : "+f"(value)::"memory");
}
__device__ WEFT_INLINE void pin(unsigned (&values)[4]) {
  WEFT_UNROLL
  for (unsigned& value : values) asm volatile("" : "+r"(value)::"memory");
}

#define WEFT_SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define WEFT_SUMS_16(i) WEFT_SUMS_4(i), WEFT_SUMS_4(i + 4), WEFT_SUMS_4(i + 8), WEFT_SUMS_4(i + 12)
#define WEFT_FIRST_16 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define WEFT_FACTORS "r"(lhs[0]), "r"(lhs[1]), "r"(lhs[2]), "r"(lhs[3]), "l"(rhs), "r"(int{adds})
#define WEFT_MULTIPLY_GROUP(types, options)                                                                            \
  if constexpr (Count == 16) {                                                                                         \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %21, 0; wgmma.mma_async.sync.aligned.m64n32" types " {" WEFT_FIRST_16 \
                 "}, {%16, %17, %18, %19}, %20, p, " options "; }"                                                     \
                 : WEFT_SUMS_16(0)                                                                                     \
                 : WEFT_FACTORS);                                                                                      \
  } else {                                                                                                             \
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %69, 0; wgmma.mma_async.sync.aligned.m64n128" types                   \
                 " {" WEFT_FIRST_16                                                                                    \
                 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"                    \
                 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"                    \
                 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"                    \
                 "}, {%64, %65, %66, %67}, %68, p, " options "; }"                                                     \
                 : WEFT_SUMS_16(0), WEFT_SUMS_16(16), WEFT_SUMS_16(32), WEFT_SUMS_16(48)                               \
                 : WEFT_FACTORS);                                                                                      \
  }

/// sums (64 x 2 Count) = lhs (64 rows of 32 bytes) * rhs, plus the old sums if it `adds`, over four warps.
template <class T, int Count>
__device__ WEFT_INLINE void multiplyGroup(float (&sums)[Count], const unsigned (&lhs)[4], std::uint64_t rhs,
                                          bool adds) {
  static_assert(Count == 16 || Count == 64);
  if constexpr (std::is_same_v<T, float>) {
    WEFT_MULTIPLY_GROUP("k8.f32.tf32.tf32", "1, 1")
  } else if constexpr (std::is_same_v<T, half>) {
    WEFT_MULTIPLY_GROUP("k16.f32.f16.f16", "1, 1, 0")
  } else {
    WEFT_MULTIPLY_GROUP("k16.f32.bf16.bf16", "1, 1, 0")
  }
}

#undef WEFT_SUMS_4
#undef WEFT_SUMS_16
#undef WEFT_FIRST_16
#undef WEFT_FACTORS
#undef WEFT_MULTIPLY_GROUP

}  // namespace
}  // namespace weft::detail::gpu::ptx
#endif
