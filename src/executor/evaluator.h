// Plans one assignment: lowers each node, and has the device's back end append its kernels.
#pragma once

#include "../core/strided.h"
#include "../layout/aliasing.h"
#include "../lower/epilogue_fusion.h"
#include "../lower/stored_nodes.h"
#include "host_backend.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// A node's tree, and the operands of a kernel that stores it.
template <Node N, int RowRank = kNoRows>
struct Lowered {
  explicit Lowered(const N& node) : tree(treeOf<RowRank>(node)) {}
  template <class Context>
  Lowered(const Access& target, const N& node, Context& context) : Lowered(node) {
    operands[0] = target;
    collectLeaves<RowRank, Above::Maps>(node, operands.data() + 1, context);
  }

  Span<Access> leaves() { return Span(operands).subspan(1); }

  using Tree = decltype(treeOf<RowRank>(std::declval<const N&>()));
  static constexpr bool kIsCopy = Tree::kTreeKind == TreeKind::Load;

  Tree tree;
  std::array<Access, 1 + leafCount<N, RowRank>()> operands;
};

template <Node N>
inline constexpr bool kIsViewOfMemory = Lowered<N>::kIsCopy && !N::kHasComputed;

template <class Device>
class Evaluator {
 public:
  using Backend = typename BackendOf<Device>::type;
  static_assert(detail::Backend<Backend>);

  explicit Evaluator(const Device& device, Purpose purpose = Purpose::Run)
      : device_(device), backend_(device, purpose) {}

  /// Call it once with each whole expression that is read, before storing any part of it.
  template <Node N>
  void admit(const N& node) {
    if constexpr (Backend::kIsGpu || N::kOnGpu) backend_.admit(node);
    if constexpr (computedCount<N>() > 1) stored_.repeats.note(node);
  }

  template <Node Destination, Node Source>
  void plan(const Destination& destination, const Source& source) {
    if (product(destination.shape().extents) == 0) return;
    if constexpr (requires { Destination::kIsTie; }) {
      storeMultiOutput(*this, destination, source);
    } else {
      constexpr bool kTransposes =
          Source::kRank > 1 && (Destination::kMayTranspose || Destination::kLayout != Source::kLayout);
      if constexpr (Destination::kKind == NodeKind::Memory) {
        storeWhole<kTransposes>(targetOf(destination), source);
      } else {
        withTarget(destination, [&](const Access& target) { storeWhole<kTransposes>(target, source); });
      }
    }
  }

  /// Runs what has been planned. False if memory is short, and it must be planned again.
  bool tryRun(Sequel sequel = Sequel::None) {
    const bool hasRun = backend_.tryRun(sequel);
    stored_.settle(hasRun);
    return hasRun;
  }

  /// Plans the writing of a node that is not empty. It may read what it overwrites. `Transposes`: the target may have
  /// another fastest axis.
  template <bool Transposes = false, Node N>
  void store(const Access& target, const N& node) {
    if constexpr (N::kKind == NodeKind::Computed) {
      stored_.repeats.isRepeated(KnownNode(node)) ? backend_.copy(target, stored(node)) : compute(*this, target, node);
    } else if constexpr (endsInKernel<N>()) {
      writeThroughView(
          backend_, target, [&](StrideEditor& strides) { node.view.invert(strides, node.childExtents()); },
          [&](const Access& inverted) { store(inverted, node.first()); });
    } else {
      if constexpr (mayFuseRows<N>()) {
        if (tryRows<Transposes>(target, node)) return;
      } else if constexpr (suitsEpilogue<N>() && !Lowered<N>::kIsCopy) {
        if (tryAsEpilogue<Transposes>(target, node)) return;
      }
      storeLowered<Transposes>(target, node);
    }
  }

  template <bool MayTranspose, class Tree>
  void storeTree(const Tree& tree, Span<Access> operands) {
    planGuarded(backend_, operands, true, [&] { backend_.template elementwise<MayTranspose>(tree, operands); });
  }

  /// Calls `write` with the memory of a destination that is not empty.
  template <Node N>
  void withTarget(const N& node, FunctionRef<const Access&> write, bool writesAll = true) {
    if constexpr (N::kKind == NodeKind::Memory) {
      write(targetOf(node));
    } else if constexpr (N::kKind == NodeKind::View) {
      const auto view = [&](StrideEditor& strides) { node.view.apply(strides, node.childExtents()); };
      withTarget(node.first(), [&](const Access& whole) { writeThroughView(backend_, whole, view, write); }, false);
    } else {
      const Access whole = temporaryFor(node);
      if (!writesAll) store(whole, node);
      write(whole);
      distribute(*this, node, whole);
    }
  }

  /// A dense copy of a node. Equal nodes share one, and a tensor with padding of no width is left where it is.
  template <Node N>
  Access stored(const N& node) {
    if constexpr (requires {
                    node.placement;
                    requires ChildOf<N>::kKind == NodeKind::Memory;
                  }) {
      if (equal(node.shape().extents, node.first().shape().extents)) return strided(node.first());
    }
    if constexpr (SharesNode<N>) {
      return strided(*node.shared);
    } else {
      if (const Access* earlier = stored_.find(KnownNode(node))) return *earlier;
      Access temporary = temporaryFor(node);
      if constexpr (N::kKind == NodeKind::Computed) {
        compute(*this, temporary, node);
      } else {
        store(temporary, node);
      }
      stored_.add(KnownNode(node), temporary);
      return temporary;
    }
  }

