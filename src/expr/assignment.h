// Assignment as expressions see it. The executor defines what is only declared here.
#pragma once

#include "operand.h"

namespace weft::detail {

inline namespace WEFT_ABI {

// The links from expressions to the executor: see executor/assign.h.

template <class Device>
struct Assigner;

/// Checks both shapes, and that they are equal.
template <Node Destination, Node Source>
EIGEN_DEVICE_FUNC WEFT_INLINE void checkAssignment(const Destination& destination, const Source& source);

}  // namespace WEFT_ABI

template <class T, class Source>
concept StorableIn =
    Stores<T, typename Source::Scalar> ||
    (!std::is_same_v<typename Source::Operand, typename Source::Scalar> && StoresTotalOf<T, typename Source::Operand>);

/// Checks what the types show, and converts the source to the destination's scalar type.
template <class T, int Rank, Node Source>
EIGEN_DEVICE_FUNC auto storableNode(Source source) {
  static_assert(Source::kRank == Rank, "weft: the destination and the expression differ in rank");
  static_assert(StorableIn<T, Source>,
                "weft: the destination's scalar type cannot hold the expression's; use cast<T>()");
  if constexpr (Source::kRank == Rank && StorableIn<T, Source>) {
    return castNode<T>(std::move(source));
  } else {
    return denseNode<ColMajor>(static_cast<const T*>(nullptr), Extents<Rank>{});  // Keeps further errors away.
  }
}

template <std::size_t Rank>
EIGEN_DEVICE_FUNC void checkSameShape(const std::array<Index, Rank>& to, const std::array<Index, Rank>& from) {
  if (!equal(to, from)) {
    fail("assign: the destination is ", to, " but the expression is ", from,
         "; resize the destination first, as only plain assignment to a Tensor or a GpuTensor does so");
  }
}

template <class Device, Node Destination, Node Source>
EIGEN_DEVICE_FUNC WEFT_INLINE void assign(const Device& device, const Destination& destination, Source given) {
  static_assert(Destination::kWritable, "weft: this tensor or view is read-only");
  if constexpr (Destination::kWritable) {
    const auto source = storableNode<typename Destination::Scalar, Destination::kRank>(std::move(given));
    checkAssignment(destination, source);
    Assigner<Device>::store(device, destination, source);
  }
}

/// Where plain `=` runs: on the GpuTensor's own device, or else on the calling thread.
template <Node N>
EIGEN_DEVICE_FUNC decltype(auto) homeDevice(const N& node) {
  if constexpr (N::kOnGpu) {
    return ownerOf(node);
  } else {
    return std::conditional_t<N::kOnGpu, void, DefaultDevice>{};
  }
}

/// The source of `target op= other`. Whatever could be stored in the target may stand on the right, and so may a
/// floating scalar that an integer target holds exactly.
template <template <class> class F, Node N, class X>
EIGEN_DEVICE_FUNC auto updatedNode(N target, X&& other) {
  using T = typename N::Scalar;
  if constexpr (TensorLike<X>) {
    if constexpr (!StorableIn<T, NodeOf<X>>) {
      return mapWith<F>(std::move(target), std::forward<X>(other));
    } else if constexpr (std::is_void_v<CommonScalar<T, ScalarOf<X>>>) {
      return mapNode<F>(std::move(target), castNode<T>(nodeOf(std::forward<X>(other))));
    } else {
      return convertNode<T>(mapWith<F>(std::move(target), std::forward<X>(other)));
    }
  } else if constexpr (std::is_integral_v<T>) {
    return mapWith<F>(std::move(target), scalarAs<T>(nameOf<F<T>>(), other));
  } else {
    return mapWith<F>(std::move(target), std::forward<X>(other));
  }
}

/// `=`, `+=`, `-=`, `*=` and `/=` in terms of `Self::store(node)` and `Self::target()`.
#define WEFT_COMPOUND_ASSIGNMENT(Result, T, op, Functor, target, store)                     \
  template <detail::OperandFor<T> Other>                                                    \
  EIGEN_DEVICE_FUNC WEFT_INLINE Result operator op(Other&& other) {                         \
    return store(detail::updatedNode<detail::Functor>(target, std::forward<Other>(other))); \
  }
#define WEFT_COMPOUND_ASSIGNMENTS(Result, T, target, store)        \
  WEFT_COMPOUND_ASSIGNMENT(Result, T, +=, Add, target, store)      \
  WEFT_COMPOUND_ASSIGNMENT(Result, T, -=, Subtract, target, store) \
  WEFT_COMPOUND_ASSIGNMENT(Result, T, *=, Multiply, target, store) \
  WEFT_COMPOUND_ASSIGNMENT(Result, T, /=, Divide, target, store)

/// What `.device(d)` returns.
template <Node Destination, class Device>
class DeviceAssignment {
 public:
  EIGEN_DEVICE_FUNC DeviceAssignment(Destination destination, Device device)
      : destination_(std::move(destination)), device_(std::forward<Device>(device)) {}
  DeviceAssignment(const DeviceAssignment&) = default;
  DeviceAssignment& operator=(const DeviceAssignment&) = delete;

  template <TensorLike Source>
  EIGEN_DEVICE_FUNC WEFT_INLINE DeviceAssignment& operator=(Source&& source) {
    return store(nodeOf(std::forward<Source>(source)));
  }

  WEFT_COMPOUND_ASSIGNMENTS(DeviceAssignment&, typename Destination::Scalar, destination_, store)

 private:
  template <Node Source>
  EIGEN_DEVICE_FUNC WEFT_INLINE DeviceAssignment& store(Source source) {
    assign(device_, destination_, std::move(source));
    return *this;
  }

  Destination destination_;
  Device device_;
};

/// The "device" of `.device(pool, done)`.
template <class Device, class Done>
struct Asynchronous {
  Device device;
  mutable Done done;  ///< moved into the task
};

}  // namespace weft::detail
