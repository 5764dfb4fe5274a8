// Greedy non-maximum suppression.
#pragma once

#include "../../gpu/indexing/suppression.h"
#include "../indexing/selection.h"
#include "../ordering/sorting.h"
#include "../statistics/moments.h"

namespace weft {

struct SuppressionOptions {
  double overlap = 0.5;  ///< a box goes if its intersection over union with a better one that stays is more than this
  double leastScore = -std::numeric_limits<double>::infinity();  ///< boxes with a lower score, or with NaN, go
  Index maxCount = std::numeric_limits<Index>::max();
};

namespace detail {

/// Boxes in the order of their scores.
template <class W>
struct RankedBoxes {
  EIGEN_DEVICE_FUNC bool overlap(Index i, Index j) const {
    const Bundle<W, 4> a = corners[i];
    const Bundle<W, 4> b = corners[j];
    W shared = 1;
    for (int axis = 0; axis < 2; ++axis)
      shared *= std::fmax(std::fmin(a.lane[2 + axis], b.lane[2 + axis]) - std::fmax(a.lane[axis], b.lane[axis]), W(0));
    return shared > 0 && shared / (areaOf(a) + areaOf(b) - shared) > threshold;
  }
  EIGEN_DEVICE_FUNC static W areaOf(const Bundle<W, 4>& box) {
    return (box.lane[2] - box.lane[0]) * (box.lane[3] - box.lane[1]);
  }
  void listAddresses(AddressList& list) { list.add(corners, isKept); }

  Bundle<W, 4>* corners;  ///< the lower corner, and the upper one
  bool* isKept;
  W threshold;
};

template <class W, class Score>
struct RankBox {
  EIGEN_DEVICE_FUNC void operator()(Index, Index rank, Index) const {
    const W* box = given + 4 * order[rank];
    ranked.corners[rank] = {
        {std::fmin(box[0], box[2]), std::fmin(box[1], box[3]), std::fmax(box[0], box[2]), std::fmax(box[1], box[3])}};
    ranked.isKept[rank] = convert<double>(scores[order[rank]]) >= leastScore;
  }
  void listAddresses(AddressList& list) { list.add(ranked, given, scores, order); }

  RankedBoxes<W> ranked;
  const W* given;
  const Score* scores;
  const Index* order;
  double leastScore;
};

/// The whole method, for one thread.
template <class W>
struct SuppressInTurn {
  void operator()(Index, Index, Index) const {
    std::vector<Index> kept;
    for (Index box = 0; box < count; ++box) {
      const auto suppresses = [&](Index better) { return boxes.overlap(better, box); };
      boxes.isKept[box] = boxes.isKept[box] && std::ssize(kept) < most && std::ranges::none_of(kept, suppresses);
      if (boxes.isKept[box]) kept.push_back(box);
    }
  }
  void listAddresses(AddressList& list) { list.add(boxes); }

  RankedBoxes<W> boxes;
  Index count;
  Index most;
};

/// A GPU settles a range of boxes at a time. This finds which of them overlap, as words of 32 bits.
template <class W>
struct FindOverlaps {
  EIGEN_DEVICE_FUNC void operator()(Index box, Index word, Index) const {
    if (word < box / 32) return;
    std::uint32_t bits = 0;
    for (Index other = std::max(32 * word, box + 1); other < std::min(32 * word + 32, count); ++other)
      bits |= std::uint32_t{boxes.overlap(first + box, first + other)} << other % 32;
    overlaps[box * pitch + word] = bits;
  }
  void listAddresses(AddressList& list) { list.add(boxes, overlaps); }

  RankedBoxes<W> boxes;
  std::uint32_t* overlaps;
  Index pitch;
  Index first;
  Index count;
};

/// Strikes out the boxes after a range, by those of it that stay.
template <class W>
struct SuppressLater {
  EIGEN_DEVICE_FUNC void operator()(Index box, Index word, Index) const {
    Index better = first + 32 * word;
    for (std::uint32_t bits = keptWords[word]; bits != 0; bits >>= 1, ++better) {
      if ((bits & 1) != 0 && boxes.overlap(better, end + box)) boxes.isKept[end + box] = false;
    }
  }
  void listAddresses(AddressList& list) { list.add(boxes, keptWords); }