  /// The same, but only the part that some views show is computed, and only that part of the result may be read.
  template <Croppable N>
  Access cropped(const N& node, const ViewChain& views) {
    const auto extents = node.shape().extents;
    StridedSlice shown(extents);
    if (stored_.find(KnownNode(node)) != nullptr || !tryCrop(views, shown, stored_.repeats.isRepeated(KnownNode(node))))
      return stored(node);
    Box<N::kRank> box{};
    std::copy(shown.starts.begin(), shown.starts.end(), box.start.begin());
    std::copy(shown.counts.begin(), shown.counts.end(), box.extents.begin());
    // Nodes are compared with those stored before them, so this one must last.
    using Part = decltype(node.cropped(box));
    const Part& part = backend_.arena().template make<Part>(node.cropped(box));
    const Access temporary = temporaryFor(part);
    compute(*this, temporary, part);
    return asWhole(temporary, shown, extents, N::kLayout);
  }

  bool mayFuse(const KnownNode& node) const { return stored_.mayFuse(node); }

  /// Whether a computed node is used only once, so that its values need never be stored.
  bool mayRunInside(const KnownNode& node) const { return !stored_.repeats.isRepeated(node) && mayFuse(node); }

  /// A node as strided memory: its own if it is only views, or else a copy.
  template <Node N>
  Access strided(const N& node) {
    if constexpr (Lowered<N>::kIsCopy) {
      Access leaf;
      collectLeaves<kNoRows, Above::Maps>(node, &leaf, *this);
      return leaf;
    } else {
      return stored(node);
    }
  }

  template <Node N>
  Access temporaryFor(const N& node) {
    return backend_.temporaries().dense(elementType<typename N::Scalar>(), node.shape().extents, N::kLayout);
  }

  template <class T>
  const ElementType* elementType() const {
    return &kElementType<Backend, T>;
  }
  const ElementType* positionType() const { return &kPositionType<Backend>; }
  Program& program() { return backend_; }
  Backend& backend() { return backend_; }
  const Device& device() const { return device_; }

 private:
  template <Node N>
  Access targetOf(const N& memory) const {
    Access target;
    setMemoryAccess(target, memory, elementType<typename N::Scalar>());
    if constexpr (!N::kIsDense) {
      if (overlapsItself(target))
        fail("assign: the destination ", memory.shape().extents, " with strides ", memory.strides(),
             " overlaps itself");
    }
    return target;
  }

  /// A whole expression occurs only once, so it need not be compared with others.
  template <bool Transposes, Node N>
  WEFT_INLINE void storeWhole(const Access& target, const N& node) {
    if constexpr (N::kKind == NodeKind::Computed) {
      compute(*this, target, node);
    } else {
      store<Transposes>(target, node);
    }
  }

  template <Node N>
  static constexpr bool mayFuseRows() {
    if constexpr (N::kKind == NodeKind::Map && hasRowReduction<N, N::kRank>()) {
      return Lowered<N, N::kRank>::Tree::kLoads > 0 && leafCount<N, N::kRank>() < kMostStagedOperands;
    } else {
      return false;
    }
  }

  /// Whether undoing the node's views on the destination lets a kernel below them write there directly.
  template <Node N>
  static constexpr bool endsInKernel() {
    if constexpr (N::kKind == NodeKind::View) {
      using Child = ChildOf<N>;
      return N::View::kIsInvertible &&
             (Child::kKind == NodeKind::Computed || mayFuseRows<Child>() || endsInKernel<Child>());
    } else {
      return false;
    }
  }

  template <bool Transposes, Node N>
  void storeLowered(const Access& target, const N& node) {
    Lowered<N> lowered(target, node, *this);
    storeTree<Transposes || N::kMayTranspose || Lowered<N>::kIsCopy>(lowered.tree, lowered.operands);
  }

  template <bool Transposes, Node N>
  bool tryAsEpilogue(const Access& target, const N& node) {
    constexpr int kSlot = 1 + contractionLeaf<N>();
    const auto& inner = contractionIn(node);
    if (!mayRunInside(KnownNode(inner))) return false;
    EpilogueFusion fusion(*this, inner);
    Lowered<N> lowered(target, node, fusion);
    reconcile(lowered.operands, backend_);
    if (!followContraction(lowered.operands, kSlot, inner.shape().extents)) return false;
    storeProduct<kSlot, Transposes || N::kMayTranspose>(*this, lowered.tree, lowered.operands, inner);
    return true;
  }

  template <bool Transposes, Node N>
  bool tryRows(const Access& target, const N& node) {
    const auto extents = node.shape().extents;
    RowFusion fusion(*this, extents);
    if (!fusion.template foldsRows<N::kRank>(node)) return false;
    Lowered<N, N::kRank> lowered(target, node, fusion);
    if (!fusion.reductions.restoresRows()) return false;
    planGuarded(backend_, lowered.operands, true, [&] {
      const auto originals = fusion.reductions.originals(lowered.operands);
      if (!backend_.tryRows(lowered.tree, lowered.operands, fusion.axes(), originals))
        storeLowered<Transposes>(lowered.operands[0], node);
    });
    return true;
  }

  const Device& device_;
  Backend backend_;
  StoredNodes stored_;
};

/// The device that a node is planned for.
template <class Device, Node N>
using PlannedDevice =
    std::conditional_t<BackendOf<Device>::type::kIsGpu || (N::kNeeds & kNeedsDeviceType) != 0, Device, AnyHostDevice>;

}  // namespace WEFT_ABI
}  // namespace weft::detail
