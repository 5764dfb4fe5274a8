// Where the TMA kernel's tiles lie: the loops over them, the loops within one, and each factor as a tensor map sees it.
#pragma once

#include <numeric>

#include "tile.h"

namespace weft::detail {

/// A factor in four dimensions of bytes: its lines, the depth or the box's first loop, the box's second loop, and a
/// last one with a stride of 16 bytes, which stands for all other loops.
struct TensorMapLayout {
  explicit TensorMapLayout(Index first) : address(first) {}
  WEFT_HOST_LIBRARY TensorMapLayout(const ContractionProblem& problem, const TmaTile& tile, int side) {
    const TmaSide& own = tile.sides[side];
    const FactorLoops factor = tile.sideOf(problem, side);
    const Index size = problem.elementSize();
    address = problem.addresses[factor.operand];
    Index span = 0;
    for (const Loops* group : {&problem.k, &factor.loops, &problem.batch}) {
      for (int loop = 0; loop < group->count(); ++loop) {
        const bool isOwn = group == &factor.loops;
        const int dimension = group == &problem.k && loop == tile.depthLoop ? (own.runsAlongK ? 0 : 1)
                              : isOwn && loop == own.first                  ? (own.runsAlongK ? 1 : 0)
                              : isOwn && loop == own.second                 ? 2
                                                                            : 3;
        const Index extent = group->extent(loop);
        if (dimension == 3) span += (extent - 1) * group->stride(loop, factor.operand);
        if (dimension < 3) extents[dimension] = dimension == 0 ? extent * size : extent;
        if (dimension % 3 != 0 && extent > 1) strides[dimension - 1] = group->stride(loop, factor.operand);
      }
    }
    extents[3] = span / kPackedBytes + 1;
    box[0] = own.lineBytes;
    box[1] = own.runsAlongK ? own.firstBox : tile.depthBytes / size;
    box[2] = own.secondBox;
  }

  void listAddresses(AddressList& list) { list.add(address); }

  Index address;
  std::array<std::uint64_t, 4> extents{1, 1, 1, 1};
  std::array<std::uint64_t, 3> strides{kPackedBytes, kPackedBytes, kPackedBytes};  ///< from the second dimension on
  std::array<std::uint32_t, 4> box{1, 1, 1, 1};
};

struct TmaGrid {
  /// After the epilogue's operands, `loops` has the offsets of the two factors beyond their boxes' loops, and then the
  /// tile's first coordinates: along the rows' first and second loop, and along the columns'.
  static constexpr int kExtraColumns = 6;
  static constexpr int kFirstCoordinate = 2;

  struct Axis {
    int box;
    int extent;
    int coordinate;
    int boxStride;         ///< in rows or columns
    const Index* strides;  ///< of the epilogue's operands; null if the box has no such loop
  };

