// Any expression behind one type, with elements computed when they are asked for.
#pragma once

#include <mutex>

#include "snapshot.h"
#include "tensor.h"

namespace weft {
namespace detail {

template <class T, int Rank>
class ErasedElements {
 public:
  virtual ~ErasedElements() = default;
  virtual Extents<Rank> extents() const = 0;
  virtual T at(const Coords<Rank>& coords) const = 0;
  virtual T& ref(const Coords<Rank>& coords) const = 0;
  virtual const T* data() const = 0;
  /// Evaluates everything into dense memory.
  virtual void store(T* dense) const = 0;
  /// Overwrites everything from dense memory.
  virtual void load(const T* dense) const = 0;
  virtual std::shared_ptr<const ErasedElements> detached(Detached& aliases) const = 0;
};

inline namespace WEFT_ABI {

/// The address of a node's elements if they lie densely in memory, in this layout, or else null.
template <int Layout, Node N>
const typename N::Scalar* contiguousData([[maybe_unused]] const N& node) {
  if constexpr (N::kKind == NodeKind::Memory && isFlat<N, N::kRank, Layout>()) {
    return node.data();
  } else if constexpr (kIsViewOfMemory<N>) {
    const auto extents = node.shape().extents;
    if (product(extents) == 0) return nullptr;
    // A view that has no strides plans a copy of itself, which never runs.
    const DefaultDevice device;
    Evaluator<DefaultDevice> evaluator(device);
    const Access own = evaluator.strided(node);
    const bool isDense = evaluator.program().stepCount() == 0 &&
                         isSameMapping(own, MemoryOrder(Layout).accessAt(own.address, own.type, extents));
    return isDense ? pointerAt<const typename N::Scalar>(own.address) : nullptr;
  } else {
    return nullptr;
  }
}

template <Node N, int Layout>
class ElementsOf final : public ErasedElements<typename N::Scalar, N::kRank> {
  using T = typename N::Scalar;

 public:
  explicit ElementsOf(N node) : node_(std::move(node)) {}

  Extents<N::kRank> extents() const override { return node_.shape().extents; }
  T at(const Coords<N::kRank>& coords) const override {
    if constexpr (kIsCached) {
      const std::lock_guard lock(cache_.mutex);
      return nodeOf(current()).at(coords);
    } else {
      return node_.at(coords);
    }
  }
  T& ref(const Coords<N::kRank>& coords) const override {
    if constexpr (N::kWritable) {
      return node_.ref(coords);
    } else {
      failReadOnly();
    }
  }
  const T* data() const override { return contiguousData<Layout>(node_); }
  void store(T* dense) const override {
    if constexpr (kIsCached) {
      const std::lock_guard lock(cache_.mutex);
      assign(DefaultDevice{}, denseNode<Layout>(dense, extents()), nodeOf(current()));
    } else {
      assign(DefaultDevice{}, denseNode<Layout>(dense, extents()), node_);
    }
  }
  std::shared_ptr<const ErasedElements<T, N::kRank>> detached(Detached& aliases) const override {
    return std::make_shared<ElementsOf>(aliases.of(node_));
  }
  void load(const T* dense) const override {
    if constexpr (N::kWritable) {
      assign(DefaultDevice{}, node_, denseNode<Layout>(dense, extents()));
    } else {
      failReadOnly();
    }
  }

 private:
  [[noreturn]] static void failReadOnly() { fail<Error>("TensorRef: the expression that it refers to is read-only"); }

  /// Such elements cannot be computed one by one. All are, whenever what they come from has changed.
  static constexpr bool kIsCached = !N::kHasAt || N::kHasState || kMayRepeatOpaque<N>;

  struct NoCache {};
  struct Cache {
    std::mutex mutex;
    Snapshot inputs;
    Tensor<T, N::kRank, Layout> values;
  };

  const auto& current() const {
    if (!cache_.inputs.matches(node_)) {
      cache_.values = wrap(node_);
      cache_.inputs.take(node_);
    }
    return cache_.values;
  }

  N node_;
  [[no_unique_address]] mutable std::conditional_t<kIsCached, Cache, NoCache> cache_;
};

}  // namespace WEFT_ABI

template <class T, int Rank, int Layout, class IndexType, bool Writable>
struct ErasedNode : Leaf<NodeKind::Computed, T, Rank, Layout, IndexType> {
  static constexpr bool kWritable = Writable;
  static constexpr bool kHidesMemory = true;

