// A StagedPlan as a kernel parameter, and a thread's way through it.
#pragma once

#include "../common/loop_params.h"
#include "plan.h"

namespace weft::detail::gpu {
namespace {

/// The loops inside a tile.
template <int Width>
class TileLoopParams {
 public:
  explicit TileLoopParams(const Loops& loops)
      : innerCount_(loops.count() - 1), outermost_({loops.strides(innerCount_), std::size_t{Width}}) {
    for (int loop = 0; loop < innerCount_; ++loop) {
      extents_[loop] = Divisor(static_cast<std::uint32_t>(loops.extent(loop)));
      strides_[loop] = Steps<Width>({loops.strides(loop), std::size_t{Width}});
    }
  }

  EIGEN_DEVICE_FUNC WEFT_INLINE Steps<Width> offset(Steps<Width> addresses, unsigned index) const {
    WEFT_NO_UNROLL
    for (int loop = 0; loop < innerCount_; ++loop) {
      const unsigned outer = extents_[loop].divide(index);
      addresses = moved(addresses, strides_[loop], index - outer * extents_[loop].value());
      index = outer;
    }
    return moved(addresses, outermost_, index);
  }

 private:
  int innerCount_;
  Steps<Width> outermost_;
  Divisor extents_[kMaxTileLoops - 1]{};
  Steps<Width> strides_[kMaxTileLoops - 1]{};
};

template <int Width>
struct StagedParams {
  static constexpr int kCounted = Width + 2;

  WEFT_OUTLINE StagedParams(const Nest& nest, const StagedPlan& plan)
      : sharing(plan.sharing),
        lineIsCut(plan.lineIsCut),
        lineLength(static_cast<int>(plan.line.size())),
        rowsPerStep(static_cast<int>(plan.groups[0].size() / plan.groups[0].cutLength())),
        linesPerStep(static_cast<int>(plan.local[1].size() / (lineIsCut ? 1 : plan.groups[1].cutLength()))),
        parts{static_cast<int>(plan.groups[0].cutLength()), static_cast<int>(plan.groups[1].cutLength())},
        ownedBytes(plan.groups[0].halo == 0 ? 0 : static_cast<int>(plan.groups[0].across.stride(0, 0))),
        inputCount(static_cast<int>(plan.inputs.size())),
        sharedOrigins(plan.origins),
        cutExtents{plan.groups[0].cutExtent, plan.groups[1].cutExtent},
        origins(nest.addresses),
        rows(plan.local[0]),
        lines(plan.local[1]),
        output(plan.output),
        across{LoopParams<kCounted>(plan.groups[0].across), LoopParams<kCounted>(plan.groups[1].across)} {
    const Steps<Width> along({plan.line.strides(0), std::size_t{Width}});
    walkerStep = moved(Steps<Width>{}, along, std::max(sharing.segment, 1));
    step = moved(Steps<Width>{}, along, sharing.segment != 0 ? 1 : static_cast<int>(sharing.walkers.value()));
    std::copy(plan.inputs.begin(), plan.inputs.end(), inputs);
  }

  void listAddresses(AddressList& list) {
    list.add(origins, output);
    for (int i = 0; i < inputCount; ++i) list.add(inputs[i]);
  }

  ThreadMap sharing;
  bool lineIsCut;
  int lineLength;
  int rowsPerStep;
  int linesPerStep;
  CutLengths parts;
  int ownedBytes;  ///< of a run of the output, if tiles overlap
  int inputCount;
  Steps<Width> sharedOrigins;
  Index cutExtents[2];
  Addresses<kCounted> origins;
  Steps<Width> walkerStep;  ///< between the first elements of two threads on a line
  Steps<Width> step;        ///< between the elements of one thread
  TileLoopParams<Width> rows;
  TileLoopParams<Width> lines;
  Staging output;
  Staging inputs[Width > 1 ? Width - 1 : 1];
  LoopParams<kCounted> across[2];
};

/// One tile: where its operands start in memory, and its extents.
template <int Width>
class TileView {
 public:
  EIGEN_DEVICE_FUNC WEFT_INLINE TileView(const StagedParams<Width>& space, Index first, Index second)
      : space_(space), corner_(space.across[1].offset(space.across[0].offset(space.origins, first), second)) {
    WEFT_UNROLL
    for (int group = 0; group < 2; ++group) {
      parts_[group] = static_cast<int>(std::min<Index>(space.parts[group], space.cutExtents[group] - start(group)));
    }
  }

