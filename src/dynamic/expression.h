// Lazy expressions whose rank is chosen at run time. Each is an ordinary expression of rank 1, and a list of extents.
#pragma once

#include "../ops/operands.h"
#include "axis_map.h"

namespace weft {
namespace detail::sealed {

template <class Derived, class T>
class DynamicBase;
template <class Flat>
class DynamicExpression;

}  // namespace detail::sealed

/// A tensor or an expression whose rank is chosen at run time, with any qualifiers.
template <class X>
concept DynamicLike =
    std::derived_from<std::remove_cvref_t<X>,
                      detail::sealed::DynamicBase<std::remove_cvref_t<X>, typename std::remove_cvref_t<X>::Scalar>>;

namespace detail {

template <TensorLike Flat>
sealed::DynamicExpression<Flat> dynamicOf(IndexVector extents, Flat flat) {
  return {std::move(extents), std::move(flat)};
}

template <MapKind Kind, DynamicLike X>
auto mapped(X& x, AxisMap map) {
  IndexVector extents = map.out;
  return dynamicOf(std::move(extents), wrap(ViewNode(MappedAxes<Kind>(std::move(map)), nodeOf(x.flat()))));
}

/// A dynamic tensor, a scalar, or a tensor of the fixed rank 0.
template <class X, class T>
concept DynamicOperandFor = DynamicLike<X> || OperandFor<X, T>;

template <class A, class B>
concept DynamicOperands = (DynamicLike<A> && DynamicOperandFor<B, typename std::remove_cvref_t<A>::Scalar>) ||
                          (DynamicLike<B> && DynamicOperandFor<A, typename std::remove_cvref_t<B>::Scalar>);

template <class X>
decltype(auto) flatOperand(X&& x) {
  if constexpr (DynamicLike<X>) {
    return std::as_const(x).flat();
  } else {
    if constexpr (TensorLike<X>)
      static_assert(NodeOf<X>::kRank == 0,
                    "weft: beside a dynamic tensor, one of a fixed rank above 0 needs asDynamic()");
    return std::forward<X>(x);
  }
}

/// Element-wise work, which `build` does on the flat forms of the operands.
template <class Build, class... Operands>
auto zipped(const char* operation, const Build& build, Operands&&... operands) {
  const IndexVector* extents = nullptr;
  const auto check = [&]<class X>([[maybe_unused]] const X& operand) {
    if constexpr (DynamicLike<X>) {
      if (extents != nullptr && *extents != operand.dimensions())
        fail(operation, ": operands ", IndexSpan(*extents), " and ", IndexSpan(operand.dimensions()), " differ");
      extents = &operand.dimensions();
    }
  };
  (check(operands), ...);
  return dynamicOf(*extents, build(flatOperand(std::forward<Operands>(operands))...));
}

/// See product.h.
template <DynamicLike A, DynamicLike B>
auto labelledProduct(const char* operation, const A& a, IndexSpan aLabels, const B& b, IndexSpan bLabels,
                     IndexSpan output);

inline void checkSameExtents(const IndexVector& to, const IndexVector& from) {
  if (to == from) return;
  fail("assign: the destination is ", IndexSpan(to), " but the expression is ", IndexSpan(from),
       "; only plain assignment to a DynamicTensor or a DynamicGpuTensor resizes it");
}

}  // namespace detail

/// A view of any tensor or expression, with the same indices, whose rank is a value.
template <TensorLike X>
auto asDynamic(X&& x) {
  auto node = WEFT_NODE(x);
  using N = decltype(node);
  const auto extents = node.shape().extents;
  const detail::Extents<1> size{detail::product(extents)};
  if constexpr (N::kLayout == ColMajor) {
    return detail::dynamicOf({extents.begin(), extents.end()}, detail::wrap(std::move(node)).reshape(size));
  } else {
    auto reversed = detail::iota<N::kRank>();
    std::reverse(reversed.begin(), reversed.end());
    return detail::dynamicOf({extents.begin(), extents.end()},
                             detail::wrap(std::move(node)).shuffle(reversed).swap_layout().reshape(size));
  }
}

namespace detail {

/// What may stand on the right of an assignment, as a flat expression that fits these extents.
template <class X>
decltype(auto) assignedOperand(const IndexVector& extents, X&& x) {
  if constexpr (DynamicLike<X>) {
    checkSameExtents(extents, x.dimensions());
    return std::as_const(x).flat();
  } else {
    return assignedOperand(extents, weft::asDynamic(std::forward<X>(x)));
  }
}

/// The same for `+=` and its kin, which take a scalar too.
template <class X>
decltype(auto) updatingOperand(const IndexVector& extents, X&& x) {
  if constexpr (DynamicLike<X>) checkSameExtents(extents, x.dimensions());
  return flatOperand(std::forward<X>(x));
}

namespace sealed {

#define WEFT_DYNAMIC_UPDATE(Self, op, extents, target)              \
  template <DynamicOperandFor<T> Other>                             \
  WEFT_INLINE Self& operator op(Other && other) {                   \
    target op updatingOperand(extents, std::forward<Other>(other)); \
    return static_cast<Self&>(*this);                               \
  }
#define WEFT_DYNAMIC_UPDATES(Self, extents, target) \
  WEFT_DYNAMIC_UPDATE(Self, +=, extents, target)    \
  WEFT_DYNAMIC_UPDATE(Self, -=, extents, target)    \
  WEFT_DYNAMIC_UPDATE(Self, *=, extents, target)    \
  WEFT_DYNAMIC_UPDATE(Self, /=, extents, target)

/// What `.device(d)` returns.
template <class Flat, class Device>
class DynamicAssignment {
  using T = ScalarOf<Flat>;

