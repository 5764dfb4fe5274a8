// Hundreds of small copies in one launch, whose parameter is their list. A graph keeps its list on the GPU.
#pragma once

#include "../../core/strided.h"
#include "../../functor/ordering.h"
#include "../indexing/grid.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// Rows of bytes.
struct RowsCopy {
  Index to;
  Index from;
  Index toPitch;
  Index fromPitch;
  unsigned words;     ///< in all
  unsigned rowWords;  ///< in a row
  unsigned wordBytes;
  unsigned firstBlock;
};

inline constexpr unsigned kWordsOfThread = 4;
inline constexpr unsigned kWordsOfBlock = kWordsOfThread * kDefaultBlock;

/// `List` is an array of copies, or a pointer to them.
template <class List>
struct ManyCopiesParams {
  ManyCopiesParams() {}  // NOLINT(modernize-use-equals-default): `= default` would let `{}` zero the whole list.

  void listAddresses([[maybe_unused]] AddressList& list) {
    if constexpr (std::is_array_v<List>) {
      for (int i = 0; i < count; ++i) list.add(copies[i].to, copies[i].from);
    }
  }

  /// Each step of a search may miss the cache, so it starts where the block would be if all copies were alike.
  __device__ RowsCopy copyOf(unsigned block) const {
    const RowsCopy guess = copies[std::uint64_t{block} * count / blocks];
    if (block - guess.firstBlock < ceilDiv(guess.words, kWordsOfBlock)) return guess;
    return copies[partitionPoint(count, [&](Index i) { return copies[i].firstBlock <= block; }) - 1];
  }

  int count = 0;
  unsigned blocks = 0;
  List copies;
};

/// The step before a captured launch, which gives it its list.
struct ListUpload {
  void listAddresses(AddressList& list) const {
    for (int i = 0; i < params->count; ++i) list.add(copies[i].to, copies[i].from);
  }

  RowsCopy* copies;
  ManyCopiesParams<RowsCopy*>* params;
};

template <class Word>
__device__ WEFT_INLINE void copyWords(const RowsCopy& copy, unsigned first) {
  const auto at = [&](Index address, Index pitch, unsigned word) {
    return pointerAt<Word>(address + word / copy.rowWords * pitch) + word % copy.rowWords;
  };
  Word words[kWordsOfThread];
  WEFT_UNROLL
  for (unsigned n = 0; n < kWordsOfThread; ++n)
    words[n] = *at(copy.from, copy.fromPitch, min(first + n * kDefaultBlock, copy.words - 1));
  WEFT_UNROLL
  for (unsigned n = 0; n < kWordsOfThread; ++n) {
    if (first + n * kDefaultBlock < copy.words) *at(copy.to, copy.toPitch, first + n * kDefaultBlock) = words[n];
  }
}

template <class List>
__global__ void __launch_bounds__(kDefaultBlock)
    manyCopiesKernel(const __grid_constant__ ManyCopiesParams<List> params) {
  ptx::awaitEarlierKernels();
  for (unsigned block = blockIdx.x; block < params.blocks; block += gridDim.x) {
    const RowsCopy copy = params.copyOf(block);
    const unsigned first = (block - copy.firstBlock) * kWordsOfBlock + threadIdx.x;
    if (copy.wordBytes == 16) {
      copyWords<uint4>(copy, first);
    } else if (copy.wordBytes == 4) {
      copyWords<unsigned>(copy, first);
    } else if (copy.wordBytes == 2) {
      copyWords<unsigned short>(copy, first);
    } else {
      copyWords<unsigned char>(copy, first);
    }
  }
}

/// Gathers copies, none of which writes what another reads or writes.
template <class Backend>
class ManyCopies {
 public:
  explicit ManyCopies(Backend& gpu) : gpu_(gpu) {}

