// The base class of every tensor and expression.
#pragma once

#include <initializer_list>

#include "../compat/index_list.h"
#include "../functor/activations.h"
#include "../functor/device_complex.h"
#include "../functor/random.h"
#include "../functor/trigonometry.h"
#include "../functor/user_reducers.h"
#include "assignment.h"
#include "generators.h"
#include "member_helpers.h"
#include "nodes/concatenate.h"
#include "nodes/contraction.h"
#include "nodes/convolve.h"
#include "nodes/custom.h"
#include "nodes/embed.h"
#include "nodes/fft.h"
#include "nodes/output_kernel.h"
#include "nodes/reduce.h"
#include "nodes/roll.h"
#include "nodes/scan.h"
#include "views/broadcast.h"
#include "views/chip.h"
#include "views/diagonal.h"
#include "views/reshape.h"
#include "views/shuffle.h"
#include "views/slice.h"

namespace weft {
namespace detail {

template <class Derived, class Format>
class Formatted;

template <class T, int Depth>
struct NestedListOf : std::type_identity<std::initializer_list<typename NestedListOf<T, Depth - 1>::type>> {};
template <class T>
struct NestedListOf<T, 0> : std::type_identity<T> {};

/// Calls `visit(value)` with `coords` set to its place, after checking that each list fits its axis.
template <int Axis, std::size_t Rank, class List, class Visit>
EIGEN_DEVICE_FUNC void forEachListed(const List& list, const std::array<Index, Rank>& extents,
                                     std::array<Index, Rank>& coords, const Visit& visit) {
  if constexpr (Axis == Rank) {
    visit(list);
  } else {
    if (static_cast<Index>(list.size()) > extents[Axis]) {
      fail("setValues: a list of ", list.size(), " values does not fit axis ", Axis, " of ", extents);
    }
    coords[Axis] = 0;
    for (const auto& entry : list) {
      forEachListed<Axis + 1>(entry, extents, coords, visit);
      ++coords[Axis];
    }
  }
}

}  // namespace detail

#define WEFT_TENSOR_TYPES(Derived)                                             \
  using Scalar = typename detail::Traits<Derived>::Scalar;                     \
  using CoeffReturnType = std::remove_const_t<Scalar>;                         \
  using Index = typename detail::Traits<Derived>::Index;                       \
  static constexpr int NumDimensions = detail::Traits<Derived>::NumDimensions; \
  static constexpr int Layout = detail::Traits<Derived>::Layout

template <class Derived>
class TensorBase<Derived, ReadOnlyAccessors> {
 public:
  WEFT_TENSOR_TYPES(Derived);
  using DimensionPair = IndexPair<Index>;

  EIGEN_DEVICE_FUNC const Derived& derived() const { return static_cast<const Derived&>(*this); }

  EIGEN_DEVICE_FUNC DSizes<Index, NumDimensions> dimensions() const { return extents(); }
  EIGEN_DEVICE_FUNC Index size() const { return static_cast<Index>(detail::product(extents())); }
  EIGEN_DEVICE_FUNC Index dimension(Eigen::Index axis) const {
    const auto all = extents();
    axis = detail::axisFromEnd(axis, NumDimensions);
    detail::checkAxis("dimension", axis, all);
    return static_cast<Index>(all[axis]);
  }

  /// The value of a rank-0 expression. For a GpuTensor, waits for its device.
  EIGEN_DEVICE_FUNC WEFT_INLINE CoeffReturnType item() const {
    static_assert(NumDimensions == 0, "weft: item() needs rank 0");
    const auto node = detail::nodeOf(*this);
    const auto& device = detail::homeDevice(node);
    return detail::Assigner<std::remove_cvref_t<decltype(device)>>::item(device, node);
  }

  template <class Format>
  detail::Formatted<Derived, Format> format(const Format& style) const {
    return {derived(), style};
  }

#define WEFT_SELF detail::nodeOf(*this)
#define WEFT_REF const&
#include "operations.inc"
#include "writable_views.inc"
#undef WEFT_REF

 private:
  EIGEN_DEVICE_FUNC detail::Extents<NumDimensions> extents() const {
    const auto all = detail::nodeOf(*this).shape().extents;
    if constexpr (sizeof(Index) < sizeof(Eigen::Index)) detail::checkExtents<Index>("dimensions", all);
    return all;
  }
};

template <class Derived, int AccessLevel>
class TensorBase : public TensorBase<Derived, ReadOnlyAccessors> {
 public:
  WEFT_TENSOR_TYPES(Derived);

  EIGEN_DEVICE_FUNC Derived& derived() { return static_cast<Derived&>(*this); }
  EIGEN_DEVICE_FUNC const Derived& derived() const { return static_cast<const Derived&>(*this); }

#define WEFT_REF const&
#include "writable_views.inc"
#undef WEFT_REF
#define WEFT_REF &
#include "writable_views.inc"
#undef WEFT_REF
#undef WEFT_SELF

