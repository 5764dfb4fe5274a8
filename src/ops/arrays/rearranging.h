// Mirrored borders, and moving blocks of pixels between an image's space and its channels or its batch.
#pragma once

#include "../image/pixels.h"

namespace weft {

struct MirrorPadOptions {
  bool symmetric = false;  ///< the border element is mirrored too
};

namespace detail {

/// Axes are listed fastest first.
template <class T, int Rank>
struct MirroredElement {
  EIGEN_DEVICE_FUNC Index mirrored(Index coordinate, int axis) const {
    coordinate -= before[axis];
    const Index extent = extents[axis];
    if (coordinate >= 0 && coordinate < extent) return coordinate;
    const Index period = std::max<Index>(2 * (extent - 1 + isSymmetric), 1);
    coordinate = coordinate < 0 ? -coordinate - isSymmetric : coordinate;
    if (coordinate >= period) coordinate %= period;
    return coordinate < extent ? coordinate : period - isSymmetric - coordinate;
  }

  EIGEN_DEVICE_FUNC auto operator()(Index j, Index) const {
    Index offset = 0;
    Index stride = extents[0];
    for (int axis = 1; axis < Rank; ++axis) {
      offset += stride * mirrored(padded[axis].takeDigit(j), axis);
      stride *= extents[axis];
    }
    return [this, row = in + offset](Index i) { return row[mirrored(i, 0)]; };
  }

  void listAddresses(AddressList& list) { list.add(in); }

  const T* in;
  bool isSymmetric;
  Extents<Rank> extents{};
  Extents<Rank> before{};
  std::array<IndexDivisor, Rank> padded{};
};

template <int Rank>
struct MirrorPad {
  static_assert(Rank > 0, "weft: mirrorPad needs a tensor with an axis");
  static constexpr const char* kName = "mirrorPad";

  Extents<Rank> extents(const Extents<Rank>& in) const {
    const auto out =
        EmbedNode(kName, FixedPlacement<Rank>{padding}, shapeNode<bool, ColMajor>(kName, in), false).shape().extents;
    if (product(in) == 0 && product(out) != 0) fail(kName, ": ", in, " has no elements to mirror into ", out);
    return out;
  }

  template <Node X>
  void run(auto& context, auto& result, const X& x) const {
    const IndexSpan out = result.extents();
    MirroredElement<typename X::Scalar, Rank> body{context.read(x, X::kLayout), options.symmetric};
    for (int i = 0; i < Rank; ++i) {
      const int axis = axisInLayout(X::kLayout, Rank, i);
      body.extents[i] = x.shape().extents[axis];
      body.before[i] = padding.first[axis];
      body.padded[i] = IndexDivisor(out[axis], product(out));
    }
    const Index row = out[axisInLayout(X::kLayout, Rank, 0)];
    context.generate(kName, result.open(X::kLayout), {row, product(out) / row, 1}, body);
  }

  IndexPairs<Rank> padding;
  MirrorPadOptions options;
};

/// Both directions go through (batch, row, column, row in block, column in block, channel).
template <bool ToDepth>
struct BlocksOfPixels : ViewTraits<4> {
  static constexpr const char* kName = ToDepth ? "spaceToDepth" : "depthToSpace";
  static constexpr bool kIsInvertible = true;
  static constexpr bool kMayTranspose = true;

  EIGEN_DEVICE_FUNC explicit BlocksOfPixels(Index given) : block(given) {}

  EIGEN_DEVICE_FUNC Extents<4> extents(const Extents<4>& in) const {
    return extentsOf(kName, "channels", block, in, in);
  }

  /// The last axis, called `role`, takes the blocks. Messages name the extents as `given`.
  EIGEN_DEVICE_FUNC static Extents<4> extentsOf(const char* name, const char* role, Index block, const Extents<4>& in,
                                                const Extents<4>& given) {
    if (block < 1 || productOverflows(block, block))
      fail(name, ": the block size ", block, " must be positive and fit the index");
    const Index area = block * block;
    if (ToDepth ? in[1] % block != 0 || in[2] % block != 0 : in[3] % area != 0) {
      fail(name, ": blocks of ", block, " by ", block, " do not divide the ", ToDepth ? "rows and columns" : role,
           " of ", given);
    }
    if (ToDepth ? productOverflows(in[3], area) : productOverflows(std::max(in[1], in[2]), block))
      fail(name, ": blocks of ", block, " for ", given, " overflow the index");
    return ToDepth ? Extents<4>{in[0], in[1] / block, in[2] / block, in[3] * area}
                   : Extents<4>{in[0], in[1] * block, in[2] * block, in[3] / area};
  }

