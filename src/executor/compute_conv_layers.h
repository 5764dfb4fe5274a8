// A layer's convolution. No way of running it stores the windows.
#pragma once

#include "../contraction/convolution.h"
#include "../core/support/divisor.h"
#include "../functor/bundle_sums.h"
#include "../layout/bundles.h"
#include "compute_contractions.h"
#include "operation_context.h"

namespace weft::detail {

/// A convolution whose groups have one input channel each, on dense memory with the channels fastest. `Lanes`
/// neighbouring channels are taken at once, if each has one output.
template <class F, class T, int Lanes>
struct Depthwise {
  EIGEN_DEVICE_FUNC Bundle<T, Lanes> operator()(Index channel, Index pixel, Index image) const {
    const Index column = columns.takeDigit(pixel);
    const Index row = rows.takeDigit(pixel);
    Index input = channel;
    if (Lanes == 1) multiplier.takeDigit(input);
    BundleSums<T, Lanes> sums;
    const Bundle<F, Lanes>* weights = filter + channel;
    for (Index z = 0; z < axes[0].window.taps; ++z) {
      for (Index y = 0; y < axes[1].window.taps; ++y, weights += axes[2].window.taps * outChannels) {
        const Index plane = axes[0].source(pixel, z);
        const Index line = axes[1].source(row, y);
        if (!isInside(0, plane) || !isInside(1, line)) continue;
        const Bundle<F, Lanes>* first =
            images + ((image * axes[0].extent + plane) * axes[1].extent + line) * axes[2].extent * inChannels + input;
        for (Index x = 0; x < axes[2].window.taps; ++x) {
          if (isInside(2, axes[2].source(column, x)))
            sums.addProducts(first[axes[2].source(column, x) * inChannels], weights[x * outChannels]);
        }
      }
    }
    return sums.rounded();
  }

  EIGEN_DEVICE_FUNC bool isInside(int i, Index coordinate) const {
    return static_cast<std::uint64_t>(coordinate) < static_cast<std::uint64_t>(axes[i].extent);
  }
  void listAddresses(AddressList& list) { list.add(images, filter); }

