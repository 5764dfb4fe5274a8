// How reductions and scans read their input: a strip of neighbouring results at a time, through a buffer in cache.
#pragma once

#include "../../layout/nest.h"
#include "../common/erased_tree.h"
#include "../common/host.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

inline constexpr Index kBufferBytes = 8192;
inline constexpr Index kBufferElements = kBufferBytes / 4;

/// A total takes this many terms before it is carried into another, which keeps rounding errors small.
inline constexpr Index kChain = 128;

/// Cuts the kept loops into strips along the innermost one.
struct Strips {
  static constexpr Index kShortRun = 8;

  /// A strip that runs across the rows of its input is at most `widest`, and there are `wanted` if that can be.
  /// Runs of folded indices under `shortestRun` are transposed, and read across.
  WEFT_HOST_LIBRARY Strips(Nest& nest, Index widest, Index wanted, Index shortestRun = kShortRun) {
    constexpr Index kFewElements = 256;
    constexpr Index kTransposedWidth = 32;
    constexpr Index kNarrowest = 256;
    Loops& kept = nest.kept;
    const Index rows = std::max<Index>(nest.folded.size(), 1);
    for (int loop = 1; loop < kept.count(); ++loop) {
      if (kept.extent(0) * rows < kFewElements && kept.extent(loop) > kShortRun * kept.extent(0)) kept.move(loop, 0);
    }
    length = kept.extent(0);
    const Index run = nest.folded.extent(0);
    isAlong = nest.foldsInnermost() && (run >= shortestRun || length < kShortRun);
    if (isAlong) {
      widest = std::clamp<Index>(kBufferElements / std::max<Index>(run, 1), 1, widest);
    } else if (nest.foldsInnermost()) {
      widest = std::min(widest,
                        std::max(kBufferElements / std::max<Index>(run, 1) / kShortRun * kShortRun, kTransposedWidth));
    } else {
      widest = std::min(widest, std::max(kept.size() / wanted, kNarrowest));
    }
    width = ceilDiv(length, ceilDiv(length, widest));
    if (!isAlong && width < length) width = std::min(roundUp(width, kCacheLine), widest);
    loops = kept;
    loops.coarsen(0, width);
  }

  Index count() const { return loops.size(); }
  Index widthAt(Index place) const { return std::min(width, length - place * width); }

  bool isAlong;  ///< the values of one result are neighbours in memory, rather than those of one folded index
  Index length;
  Index width;
  Loops loops;
};

/// `width` neighbouring results, and where their input starts.
struct Strip {
  const Nest& nest;
  const PerSlot& addresses;
  Index width;
  bool isAlong;
};

/// With too few strips for the threads, each is split along its folded indices too.
struct Splits {
  Splits(const Strips& strips, Index foldedIndices, int threads) : rows(foldedIndices) {
    constexpr Index kElementsWorthASplit = 65536;
    const Index wanted = threads > 1 ? Index{4} * threads / strips.count() : 1;
    count = std::max<Index>(std::min({wanted, rows, rows * strips.width / kElementsWorthASplit}), 1);
  }

  Index start(Index split) const { return rows / count * split + std::min(split, rows % count); }

  Index rows;
  Index count;
};

/// Calls `visit(strip, task, first, last)` for each part of each strip, on the host's threads.
WEFT_HOST_LIBRARY void forEachStrip(const Host& host, const Nest& nest, const Strips& strips, const Splits& splits,
                                    double cyclesPerElement, FunctionRef<const Strip&, Index, Index, Index> visit) {
  const double cycles = cyclesPerElement * static_cast<double>(ceilDiv(splits.rows, splits.count) * strips.width);
  host.parallelFor(strips.count() * splits.count, cycles, [&](Index first, Index last) {
    Cursor cursor(strips.loops, nest.addresses, first / splits.count, 0);
    for (Index task = first, split = first % splits.count; task < last; ++task) {
      const Strip strip{nest, cursor.addresses, strips.widthAt(cursor.coordinate()), strips.isAlong};
      splits.count == 1 ? visit(strip, task, 0, splits.rows)
                        : visit(strip, task, splits.start(split), splits.start(split + 1));
      if (++split < splits.count) continue;
      split = 0;
      cursor.advance();
    }
  });
}

/// A step that goes through strips.
class StripStep : public Step {
 public:
  WEFT_HOST_LIBRARY void listAddresses(AddressList& list) override { list.add(nest.addresses, partials_); }

