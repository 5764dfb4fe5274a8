// Hopper's barriers, bulk copies and clusters. They are only called from code for sm_90a.
#pragma once

#include <array>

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
  /// At the barrier in this place of one of the cluster's blocks.
  __device__ WEFT_INLINE void arriveInBlock(unsigned block) {
    asm volatile(
        "{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [there]; "
        "}" ::"r"(address()),
        "r"(block)
        : "memory");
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

// A copy for a pair goes to the same place in both blocks of the cluster, and both their barriers count it.
#define WEFT_TENSOR_COPY(kind, operands, ...)                                                                          \
  if (isForPair) {                                                                                                     \
    asm volatile("cp.async.bulk.tensor." kind ".mbarrier::complete_tx::bytes.multicast::cluster " operands             \
                 ", 3;" ::__VA_ARGS__                                                                                  \
                 : "memory");                                                                                          \
  } else {                                                                                                             \
    asm volatile("cp.async.bulk.tensor." kind ".mbarrier::complete_tx::bytes " operands ";" ::__VA_ARGS__ : "memory"); \
  }

  /// The same for a box of a tensor map with four dimensions.
  __device__ WEFT_INLINE void copyBox(void* to, const void* map, const int (&coordinates)[4], bool isForPair = false) {
    WEFT_TENSOR_COPY("4d.shared::cluster.global", "[%0], [%1, {%2, %3, %4, %5}], [%6]", "r"(sharedAddress(to)),
                     "l"(map), "r"(coordinates[0]), "r"(coordinates[1]), "r"(coordinates[2]), "r"(coordinates[3]),
                     "r"(address()));
  }

  /// The same for one tap of the windows at some pixels. The coordinates are the channel, the first window's corner
  /// from the fastest axis on, and its image.
  __device__ WEFT_INLINE void copyWindows(void* to, const void* map, const int (&coordinates)[5],
                                          const std::array<std::uint16_t, 3>& tap, bool isForPair) {
    WEFT_TENSOR_COPY("5d.shared::cluster.global.im2col", "[%0], [%1, {%2, %3, %4, %5, %6}], [%7], {%8, %9, %10}",
                     "r"(sharedAddress(to)), "l"(map), "r"(coordinates[0]), "r"(coordinates[1]), "r"(coordinates[2]),
                     "r"(coordinates[3]), "r"(coordinates[4]), "r"(address()), "h"(tap[0]), "h"(tap[1]), "h"(tap[2]));
  }
#undef WEFT_TENSOR_COPY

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

/// One arrival for a whole warp.
__device__ WEFT_INLINE void arriveAsWarp(Barrier& barrier) {
  __syncwarp();
  if (threadIdx.x % 32 == 0) barrier.arrive();
}

/// A place in a ring of stages, with the parity of its barriers' phase.
struct Ring {
  __device__ void advance(int stages) {
    if (++stage < stages) return;
    stage = 0;
    parity ^= 1;
  }

  int stage = 0;
  unsigned parity = 0;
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

/// The first so many warps of a block meet.
template <int Warps>
__device__ WEFT_INLINE void syncWarps() {
  asm volatile("bar.sync 2, %0;" ::"n"(32 * Warps) : "memory");
}

/// Two warp groups take turns. Each waits for its own, which the other gives it.
__device__ WEFT_INLINE void awaitTurn(int group) { asm volatile("bar.sync %0, 256;" ::"r"(3 + group) : "memory"); }
__device__ WEFT_INLINE void giveTurn(int group) { asm volatile("bar.arrive %0, 256;" ::"r"(3 + group) : "memory"); }

/// True in one thread of a warp. The compiler then knows that its values are uniform.
__device__ WEFT_INLINE bool isElected() {
  unsigned elected = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

__device__ WEFT_INLINE void prefetchTensorMap(const void* map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(map) : "memory");
}

__device__ WEFT_INLINE void syncCluster() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

/// The same, but it does not wait for the threads' stores to memory.
__device__ WEFT_INLINE void syncClusterLoosely() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}

/// Lets all blocks of a cluster use the barriers that each has just initialised.
__device__ WEFT_INLINE void shareBarriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  __syncthreads();
  syncClusterLoosely();
}

/// The same place in the shared memory of another block of the cluster.
template <class T>
__device__ WEFT_INLINE T* inClusterBlock(T* own, unsigned block) {
  asm("mapa.u64 %0, %0, %1;" : "+l"(own) : "r"(block));
  return own;
}

/// Two 16-bit floats in a word, with the first in its low half.
template <class T>
__device__ WEFT_INLINE unsigned roundPair(float first, float second) {
  unsigned pair = 0;
  if constexpr (std::is_same_v<T, half>) {
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(first), "f"(second));
  }
  return pair;
}

/// The reverse of loadBlocks, or of loadTransposedBlocks.
__device__ WEFT_INLINE void storeBlocks(void* row, const unsigned (&words)[4], bool transposes) {
  if (transposes) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(sharedAddress(row)),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(sharedAddress(row)),
                 "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                 : "memory");
  }
}

}  // namespace
}  // namespace weft::detail::gpu::ptx
#endif
