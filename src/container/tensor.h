#pragma once

#include "dense_elements.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// The source may read the tensor, which therefore keeps its old elements and extents until the end.
template <int Layout, class T, class IndexType, int Rank, Node Source>
WEFT_INLINE void storeResizing(HostArray<T>& elements, DSizes<IndexType, Rank>& dimensions, const Source& source) {
  const auto extents = source.shape().extents;
  if constexpr (sizeof(IndexType) < sizeof(Index)) checkExtents<IndexType>("assign", extents);
  const bool fits = product(extents) == elements.size();
  HostArray<T> fresh(fits ? 0 : product(extents));
  Assigner<DefaultDevice>::store({}, denseNode<Layout, true>(fits ? elements.data() : fresh.data(), extents), source);
  if (!fits) elements = std::move(fresh);
  dimensions = extents;
}

/// For flat sources only: the others gain from being planned where their axes are known.
template <int Layout, class T, class IndexType, int Rank, Node Source>
WEFT_OUTLINE void storeResizingOutlined(HostArray<T>& elements, DSizes<IndexType, Rank>& dimensions, Source source) {
  storeResizing<Layout>(elements, dimensions, source);
}

}  // namespace WEFT_ABI
}  // namespace weft::detail

namespace weft {

template <class T, int Rank, int Options, class IndexType>
struct detail::Traits<Tensor<T, Rank, Options, IndexType>> : TraitsOf<T, Rank, Options, IndexType> {
  static constexpr Holding kHolding = Holding::Heap;
};

/// Owns dense host memory. New numbers are uninitialised.
template <class T, int Rank, int StorageOptions, class IndexType>
class Tensor
    : public detail::sealed::DenseElements<Tensor<T, Rank, StorageOptions, IndexType>,
                                           detail::sealed::OwnerBase<Tensor<T, Rank, StorageOptions, IndexType>>> {
 public:
  WEFT_TENSOR_TYPES(Tensor);
  using Self = Tensor;
  using Dimensions = DSizes<IndexType, Rank>;
  static constexpr int Options = StorageOptions;

  Tensor() : elements_(Rank == 0 ? 1 : 0) {}

  template <detail::IndexLike... I>
    requires(sizeof...(I) > 0)
  Tensor(I... extents) {
    resize(extents...);
  }

  template <detail::IndexArray A>
    requires(!TensorLike<A>)
  explicit Tensor(const A& extents) {
    resize(extents);
  }

  WEFT_INLINE Tensor(const Tensor& other) : Tensor() { initialise(detail::nodeOf(other)); }
  Tensor(Tensor&& other) noexcept(Rank > 0) : Tensor() { swap(other); }

  template <TensorLike Source>
    requires(!std::is_same_v<std::remove_cvref_t<Source>, Tensor>)
  WEFT_INLINE Tensor(Source&& source) : Tensor() {
    initialise(detail::nodeOf(std::forward<Source>(source)));
  }

  WEFT_INLINE Tensor& operator=(const Tensor& other) { return assignNode(detail::nodeOf(other)); }
  Tensor& operator=(Tensor&& other) noexcept {
    swap(other);
    return *this;
  }
  template <TensorLike Source>
  WEFT_INLINE Tensor& operator=(Source&& source) {
    return assignNode(detail::nodeOf(std::forward<Source>(source)));
  }
  /// `t = 3` would otherwise build a tensor of three elements. Use setConstant.
  template <detail::Number Value>
  Tensor& operator=(Value) = delete;

  EIGEN_DEVICE_FUNC T* data() { return elements_.data(); }
  EIGEN_DEVICE_FUNC const T* data() const { return elements_.data(); }
  EIGEN_DEVICE_FUNC const Dimensions& dimensions() const { return dimensions_; }

  /// The elements survive only if their number stays the same.
  void resize(const detail::PerAxis<Rank>& extents) {
    detail::checkExtents<IndexType>("resize", extents.values);
    const Eigen::Index count = detail::product(extents.values);
    if (count != elements_.size()) elements_ = detail::HostArray<T>(count);
    dimensions_ = extents.values;
  }
  template <detail::IndexLike... I>
  void resize(I... extents) {
    resize(detail::PerAxis<Rank>(extents...));
  }

  void swap(Tensor& other) noexcept {
    std::swap(elements_, other.elements_);
    std::swap(dimensions_, other.dimensions_);
  }
  friend void swap(Tensor& a, Tensor& b) noexcept { a.swap(b); }

 private:
  friend detail::NodeAccess;

  /// Another tensor over the same elements, which it does not own.
  std::shared_ptr<Tensor> borrowed() const {
    std::shared_ptr<Tensor> alias(new Tensor, [](Tensor* done) {
      done->elements_.giveBack();
      delete done;
    });
    alias->elements_.borrow(elements_);
    alias->dimensions_ = dimensions_;
    return alias;
  }

  template <detail::Node Source>
  WEFT_INLINE void initialise(Source given) {
    detail::storeResizing<Layout>(elements_, dimensions_, detail::storableNode<T, Rank>(std::move(given)));
  }

  template <detail::Node Source>
  WEFT_INLINE Tensor& assignNode(Source given) {
    auto source = detail::storableNode<T, Rank>(std::move(given));
    auto destination = detail::denseNode<Layout, true>(data(), detail::toIndices<Rank>(dimensions_));
    if constexpr (!detail::kTakesDensePath<decltype(destination), decltype(source)>) {
      detail::storeResizing<Layout>(elements_, dimensions_, source);
    } else if (!detail::trySameShape(destination, source)) {
      detail::storeResizingOutlined<Layout>(elements_, dimensions_, std::move(source));
    }
    return *this;
  }

  detail::HostArray<T> elements_;
  Dimensions dimensions_;
};

}  // namespace weft
