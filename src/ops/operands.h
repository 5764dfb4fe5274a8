// What the free functions share: turning arguments into nodes, and checking them.
#pragma once

#include "../core/support/divisor.h"
#include "../expr/operators.h"
#include "../expr/views/axes.h"
#include "../layout/bundles.h"
#include "evaluate.h"

#define WEFT_NODE(x) detail::nodeOf(std::forward<decltype(x)>(x))

namespace weft::detail {

/// Comes first in options that a braced list of axes must not be mistaken for.
struct ByName {
  explicit ByName() = default;
};

/// Narrow integers are widened.
template <Node N>
auto indexNode(N node) {
  using T = typename N::Scalar;
  static_assert(std::is_integral_v<T> && !std::is_same_v<T, bool>, "weft: indices must be integers");
  return convertNode<std::conditional_t<StoredIndex<T>, T, std::int32_t>>(std::move(node));
}

template <Node N>
constexpr void requireOrdered() {
  static_assert(Ordered<typename N::Scalar>, "weft: this operation needs real numbers of at most 64 bits");
}

template <TensorLike X>
Index axisIn(Index axis) {
  return axisFromEnd(axis, Traits<DerivedOf<X>>::NumDimensions);
}

/// A shape without elements, for positions and constants.
template <class T, int Layout, std::size_t Rank>
auto shapeNode(const char* operation, const std::array<Index, Rank>& extents) {
  checkExtents(operation, extents);
  return denseNode<Layout>(static_cast<const T*>(nullptr), extents);
}

/// `in` with `count` axes from `first` on replaced by `others`.
template <std::size_t Count, std::size_t Rank, std::size_t Others>
Extents<Rank - Count + Others> spliced(const std::array<Index, Rank>& in, Index first,
                                       const std::array<Index, Others>& others) {
  Extents<Rank - Count + Others> out{};
  for (Index i = 0; i < std::ssize(out); ++i) {
    out[i] = i < first ? in[i] : i < first + Index{Others} ? others[i - first] : in[i - Others + Count];
  }
  return out;
}

template <std::size_t Rank>
std::array<Index, Rank> withExtent(std::array<Index, Rank> extents, Index axis, Index extent) {
  extents[axis] = extent;
  return extents;
}

/// Checks that a vector has one element for each along an axis.
template <std::size_t Rank>
void checkAlong(const char* operation, const char* role, const Extents<1>& vector, Index axis,
                const std::array<Index, Rank>& in) {
  checkAxis(operation, axis, in);
  if (vector[0] != in[axis])
    fail(operation, ": there are ", vector[0], " ", role, ", but axis ", axis, " of ", in, " has extent ", in[axis]);
}

inline namespace WEFT_ABI {

/// The kernels of an operation that runs at once, and makes its own results.
template <AnyDevice Device>
class EagerContext : Evaluator<Device>, public OperationContext<Device> {
 public:
  template <Node... Inputs>
  EagerContext(const Device& device, const char* name, const Inputs&... inputs)
      : Evaluator<Device>(device), OperationContext<Device>(*this, name, true) {
    (Evaluator<Device>::admit(inputs), ...);
    Evaluator<Device>::backend().template provide<(kNeedsFaultRecord | ... | Inputs::kNeeds)>();
  }

  /// Runs the remaining steps. Nothing else does.
  void finish() { Evaluator<Device>::tryRun(); }

  /// A result carries any error in the inputs, and in these kernels, to its reader.
  template <TensorLike Owner>
  void writes([[maybe_unused]] Owner& tensor) {
    if constexpr (OperationContext<Device>::kIsGpu) Evaluator<Device>::backend().admitOutput(nodeOf(tensor));
  }

  template <TensorLike Owner>
  Access accessTo(Owner& tensor) {
    writes(tensor);
    Access access;
    setMemoryAccess(access, nodeOf(tensor), this->template elementType<typename Owner::Scalar>());
    return access;
  }
};

}  // namespace WEFT_ABI

/// The device of the first argument's leftmost GpuTensor, or else the calling thread.
template <TensorLike X>
auto homeOf(const X& x) {
  const auto node = nodeOf(x);
  return homeDevice(node);
}

}  // namespace weft::detail
