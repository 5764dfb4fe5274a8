// Totals passed between the threads of a row, and between blocks.
#pragma once

#include "../common/gpu.h"
#include "thread_map.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <class T>
inline constexpr int kWordsIn = (sizeof(T) + sizeof(unsigned) - 1) / sizeof(unsigned);

/// The value of the lane whose number differs in `bit`.
template <class T>
__device__ WEFT_INLINE T exchange(T value, unsigned bit) {
  static_assert(std::is_trivially_destructible_v<T>, "weft: on a GPU, a reducer's accumulator must be plain data");
  unsigned words[kWordsIn<T>] = {};
  memcpy(words, &value, sizeof(T));
  WEFT_UNROLL
  for (unsigned& word : words) word = __shfl_xor_sync(~0U, word, static_cast<int>(bit));
  memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

/// The threads that share a row. The whole block calls each member; shared memory starts with a total for each thread.
class RowThreads {
 public:
  __device__ WEFT_INLINE explicit RowThreads(const ThreadMap& sharing)
      : row(sharing.rowOf(threadIdx.x)), place(sharing.placeOf(threadIdx.x)), sharing_(sharing) {}

  __device__ int count() const { return sharing_.places(); }

  /// Gives each thread the total of all.
  template <class Reducer, class Total>
  __device__ WEFT_INLINE void merge(const Reducer& reducer, Total& total) const {
    if (count() == 1) return;
    WEFT_NO_UNROLL
    for (bool isLast = crews() == 1;; isLast = true) {
      forEachLaneBit([&](unsigned bit) { reducer.merge(total, exchange(total, bit)); });
      if (isLast) return;
      shareWithCrews(total);
      total = reducer.start();
      WEFT_NO_UNROLL
      for (int crew = place & (lanes() - 1); crew < crews(); crew += lanes())
        reducer.merge(total, totalOf<Total>(crew));
    }
  }

  /// The same, and returns the total of the threads at earlier places.
  template <class Reducer, class Total>
  __device__ WEFT_INLINE Total scan(const Reducer& reducer, Total& total) const {
    Total before = reducer.start();
    forEachLaneBit([&](unsigned bit) {
      const Total other = exchange(total, bit);
      if ((threadIdx.x & bit) != 0) reducer.merge(before, other);
      reducer.merge(total, other);
    });
    if (crews() == 1) return before;
    shareWithCrews(total);
    total = reducer.start();
    WEFT_NO_UNROLL
    for (int crew = 0; crew < crews(); ++crew) {
      if (crew == place >> laneBits()) reducer.merge(before, total);
      reducer.merge(total, totalOf<Total>(crew));
    }
    return before;
  }

  const int row;
  const int place;

 private:
  __device__ unsigned laneMask() const { return sharing_.laneMask; }
  __device__ int laneBits() const { return sharing_.laneBits; }
  __device__ int lanes() const { return 1 << laneBits(); }
  __device__ int crews() const { return sharing_.crews; }

  template <class Visit>
  __device__ WEFT_INLINE void forEachLaneBit(const Visit& visit) const {
    WEFT_UNROLL
    for (unsigned bit = 1; bit < kWarpSize; bit *= 2) {
      if ((laneMask() & bit) != 0) visit(bit);
    }
  }

  template <class Total>
  __device__ Total& totalOf(int crew) const {
    return sharedMemory<Total>()[crew * sharing_.rowsAtOnce() + row];
  }

  template <class Total>
  __device__ WEFT_INLINE void shareWithCrews(const Total& total) const {
    __syncthreads();
    if ((threadIdx.x & laneMask()) == 0) totalOf<Total>(place >> laneBits()) = total;
    __syncthreads();
  }

  const ThreadMap& sharing_;
};

/// A total that one block writes and others wait for. It starts as zeros. Each word carries its own flag, so no fence
/// is needed.
template <int Words>
class Mailbox {
 public:
  template <class Total>
  __device__ void publish(const Total& total) {
    unsigned words[kWordsIn<Total>] = {};
    memcpy(words, &total, sizeof(Total));
    WEFT_UNROLL
    for (int i = 0; i < kWordsIn<Total>; ++i) slots_[i] = kIsSet | words[i];
  }

  /// Merges this thread's share of `count` mailboxes, `pitch` apart, into `total`. It reads about `InFlight` words at a
  /// time.
  template <int InFlight, class Reducer, class Total>
  __device__ WEFT_INLINE static void gather(const Mailbox* first, int pitch, int count, const RowThreads& threads,
                                            const Reducer& reducer, Total& total) {
    constexpr int kBatch = std::max(InFlight / kWordsIn<Total>, 1);
    WEFT_NO_UNROLL
    for (int next = threads.place; next < count; next += kBatch * threads.count()) {
      unsigned words[kBatch][kWordsIn<Total>];
      for (std::uint64_t flags = 0; flags == 0;) {
        flags = kIsSet;
        WEFT_UNROLL
        for (int i = 0; i < kBatch * kWordsIn<Total>; ++i) {
          const int index = next + i / kWordsIn<Total> * threads.count();
          const std::uint64_t slot = index < count ? first[index * pitch].slots_[i % kWordsIn<Total>] : kIsSet;
          words[i / kWordsIn<Total>][i % kWordsIn<Total>] = static_cast<unsigned>(slot);
          flags &= slot;
        }
      }
      WEFT_UNROLL
      for (int i = 0; i < kBatch; ++i) {
        Total other = total;
        memcpy(static_cast<void*>(&other), words[i], sizeof(Total));
        if (next + i * threads.count() < count) reducer.merge(total, other);
      }
    }
  }

 private:
  static constexpr std::uint64_t kIsSet = std::uint64_t{1} << 32;
  volatile std::uint64_t slots_[Words];
};

template <int Words>
Mailbox<Words>* emptyMailboxes(Gpu& gpu, Index count) {
  auto* mailboxes = gpu.temporaryArray<Mailbox<Words>>(count);
  gpu.clear(mailboxes, count * Index{sizeof(Mailbox<Words>)});
  return mailboxes;
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
