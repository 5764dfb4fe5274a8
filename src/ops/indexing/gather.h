// Reading by index.
#pragma once

#include "../operands.h"

namespace weft {
namespace detail {

template <class T, int Lanes>
struct GatherRows {
  EIGEN_DEVICE_FUNC auto operator()(Index j, Index k) const {
    return [this, j, k, value = indices.values[j]](Index i) {
      const Index index = indices.resolve(value, j);
      return index == CheckedIndices::kSkipped ? Bundle<T, Lanes>{} : in[grid.at(i, index, k)];
    };
  }
  void listAddresses(AddressList& list) { list.add(in, indices); }
  const Bundle<T, Lanes>* in;
  Grid grid;
  CheckedIndices indices;
};

template <class Device, class T>
void gatherRows(const OperationContext<Device>& context, T* out, const T* in, const Grid& from,
                const CheckedIndices& indices) {
  withBundles<T>(from, {in, out}, [&](auto lanes, const Grid& grid) {
    constexpr int kLanes = decltype(lanes)::value;
    const Grid picked = grid.withLength(indices.count);
#if WEFT_HAS_CUDA
    if constexpr (OperationContext<Device>::kIsGpu) {
      gpu::moveRows(context.evaluator().backend(), "gather", picked, indices,
                    gpu::GatherItems<Bundle<T, kLanes>>{bundlesAt<kLanes>(out), bundlesAt<kLanes>(in)});
    } else
#endif
    {
      context.generate("gather", bundlesAt<kLanes>(out), picked,
                       GatherRows<T, kLanes>{bundlesAt<kLanes>(in), grid, indices});
    }
  });
}

template <class T>
struct GatherStrided {
  EIGEN_DEVICE_FUNC auto operator()(Index j, Index k) const {
    const Index index = indices[j];
    return [index, row = in.row(grid.at(0, std::max<Index>(index, 0), k), grid.inner)](Index i) {
      return index == CheckedIndices::kSkipped ? T() : row(i);
    };
  }
  void listAddresses(AddressList& list) { list.add(in, indices); }
  StridedElements<T> in;
  Grid grid;
  CheckedIndices indices;
};

/// Gathers from a node. A few rows of a view are read where they are.
template <class Device, class T, Node X>
void gatherRowsOf(OperationContext<Device>& context, Result<Device, T>& result, const X& x, const Grid& grid,
                  const CheckedIndices& indices) {
  if constexpr (kMayBeStrided<X>) {
    if (const auto in = areFew(indices.count, grid.length) ? context.tryReadInPlace(x, X::kLayout) : std::nullopt) {
      const GatherStrided<T> body{*in, grid, indices};
      return context.generate("gather", result.open(X::kLayout), grid.withLength(indices.count), body);
    }
  }
  const T* in = context.read(x, X::kLayout);
  gatherRows(context, result.open(X::kLayout), in, grid, indices);
}

struct Gather {
  static constexpr const char* kName = "gather";
  static constexpr bool kCanBeCropped = true;

  template <int Rank, Node X, Node Indices>
  auto cropped(const Box<Rank>& box, const X& x, const Indices& indices) const {
    Box<X::kRank> ofX{{}, x.shape().extents};
    Box<Indices::kRank> ofIndices{};
    for (int own = 0; own < Rank; ++own) {
      const auto take = [&](auto& part, Index at) {
        part.start[at] = box.start[own];
        part.extents[at] = box.extents[own];
      };
      const bool isOfIndices = own >= axis && own < axis + Indices::kRank;
      isOfIndices ? take(ofIndices, own - axis) : take(ofX, own < axis ? own : own + 1 - Indices::kRank);
    }
    return operationNode<typename X::Scalar>(*this, sliceNode(x, ofX), sliceNode(indices, ofIndices));
  }

  template <std::size_t Rank, std::size_t IndexRank>
  auto extents(const std::array<Index, Rank>& in, const std::array<Index, IndexRank>& indices) const {
    static_assert(Rank > 0, "weft: gather needs a tensor with an axis");
    checkAxis(kName, axis, in);
    return spliced<1>(in, axis, indices);
  }

  template <Node X, Node Indices>
  void run(auto& context, auto& result, const X& x, const Indices& given) const {
    const Grid grid = gridAround(x.shape().extents, X::kLayout, axis);
    const CheckedIndices indices = context.indices(given, X::kLayout, grid.length, NegativeIndex::CountsFromEnd);
    gatherRowsOf(context, result, x, grid, indices);
  }

  Index axis;
};

template <int Depth>
struct FlattenCoordinates {
  EIGEN_DEVICE_FUNC Index operator()(Index, Index j, Index) const {
    Coords<Depth> coords{};
    bool isSkipped = false;
    for (int axis = 0; axis < Depth; ++axis) {
      const Index position = layout == ColMajor ? j + axis * count : j * Depth + axis;
      coords[axis] = given.resolve(given.values[position], position, extents[axis]);
      isSkipped = isSkipped || coords[axis] == CheckedIndices::kSkipped;
    }
    if (isSkipped) return CheckedIndices::kSkipped;
    return layout == ColMajor ? flatten<ColMajor>(coords, extents) : flatten<RowMajor>(coords, extents);
  }
  void listAddresses(AddressList& list) { list.add(given); }
  CheckedIndices given;
  Index count;
  Extents<Depth> extents;
  int layout;
};

/// The last axis of `Coordinates` holds coordinates along the first Depth axes of a tensor.
template <int Depth>
struct ByCoordinates {
  /// The extents of the slices that they pick.
  template <std::size_t Rank, std::size_t IndexRank>
  static auto picked(const char* name, const std::array<Index, Rank>& in,
                     const std::array<Index, IndexRank>& coordinates) {
    static_assert(Depth >= 1 && Depth <= Rank && IndexRank >= 1,
                  "weft: coordinates lie along the last axis of the indices, and number from 1 to the tensor's rank");
    if (coordinates.back() != Depth) {
      fail(name, ": the last axis of the indices ", coordinates, " must have extent ", Depth,
           ", the number of coordinates in ", in, " that the template argument gives");
    }
    return spliced<Depth>(in, 0, spliced<1>(coordinates, IndexRank - 1, Extents<0>{}));
  }