  /// False, with nothing added, if the copy is worth a launch of its own or is not rows of bytes.
  template <int Layout, int Rank>
  bool tryAdd(const Strided<Rank>& to, const Strided<Rank>& from, const Extents<Rank>& extents, Index size) {
    constexpr Index kWorthALaunch = Index{1} << 22;
    RowsCopy copy{to.address, from.address, 0, 0, 0, 0, 0, 0};
    Index rowBytes = size;
    Index rows = 1;
    for (int position = 0; position < Rank; ++position) {
      const int axis = axisInLayout(Layout, Rank, position);
      if (extents[axis] == 1) continue;
      if (rows == 1 && to.strides[axis] == rowBytes && from.strides[axis] == rowBytes) {
        rowBytes *= extents[axis];
        continue;
      }
      if (rows == 1) std::tie(copy.toPitch, copy.fromPitch) = std::pair(to.strides[axis], from.strides[axis]);
      if (to.strides[axis] != rows * copy.toPitch || from.strides[axis] != rows * copy.fromPitch) return false;
      rows *= extents[axis];
    }
    if (rows * rowBytes > kWorthALaunch) return false;
    const Index bits = copy.to | copy.from | copy.toPitch | copy.fromPitch | rowBytes;
    copy.wordBytes = bits % 16 == 0 ? 16 : bits % 4 == 0 ? 4 : bits % 2 == 0 ? 2 : 1;
    copy.rowWords = static_cast<unsigned>(rowBytes / copy.wordBytes);
    copy.words = static_cast<unsigned>(rows * copy.rowWords);
    copies_.push(copy);
    return true;
  }

  /// A launch takes longer the larger its parameter is, so a short list has a kernel of its own.
  void append() {
    constexpr int kShortList = 40;
    constexpr int kLongList = 680;
    constexpr int kGraphsList = 1 << 19;  // whose blocks an `unsigned` can count
    for (Span<const RowsCopy> rest(copies_); !rest.empty();) {
      rest = rest.subspan(rest.size() <= 2 * kShortList         ? appendSome<RowsCopy[kShortList]>(rest, kShortList)
                          : isCapturing(gpu_.stream().handle()) ? appendSome<RowsCopy*>(rest, kGraphsList)
                                                                : appendSome<RowsCopy[kLongList]>(rest, kLongList));
    }
  }

 private:
  template <class List>
  int appendSome(Span<const RowsCopy> copies, int most) {
    auto& params = *new (gpu_.template roomFor<ManyCopiesParams<List>>()) ManyCopiesParams<List>;
    params.count = static_cast<int>(std::min<std::size_t>(copies.size(), most));
    const std::size_t listBytes = params.count * sizeof(RowsCopy);
    if constexpr (std::is_pointer_v<List>)
      params.copies = static_cast<RowsCopy*>(gpu_.arena().take(listBytes, alignof(RowsCopy)));
    Index bytes = 0;
    for (int i = 0; i < params.count; ++i) {
      params.copies[i] = copies[i];
      params.copies[i].firstBlock = params.blocks;
      params.blocks += ceilDiv(copies[i].words, kWordsOfBlock);
      bytes += Index{copies[i].words} * copies[i].wordBytes;
    }
    if (gpu_.wantsDescriptions()) gpu_.describe({"copies", {{params.count}}, 2 * bytes, 0});
    if constexpr (std::is_pointer_v<List>) {
      const auto upload = [listBytes](const Gpu& gpu, const ListUpload& own) {
        own.params->copies = static_cast<RowsCopy*>(gpu.stream().copyForGraph(own.copies, listBytes));
      };
      appendCall(static_cast<Gpu&>(gpu_), upload, ListUpload{params.copies, &params});
    }
    gpu_.launch(&manyCopiesKernel<List>, params, gridSettings(gpu_), params.blocks, kDefaultBlock, 0,
                LaunchOrder::Dependent);
    return params.count;
  }

  Backend& gpu_;
  SmallVector<RowsCopy, 16> copies_;
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
