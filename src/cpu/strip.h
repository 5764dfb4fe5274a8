// How reductions and scans read their input: a strip of neighbouring results at a time, through a buffer in cache.
#pragma once

#include "../plan/nest.h"
#include "evaluate_tree.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

inline constexpr Index kBufferElements = 2048;

/// Cuts the kept loops into strips along the innermost one.
struct Strips {
  explicit Strips(const Nest& nest) : length(nest.kept.extent(0)), loops(nest.kept) {
    constexpr Index kLongRow = 32;
    constexpr Index kGatheredWidth = 128;
    const Index widest = !nest.foldsInnermost()             ? kBufferElements / 2
                         : nest.folded.extent(0) < kLongRow ? kGatheredWidth
                                                            : 1;
    width = ceilDiv(length, ceilDiv(length, widest));
    loops.coarsen(0, width);
  }

  Index count() const { return loops.size(); }
  Index widthOf(Index strip) const { return std::min(width, length - strip % loops.extent(0) * width); }

  Index length;
  Index width;
  Loops loops;
};

class StripReader {
 public:
  StripReader(const Source& source, const Nest& nest, const Strips& strips, void* buffer, Index valueSize)
      : source_(source),
        nest_(nest),
        strips_(strips),
        buffer_(addressOf(buffer)),
        valueSize_(valueSize),
        across_(nest.kept.strides(0), nest.kept.strides(0) + nest.count()),
        along_(nest.folded.strides(0), nest.folded.strides(0) + nest.count()) {
    across_[0] = valueSize;
  }

  void moveTo(Index strip) {
    origins_ = nest_.addresses;
    strips_.loops.addOffsets(strip, origins_.data());
    width_ = strips_.widthOf(strip);
    along_[0] = width_ * valueSize_;
  }

  Index width() const { return width_; }
  Index destination() const { return origins_[0]; }

  struct Block {
    Index address;  ///< of `rows` rows of `width()` values
    Index rows;
  };

  /// The values at folded indices from `first` on, as many as are at hand and no further than `last`.
  Block read(Index first, Index last) {
    const Index run = nest_.folded.extent(0);
    const Index rows = std::min({last - first, run - (first < run ? first : first % run), kBufferElements / width_});
    addresses_ = origins_;
    nest_.folded.addOffsets(first, addresses_.data());
    const bool isContiguous = source_.isLoad && (width_ == 1 || across_[1] == valueSize_);
    if (isContiguous && along_[1] == along_[0]) return {addresses_[1], rows};
    if (isContiguous && width_ >= kBufferElements / 16) return {addresses_[1], 1};

    addresses_[0] = buffer_;
    const bool goesAcross = width_ >= std::min<Index>(rows, 8);
    const Index* inner = goesAcross ? across_.data() : along_.data();
    const bool isDense = inner[0] == valueSize_ && isDenseAlong(nest_.operands, inner, 1);
    source_.store({addresses_.data(), inner, goesAcross ? along_.data() : across_.data(), goesAcross ? width_ : rows,
                   goesAcross ? rows : width_, isDense});
    return {buffer_, rows};
  }

 private:
  const Source& source_;
  const Nest& nest_;
  const Strips& strips_;
  Index buffer_;
  Index valueSize_;
  Index width_ = 0;
  std::vector<Index> across_;
  std::vector<Index> along_;
  std::vector<Index> origins_;
  std::vector<Index> addresses_;
};

/// Gives accumulators their starting value. A user's may have no assignment operator.
template <class Reducer>
void restart(const Reducer& reducer, typename Reducer::Accumulator* totals, Index count) {
  for (Index i = 0; i < count; ++i) {
    if constexpr (Reducer::kMergeable) {
      totals[i] = reducer.start();
    } else {
      auto fresh = reducer.start();
      std::destroy_at(totals + i);
      std::construct_at(totals + i, std::move(fresh));
    }
  }
}

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