  template <class Device>
  EIGEN_DEVICE_FUNC auto device(const Device& device) {
    return detail::DeviceAssignment<decltype(detail::nodeOf(*this)), const Device&>(detail::nodeOf(*this), device);
  }

  /// Assignment returns at once, and `done` is called from the pool when it has finished.
  template <class Device, class Done>
  auto device(const Device& device, Done done) {
    return detail::DeviceAssignment<decltype(detail::nodeOf(*this)), detail::Asynchronous<Device, Done>>(
        detail::nodeOf(*this), {device, std::move(done)});
  }

  WEFT_COMPOUND_ASSIGNMENTS(Derived&, CoeffReturnType, detail::nodeOf(*this), store)

  EIGEN_DEVICE_FUNC WEFT_INLINE Derived& setZero() { return setConstant(detail::zero<CoeffReturnType>()); }

  template <detail::ScalarFor<CoeffReturnType> Value = CoeffReturnType>
  EIGEN_DEVICE_FUNC WEFT_INLINE Derived& setConstant(const Value& value) {
    return store(detail::ConstantNode(detail::nodeOf(*this), detail::scalarAs<CoeffReturnType>("setConstant", value)));
  }

  template <class Generator = internal::UniformRandomGenerator<CoeffReturnType>>
  EIGEN_DEVICE_FUNC WEFT_INLINE Derived& setRandom(const Generator& generator = Generator()) {
    return store(detail::nullaryNode<true>(detail::nodeOf(*this), generator));
  }

  /// Lists nest by axis. Elements that a short list does not reach keep their values.
  EIGEN_DEVICE_FUNC Derived& setValues(
      const typename detail::NestedListOf<CoeffReturnType, NumDimensions>::type& values) {
    const auto node = detail::nodeOf(*this);
    static_assert(!decltype(node)::kOnGpu, "weft: set the values of a host tensor, and upload it with fromHost()");
    const auto extents = node.shape().extents;
    detail::Coords<NumDimensions> coords{};
    detail::forEachListed<0>(values, extents, coords, [](const CoeffReturnType&) {});
    detail::forEachListed<0>(values, extents, coords, [&](const CoeffReturnType& value) { node.ref(coords) = value; });
    return derived();
  }

 protected:
  template <detail::Node Source>
  EIGEN_DEVICE_FUNC WEFT_INLINE Derived& store(Source source) {
    const auto destination = detail::nodeOf(*this);
    detail::assign(detail::homeDevice(destination), destination, std::move(source));
    return derived();
  }
};

namespace detail {

namespace sealed {

/// A lazy expression. Programs name it with `auto`.
template <class HiddenNode>
class Expression : public TensorBase<Expression<HiddenNode>> {
  using N = typename HiddenNode::type;

 public:
  static constexpr int NumIndices = N::kRank;
  using Dimensions = DSizes<typename N::IndexType, N::kRank>;

  EIGEN_DEVICE_FUNC explicit Expression(N node) : node_(std::move(node)) {}
  Expression(const Expression&) = default;
  Expression(Expression&&) = default;

  // Assigning to an expression writes elements; it never rebinds.
  EIGEN_DEVICE_FUNC WEFT_INLINE Expression& operator=(const Expression& source) {
    return this->operator= <const Expression&>(source);
  }
  template <TensorLike Source>
  EIGEN_DEVICE_FUNC WEFT_INLINE Expression& operator=(Source&& source) {
    assign(homeDevice(node_), node_, nodeOf(std::forward<Source>(source)));
    return *this;
  }

  // Declared for read-only expressions too, so that writing to one fails with a sentence.
  template <class Device>
  EIGEN_DEVICE_FUNC auto device(const Device& device) const {
    return DeviceAssignment<N, const Device&>(node_, device);
  }
  template <class Device, class Done>
  auto device(const Device& device, Done done) const {
    return DeviceAssignment<N, Asynchronous<Device, Done>>(node_, {device, std::move(done)});
  }

 private:
  friend NodeAccess;
  N node_;
};

/// The base of containers that own their elements: an expression built on a temporary one keeps it alive.
template <class Derived>
class OwnerBase : public TensorBase<Derived, WriteAccessors> {
 public:
  WEFT_TENSOR_TYPES(Derived);

#define WEFT_SELF detail::nodeOf(*this)
#define WEFT_REF const&
#include "operations.inc"
#include "writable_views.inc"
#undef WEFT_REF
#define WEFT_REF &
#include "writable_views.inc"
#undef WEFT_REF
#undef WEFT_SELF

#define WEFT_SELF detail::nodeOf(std::move(*this))
#define WEFT_REF &&
#include "operations.inc"
#include "writable_views.inc"
#undef WEFT_REF
#define WEFT_REF const&&
#include "operations.inc"
#include "writable_views.inc"
#undef WEFT_REF
#undef WEFT_SELF
};

}  // namespace sealed

}  // namespace detail
}  // namespace weft
