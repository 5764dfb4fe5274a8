// The instructions that CUDA C++ has no name for. Those of sm_80 and later are only called where they exist.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../core/config.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu::ptx {
namespace {

#if defined(__CUDA_ARCH__)
inline constexpr int kArchitecture = __CUDA_ARCH__;
#else
inline constexpr int kArchitecture = 0;
#endif

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
inline constexpr bool kIsHopper = true;
#else
inline constexpr bool kIsHopper = false;
#endif

__device__ WEFT_INLINE unsigned sharedAddress(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// An atomic sum that returns nothing. In a kernel that holds a fence anywhere, atomicAdd would fetch a reply.
template <class T>
__device__ WEFT_INLINE void addToGlobal(T* target, T value) {
  const std::size_t address = __cvta_generic_to_global(target);
  if constexpr (std::is_same_v<T, float>) {
    asm volatile("red.global.add.f32 [%0], %1;" ::"l"(address), "f"(value) : "memory");
  } else if constexpr (std::is_same_v<T, double>) {
    asm volatile("red.global.add.f64 [%0], %1;" ::"l"(address), "d"(value) : "memory");
  } else if constexpr (sizeof(T) == 4) {
    asm volatile("red.global.add.u32 [%0], %1;" ::"l"(address), "r"(static_cast<unsigned>(value)) : "memory");
  } else {
    asm volatile("red.global.add.u64 [%0], %1;" ::"l"(address), "l"(value) : "memory");
  }
}

/// The same for four aligned floats, from sm_90 on.
__device__ WEFT_INLINE void addFourToGlobal(float* target, const float* values) {
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(__cvta_generic_to_global(target)), "f"(values[0]),
               "f"(values[1]), "f"(values[2]), "f"(values[3])
               : "memory");
}

/// Starts a copy of Bytes to shared memory, or of zeros if the source does not exist.
template <int Bytes>
__device__ WEFT_INLINE void copyAsync(void* to, Index from, bool exists) {
  if constexpr (Bytes == 16) {
    asm volatile(
        "{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p; }" ::"r"(sharedAddress(to)),
        "l"(from), "r"(exists ? 1 : 0));
  } else {
    asm volatile(
        "{ .reg .pred p; setp.eq.u32 p, %3, 0; cp.async.ca.shared.global [%0], [%1], %2, p; }" ::"r"(sharedAddress(to)),
        "l"(from), "n"(Bytes), "r"(exists ? 1 : 0));
  }
}

/// Zero at a negative address. There is no branch, so that many of these are in flight at once.
__device__ WEFT_INLINE std::uint16_t loadShortOrZero(Index address) {
  std::uint16_t value = 0;
  asm volatile("{ .reg .pred p; setp.ge.s64 p, %1, 0; @p ld.global.u16 %0, [%1]; }" : "+h"(value) : "l"(address));
  return value;
}

/// Into the L2 cache, unless the address is negative.
__device__ WEFT_INLINE void prefetch(Index address) {
  if (address >= 0) asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Into the L1 cache.
__device__ WEFT_INLINE void prefetchNear(Index address) { asm volatile("prefetch.global.L1 [%0];" ::"l"(address)); }

/// To within two units in the last place, and with subnormal results flushed to zero.
__device__ WEFT_INLINE float powerOfTwo(float exponent) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
  return exponent;
}

/// Starts a copy of an aligned 16-byte chunk to a `sharedAddress`.
__device__ WEFT_INLINE void copyChunk(unsigned to, Index from) {
  if constexpr (kArchitecture >= 800) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
  } else {
    *static_cast<uint4*>(__cvta_shared_to_generic(to)) = *reinterpret_cast<const uint4*>(from);
  }
}

/// The same for the part of a chunk that lies before `end`.
__device__ WEFT_INLINE void copyChunk(unsigned to, Index from, Index end) {
  if (from + 16 <= end) return copyChunk(to, from);
  auto* bytes = static_cast<char*>(__cvta_shared_to_generic(to));
  WEFT_NO_UNROLL
  for (int i = 0; i < static_cast<int>(end - from); ++i) bytes[i] = reinterpret_cast<const char*>(from)[i];
}