  RankedBoxes<W> boxes;
  const std::uint32_t* keptWords;
  Index first;
  Index end;
};

/// Whether each box stays, in the order of the scores.
struct Suppression {
  static constexpr const char* kName = "nonMaxSuppression";

  static Extents<1> extents(const Extents<2>&, const Extents<1>& scores, const Extents<1>&) { return scores; }

  template <class Device, Node Boxes, Node Scores, Node Order>
  void run(OperationContext<Device>& context, auto& result, const Boxes& boxes, const Scores& scores,
           const Order& order) const {
    using W = typename Boxes::Scalar;
    const Index count = result.extents()[0];
    RankBox<W, typename Scores::Scalar> rank{{},
                                             context.read(boxes, RowMajor),
                                             context.read(scores, RowMajor),
                                             context.read(order, RowMajor),
                                             options.leastScore};
    const RankedBoxes<W> ranked = rank.ranked = {context.template allocate<Bundle<W, 4>>(count), result.open(RowMajor),
                                                 static_cast<W>(options.overlap)};
    context.forEach("rank boxes", flatGrid(count), rank);
#if WEFT_HAS_CUDA
    if constexpr (OperationContext<Device>::kIsGpu) {
      using Params = gpu::SuppressionParams;
      constexpr Index kRange = Params::kWords * kWarpSize;
      Gpu& gpu = context.evaluator().backend();
      auto* overlaps = context.template allocate<std::uint32_t>(std::min(count, kRange) * Params::kWords);
      auto* keptWords = context.template allocate<std::uint32_t>(Params::kWords);
      for (Index first = 0; first < count; first += kRange) {
        const Index own = std::min(kRange, count - first);
        const Index words = ceilDiv<Index>(own, kWarpSize);
        context.forEach("find overlaps", {own, words, 1},
                        FindOverlaps<W>{ranked, overlaps, Params::kWords, first, own});
        describe(gpu, kName, flatGrid(own));
        gpu.launch(&gpu::suppressionKernel<Params>, {overlaps, ranked.isKept + first, keptWords, static_cast<int>(own)},
                   gpu::gridSettings(gpu), 1, Params::kThreads);
        context.forEach("suppress later boxes", {count - first - own, words, 1},
                        SuppressLater<W>{ranked, keptWords, first, first + own});
      }
    } else
#endif
    {
      context.forEach(kName, flatGrid(1), SuppressInTurn<W>{ranked, count, options.maxCount});
    }
  }

  SuppressionOptions options;
};

}  // namespace detail

inline namespace WEFT_PUBLIC_ABI {

/// The indices of the boxes that stay, best first. A row of `boxes` is two opposite corners.
template <AnyDevice Device, TensorLike Boxes, TensorLike Scores>
auto nonMaxSuppression(const Device& device, const Boxes& boxes, const Scores& scores,
                       const SuppressionOptions& options = {}) {
  constexpr const char* kName = detail::Suppression::kName;
  static_assert(Boxes::NumDimensions == 2 && Scores::NumDimensions == 1,
                "weft: boxes are a matrix, and their scores a vector");
  const auto corners = detail::nodeOf(detail::widened(detail::nodeOf(boxes)));
  const auto extents = corners.shape().extents;
  if (extents[1] != 4) detail::fail(kName, ": the boxes ", extents, " need four coordinates each");
  detail::checkAlong(kName, "scores", detail::nodeOf(scores).shape().extents, 0, extents);
  if (!(options.overlap >= 0 && options.overlap <= 1) || options.maxCount < 0 || detail::isNan(options.leastScore))
    detail::fail<Error>(kName,
                        ": the overlap must be from 0 to 1, the least score a number, and the count not negative");

  const auto values = weft::evaluate(device, scores);
  const auto order = weft::evaluate(device, weft::argsort(values, 0, {.descending = true}));
  const auto isKept =
      detail::operationNode<bool>(detail::Suppression{options}, corners, detail::nodeOf(values), detail::nodeOf(order));
  auto kept = weft::compress(device, detail::wrap(isKept), order);
  return kept.size() <= options.maxCount ? std::move(kept)
                                         : weft::evaluate(device, kept.slice({0}, {options.maxCount}));
}

template <TensorLike Boxes, TensorLike Scores>
auto nonMaxSuppression(const Boxes& boxes, const Scores& scores, const SuppressionOptions& options = {}) {
  return weft::nonMaxSuppression(detail::homeOf(boxes), boxes, scores, options);
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
