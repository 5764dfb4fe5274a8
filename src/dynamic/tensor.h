// Tensors that own their elements, and whose rank is chosen at run time.
#pragma once

#include "../ops/explain.h"
#include "../ops/transfer.h"
#include "product.h"

namespace weft {

/// Dense and column-major. `Vector` holds the elements; programs use the aliases below.
///
/// An expression shares the elements of its tensors, and so outlives them. It sees what is assigned later, until a
/// tensor gets other extents, and with them other elements.
template <class Vector>
class BasicDynamicTensor : public detail::sealed::DynamicBase<BasicDynamicTensor<Vector>, typename Vector::Scalar> {
  using Base = detail::sealed::DynamicBase<BasicDynamicTensor, typename Vector::Scalar>;
  using T = typename Vector::Scalar;
  static constexpr bool kOnGpu = detail::kIsGpuTensor<Vector>;
  using Home = std::conditional_t<kOnGpu, GpuDevice, DefaultDevice>;

  template <class X>
  static constexpr bool kIsSource =
      (DynamicLike<X> || TensorLike<X>) && !std::is_same_v<std::remove_cvref_t<X>, BasicDynamicTensor>;

 public:
  /// The extents are {0}.
  BasicDynamicTensor()
    requires(!kOnGpu)
      : BasicDynamicTensor(Home(), {0}) {}
  explicit BasicDynamicTensor(const detail::RuntimeIndices& extents)
    requires(!kOnGpu)
      : BasicDynamicTensor(Home(), extents) {}
  explicit BasicDynamicTensor(const Home& device)
    requires kOnGpu
      : BasicDynamicTensor(device, {0}) {}

  /// New numbers are uninitialised.
  BasicDynamicTensor(const Home& device, const detail::RuntimeIndices& extents)
      : extents_(extents.values),
        elements_(std::make_shared<Vector>(
            detail::tensorOn<T, ColMajor>(device, detail::Extents<1>{detail::checkedSize("resize", extents_)}))) {}

  /// Evaluates a tensor or an expression of any rank. On a GPU, that is on the device of its leftmost tensor.
  template <class Source>
    requires kIsSource<Source>
  WEFT_INLINE BasicDynamicTensor(const Source& source)
      : BasicDynamicTensor(homeOf(dynamic(source)), dynamic(source).dimensions()) {
    flat() = dynamic(source).flat();
  }

  /// Uploads a host tensor or expression, or evaluates one that is already on a GPU.
  template <class Source>
    requires kOnGpu && (DynamicLike<Source> || TensorLike<Source>)
  WEFT_INLINE BasicDynamicTensor(const Home& device, const Source& source)
      : extents_(dynamic(source).dimensions()), elements_(std::make_shared<Vector>(device, dynamic(source).flat())) {}

  WEFT_INLINE BasicDynamicTensor(const BasicDynamicTensor& other)
      : extents_(other.extents_), elements_(std::make_shared<Vector>(*other.elements_)) {}
  BasicDynamicTensor(BasicDynamicTensor&& other) noexcept : BasicDynamicTensor(homeOf(other), {0}) { swap(other); }

  WEFT_INLINE BasicDynamicTensor& operator=(const BasicDynamicTensor& other) { return assign(other); }
  BasicDynamicTensor& operator=(BasicDynamicTensor&& other) noexcept {
    swap(other);
    return *this;
  }
  template <class Source>
    requires kIsSource<Source>
  WEFT_INLINE BasicDynamicTensor& operator=(const Source& source) {
    return assign(dynamic(source));
  }

  const std::vector<Index>& dimensions() const { return extents_; }
  T* data() { return elements_->data(); }
  const T* data() const { return elements_->data(); }

  /// The elements in column-major order, as an expression of rank 1.
  auto flat() { return detail::wrap(detail::MemoryNode<Vector, std::shared_ptr<Vector>>(elements_)); }
  auto flat() const { return detail::wrap(detail::MemoryNode<Vector, std::shared_ptr<const Vector>>(elements_)); }

  T& operator()(const detail::RuntimeIndices& coords) { return data()[offsetOf(coords)]; }
  const T& operator()(const detail::RuntimeIndices& coords) const { return data()[offsetOf(coords)]; }
  template <std::integral... I>
  T& operator()(I... coords) {
    return data()[offsetOf({coords...})];
  }
  template <std::integral... I>
  const T& operator()(I... coords) const {
    return data()[offsetOf({coords...})];
  }

  using Base::device;
  const Home& device() const
    requires kOnGpu
  {
    return elements_->device();
  }

