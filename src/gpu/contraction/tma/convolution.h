// A layer's convolution in the TMA kernel, which pads as it loads.
#pragma once

#include "../../elementwise/steps.h"
#include "../steps.h"

#if WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

/// The tensor cores would cut the last bits off.
struct RoundToTf32 {
  static constexpr bool kIsPure = true;
  __device__ __host__ float operator()(float value) const {
    const float rounded =
        Eigen::numext::bit_cast<float>((Eigen::numext::bit_cast<std::uint32_t>(value) + 0x1000) & ~0x1FFFU);
    return isFinite(value) ? rounded : value;
  }
};

/// A filter's layout with the input channels fastest. It has no address.
inline Access filterAlongK(const Access& filter) {
  using P = ConvolutionProblem;
  Access copy;
  copy.type = filter.type;
  for (const int axis : {P::kInChannel, P::kTap + 2, P::kTap + 1, P::kTap, P::kOutChannel})
    copy.add(axis, filter.extent(axis), copy.distinctBytes());
  return copy;
}

inline void makeImagesReadable(Gpu& gpu, ConvolutionProblem& layer) {
  if (WindowsLayout::reads(layer.images)) return;
  const Access given = std::exchange(layer.images, layer.paddedLayout(false));
  layer.images.address = gpu.temporaries().declare(given.type, layer.images.distinct());
  gpu.copy(layer.images, given);
}

/// `Math` is the kernel's type of factor. It declines if `isFaster(problem, microseconds)` is false.
template <class Math, class T, int Slot, class Tree, class IsFaster>
bool tryConvolveByTma(Gpu& gpu, const Tree& tree, Span<const Access> operands, ConvolutionProblem layer,
                      const IsFaster& isFaster) {
  using Kernel = TmaKernel<Math, T, Tree, Slot>;
  constexpr bool kIsTf32 = std::is_same_v<Math, Tf32>;
  const std::optional<TmaTarget> target = Kernel::targetOn(gpu);
  if (!target || !WindowsLayout::suits(layer) || splitsAnAxis(layer.filter) ||
      std::ranges::any_of(operands, splitsAnAxis))
    return false;

  const unsigned lastTap = WindowsLayout::straightenFilter(layer);
  const auto problemWith = [&](const Access& filter) {
    ContractionTypes types = kContractionTypes<T, typename Tree::Scalar>;
    types.lhs = types.rhs = kScalarType<Math>;
    ContractionProblem problem(types, operands,
                               std::array{Factor(WindowsLayout::madeUpWindows(layer)), Factor(filter)});
    problem.distinctBytes[1] /= layer.taps();
    return problem;
  };
  const bool copiesFilter = kIsTf32 || !TmaSearch(problemWith(layer.filter), *target).readsFactors();
  Access filter = copiesFilter ? filterAlongK(layer.filter) : layer.filter;
  if (copiesFilter) filter.address = gpu.temporaries().declare(filter.type, filter.distinct());
  const ContractionProblem problem = problemWith(filter);
  const auto isUsable = [&](const TmaTile& tile) {
    return !tile.storesPartialSums() && WindowsLayout::holdsNeighbours(problem, tile.leftSide());
  };
  const std::optional<TmaChoice> choice = TmaChoices::of(problem, *target, [&] {
    std::optional<TmaChoice> best;
    TmaSearch(problem, *target).forEachTile([&](const TimedTile& next) {
      if (isUsable(next.tile) && (!best || next.microseconds < best->microseconds))
        best = {{}, next.tile, next.microseconds};
      return true;
    });
    return best && isFaster(problem, best->microseconds) ? best : std::nullopt;
  });
  if (!choice || choice->copies[0] || choice->copies[1] || !isUsable(choice->tile)) return false;

  if constexpr (kIsTf32) {
    elementwise<true>(gpu, applyTree(RoundToTf32{}, Load<float, 1>{}), std::array{filter, layer.filter});
  } else if (copiesFilter) {
    gpu.copy(filter, layer.filter);
  }
  makeImagesReadable(gpu, layer);
  Kernel::append(gpu, problem, choice->tile, tree, WindowsLayout(layer, choice->tile, kIsTf32, lastTap));
  return true;
}

