#pragma once

#include "dense_elements.h"

#if WEFT_HAS_CUDA
namespace weft {

template <class T, int Rank, int Layout>
struct detail::Traits<PinnedTensor<T, Rank, Layout>> : TraitsOf<T, Rank, Layout, Index> {
  static constexpr Holding kHolding = Holding::Heap;
};

/// Owns page-locked host memory, which a GPU copies while other work goes on. New elements are uninitialised.
/// Assignment never resizes it, since pinning is slow.
template <class T, int Rank, int MemoryLayout>
class PinnedTensor
    : public detail::sealed::DenseElements<PinnedTensor<T, Rank, MemoryLayout>,
                                           detail::sealed::OwnerBase<PinnedTensor<T, Rank, MemoryLayout>>> {
  static_assert(std::is_trivially_destructible_v<T>, "weft: pinned elements must be plain data");

 public:
  WEFT_TENSOR_TYPES(PinnedTensor);
  using Dimensions = DSizes<Index, Rank>;

  explicit PinnedTensor(const detail::PerAxis<Rank>& extents = Dimensions{}) : dimensions_(extents.values) {
    detail::checkExtents("PinnedTensor", extents.values);
    const std::size_t bytes = detail::bytesFor(dimensions_.TotalSize(), sizeof(T));
    if (bytes == 0) return;
    const std::string operation = detail::join({"PinnedTensor: pinning ", bytes, " bytes"});
    detail::checkCuda(cudaHostAlloc(&data_, bytes, cudaHostAllocPortable), operation.c_str());
  }
  template <detail::IndexLike... I>
    requires(sizeof...(I) > 0)
  explicit PinnedTensor(I... extents) : PinnedTensor(detail::PerAxis<Rank>(extents...)) {}

  PinnedTensor(const PinnedTensor& other) : PinnedTensor(other.dimensions_) { *this = other; }
  PinnedTensor(PinnedTensor&& other) noexcept(Rank > 0) : PinnedTensor() { *this = std::move(other); }
  ~PinnedTensor() {
    if (data_ != nullptr) detail::warnCuda(cudaFreeHost(data_), "cudaFreeHost");
  }

  PinnedTensor& operator=(const PinnedTensor& other) { return this->store(detail::nodeOf(other)); }
  PinnedTensor& operator=(PinnedTensor&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(dimensions_, other.dimensions_);
    return *this;
  }
  template <TensorLike Source>
  PinnedTensor& operator=(Source&& source) {
    return this->store(detail::nodeOf(std::forward<Source>(source)));
  }

  EIGEN_DEVICE_FUNC T* data() { return data_; }
  EIGEN_DEVICE_FUNC const T* data() const { return data_; }
  EIGEN_DEVICE_FUNC const Dimensions& dimensions() const { return dimensions_; }

 private:
  T* data_ = nullptr;
  Dimensions dimensions_;
};

}  // namespace weft
#endif