 public:
  DynamicAssignment(IndexVector extents, Flat flat, const Device& device)
      : extents_(std::move(extents)), flat_(std::move(flat)), device_(device) {}
  DynamicAssignment(const DynamicAssignment&) = default;
  DynamicAssignment& operator=(const DynamicAssignment&) = delete;

  template <class Source>
    requires DynamicLike<Source> || TensorLike<Source>
  WEFT_INLINE DynamicAssignment& operator=(Source&& source) {
    flat_.device(device_) = assignedOperand(extents_, std::forward<Source>(source));
    return *this;
  }
  WEFT_DYNAMIC_UPDATES(DynamicAssignment, extents_, flat_.device(device_))

 private:
  IndexVector extents_;
  Flat flat_;
  const Device& device_;
};

/// `Derived` has `dimensions()`, and `flat()`: its elements in column-major order, as an expression of rank 1.
template <class Derived, class T>
class DynamicBase {
 public:
  using Scalar = T;

  Index rank() const { return std::ssize(shape()); }
  Index size() const { return product(shape()); }
  Index dimension(Index axis) const { return shape()[checkedAxis("dimension", axis, shape())]; }

  /// The value of a rank-0 expression. On a GPU, waits for its device.
  WEFT_INLINE T item() const { return as<0>().item(); }

#define WEFT_REF const
#include "views.inc"
#undef WEFT_REF
#define WEFT_REF
#include "views.inc"
#undef WEFT_REF

  auto broadcastTo(const RuntimeIndices& extents) const {
    return mapped<MapKind::Repeating>(derived(), AxisMap::broadcastTo(shape(), extents));
  }

  auto broadcast(const RuntimeIndices& copies) const {
    IndexVector extents = copies.forAxesOf("broadcast", shape());
    const auto tiles = mapped<MapKind::Repeating>(derived(), AxisMap::tile(shape(), extents));
    for (Index axis = 0; axis < rank(); ++axis) extents[axis] *= shape()[axis];
    return dynamicOf(std::move(extents), tiles.flat());
  }

  template <DynamicLike Other>
  auto concatenate(const Other& other, Index givenAxis) const {
    const Index axis = checkedAxis("concatenate", givenAxis, shape());
    IndexVector extents = derived().dimensions();
    if (other.rank() == rank()) extents[axis] = other.dimension(axis);
    if (extents != other.dimensions())
      fail("concatenate: ", shape(), " and ", IndexSpan(other.dimensions()), " differ along another axis than ", axis);
    extents[axis] += shape()[axis];
    return reshaped(std::move(extents), around(derived(), axis).concatenate(around(other, axis), 1));
  }