  WEFT_HOST_LIBRARY TmaGrid(const ContractionProblem& problem, const TmaTile& tile)
      : loops(problem.epilogueOperands + kExtraColumns),
        outerDepth(2),
        outGroup_(&tile.sideOf(problem, tile.outRunsAlongRows ? 0 : 1).loops),
        width_(problem.epilogueOperands),
        operands_{tile.sideOf(problem, 0).operand, tile.sideOf(problem, 1).operand} {
    for (int side = 0; side < 2; ++side) {
      const Loops& group = tile.sideOf(problem, side).loops;
      const TmaSide& box = tile.sides[side];
      const Index before = loops.size();
      addBoxLoop(group, box.first, {box.firstBox, 1, 2 * side, 1, nullptr});
      addBoxLoop(group, box.second, {box.secondBox, 1, 2 * side + 1, box.firstBox, nullptr});
      // Neighbouring tiles follow the larger of the factor and the output through memory.
      const int firstOuter = loops.count();
      const int lead = problem.bytesOf(operands_[side]) > problem.bytesOf(ContractionProblem::kOut) ? width_ + side : 0;
      for (int loop = 0; loop < group.count(); ++loop) {
        if (loop == box.first || loop == box.second) continue;
        int place = addLoop(group, loop);
        for (; place > firstOuter && loops.reach(place, lead) < loops.reach(place - 1, lead); --place)
          loops.move(place, place - 1);
      }
      tiles[side] = loops.size() / before;
    }
    for (int loop = 0; loop < problem.batch.count(); ++loop) {
      if (problem.batch.extent(loop) > 1) addLoop(problem.batch, loop);
    }
    for (int loop = 0; loop < problem.k.count(); ++loop) {
      if (loop == tile.depthLoop) continue;
      const int added = outerDepth.push(problem.k.extent(loop));
      for (int side = 0; side < 2; ++side) outerDepth.stride(added, side) = problem.k.stride(loop, operands_[side]);
    }
    if (outerDepth.count() == 0) outerDepth.push(1);
    const auto reach = [](const Axis& axis) { return axis.box == 1 ? INT64_MAX : std::abs(axis.strides[0]); };
    std::sort(axes.begin(), axes.end(), [&](const Axis& a, const Axis& b) { return reach(a) < reach(b); });
  }

  /// Whether a thread can store so many neighbours along the first axis at once.
  bool storesVectors(const ContractionProblem& problem, int lanes) const {
    return axes[0].strides == outGroup_->strides(0) && axes[0].box % lanes == 0 &&
           detail::storesVectors(problem, *outGroup_, lanes);
  }

  Loops loops;                   ///< over the tiles: the rows', the columns', and the batch's
  Loops outerDepth;              ///< the loops of K beside the depth's, for the rows' factor and the columns'
  std::array<Index, 2> tiles{};  ///< along the rows and the columns
  std::array<Axis, 4> axes{};    ///< in the output's order

 private:
  int addLoop(const Loops& group, int loop) {
    const int added = loops.push(group.extent(loop));
    for (int operand = 0; operand < width_; ++operand) loops.stride(added, operand) = group.stride(loop, operand);
    for (int side = 0; side < 2; ++side) loops.stride(added, width_ + side) = group.stride(loop, operands_[side]);
    return added;
  }

  void addBoxLoop(const Loops& group, int loop, Axis axis) {
    if (loop != TmaSide::kNoLoop) {
      axis.extent = static_cast<int>(group.extent(loop));
      axis.strides = group.strides(loop);
      const int added = addLoop(group, loop);
      loops.stride(added, width_) = loops.stride(added, width_ + 1) = 0;
      loops.stride(added, width_ + kFirstCoordinate + axis.coordinate) = 1;
      loops.coarsen(added, axis.box);
    }
    axes[axis.coordinate] = axis;
  }

  const Loops* outGroup_;
  int width_;
  std::array<int, 2> operands_;
};

/// How the storing threads cover a tile. They fill its axes in the output's order, and loop over what is left.
struct TmaWalk {
  WEFT_HOST_LIBRARY TmaWalk(const TmaGrid& grid, const TmaTile& tile, int lanes) {
    int left = TmaMath::storingWarps(tile.isSmallBlock) * kWarpSize * (tile.isCluster ? tile.splits : 1);
    std::array<int, 4> turns{};
    for (int i = 0; i < 4; ++i) {
      const int count = grid.axes[i].box / (i == 0 ? lanes : 1);
      turns[i] = ceilDiv(count, left);
      threads[i] = ceilDiv(count, turns[i]);
      left /= threads[i];
    }
    std::swap(order[0], order[std::ranges::max_element(turns) - turns.begin()]);
  }

  int threadsBefore(int axis) const {
    return std::accumulate(threads.begin(), threads.begin() + axis, 1, std::multiplies{});
  }

  std::array<int, 4> threads{};          ///< along each of the grid's axes
  std::array<int, 4> order{0, 1, 2, 3};  ///< of the loops, with the one of most turns innermost
};

}  // namespace weft::detail