  EIGEN_DEVICE_FUNC const StagedParams<Width>& space() const { return space_; }
  EIGEN_DEVICE_FUNC CutLengths parts() const { return parts_; }
  EIGEN_DEVICE_FUNC int rows() const { return space_.rowsPerStep * parts_[0]; }
  /// The tile's first coordinate along a group's cut loop.
  EIGEN_DEVICE_FUNC Index start(int group) const { return corner_.at[Width + group]; }

  /// Whether this tile is the one to write the output's chunk at an address, whose run starts `first` bytes after it.
  EIGEN_DEVICE_FUNC WEFT_INLINE auto ownsChunk() const {
    constexpr int kAny = std::numeric_limits<int>::max();
    const int lowest = space_.ownedBytes != 0 && start(0) != 0 ? 0 : -kAny;
    const int end = space_.ownedBytes != 0 && start(0) + parts_[0] < space_.cutExtents[0] ? space_.ownedBytes : kAny;
    return [lowest, end](Index address, int first) {
      const int sector = -first - static_cast<int>(address & kPackedBytes);
      return sector >= lowest && sector < end;
    };
  }

  /// Naming the slots that it can be, one bit each, saves the others' registers.
  template <std::uint64_t Slots = ~std::uint64_t{0}>
  EIGEN_DEVICE_FUNC WEFT_INLINE Index cornerOf(int slot) const {
    Index address = corner_.at[0];
    WEFT_UNROLL
    for (int i = 1; i < Width; ++i) address = (Slots >> i & 1) != 0 && slot == i ? corner_.at[i] : address;
    return address;
  }

 private:
  const StagedParams<Width>& space_;
  Addresses<Width + 2> corner_;
  CutLengths parts_;
};

/// What the thread at one place takes of each row of a tile. A staged operand's addresses are offsets in shared memory,
/// and the others' are offsets from the tile's corner.
template <int Width>
class TileShare {
 public:
  EIGEN_DEVICE_FUNC WEFT_INLINE TileShare(const TileView<Width>& tile, int place) : space_(tile.space()) {
    const ThreadMap& sharing = space_.sharing;
    const int walker = sharing.walkerOf(place);
    const int length = space_.lineIsCut ? tile.parts()[1] : space_.lineLength;
    const int laterWalkers = static_cast<int>(sharing.walkers.value()) - 1 - walker;
    count_ = sharing.segment != 0 ? std::min(length - walker * sharing.segment, sharing.segment)
             : laterWalkers < 0   ? 0
                                  : static_cast<int>(sharing.walkers.divide(length + laterWalkers));
    firstLine_ = sharing.lineOf(place);
    lines_ = count_ <= 0 ? 0 : space_.linesPerStep * (space_.lineIsCut ? 1 : tile.parts()[1]);
    WEFT_UNROLL
    for (int slot = 0; slot < Width; ++slot) {
      const int origin = space_.sharedOrigins.at[slot];
      first_.at[slot] = origin < 0 ? 0 : static_cast<int>(origin + (tile.cornerOf(slot) & (kPackedBytes - 1)));
    }
    first_ = moved(first_, space_.walkerStep, walker);
  }

  EIGEN_DEVICE_FUNC const StagedParams<Width>& space() const { return space_; }
  EIGEN_DEVICE_FUNC WEFT_INLINE Steps<Width> rowAt(int row) const { return space_.rows.offset(first_, row); }

  /// Calls `visit(first, count)` for each line of a row in which the thread has elements.
  template <class Visit>
  EIGEN_DEVICE_FUNC WEFT_INLINE void forEachLine(const Steps<Width>& row, const Visit& visit) const {
    WEFT_NO_UNROLL
    for (int line = firstLine_; line < lines_; line += 1 << space_.sharing.lineBits)
      visit(space_.lines.offset(row, line), count_);
  }

 private:
  const StagedParams<Width>& space_;
  Steps<Width> first_;
  int count_;
  int firstLine_;
  int lines_;
};

}  // namespace
}  // namespace weft::detail::gpu