  // Element-wise.

#define WEFT_UNARY(name, Functor) \
  auto name() const { return dynamicOf(derived().dimensions(), wrap(mapNode<Functor>(nodeOf(derived().flat())))); }
#define WEFT_MEMBER(name, ...)                                               \
  auto name(Others&&... others) const {                                      \
    const auto build = [](auto&& self, auto&&... rest) {                     \
      return self.__VA_ARGS__(std::forward<decltype(rest)>(rest)...);        \
    };                                                                       \
    return zipped(#name, build, derived(), std::forward<Others>(others)...); \
  }
#define WEFT_BINARY(name, Functor)          \
  template <DynamicOperandFor<T>... Others> \
  WEFT_MEMBER(name, name)
#include "../expr/functions.inc"
  WEFT_BINARY(pow, )
  WEFT_BINARY(clip, )
  WEFT_BINARY(constant, )
  template <int NanMode = PropagateFast, DynamicOperandFor<T>... Others>
  WEFT_MEMBER(cwiseMax, template cwiseMax<NanMode>)
  template <int NanMode = PropagateFast, DynamicOperandFor<T>... Others>
  WEFT_MEMBER(cwiseMin, template cwiseMin<NanMode>)
  template <class... Others>
  WEFT_MEMBER(select, select)
  template <class... Others>
  WEFT_MEMBER(unaryExpr, unaryExpr)
  template <class... Others>
  WEFT_MEMBER(binaryExpr, binaryExpr)
  template <class... Others>
  WEFT_MEMBER(random, random)
  template <class To, class... Others>
  WEFT_MEMBER(cast, template cast<To>)
  template <class... Others>
  WEFT_MEMBER(eval, eval)
#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_MEMBER

  // Reductions and scans. One over all axes has the fixed rank 0, and so can stand beside a tensor of any rank.

#define WEFT_REDUCTION(name, TemplateParameter, ...)                                                               \
  template <TemplateParameter>                                                                                     \
  auto name() const {                                                                                              \
    return derived().flat().__VA_ARGS__();                                                                         \
  }                                                                                                                \
  template <TemplateParameter, std::same_as<KeepDims>... Keep>                                                     \
  auto name(const RuntimeAxes& axes, Keep...) const {                                                              \
    return reduced(#name, axes, sizeof...(Keep) != 0, [](const auto& matrix) { return matrix.__VA_ARGS__({0}); }); \
  }
  WEFT_REDUCTION(sum, class = void, sum)
  WEFT_REDUCTION(mean, class = void, mean)
  WEFT_REDUCTION(prod, class = void, prod)
  WEFT_REDUCTION(all, class = void, all)
  WEFT_REDUCTION(any, class = void, any)
  WEFT_REDUCTION(maximum, int NanMode = PropagateFast, template maximum<NanMode>)
  WEFT_REDUCTION(minimum, int NanMode = PropagateFast, template minimum<NanMode>)
#undef WEFT_REDUCTION

  template <class Reducer, std::same_as<KeepDims>... Keep>
  auto reduce(const RuntimeAxes& axes, const Reducer& reducer, Keep...) const {
    return reduced("reduce", axes, sizeof...(Keep) != 0,
                   [&](const auto& matrix) { return matrix.reduce({0}, reducer); });
  }

  auto argmax() const { return derived().flat().argmax(); }
  auto argmin() const { return derived().flat().argmin(); }
  template <std::same_as<KeepDims>... Keep>
  auto argmax(Index axis, Keep...) const {
    return reduced("argmax", axis, sizeof...(Keep) != 0, [](const auto& matrix) { return matrix.argmax(0); });
  }
  template <std::same_as<KeepDims>... Keep>
  auto argmin(Index axis, Keep...) const {
    return reduced("argmin", axis, sizeof...(Keep) != 0, [](const auto& matrix) { return matrix.argmin(0); });
  }

  auto cumsum(Index axis, bool exclusive = false) const {
    return reshaped(derived().dimensions(),
                    around(derived(), checkedAxis("cumsum", axis, shape())).cumsum(1, exclusive));
  }
  auto cumprod(Index axis, bool exclusive = false) const {
    return reshaped(derived().dimensions(),
                    around(derived(), checkedAxis("cumprod", axis, shape())).cumprod(1, exclusive));
  }

  /// Sums over pairs of axes. The result has this tensor's other axes, and then the other's.
  template <DynamicLike Other>
  auto contract(const Other& other, const RuntimePairs& pairs) const {
    const IndexVector left = pairs.first.among("contract", shape());
    const IndexVector right = pairs.second.among("contract", other.dimensions());
    const IndexVector labels = axesFirst({}, rank());
    IndexVector otherLabels;
    for (Index axis = 0; axis < other.rank(); ++axis) otherLabels.push_back(rank() + axis);
    IndexVector output = joined({labels, otherLabels});
    for (std::size_t i = 0; i < left.size(); ++i) {
      if (dimension(left[i]) != other.dimension(right[i]))
        fail("contract: axis ", left[i], " of ", shape(), " and axis ", right[i], " of ", IndexSpan(other.dimensions()),
             " differ");
      std::erase(output, left[i]);
      std::erase(output, std::exchange(otherLabels[right[i]], left[i]));
    }
    return labelledProduct("contract", derived(), labels, other, otherLabels, output);
  }

  // Writing.

  template <class Device>
  auto device(const Device& device) {
    return DynamicAssignment(derived().dimensions(), derived().flat(), device);
  }

  WEFT_DYNAMIC_UPDATES(Derived, derived().dimensions(), derived().flat())

  WEFT_INLINE Derived& setZero() { return setConstant(zero<T>()); }
  template <ScalarFor<T> Value = T>
  WEFT_INLINE Derived& setConstant(const Value& value) {
    derived().flat().setConstant(value);
    return derived();
  }
  template <class Generator = internal::UniformRandomGenerator<T>>
  WEFT_INLINE Derived& setRandom(const Generator& generator = Generator()) {
    derived().flat().setRandom(generator);
    return derived();
  }

 private:
  Derived& derived() { return static_cast<Derived&>(*this); }
  const Derived& derived() const { return static_cast<const Derived&>(*this); }
  IndexSpan shape() const { return derived().dimensions(); }

  /// Rank 3, with one axis in the middle.
  template <DynamicLike X>
  static auto around(const X& x, Index axis) {
    const Grid grid = gridAround(x.dimensions(), ColMajor, axis);
    return x.flat().reshape({grid.inner, grid.length, grid.outer});
  }

  template <TensorLike X>
  static auto reshaped(IndexVector extents, const X& x) {
    return dynamicOf(std::move(extents), x.reshape({x.size()}));
  }

  /// `fold` reduces the columns of a matrix.
  template <class Fold>
  auto reduced(const char* operation, const RuntimeAxes& given, bool keepsDims, const Fold& fold) const {
    IndexVector axes = given.among(operation, shape());
    std::sort(axes.begin(), axes.end());
    const IndexVector order = axesFirst(axes, rank());
    IndexVector extents = picked(shape(), IndexSpan(order).subspan(axes.size()));
    const auto matrix = mapped<MapKind::Part>(derived(), AxisMap::shuffle(shape(), order))
                            .flat()
                            .reshape({product(picked(shape(), axes)), product(extents)});
    for (std::size_t i = 0; keepsDims && i < axes.size(); ++i) extents.insert(extents.begin() + axes[i], 1);
    return dynamicOf(std::move(extents), fold(matrix));
  }
};

#undef WEFT_DYNAMIC_UPDATES
#undef WEFT_DYNAMIC_UPDATE

/// Programs name it with `auto`.
template <class Flat>
class DynamicExpression : public DynamicBase<DynamicExpression<Flat>, ScalarOf<Flat>> {
 public:
  DynamicExpression(IndexVector extents, Flat flat) : extents_(std::move(extents)), flat_(std::move(flat)) {}
  DynamicExpression(const DynamicExpression&) = default;
  DynamicExpression(DynamicExpression&&) = default;

  // Assigning to an expression writes elements; it never rebinds.
  WEFT_INLINE DynamicExpression& operator=(const DynamicExpression& source) {
    return this->operator= <const DynamicExpression&>(source);
  }
  template <class Source>
    requires DynamicLike<Source> || TensorLike<Source>
  WEFT_INLINE DynamicExpression& operator=(Source&& source) {
    flat_ = assignedOperand(extents_, std::forward<Source>(source));
    return *this;
  }

  const IndexVector& dimensions() const { return extents_; }
  Flat flat() const { return flat_; }

 private:
  IndexVector extents_;
  Flat flat_;
};

}  // namespace sealed

}  // namespace detail

#define WEFT_OPERATOR(op, Functor)                                                        \
  template <class A, class B>                                                             \
    requires detail::DynamicOperands<A, B>                                                \
  auto operator op(A&& a, B&& b) {                                                        \
    const auto build = [](auto&& x, auto&& y) {                                           \
      return std::forward<decltype(x)>(x) op std::forward<decltype(y)>(y);                \
    };                                                                                    \
    return detail::zipped("operator" #op, build, std::forward<A>(a), std::forward<B>(b)); \
  }
#include "../expr/operators.inc"
#undef WEFT_OPERATOR

#define WEFT_AS_FREE_FUNCTIONS
#define WEFT_UNARY(name, Functor)                                                                                      \
  template <DynamicLike X>                                                                                             \
  auto name(X&& x) {                                                                                                   \
    return detail::dynamicOf(x.dimensions(),                                                                           \
                             detail::wrap(detail::mapNode<detail::Functor>(detail::nodeOf(std::as_const(x).flat())))); \
  }
#define WEFT_BINARY(name, Functor)                                                   \
  template <class A, class B>                                                        \
    requires detail::DynamicOperands<A, B>                                           \
  auto name(A&& a, B&& b) {                                                          \
    const auto build = [](auto&& x, auto&& y) {                                      \
      return weft::name(std::forward<decltype(x)>(x), std::forward<decltype(y)>(y)); \
    };                                                                               \
    return detail::zipped(#name, build, std::forward<A>(a), std::forward<B>(b));     \
  }
#include "../expr/functions.inc"
WEFT_BINARY(pow, )
WEFT_BINARY(cwiseMax, )
WEFT_BINARY(cwiseMin, )
#undef WEFT_BINARY
#undef WEFT_UNARY
#undef WEFT_AS_FREE_FUNCTIONS

}  // namespace weft