  EIGEN_DEVICE_FUNC Coords<4> source(const Coords<4>& at, const Extents<4>& in) const {
    if constexpr (ToDepth) {
      const Index pixel = at[3] / in[3];
      return {at[0], at[1] * block + pixel / block, at[2] * block + pixel % block, at[3] % in[3]};
    } else {
      return {at[0], at[1] / block, at[2] / block, (at[1] % block * block + at[2] % block) * extents(in)[3] + at[3]};
    }
  }

  void apply(auto& strides, const Extents<4>& in) const {
    const Extents<4> out = extents(in);
    strides.reshape(ToDepth ? Extents<6>{in[0], out[1], block, out[2], block, in[3]}
                            : Extents<6>{in[0], in[1], in[2], block, block, out[3]},
                    RowMajor);
    strides.renumber(Extents<6>{0, 1, 3, 2, 4, 5});
    strides.reshape(out, RowMajor);
  }
  void invert(auto& strides, const Extents<4>& in) const {
    BlocksOfPixels<!ToDepth>(block).apply(strides, extents(in));
  }

  Index block;
};

/// Both directions go through (row in block, column in block, batch, row, column, channel).
template <bool ToBatch>
struct PixelsInBatch : ViewTraits<4> {
  static constexpr const char* kName = ToBatch ? "spaceToBatch" : "batchToSpace";
  static constexpr bool kIsInvertible = true;
  static constexpr bool kMayTranspose = true;

  EIGEN_DEVICE_FUNC explicit PixelsInBatch(Index given) : block(given) {}

  EIGEN_DEVICE_FUNC Extents<4> extents(const Extents<4>& in) const {
    const auto [channels, rows, columns, batch] =
        BlocksOfPixels<ToBatch>::extentsOf(kName, "batch", block, {in[3], in[1], in[2], in[0]}, in);
    return {batch, rows, columns, channels};
  }

  EIGEN_DEVICE_FUNC Coords<4> source(const Coords<4>& at, const Extents<4>& in) const {
    if constexpr (ToBatch) {
      const Index pixel = at[0] / in[0];
      return {at[0] % in[0], at[1] * block + pixel / block, at[2] * block + pixel % block, at[3]};
    } else {
      return {(at[1] % block * block + at[2] % block) * extents(in)[0] + at[0], at[1] / block, at[2] / block, at[3]};
    }
  }

  void apply(auto& strides, const Extents<4>& in) const {
    const Extents<4> out = extents(in);
    strides.reshape(ToBatch ? Extents<6>{in[0], out[1], block, out[2], block, in[3]}
                            : Extents<6>{block, block, out[0], in[1], in[2], in[3]},
                    RowMajor);
    strides.renumber(ToBatch ? Extents<6>{2, 3, 0, 4, 1, 5} : Extents<6>{2, 4, 0, 1, 3, 5});
    strides.reshape(out, RowMajor);
  }
  void invert(auto& strides, const Extents<4>& in) const { PixelsInBatch<!ToBatch>(block).apply(strides, extents(in)); }

  Index block;
};

}  // namespace detail

/// Pads each axis by (before, after) with the tensor's mirror image.
template <TensorLike X, detail::PairArray Padding>
auto mirrorPad(X&& x, const Padding& padding, MirrorPadOptions options = {}) {
  constexpr int kRank = detail::NodeOf<X>::kRank;
  return detail::wrap(detail::operationNode<ScalarOf<X>>(
      detail::MirrorPad<kRank>{detail::toPairs<kRank>(padding), options}, WEFT_NODE(x)));
}
template <TensorLike X, std::size_t N>
auto mirrorPad(X&& x, const detail::BracedPair (&padding)[N], MirrorPadOptions options = {}) {
  return weft::mirrorPad(std::forward<X>(x), std::span(padding), options);
}

/// A writable view in which each square of pixels becomes the channels of one.
template <TensorLike X>
auto spaceToDepth(X&& images, Index block) {
  return detail::wrap(detail::ViewNode(detail::BlocksOfPixels<true>(block), detail::imageNode(WEFT_NODE(images))));
}

template <TensorLike X>
auto depthToSpace(X&& images, Index block) {
  return detail::wrap(detail::ViewNode(detail::BlocksOfPixels<false>(block), detail::imageNode(WEFT_NODE(images))));
}

/// A writable view in which the pixels at each place of a square become images of their own.
template <TensorLike X>
auto spaceToBatch(X&& images, Index block) {
  return detail::wrap(detail::ViewNode(detail::PixelsInBatch<true>(block), detail::imageNode(WEFT_NODE(images))));
}

template <TensorLike X>
auto batchToSpace(X&& images, Index block) {
  return detail::wrap(detail::ViewNode(detail::PixelsInBatch<false>(block), detail::imageNode(WEFT_NODE(images))));
}

}  // namespace weft
