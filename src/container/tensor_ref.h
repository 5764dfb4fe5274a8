// Any expression behind one type, with elements computed when they are asked for.
#pragma once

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
};

inline namespace WEFT_ABI {

template <Node N, int Layout>
class ElementsOf final : public ErasedElements<typename N::Scalar, N::kRank> {
  using T = typename N::Scalar;

 public:
  explicit ElementsOf(N node) : node_(std::move(node)) {}

  Extents<N::kRank> extents() const override { return node_.shape().extents; }
  T at(const Coords<N::kRank>& coords) const override { return node_.at(coords); }
  T& ref(const Coords<N::kRank>& coords) const override {
    if constexpr (N::kWritable) {
      return node_.ref(coords);
    } else {
      failReadOnly();
    }
  }
  const T* data() const override {
    if constexpr (isFlat<N, N::kRank, Layout>() && N::kKind == NodeKind::Memory) {
      return node_.data();
    } else {
      return nullptr;
    }
  }
  void store(T* dense) const override { assign(DefaultDevice{}, denseNode<Layout>(dense, extents()), node_); }
  void load(const T* dense) const override {
    if constexpr (N::kWritable) {
      assign(DefaultDevice{}, node_, denseNode<Layout>(dense, extents()));
    } else {
      failReadOnly();
    }
  }

 private:
  [[noreturn]] static void failReadOnly() { fail<Error>("TensorRef: the expression that it refers to is read-only"); }

  N node_;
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
    if (!reportOpaque(evaluator.workspace(), "TensorRef", dense)) node.elements->store(pointerAt<T>(dense.address));
    evaluator.workspace().copy(target, dense);
  }
  template <class Device>
  friend void distribute(Evaluator<Device>& evaluator, const ErasedNode& node, const Access& dense) {
    if (!reportOpaque(evaluator.workspace(), "TensorRef", dense)) node.elements->load(pointerAt<T>(dense.address));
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

  template <detail::TensorLike Source>
    requires(!std::is_same_v<std::remove_cvref_t<Source>, TensorRef>)
  WEFT_INLINE TensorRef(Source&& source) {
    bind(detail::storableNode<Scalar, NumDimensions>(detail::nodeOf(std::forward<Source>(source))));
  }

  Index rank() const { return NumDimensions; }

  /// Null unless the expression is a dense tensor.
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
    if constexpr (N::kHasAt) {
      node_.elements = std::make_shared<detail::ElementsOf<N, Layout>>(std::move(node));
    } else {
      bind(detail::nodeOf(Tensor<Scalar, NumDimensions, Layout>(detail::wrap(std::move(node)))));
    }
  }

  template <class... Args>
  detail::Coords<NumDimensions> coordsOf(const Args&... args) const {
    const auto extents = node_.shape().extents;
    return detail::unflatten<Layout>(detail::flatIndexOf<Layout>(extents, args...), extents);
  }

  detail::ErasedNode<Scalar, NumDimensions, Layout, Index, detail::Traits<TensorRef>::kWritable> node_;
};

}  // namespace weft
