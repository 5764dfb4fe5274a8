// The adjoints of extract_image_patches and extract_volume_patches: each element is added to where it came from.
#pragma once

#include "../network/convolution.h"
#include "pixels.h"

namespace weft {
namespace detail {

/// Arrays run from the fastest axis in memory.
template <class T, int Count>
struct SumOfPatches {
  EIGEN_DEVICE_FUNC T operator()(Index channel, Index pixel, Index image) const {
    Coords<Count> at{};
    for (int i = 0; i < Count; ++i) at[i] = divisors[i].takeDigit(pixel);
    return convert<T>(sumFrom<Count - 1>(at, channel, image, 0));
  }

  template <int I>
  EIGEN_DEVICE_FUNC AccumulatorOf<T> sumFrom(const Coords<Count>& at, Index channel, Index patch, Index tap) const {
    if constexpr (I < 0) {
      return convert<AccumulatorOf<T>>(patches[grid.at(channel, tap, patch)]);
    } else {
      const SlidingAxis& axis = windows[I].axis;
      AccumulatorOf<T> sum = zero<AccumulatorOf<T>>();
      for (Index position = windows[I].first(at[I]), last = windows[I].last(at[I]); position < last; ++position) {
        Index own = at[I] - axis.source(position, 0);
        if (dilations[I].takeDigit(own) == 0)
          sum = math::add(sum,
                          sumFrom<I - 1>(at, channel, patch * axis.positions + position, tap * axis.window.taps + own));
      }
      return sum;
    }
  }
  void listAddresses(AddressList& list) { list.add(patches); }

  const T* patches;
  Grid grid;  ///< channels, taps, and the patches of all images
  std::array<CoveringWindows, Count> windows{};
  std::array<IndexDivisor, Count> divisors{};
  std::array<IndexDivisor, Count> dilations{};
};

template <int Count, int Rank, int Layout>
struct PatchSums {
  static_assert(Rank > Count, "weft: this tensor has too few axes for such patches");
  static constexpr const char* kName = Count == 2 ? "col2im" : "col2vol";

  /// The extent at a place from the fastest axis.
  template <std::size_t Size>
  static Index fastest(const std::array<Index, Size>& extents, int place) {
    return extents[axisInLayout(Layout, Size, place)];
  }

  SlidingAxis along(int i, const Extents<Rank + 1>& patches) const {
    Extents<Count + 2> images = filled<Count + 2>(1);
    for (int j = 0; j < Count; ++j) images[1 + j] = fastest(out, 1 + j);
    SlidingAxis axis = windows.along(i, images, fastest(patches, 1 + i));
    // Where strides leave elements unused, volume patches are centred.
    if (Count == 3 && windows.padding == PADDING_SAME)
      axis.before += std::min<Index>(axis.after() + axis.before, 0) / 2;
    return axis;
  }

  Extents<Rank> extents(const Extents<Rank + 1>& patches) const {
    checkExtents(kName, out);
    Extents<Rank + 1> expected = patches;
    Index positions = 1;
    for (int i = 0; i < Count; ++i) positions *= along(i, patches).positions;
    for (int place = 0; place <= Rank; ++place) {
      if (place == 0 || place > Count)
        expected[axisInLayout(Layout, Rank + 1, place)] =
            place == Count + 1 ? positions : fastest(out, std::max(place - 1, 0));
    }
    if (!equal(patches, expected))
      fail(kName, ": the patches are ", patches, ", but such patches of ", out, " are ", expected);
    return out;
  }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    const auto in = x.shape().extents;
    SumOfPatches<typename X::Scalar, Count> body{context.read(x, Layout), {fastest(in, 0), 1, 1}};
    Grid grid{fastest(in, 0), 1, 1};
    for (int i = 0; i < Count; ++i) {
      const SlidingAxis axis = along(i, in);
      body.windows[i] = CoveringWindows(axis);
      body.divisors[i] = IndexDivisor(axis.extent, product(out));
      body.dilations[i] = IndexDivisor(axis.window.dilation, axis.window.span());
      body.grid.length *= axis.window.taps;
      grid.length *= axis.extent;
    }
    grid.outer = product(out) / grid.size();
    context.generate(kName, result.open(Layout), grid, body);
  }

  Extents<Rank> out;
  WindowPlacement<Count> windows;
};

template <int Count, Node N>
auto patchSumsOf(N patches, const Extents<N::kRank - 1>& extents, const ConvOptions<Count>& options) {
  using Sums = PatchSums<Count, N::kRank - 1, N::kLayout>;
  if (options.groups != 1) fail<Error>(Sums::kName, ": patches have no groups");
  return wrap(
      operationNode<typename N::Scalar>(Sums{extents, convLayer(Sums::kName, options).windows}, std::move(patches)));
}

}  // namespace detail

/// Adds up image patches in a tensor with these extents. The options' axes are those of `extract_image_patches`: its
/// rows, which follow the channels in memory, and then its columns.
template <TensorLike Patches>
auto col2im(const detail::PerAxis<detail::NodeOf<Patches>::kRank - 1>& extents, Patches&& patches,
            const Conv2dOptions& options = {}) {
  return detail::patchSumsOf(WEFT_NODE(patches), extents.values, options);
}

/// The same for `extract_volume_patches`.
template <TensorLike Patches>
auto col2vol(const detail::PerAxis<detail::NodeOf<Patches>::kRank - 1>& extents, Patches&& patches,
             const Conv3dOptions& options = {}) {
  return detail::patchSumsOf(WEFT_NODE(patches), extents.values, options);
}

}  // namespace weft
