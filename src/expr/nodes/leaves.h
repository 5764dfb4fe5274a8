// The nodes at the ends of a tree: memory, constants and positions.
#pragma once

#include "../../core/address_range.h"
#include "../../core/arguments.h"
#include "../node.h"

namespace weft::detail {

/// Holds a container by value, with the syntax of a pointer to it.
template <class Container>
struct ByValue {
  EIGEN_DEVICE_FUNC const Container& operator*() const { return container; }
  EIGEN_DEVICE_FUNC const Container* operator->() const { return &container; }
  Container container;
};

template <class Container>
inline constexpr bool kIsGpuTensor = false;
template <class T, int Rank, int Layout>
inline constexpr bool kIsGpuTensor<GpuTensor<T, Rank, Layout>> = true;

/// Such a container has a `device()`, on whose stream its elements are ordered.
template <class Container>
inline constexpr bool kIsOnGpu = kIsGpuTensor<Container>;

/// Reaches what keeps the memory of another library's tensor alive. It is null for a borrowed one.
struct ForeignOwner {
  static auto of(const auto& container) { return container.owner_; }
};

/// Two containers that own their elements have the same memory or none in common.
template <class Container>
inline constexpr bool kOwnsElements = false;
template <class T, int Rank, int Options, class IndexType>
inline constexpr bool kOwnsElements<Tensor<T, Rank, Options, IndexType>> = true;
template <class T, class Dimensions, int Options, class IndexType>
inline constexpr bool kOwnsElements<TensorFixedSize<T, Dimensions, Options, IndexType>> = true;

/// The number of elements if the type shows it, or else -1.
template <class Container>
constexpr Index fixedSizeOf() {
  if constexpr (requires { Container::Dimensions::total_size; }) {
    return Container::Dimensions::total_size;
  } else {
    return Container::NumDimensions == 0 ? 1 : -1;
  }
}

/// The elements of a container. `Holder` is a pointer, a shared_ptr or a ByValue.
template <class Container, class Holder>
struct MemoryNode : Leaf<NodeKind::Memory, std::remove_const_t<typename Container::Scalar>, Container::NumDimensions,
                         Container::Layout, typename Container::Index> {
  static constexpr int kRank = Container::NumDimensions;
  static constexpr bool kIsDense = !requires(const Container& container) { container.strides(); };
  static constexpr bool kWritable = !std::is_const_v<std::remove_pointer_t<decltype(std::declval<Holder>()->data())>>;
  static constexpr bool kMayTranspose = !kIsDense;
  static constexpr bool kOnGpu = kIsOnGpu<Container>;
  static constexpr bool kIsOwner = kOwnsElements<Container>;
  static constexpr Index kFixedSize = fixedSizeOf<Container>();

  WEFT_MAY_CALL_HOST
  EIGEN_DEVICE_FUNC explicit MemoryNode(Holder given) : holder(std::move(given)) {}

  EIGEN_DEVICE_FUNC Shape<kRank> shape() const { return {toIndices<kRank>(holder->dimensions())}; }
  EIGEN_DEVICE_FUNC auto* data() const { return holder->data(); }
  EIGEN_DEVICE_FUNC Extents<kRank> strides() const { return toIndices<kRank>(holder->strides()); }
  const auto& owner() const { return holder->device(); }

  EIGEN_DEVICE_FUNC auto& ref(const Coords<kRank>& coords) const {
    if constexpr (kIsDense) {
      return data()[flatten<Container::Layout>(coords, shape().extents)];
    } else {
      Index offset = 0;
      for (int axis = 0; axis < kRank; ++axis) offset += coords[axis] * holder->strides()[axis];
      return data()[offset];
    }
  }
  EIGEN_DEVICE_FUNC auto at(const Coords<kRank>& coords) const { return ref(coords); }

  /// From the lowest element to the end of the highest.
  EIGEN_DEVICE_FUNC AddressRange range() const {
    constexpr Index kSize = sizeof(*data());
    const Extents<kRank> extents = shape().extents;
    AddressRange whole = AddressRange::of(data(), kSize * (kIsDense || product(extents) == 0 ? product(extents) : 1));
    if constexpr (!kIsDense) {
      for (int axis = 0; axis < kRank && product(extents) != 0; ++axis)
        (strides()[axis] < 0 ? whole.begin : whole.end) += (extents[axis] - 1) * strides()[axis] * kSize;
    }
    return whole;
  }

  Holder holder;
};

/// Dense memory that the library itself points at, such as a destination that is about to be resized.
template <class T, int Rank, int MemoryLayout, bool IsOwned>
struct DenseMemory {
  using Scalar = T;
  using Index = weft::Index;
  static constexpr int NumDimensions = Rank;
  static constexpr int Layout = MemoryLayout;

