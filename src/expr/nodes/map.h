// Element-wise work: a functor over any number of children.
#pragma once

#include <algorithm>

#include "../../functor/arithmetic.h"
#include "leaves.h"

namespace weft::detail {

template <class F>
EIGEN_DEVICE_FUNC constexpr const char* nameOf() {
  if constexpr (requires { F::kName; }) {
    return F::kName;
  } else {
    return "binaryExpr";
  }
}

template <int Rank>
EIGEN_DEVICE_FUNC Shape<Rank> stretchToFit(const char* operation, Shape<Rank> shape, Shape<Rank> other) {
  Shape<Rank> joined = shape;
  for (int axis = 0; axis < Rank; ++axis) {
    if (contains(shape.stretchy, axis)) {
      joined.extents[axis] = other.extents[axis];
    } else if (shape.extents[axis] != other.extents[axis] && !contains(other.stretchy, axis)) {
      fail(operation, ": operands ", shape.extents, " and ", other.extents, " differ along axis ", axis);
    }
  }
  joined.stretchy &= other.stretchy;
  if ((shape.stretchy | other.stretchy) != 0) checkExtents(operation, joined.extents);
  return joined;
}

template <class F, class... Args>
using ResultOf = std::remove_cvref_t<decltype(std::declval<F&>()(std::declval<const typename Args::Scalar&>()...))>;

template <class T, Node N>
EIGEN_DEVICE_FUNC auto castNode(N node);

struct ByDefinition {
  template <std::size_t, Node Child>
  EIGEN_DEVICE_FUNC WEFT_INLINE auto childAt(const Child& child, const Coords<Child::kRank>& coords) const {
    return child.at(coords);
  }
};

template <class F, Node... Args>
struct MapNode : Branch<NodeKind::Map, ResultOf<F, Args...>, std::max({Args::kRank...}), Args...> {
  using Functor = F;
  using Scalar = ResultOf<F, Args...>;
  static constexpr int kRank = std::max({Args::kRank...});
  static constexpr bool kMayStretch = (Args::kMayStretch || ...);
  static constexpr unsigned kNeeds = (needsOf<F>() | ... | Args::kNeeds);
  static constexpr bool kIsTotal = std::is_same_v<F, RoundTotal<Scalar>>;
  static constexpr bool kMayTranspose =
      ((Args::kMayTranspose || (Args::kRank > 1 && Args::kLayout != LeftmostTensor<Args...>::kLayout)) || ...);
  static_assert(((Args::kRank == kRank || Args::kRank == 0) && ...),
                "weft: the operands of an element-wise operation must have the same rank, or rank 0");

  EIGEN_DEVICE_FUNC MapNode(F given, Args... args) : MapNode::Branch(std::move(args)...), functor(std::move(given)) {}

  EIGEN_DEVICE_FUNC Shape<kRank> shape() const { return shapeOf(std::index_sequence_for<Args...>{}); }
  EIGEN_DEVICE_FUNC WEFT_INLINE Scalar at(const Coords<kRank>& coords) const {
    ByDefinition reader;
    return valueAt(coords, reader);
  }
  /// `reader.childAt<I>(child, coords)` gives an element of a child.
  template <class Reader>
  EIGEN_DEVICE_FUNC WEFT_INLINE Scalar valueAt(const Coords<kRank>& coords, Reader& reader) const {
    return valueAt(coords, reader, std::index_sequence_for<Args...>{});
  }

  template <Node... Others>
  auto with(Others... others) const {
    return MapNode<F, Others...>(functor, std::move(others)...);
  }
  template <class W>
  EIGEN_DEVICE_FUNC auto widened() const {
    return castNode<W>(this->first());
  }

  F functor;  ///< not [[no_unique_address]], with which nvcc lays a node out differently in a kernel

 private:
  template <std::size_t... I>
  EIGEN_DEVICE_FUNC Shape<kRank> shapeOf(std::index_sequence<I...>) const {
    Shape<kRank> joined;
    bool isFirst = true;
    (join(joined, isFirst, item<I>(this->children).shape()), ...);
    return joined;
  }

  template <int ChildRank>
  EIGEN_DEVICE_FUNC static void join(Shape<kRank>& joined, bool& isFirst, const Shape<ChildRank>& child) {
    if constexpr (ChildRank == kRank) {
      if (isFirst) {
        joined = child;
      } else if ((joined.stretchy | child.stretchy) != 0 || !equal(joined.extents, child.extents)) {
        joined = stretchToFit(nameOf<F>(), joined, child);
      }
      isFirst = false;
    }
  }

  template <std::size_t I, class Reader>
  EIGEN_DEVICE_FUNC auto childAt(const Coords<kRank>& coords, Reader& reader) const {
    if constexpr (ChildOf<MapNode, I>::kRank == kRank) {
      return reader.template childAt<I>(item<I>(this->children), coords);
    } else {
      return reader.template childAt<I>(item<I>(this->children), {});
    }
  }

  template <class Reader, std::size_t... I>
  EIGEN_DEVICE_FUNC WEFT_INLINE Scalar valueAt(const Coords<kRank>& coords, Reader& reader,
                                               std::index_sequence<I...>) const {
    if constexpr (kIsSelect<F>) {
      return isTrue(childAt<0>(coords, reader)) ? childAt<1>(coords, reader) : childAt<2>(coords, reader);
    } else {
      return callOnElement(functor, childAt<I>(coords, reader)...);
    }
  }
};

/// Converts each element as it is, after any rounding to the node's own type.
template <class T, template <class> class Conversion = Cast, Node N>
EIGEN_DEVICE_FUNC auto convertNode(N node) {
  if constexpr (std::is_same_v<T, typename N::Scalar>) {
    return node;
  } else {
    return MapNode(Conversion<T>{}, std::move(node));
  }
}

/// The same, but a reduction, a scan or a product gives its unrounded value.
template <class T, Node N>
EIGEN_DEVICE_FUNC auto castNode(N node) {
  using From = typename N::Scalar;
  if constexpr (N::kIsTotal && !std::is_same_v<T, From>) {
    using Wide = UnroundedScalar<From, T>;
    if constexpr (std::is_same_v<Wide, From>) {
      return convertNode<T>(std::move(node));
    } else {
      return convertNode<T, RoundTotal>(node.template widened<Wide>());
    }
  } else {
    return convertNode<T>(std::move(node));
  }
}

template <template <class> class F, Node N>
EIGEN_DEVICE_FUNC auto mapNode(N node) {
  return MapNode(F<typename N::Scalar>{}, std::move(node));
}

template <Node A, Node B>
constexpr auto commonScalarOf() {
  using Common = CommonScalar<typename A::Scalar, typename B::Scalar>;
  static_assert(!std::is_void_v<Common>, "weft: these scalar types have no common type; use cast<T>()");
  return std::type_identity<std::conditional_t<std::is_void_v<Common>, typename A::Scalar, Common>>{};
}

template <Node A, Node B>
using CommonScalarOf = typename decltype(commonScalarOf<A, B>())::type;

}  // namespace weft::detail