/// Stores the gradient of the layer's filter in that filter. False if another kernel must.
template <class T>
bool tryFilterGradient([[maybe_unused]] Gpu& gpu, [[maybe_unused]] ConvolutionProblem layer,
                       [[maybe_unused]] const Access& gradient) {
  if constexpr (HalfFloat<T>) {
    const std::optional<TmaTarget> target = TmaKernel<T, T>::targetOn(gpu);
    if (!target || !WindowsLayout::suits(layer) || splitsAnAxis(gradient)) return false;
    const auto problemFor = [&](const Access& sums) {
      ContractionProblem problem(kContractionTypes<T, T>, storingSums(sums),
                                 std::array{Factor(WindowsLayout::madeUpWindows(layer)), Factor(gradient)});
      problem.distinctBytes[1] /= layer.taps();
      return problem;
    };
    const ContractionProblem problem = problemFor(layer.filter);
    if (problem.k.count() != 1) return false;
    const std::optional<TmaChoice> choice = TmaChoices::of(problem, *target, [&] {
      const std::optional<TimedTile> best = TmaSearch(problem, *target).best();
      return best ? std::optional(TmaChoice{{}, best->tile, best->microseconds}) : std::nullopt;
    });
    if (!choice || choice->copies[0] || choice->copies[1]) return false;
    const TmaTile& tile = choice->tile;
    if (!tile.storesPartialSums()) {
      makeImagesReadable(gpu, layer);
      TmaKernel<T, T>::append(gpu, problem, tile, {}, WindowsLayout(layer, tile, false, 0));
      return true;
    }

    static constexpr ElementType kWideSum{sizeof(float)};
    Access partials;
    partials.type = &kWideSum;
    for (const Mode& mode : sortedByStride(layer.filter.modes))
      partials.add(mode.axis, mode.extent, partials.distinctBytes());
    partials.address = gpu.temporaries().declare(partials.type, partials.distinct() * tile.splits);
    const ContractionProblem split = problemFor(partials);
    if (!split.readsLike(problem)) return false;
    makeImagesReadable(gpu, layer);
    TmaKernel<T, float>::append(gpu, split, tile, {}, WindowsLayout(layer, tile, false, 0), partials.distinctBytes());
    addSplits<T>(gpu, partials, {tile.splits, partials.distinctBytes(), layer.filter});
    return true;
  } else {
    return false;
  }
}

/// Factors of type F give sums of type T, which are operand `Slot` of the tree. False if another kernel is better.
template <class F, class T, int Slot, class Tree>
bool tryConvolveLayer([[maybe_unused]] Gpu& gpu, [[maybe_unused]] const Tree& tree,
                      [[maybe_unused]] Span<const Access> operands, [[maybe_unused]] const ConvolutionProblem& layer) {
  const auto always = [](const ContractionProblem&, double) { return true; };
  if constexpr (std::is_same_v<F, float>) {
    if (gpu.device().precision() == Precision::Tf32)
      return tryConvolveByTma<Tf32, T, Slot>(gpu, tree, operands, layer, always);
    // The packing kernel multiplies floats much faster, but needs the zeros in memory.
    return tryConvolveByTma<F, T, Slot>(
        gpu, tree, operands, layer, [&](const ContractionProblem& problem, double microseconds) {
          const double multiplying = problem.flops() / (hopper::kSplitFlopsPerClock * gpu.limits().multiprocessors *
                                                        gpu.limits().clocksPerMicrosecond);
          constexpr int kLaunches = 6;
          return microseconds <
                 kLaunches * hopper::kLaunchMicroseconds + multiplying +
                     microsecondsToMove(static_cast<double>(3 * problem.bytesOf(problem.lhs)), gpu.limits());
        });
  } else if constexpr (HalfFloat<F> || std::is_same_v<F, double>) {
    return tryConvolveByTma<F, T, Slot>(gpu, tree, operands, layer, always);
  } else {
    return false;
  }
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