/// Waits for so many clock cycles.
__device__ WEFT_INLINE void pause(unsigned cycles) {
  constexpr unsigned kNanoseconds = 100;
  for (const auto start = static_cast<unsigned>(clock64()); static_cast<unsigned>(clock64()) - start < cycles;)
    __nanosleep(kNanoseconds);
}

/// A kernel that was launched early calls this before it touches memory. It lets the next such kernel start too.
__device__ WEFT_INLINE void awaitEarlierKernels() {
  if constexpr (kArchitecture >= 900)
    asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
}

/// A store that is known not to touch shared memory.
template <class Word>
__device__ WEFT_INLINE void storeGlobal(Index address, Word word) {
  __stwb(reinterpret_cast<Word*>(address), word);
}

__device__ WEFT_INLINE void awaitCopies() {
  if constexpr (kArchitecture >= 800) asm volatile("cp.async.wait_all;" ::: "memory");
}

/// Ends a batch of asynchronous copies. The other waits until only the latest `Pending` batches may be under way.
__device__ WEFT_INLINE void commitCopies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int Pending>
__device__ WEFT_INLINE void awaitCommitted() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// Four blocks of 8 rows by 4 words. Thread t names row t % 8 of block t / 8, and gets word (t / 4, t % 4) of each.
__device__ WEFT_INLINE void loadBlocks(const void* row, unsigned (&words)[4]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(sharedAddress(row))
               : "memory");
}

/// The same, with each block transposed as 8 x 8 elements of two bytes.
__device__ WEFT_INLINE void loadTransposedBlocks(const void* row, unsigned (&words)[4]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(sharedAddress(row))
               : "memory");
}

// sums (16 x 8) += lhs (16 x 8) * rhs (8 x 8), over a warp.

__device__ WEFT_INLINE void multiplyTf32(float (&sums)[4], const unsigned (&lhs)[4], unsigned rhs0, unsigned rhs1) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(lhs[0]), "r"(lhs[1]), "r"(lhs[2]), "r"(lhs[3]), "r"(rhs0), "r"(rhs1));
}

template <class T>
__device__ WEFT_INLINE void multiplyHalf(float (&sums)[4], unsigned upper, unsigned lower, unsigned rhs) {
  if constexpr (std::is_same_v<T, half>) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(upper), "r"(lower), "r"(rhs));
  } else {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(upper), "r"(lower), "r"(rhs));
  }
}

/// The same with 16 terms, from sm_80 on.
template <class T>
__device__ WEFT_INLINE void multiplySixteenHalves(float (&sums)[4], const unsigned (&lhs)[4], unsigned rhs0,
                                                  unsigned rhs1) {
  if constexpr (std::is_same_v<T, half>) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
        "%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(lhs[0]), "r"(lhs[1]), "r"(lhs[2]), "r"(lhs[3]), "r"(rhs0), "r"(rhs1));
  } else {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, "
        "%2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(lhs[0]), "r"(lhs[1]), "r"(lhs[2]), "r"(lhs[3]), "r"(rhs0), "r"(rhs1));
  }
}

__device__ WEFT_INLINE void multiplyDouble(double (&sums)[4], const double (&lhs)[4], double rhs0, double rhs1) {
  if constexpr (kArchitecture >= 900) {
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
        "%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(lhs[0]), "d"(lhs[1]), "d"(lhs[2]), "d"(lhs[3]), "d"(rhs0), "d"(rhs1));
  } else {
    WEFT_UNROLL
    for (int i = 0; i < 4; ++i) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
          : "d"(lhs[i]), "d"(i < 2 ? rhs0 : rhs1));
    }
  }
}

}  // namespace
}  // namespace weft::detail::gpu::ptx
#endif