  template <Node Coordinates>
  static CheckedIndices flat(auto& context, const Coordinates& coordinates, IndexSpan in, int layout) {
    const CheckedIndices given = context.lazyIndices(coordinates, layout, 0, NegativeIndex::IsRefused);
    FlattenCoordinates<Depth> body{given, given.count / Depth, {}, layout};
    std::copy_n(in.begin(), Depth, body.extents.begin());
    auto* places = context.template allocate<Index>(body.count);
    context.generate("flatten indices", places, flatGrid(body.count), body);
    return {places, body.count, product(body.extents), NegativeIndex::IsSkipped, given.reporter};
  }
};

template <int Depth>
struct GatherNd {
  static constexpr const char* kName = "gatherNd";

  auto extents(const auto& in, const auto& indices) const { return ByCoordinates<Depth>::picked(kName, in, indices); }

  template <Node X, Node Indices>
  void run(auto& context, auto& result, const X& x, const Indices& given) const {
    const auto extents = x.shape().extents;
    const CheckedIndices indices = ByCoordinates<Depth>::flat(context, given, extents, X::kLayout);
    gatherRowsOf(context, result, x, gridAround(extents, X::kLayout, 0, Depth), indices);
  }
};

template <class T, class Elements>
struct TakeElement {
  EIGEN_DEVICE_FUNC T operator()(Index i, Index j, Index k) const {
    const Index index = indices[out.at(i, j, k)];
    return index == CheckedIndices::kSkipped ? T() : in[out.withLength(indices.limit).at(i, index, k)];
  }
  void listAddresses(AddressList& list) { list.add(in, indices); }
  Elements in;
  Grid out;
  CheckedIndices indices;
};

struct TakeAlongAxis {
  static constexpr const char* kName = "takeAlongAxis";

  template <std::size_t Rank, std::size_t IndexRank>
  auto extents(const std::array<Index, Rank>& in, const std::array<Index, IndexRank>& indices) const {
    static_assert(Rank == IndexRank, "weft: takeAlongAxis needs indices of the tensor's rank");
    checkAxis(kName, axis, in);
    if (!equal(withExtent(in, axis, indices[axis]), indices)) {
      fail(kName, ": the tensor ", in, " and the indices ", indices, " may differ only along axis ", axis,
           "; use broadcastTo");
    }
    return indices;
  }

  template <Node X, Node Indices>
  void run(auto& context, auto& result, const X& x, const Indices& given) const {
    const CheckedIndices indices =
        context.indices(given, X::kLayout, x.shape().extents[axis], NegativeIndex::CountsFromEnd);
    const Grid grid = gridAround(result.extents(), X::kLayout, axis);
    using T = typename X::Scalar;
    if constexpr (kMayBeStrided<X>) {
      if (const auto in = areFew(grid.length, indices.limit) ? context.tryReadInPlace(x, X::kLayout) : std::nullopt) {
        const TakeElement<T, StridedElements<T>> body{*in, grid, indices};
        return context.generate("gather", result.open(X::kLayout), grid, body);
      }
    }
    const TakeElement<T, const T*> body{context.read(x, X::kLayout), grid, indices};
    context.generate("gather", result.open(X::kLayout), grid, body);
  }

  Index axis;
};

}  // namespace detail

/// The slices of `x` along an axis that `indices` name. The indices' axes take the place of that axis.
template <TensorLike X, TensorLike Indices>
auto gather(X&& x, Indices&& indices, Index axis = 0) {
  axis = detail::axisIn<X>(axis);
  return detail::wrap(
      detail::operationNode<ScalarOf<X>>(detail::Gather{axis}, WEFT_NODE(x), detail::indexNode(WEFT_NODE(indices))));
}

/// The last axis of `indices` holds coordinates along the first Depth axes of `x`, by default all of them.
template <int Depth = Dynamic, TensorLike X, TensorLike Indices>
auto gatherNd(X&& x, Indices&& indices) {
  return detail::wrap(
      detail::operationNode<ScalarOf<X>>(detail::GatherNd < Depth == Dynamic ? detail::NodeOf<X>::kRank : Depth > {},
                                         WEFT_NODE(x), detail::indexNode(WEFT_NODE(indices))));
}

/// Each line of `x` along an axis, read at its own indices.
template <TensorLike X, TensorLike Indices>
auto takeAlongAxis(X&& x, Indices&& indices, Index axis) {
  axis = detail::axisIn<X>(axis);
  return detail::wrap(detail::operationNode<ScalarOf<X>>(detail::TakeAlongAxis{axis}, WEFT_NODE(x),
                                                         detail::indexNode(WEFT_NODE(indices))));
}

}  // namespace weft