  EIGEN_DEVICE_FUNC T* data() const { return pointer; }
  EIGEN_DEVICE_FUNC const Extents<Rank>& dimensions() const { return extents; }

  T* pointer;
  Extents<Rank> extents;
};

template <class T, int Rank, int Layout>
inline constexpr bool kOwnsElements<DenseMemory<T, Rank, Layout, true>> = true;

template <int Layout, bool IsOwned = false, class T, std::size_t Rank>
EIGEN_DEVICE_FUNC auto denseNode(T* data, const std::array<Index, Rank>& extents) {
  using Memory = DenseMemory<T, Rank, Layout, IsOwned>;
  return MemoryNode<Memory, ByValue<Memory>>(ByValue<Memory>{{data, extents}});
}

/// The number in `x * 2`.
template <class T>
struct ScalarNode : Leaf<NodeKind::Constant, T, 0, ColMajor, Index> {
  static constexpr bool kIsBareScalar = true;

  EIGEN_DEVICE_FUNC explicit ScalarNode(T given) : value(std::move(given)) {}
  EIGEN_DEVICE_FUNC Shape<0> shape() const { return {}; }
  EIGEN_DEVICE_FUNC T at(const Coords<0>&) const { return value; }

  T value;
};

/// One value in the shape of `Like`, whose elements are not read.
template <Node Like>
struct ConstantNode : Branch<NodeKind::Constant, typename Like::Scalar, Like::kRank, Like> {
  static constexpr bool kMayStretch = Like::kMayStretch;
  static constexpr bool kHasAt = true;

  EIGEN_DEVICE_FUNC ConstantNode(Like like, typename Like::Scalar given)
      : ConstantNode::Branch(std::move(like)), value(std::move(given)) {}
  EIGEN_DEVICE_FUNC Shape<Like::kRank> shape() const { return this->first().shape(); }
  EIGEN_DEVICE_FUNC auto at(const Coords<Like::kRank>&) const { return value; }

  typename Like::Scalar value;
};

/// Each element's coordinate along an axis of `Like`, or its flat index. Generators and argmax are built on it, which
/// is why they see logical positions whatever views are applied later.
template <Node Like>
struct PositionNode : Branch<NodeKind::Position, Index, Like::kRank, Like> {
  static constexpr Index kFlat = -1;
  static constexpr bool kMayStretch = Like::kMayStretch;
  static constexpr bool kHasAt = true;

  EIGEN_DEVICE_FUNC explicit PositionNode(Like like, Index along = kFlat)
      : PositionNode::Branch(std::move(like)), axis(along) {}
  EIGEN_DEVICE_FUNC Shape<Like::kRank> shape() const { return this->first().shape(); }

  EIGEN_DEVICE_FUNC Index at(Coords<Like::kRank> coords) const {
    const Shape<Like::kRank> own = shape();
    Index position = 0;
    for (int i = 0; i < Like::kRank; ++i) {
      if (contains(own.stretchy, i)) coords[i] = 0;
      if (i == axis) position = coords[i];
    }
    return axis == kFlat ? flatten<Like::kLayout>(coords, own.extents) : position;
  }

  Index axis;
};

}  // namespace weft::detail
