// Counting: into bins, and of marked elements.
#pragma once

#include "../common/ptx.h"
#include "grid.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

inline constexpr int kCountedItems = 4;
inline constexpr int kCommonBits = 11;
inline constexpr int kCommonBins = 1 << kCommonBits;
inline constexpr unsigned long long kNoOwner = ~0ULL;

template <class Binner>
struct CountParams {
  void listAddresses(AddressList& list) { list.add(binner, counts); }

  Binner binner;
  Index* counts;
  Index size;
  int sharedBins;  ///< all of them, or none
};

template <class Binner>
__global__ void __launch_bounds__(kMaxBlock) countKernel(const __grid_constant__ CountParams<Binner> params) {
  constexpr Index kTile = kCountedItems * kMaxBlock;
  auto* table = sharedMemory<unsigned>();
  // Where the table cannot hold all bins, each place goes to the first that asks for it, which is likely a common one.
  const int places = params.sharedBins != 0 ? params.sharedBins : kCommonBins;
  auto* owners = sharedMemory<unsigned long long>(kCommonBins * sizeof(unsigned));
  for (int place = threadIdx.x; place < places; place += kMaxBlock) {
    table[place] = 0;
    if (params.sharedBins == 0) owners[place] = kNoOwner;
  }
  __syncthreads();
  for (Index first = blockIdx.x * kTile + threadIdx.x; first < params.size; first += gridDim.x * kTile) {
    decltype(params.binner.load(0)) loaded[kCountedItems];
    WEFT_UNROLL
    for (int n = 0; n < kCountedItems; ++n) loaded[n] = params.binner.load(min(first + n * kMaxBlock, params.size - 1));
    WEFT_UNROLL
    for (int n = 0; n < kCountedItems; ++n) {
      const Index position = first + n * kMaxBlock;
      const Index bin = position < params.size ? params.binner.binOf(loaded[n], position) : -1;
      if (bin < 0) continue;
      if (params.sharedBins != 0) {
        atomicAdd(table + bin, 1U);
        continue;
      }
      const auto own = static_cast<unsigned long long>(bin);
      const auto place = static_cast<unsigned>(own) * 0x9E3779B9U >> (32 - kCommonBits);
      unsigned long long owner = static_cast<volatile unsigned long long*>(owners)[place];
      if (owner == kNoOwner) owner = atomicCAS(owners + place, kNoOwner, own);
      if (owner == own || owner == kNoOwner) {
        atomicAdd(table + place, 1U);
      } else {
        ptx::addToGlobal(params.counts + bin, Index{1});
      }
    }
  }
  __syncthreads();
  for (int place = threadIdx.x; place < places; place += kMaxBlock) {
    if (table[place] == 0) continue;
    ptx::addToGlobal(params.counts + (params.sharedBins != 0 ? place : owners[place]), Index{table[place]});
  }
}

/// `binner.binOf(binner.load(i), i)` is element i's bin, or negative for none.
template <class Binner>
void countInto(Gpu& gpu, const char* name, Index* counts, Index bins, Index size, const Binner& binner) {
  describe(gpu, name, flatGrid(size));
  gpu.clear(counts, bins * Index{sizeof(Index)});
  if (size == 0) return;
  LaunchSettings settings = gridSettings(gpu);
  const Index tableBytes = bins * Index{sizeof(unsigned)};
  const bool fits = tableBytes <= settings.sharedBudget();
  // Each block clears and adds a whole table, so it should count at least as many elements.
  const Index blocks = std::min({ceilDiv(size, std::max<Index>(kCountedItems * kMaxBlock, fits ? bins : 0)),
                                 gpu.limits().residentThreads() / kMaxBlock, Index{settings.maxBlocks(kMaxBlock)}});
  // A block counts in 32 bits.
  const Index needed = std::max(blocks, size / std::numeric_limits<int>::max() + 1);
  settings.grid = static_cast<int>(needed);
  gpu.launch(&countKernel<Binner>, {binner, counts, size, fits ? static_cast<int>(bins) : 0}, settings, needed,
             kMaxBlock, fits ? tableBytes : kCommonBins * Index{sizeof(unsigned) + sizeof(kNoOwner)});
}

template <class Test>
struct MarkParams {
  void listAddresses(AddressList& list) { list.add(test, words, totals); }

  Test test;
  MarkedWord* words;
  Index* totals;
  Index size;
};

/// A warp takes a group, and each lane keeps one of its words.
template <class Test>
__global__ void __launch_bounds__(kDefaultBlock) markKernel(const __grid_constant__ MarkParams<Test> params) {
  constexpr int kWarps = kDefaultBlock / kWarpSize;
  const int lane = threadIdx.x % kWarpSize;
  for (Index group = Index{blockIdx.x} * kWarps + threadIdx.x / kWarpSize;
       group * MarkedWord::kGroupElements < params.size; group += Index{gridDim.x} * kWarps) {
    const Index first = group * MarkedWord::kGroupElements;
    const int last = static_cast<int>(min(params.size - first, MarkedWord::kGroupElements)) - 1;
    bool isMarked[MarkedWord::kPerGroup];
    WEFT_UNROLL
    for (int word = 0; word < MarkedWord::kPerGroup; ++word)
      isMarked[word] = params.test(first + min(word * kWarpSize + lane, last));
    unsigned own = 0;
    WEFT_UNROLL
    for (int word = 0; word < MarkedWord::kPerGroup; ++word) {
      const unsigned bits = __ballot_sync(kWholeWarp, isMarked[word] && word * kWarpSize + lane <= last);
      own = word == lane ? bits : own;
    }
    unsigned upToHere = __popc(own);
    WEFT_UNROLL
    for (int distance = 1; distance < kWarpSize; distance *= 2) {
      const unsigned earlier = __shfl_up_sync(kWholeWarp, upToHere, distance);
      upToHere += lane >= distance ? earlier : 0;
    }
    params.words[group * MarkedWord::kPerGroup + lane] = {own, upToHere - __popc(own)};
    if (lane == kWarpSize - 1) params.totals[group] = upToHere;
  }
}

/// Fills the words and the total of each group.
template <class Test>
void mark(Gpu& gpu, MarkedWord* words, Index* totals, Index size, const Test& test) {
  if (size == 0) return;
  describe(gpu, "mark", flatGrid(size));
  gpu.launch(&markKernel<Test>, {test, words, totals, size}, gridSettings(gpu),
             ceilDiv(size, MarkedWord::kGroupElements * (kDefaultBlock / kWarpSize)), kDefaultBlock);
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