  /// `operations` are those for each element beyond the source's.
  WEFT_HOST_LIBRARY void appendTo(Host& host, const char* name, int operations) {
    describe(host, name, nest.operands, {&nest.kept, &nest.folded}, source_.operations + operations);
    host.append(*this);
  }

  Nest nest;

 protected:
  /// The last three are as for `Strips`.
  WEFT_HOST_LIBRARY StripStep(const Nest& given, const ErasedTree& source, Index widest, Index wanted,
                              Index shortestRun = Strips::kShortRun)
      : nest(given),
        source_(source),
        strips_(nest, widest, wanted, shortestRun),
        splits_(strips_, nest.folded.size(), 1) {}
  WEFT_HOST_LIBRARY ~StripStep() {}  // NOLINT(modernize-use-equals-default): out of line

  /// Lets so many threads share each strip, with a partial total for each result of each share.
  WEFT_HOST_LIBRARY void split(Host& host, int threads, Index totalSize, const Lifecycle* lifecycle) {
    splits_ = Splits(strips_, splits_.rows, threads);
    if (splits_.count == 1) return;
    partials_ = pointerAt<void>(
        host.temporaries().declare(strips_.count() * splits_.count * strips_.width, totalSize, lifecycle));
  }

  ErasedTree source_;
  Strips strips_;
  Splits splits_;
  void* partials_ = nullptr;
};

/// The values at `count` folded indices, as lines that are `pitch` apart: one for each result, or for each index.
template <class T>
struct Block {
  const T* values;
  Index pitch;
  Index count;
};

class StripReader {
 public:
  StripReader(const ErasedTree& source, const Strip& strip, Index first, Index last, Index buffer, Index capacity)
      : source_(source),
        strip_(strip),
        cursor_(strip.nest.folded, strip.addresses, first, 0),
        left_(last - first),
        buffer_(buffer),
        capacity_(capacity) {}

  bool hasMore() const { return left_ > taken_; }
  /// Where the last block started.
  const PerSlot& addresses() const { return cursor_.addresses; }

  /// The next values: no more than `most` for each result, and within one run of the innermost folded loop.
  WEFT_HOST_LIBRARY Block<void> read(Index most) {
    if (taken_ != 0) cursor_.advance(taken_);
    left_ -= taken_;
    const Nest& nest = strip_.nest;
    const Index* inner = strip_.isAlong ? nest.folded.strides(0) : nest.kept.strides(0);
    const Index* outer = strip_.isAlong ? nest.kept.strides(0) : nest.folded.strides(0);
    const Index size = source_.uses[0].size;
    const int last = source_.slots() - 1;
    taken_ = std::min({most, left_, cursor_.leftInRun()});
    if (source_.isLoad && inner[last] == size) return {pointerAt<void>(addresses()[last]), outer[last] / size, taken_};
    taken_ = std::min(taken_, capacity_ / strip_.width);
    const Index count = strip_.isAlong ? taken_ : strip_.width;
    source_.store({{buffer_, size, count * size},
                   addresses().data(),
                   inner,
                   outer,
                   count,
                   strip_.isAlong ? strip_.width : taken_});
    return {pointerAt<void>(buffer_), count, taken_};
  }

 private:
  const ErasedTree& source_;
  const Strip& strip_;
  Cursor cursor_;
  Index left_;
  Index taken_ = 0;
  Index buffer_;
  Index capacity_;
};

/// A reader with its buffer.
template <class T>
class ReaderOf {
 public:
  ReaderOf(const ErasedTree& source, const Strip& strip, Index first, Index last)
      : buffer_(
            std::clamp<Index>(kBufferBytes / sizeof(T), strip.width, strip.width * std::max<Index>(last - first, 1))),
        reader_(source, strip, first, last, addressOf(buffer_.data()), buffer_.size()) {}

  bool hasMore() const { return reader_.hasMore(); }
  const PerSlot& addresses() const { return reader_.addresses(); }
  Block<T> read(Index most) {
    const Block<void> block = reader_.read(most);
    return {static_cast<const T*>(block.values), block.pitch, block.count};
  }

 private:
  Scratch<T> buffer_;
  StripReader reader_;
};

template <class Reducer>
using Totals = Scratch<typename Reducer::Accumulator>;

template <class Reducer>
inline constexpr Index kWidestStrip =
    std::max<Index>(kBufferBytes / std::max(sizeof(typename Reducer::Accumulator), sizeof(typename Reducer::Input)), 1);

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