  const Bundle<F, Lanes>* images;
  const Bundle<F, Lanes>* filter;
  std::array<SlidingAxis, 3> axes;
  Index inChannels;  ///< in bundles, as are the others
  Index outChannels;
  IndexDivisor multiplier;
  IndexDivisor rows;
  IndexDivisor columns;
};

/// Dense memory with the axes of `model` in this order, fastest first: that of the model, or a temporary.
WEFT_LIBRARY Access denseIn(Program& program, const Access& model, std::initializer_list<int> order, bool copies) {
  Access dense;
  dense.type = model.type;
  dense.address = model.address;
  for (const int axis : order) dense.add(axis, model.extent(axis), dense.distinctBytes());
  if (isSameMapping(dense, model) && model.address % kPackedBytes == 0) return dense;
  dense.address = program.temporaries().declare(dense.type, dense.distinct());
  if (copies) program.copy(dense, model);
  return dense;
}

inline namespace WEFT_ABI {

template <class F, class T, Backend B>
void convolveDepthwise(B& backend, const Access& target, const ConvolutionProblem& problem) {
  using P = ConvolutionProblem;
  const Access images =
      denseIn(backend, problem.images, {P::kGroup, P::kPixel + 2, P::kPixel + 1, P::kPixel, P::kImage}, true);
  const Access filter =
      denseIn(backend, problem.filter, {P::kOutChannel, P::kGroup, P::kTap + 2, P::kTap + 1, P::kTap}, true);
  const Access out =
      denseIn(backend, target, {P::kOutChannel, P::kGroup, P::kPixel + 2, P::kPixel + 1, P::kPixel, P::kImage}, false);
  const Index multiplier = filter.extent(P::kOutChannel);
  const Index pixels = problem.pixels() / images.extent(P::kImage);
  const auto run = [&]<int Lanes>(std::integral_constant<int, Lanes>, const Grid& groups) {
    const Index channels = groups.inner * multiplier;
    const Depthwise<F, T, Lanes> body{pointerAt<Bundle<F, Lanes>>(images.address),
                                      pointerAt<Bundle<F, Lanes>>(filter.address),
                                      problem.axes,
                                      groups.inner,
                                      channels,
                                      {multiplier, channels},
                                      {problem.axes[1].positions, pixels},
                                      {problem.axes[2].positions, pixels}};
    onAnyDevice::generate(backend, "depthwise convolution", pointerAt<Bundle<T, Lanes>>(out.address),
                          {channels, pixels, images.extent(P::kImage)}, body);
  };
  const Grid groups{problem.groups()};
  multiplier == 1 ? withChannelBundles<T>(groups, {}, run) : withLanes<>(groups, {}, run);
  if (out.address != target.address) backend.copy(target, out);
}

/// Replaces the images with a copy that has all the zeros.
template <class F, Backend B>
void padImages(B& backend, ConvolutionProblem& problem) {
  Access padded = problem.paddedLayout(true);
  padded.address = backend.temporaries().declare(padded.type, padded.distinct());
  Access inside = padded;
  for (int axis = ConvolutionProblem::kPixel; SlidingAxis & sliding : problem.axes) {
    const Index before = std::max<Index>(sliding.before, 0);
    for (const auto& [start, end] :
         {std::pair(Index{0}, before), std::pair(before + sliding.extent, padded.extent(axis))}) {
      if (start == end) continue;
      Access border = inside;
      crop(border, axis, start, end - start);
      fill(backend, border, zero<F>());
    }
    crop(inside, axis, before, sliding.extent);
    sliding.before -= before;
    sliding.extent = padded.extent(axis++);
  }
  backend.copy(inside, problem.images);
  problem.images = padded;
}

/// Stores a tree whose operand `Slot` is the convolution, as T, of factors of type F. The operands have the problem's
/// axes.
template <class F, class T, int Slot, bool MayTranspose, class Device, class Tree>
void convolveInto(Evaluator<Device>& evaluator, const Tree& tree, Span<Access> operands, ConvolutionProblem problem) {
  using P = ConvolutionProblem;
  using B = typename Evaluator<Device>::Backend;
  constexpr bool kHasEpilogue = !std::is_same_v<Tree, Load<T, 1>>;
  B& backend = evaluator.backend();
  const auto apart = [&] {
    storeApart<T, Slot, MayTranspose || !kHasEpilogue>(evaluator, tree, operands, RowMajor, [&](const Access& sums) {
      std::array plain = storingSums(sums);
      convolveInto<F, T, 1, false>(evaluator, Load<T, 1>{}, plain, problem);
    });
  };
  if (hasHazard(operands, true) || mayOverlap(operands[0], problem.images) || mayOverlap(operands[0], problem.filter))
    return apart();

  if constexpr (Number<T>) {
    if (problem.groups() > 1 && problem.inChannels() == 1)
      return kHasEpilogue ? apart() : convolveDepthwise<F, T>(backend, operands[0], problem);
    if constexpr (B::kIsGpu) {
      if (backend.template tryConvolveLayer<F, T, Slot>(tree, operands, problem)) return;
    }
  }

  const auto multiplyBox = [&](const std::array<P::Run, 3>& runs) {
    SmallVector<Access, 4> box{Span<const Access>(operands)};
    Access filter = problem.filter;
    SmallVector<Factor, 2> factors;
    for (int i = 0; i < 3; ++i) StrideEditor(box, backend).slice(P::kPixel + i, runs[i].first, runs[i].count, 1);
    if (runs[0].taps * runs[1].taps * runs[2].taps != 0) {
      for (int i = 0; i < 3; ++i)
        StrideEditor({&filter, 1}, backend).slice(P::kTap + i, runs[i].firstTap, runs[i].taps, 1);
      factors.push(widenedFactor<T, F>(evaluator, problem.windows(backend, runs)));
      factors.push(widenedFactor<T, F>(evaluator, filter));
    }
    if constexpr (kHasEpilogue) {
      multiplyInto<T, Slot, MayTranspose>(evaluator, tree, box, factors);
    } else {
      multiply<T>(backend, box[0], factors);
    }
  };
  if (!problem.pads()) return multiplyBox(problem.wholeRuns());

  // The border is a few boxes with fewer taps each. Small images are sooner copied than so many products start.
  const std::array runs{problem.runsAlong(0), problem.runsAlong(1), problem.runsAlong(2)};
  const auto boxes = static_cast<Index>(runs[0].size() * runs[1].size() * runs[2].size());
  if (splitsAnAxis(operands[0]) ||
      problem.paddedLayout(true).distinctBytes() / boxes < problem.filter.distinctBytes() + B::kBlockBytes / 16) {
    padImages<F>(backend, problem);
    return multiplyBox(problem.wholeRuns());
  }
  for (const P::Run& planes : runs[0]) {
    for (const P::Run& rows : runs[1]) {
      for (const P::Run& columns : runs[2]) multiplyBox({planes, rows, columns});
    }
  }
}

/// Whether both factors are only cast from one 16-bit type, in which they can be read.
template <Node Images, Node Filter>
constexpr bool widensBoth() {
  if constexpr (kIsCastNode<Images> && kIsCastNode<Filter>) {
    using F = typename ChildOf<Images>::Scalar;
    return std::is_same_v<F, typename ChildOf<Filter>::Scalar> && HalfFloat<F> &&
           std::is_same_v<typename Images::Scalar, float>;
  } else {
    return false;
  }
}

template <int Count>
std::array<SlidingAxis, 3> slidingAxes(const ConvLayer<Count>& layer, const Extents<Count + 2>& images,
                                       const Extents<Count + 2>& filter) {
  std::array<SlidingAxis, 3> axes{};
  for (int i = 0; i < Count; ++i) axes[3 - Count + i] = layer.windows.along(i, images, filter[i]);
  return axes;
}

/// Stores a tree whose operand `Slot` is this node, and whose operands follow its axes.
template <int Slot, bool MayTranspose, class Device, class Tree, Node Images, Node Filter>
void storeProduct(Evaluator<Device>& evaluator, const Tree& tree, Span<Access> operands,
                  const ConvLayerNode<Images, Filter>& node) {
  using T = typename Images::Scalar;
  constexpr int kCount = Images::kRank - 2;
  const auto images = node.first().shape().extents;
  const auto filter = node.second().shape().extents;
  if (product(images) == 0 || product(filter) == 0) {
    return storeApart<T, Slot, true>(evaluator, tree, operands, layoutOf(operands[0]),
                                     [&](const Access& sums) { fill(evaluator.backend(), sums, zero<T>()); });
  }
  if (node.layer.groups > 1 && splitsAnAxis(operands[0])) {
    return storeApart<T, Slot, true>(evaluator, tree, operands, RowMajor,
                                     [&](const Access& sums) { compute(evaluator, sums, node); });
  }
  const auto run = [&]<Node Stored>(const Stored& storedImages, const auto& storedFilter) {
    ConvolutionProblem problem{evaluator.strided(storedImages), evaluator.strided(storedFilter),
                               slidingAxes(node.layer, images, filter)};
    Program& program = evaluator.program();
    ConvolutionProblem::numberImages(program, {&problem.images, 1}, kCount, node.layer.groups,
                                     ConvolutionProblem::kInChannel);
    ConvolutionProblem::numberFilter(program, problem.filter, kCount, node.layer.groups);
    ConvolutionProblem::numberImages(program, operands, kCount, node.layer.groups, ConvolutionProblem::kOutChannel);
    convolveInto<typename Stored::Scalar, T, Slot, MayTranspose>(evaluator, tree, operands, problem);
  };
  if constexpr (widensBoth<Images, Filter>()) {
    run(node.first().first(), node.second().first());
  } else {
    run(node.first(), node.second());
  }
}

template <class Device, Node Images, Node Filter>
void compute(Evaluator<Device>& evaluator, const Access& target, const ConvLayerNode<Images, Filter>& node) {
  std::array operands = storingSums(target);
  storeProduct<1, false>(evaluator, Load<typename Images::Scalar, 1>{}, operands, node);
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