  Shape<Rank> shape() const { return {elements ? elements->extents() : failIfRankZero()}; }
  T at(const Coords<Rank>& coords) const { return elements->at(coords); }
  T& ref(const Coords<Rank>& coords) const { return elements->ref(coords); }

  static Extents<Rank> failIfRankZero() {
    if (Rank == 0) fail<Error>("TensorRef: it refers to nothing");
    return {};
  }

  /// The evaluator cannot see what memory is behind the node, so it always goes through a temporary.
  template <class Device>
  friend void compute(Evaluator<Device>& evaluator, const Access& target, const ErasedNode& node) {
    static_assert(!Evaluator<Device>::Backend::kIsGpu, "weft: a TensorRef runs on the CPU; write auto in its place");
    const Access dense = evaluator.temporaryFor(node);
    describe(evaluator.program(), "TensorRef", dense);
    appendCall(
        evaluator.program(), [&node](const Program&, T* data) { node.elements->store(data); },
        pointerAt<T>(dense.address));
    evaluator.program().copy(target, dense);
  }
  template <class Device>
  friend void distribute(Evaluator<Device>& evaluator, const ErasedNode& node, const Access& dense) {
    describe(evaluator.program(), "TensorRef", dense);
    appendCall(
        evaluator.program(), [&node](const Program&, T* data) { node.elements->load(data); },
        pointerAt<T>(dense.address));
  }

  std::shared_ptr<const ErasedElements<T, Rank>> elements;
};

template <class Plain>
struct Traits<TensorRef<Plain>>
    : TraitsOf<std::remove_const_t<typename Traits<std::remove_const_t<Plain>>::Scalar>,
               Traits<std::remove_const_t<Plain>>::NumDimensions, Traits<std::remove_const_t<Plain>>::Layout,
               typename Traits<std::remove_const_t<Plain>>::Index,
               !std::is_const_v<Plain> && Traits<std::remove_const_t<Plain>>::kWritable> {};

}  // namespace detail

/// Assigning to a TensorRef rebinds it.
template <class Plain>
class TensorRef : public TensorBase<TensorRef<Plain>> {
 public:
  WEFT_TENSOR_TYPES(TensorRef);
  using Dimensions = DSizes<Index, NumDimensions>;
  static constexpr int NumIndices = NumDimensions;

  TensorRef() = default;

  template <TensorLike Source>
    requires(!std::is_same_v<std::remove_cvref_t<Source>, TensorRef>)
  WEFT_INLINE TensorRef(Source&& source) {
    bind(detail::storableNode<Scalar, NumDimensions>(detail::nodeOf(std::forward<Source>(source))));
  }

  Index rank() const { return NumDimensions; }

  /// Null unless the expression is a dense tensor, or a view of one whose elements are contiguous and in order.
  const Scalar* data() const { return node_.elements ? node_.elements->data() : nullptr; }

  template <class... Args>
    requires detail::ElementName<Args...>
  Scalar operator()(const Args&... args) const {
    return node_.at(coordsOf(args...));
  }

  template <class... Args>
    requires detail::ElementName<Args...>
  Scalar coeff(const Args&... args) const {
    return node_.at(coordsOf(args...));
  }

  template <class... Args>
    requires detail::ElementName<Args...>
  Scalar& coeffRef(const Args&... args) {
    static_assert(detail::Traits<TensorRef>::kWritable, "weft: this tensor or view is read-only");
    return node_.ref(coordsOf(args...));
  }

 private:
  friend detail::NodeAccess;

  template <detail::Node N>
  WEFT_INLINE void bind(N node) {
    static_assert(!N::kOnGpu, "weft: a TensorRef runs on the CPU; write auto in its place");
    node.shape();
    node_.elements = std::make_shared<detail::ElementsOf<N, Layout>>(std::move(node));
  }

  template <class... Args>
  detail::Coords<NumDimensions> coordsOf(const Args&... args) const {
    const auto extents = node_.shape().extents;
    return detail::unflatten<Layout>(detail::flatIndexOf<Layout>(extents, args...), extents);
  }

  detail::ErasedNode<Scalar, NumDimensions, Layout, Index, detail::Traits<TensorRef>::kWritable> node_;
};

}  // namespace weft