  /// Waits for the device.
  auto toHost() const
    requires kOnGpu
  {
    return BasicDynamicTensor<Tensor<T, 1>>(extents_, elements_->toHost());
  }

  void swap(BasicDynamicTensor& other) noexcept {
    extents_.swap(other.extents_);
    elements_.swap(other.elements_);
  }
  friend void swap(BasicDynamicTensor& a, BasicDynamicTensor& b) noexcept { a.swap(b); }

 private:
  template <class>
  friend class BasicDynamicTensor;

  BasicDynamicTensor(std::vector<Index> extents, Vector&& elements)
      : extents_(std::move(extents)), elements_(std::make_shared<Vector>(std::move(elements))) {}

  template <class Source>
  static decltype(auto) dynamic(const Source& source) {
    if constexpr (DynamicLike<Source>) {
      return source;
    } else {
      return weft::asDynamic(source);
    }
  }

  template <DynamicLike Source>
  static Home homeOf([[maybe_unused]] const Source& source) {
    if constexpr (kOnGpu) {
      static_assert(detail::NodeOf<decltype(source.flat())>::kOnGpu,
                    "weft: to upload a host tensor, give the device first");
      return detail::homeOf(source.flat());
    } else {
      return {};
    }
  }

  template <DynamicLike Source>
  WEFT_INLINE BasicDynamicTensor& assign(const Source& source) {
    std::optional<BasicDynamicTensor> fresh;
    if (source.dimensions() != extents_) fresh.emplace(homeOf(*this), source.dimensions());
    (fresh ? *fresh : *this).flat() = source.flat();
    if (fresh) swap(*fresh);
    return *this;
  }

  Index offsetOf(const detail::RuntimeIndices& given) const {
    static_assert(!kOnGpu, "weft: the host cannot reach an element on a GPU; use toHost()");
    const detail::IndexSpan coords = given.forAxesOf("operator()", extents_);
    Index offset = 0;
    for (Index axis = this->rank() - 1; axis >= 0; --axis) {
      if (coords[axis] < 0 || coords[axis] >= extents_[axis])
        detail::fail("operator(): ", coords, " is outside ", detail::IndexSpan(extents_));
      offset = offset * extents_[axis] + coords[axis];
    }
    return offset;
  }

  std::vector<Index> extents_;
  std::shared_ptr<Vector> elements_;
};

template <class T>
using DynamicTensor = BasicDynamicTensor<Tensor<T, 1>>;
template <class T>
using DynamicGpuTensor = BasicDynamicTensor<GpuTensor<T, 1>>;
template <AnyDevice Device, class T>
using DynamicTensorOn = BasicDynamicTensor<TensorOn<Device, T, 1>>;

namespace detail {

/// An uninitialised dynamic tensor in a device's memory.
template <class T, AnyDevice Device>
DynamicTensorOn<Device, T> dynamicTensorOn([[maybe_unused]] const Device& device, const IndexVector& extents) {
  if constexpr (BackendOf<Device>::type::kIsGpu) {
    return {device, extents};
  } else {
    return DynamicTensor<T>(extents);
  }
}

}  // namespace detail

inline namespace WEFT_PUBLIC_ABI {

template <AnyDevice Device, DynamicLike Source>
auto evaluate(const Device& device, const Source& source) {
  auto result = detail::dynamicTensorOn<typename Source::Scalar>(device, source.dimensions());
  result.device(device) = source;
  return result;
}

template <DynamicLike Source>
auto evaluate(const Source& source) {
  return weft::evaluate(detail::homeOf(source.flat()), source);
}

template <AnyDevice Device, DynamicLike Source>
auto toDevice(const Device& device, const Source& source) {
  if constexpr (detail::BackendOf<Device>::type::kIsGpu) {
    return DynamicGpuTensor<typename Source::Scalar>(device, source);
  } else {
    return weft::evaluate(device, source);
  }
}

template <AnyDevice Device, DynamicLike Source>
auto toHost(const Device& device, const Source& source) {
  if constexpr (detail::BackendOf<Device>::type::kIsGpu) {
    return weft::evaluate(device, source).toHost();
  } else {
    return weft::evaluate(device, source);
  }
}

template <class Device, DynamicLike Destination, DynamicLike Source>
Plan explain(const Device& device, Destination&& destination, const Source& source) {
  return weft::explain(device, destination.flat(), detail::assignedOperand(destination.dimensions(), source));
}

}  // namespace WEFT_PUBLIC_ABI
}  // namespace weft
