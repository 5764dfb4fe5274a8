// A tree without its type. Its one compiled loop is quick on dense rows, so other operands reach it through buffers in
// cache, unless they are few.
#pragma once

#include "../../core/support/small_vector.h"
#include "copy.h"
#include "store_row.h"

namespace weft::detail {
inline namespace WEFT_ABI {
namespace cpu {

/// `rows` rows of `count` values. The arrays have an entry for each slot, of which that of slot 0 is not used.
struct Rectangle {
  Plane operand(int slot) const { return slot == 0 ? out : Plane{addresses[slot], inner[slot], outer[slot]}; }

  Plane out;
  const Index* addresses;
  const Index* inner;
  const Index* outer;
  Index count;
  Index rows;
};

template <class Tree>
void storeRectangle(const void* given, const Rectangle& area, bool isDense) {
  HeldTree<Tree> tree = *static_cast<const Tree*>(given);
  Row<Tree::kOperands> row{{area.out.address}, {area.out.inner}};
  Index steps[Tree::kOperands]{area.out.outer};
  for (int slot = 1; slot < Tree::kOperands; ++slot) {
    row.addresses[slot] = area.addresses[slot];
    row.strides[slot] = area.inner[slot];
    steps[slot] = area.outer[slot];
  }
  for (Index left = area.rows, count = area.count; left > 0; --left) {
    storeRow(tree, row, count, isDense);
    for (int slot = 0; slot < Tree::kOperands; ++slot) row.addresses[slot] += steps[slot];
  }
}

/// What a tree does with a slot.
struct SlotUse {
  Index size = 0;  ///< of an element in memory
  bool isPosition = false;
  bool isPlain = true;  ///< its elements can be moved as bytes
  void (*copy)(const Plane& to, const Plane& from, Index count, Index rows) = nullptr;
};

template <class T>
constexpr SlotUse useOf() {
  if constexpr (std::is_trivially_copyable_v<T> && kWidestPlainElement % sizeof(T) == 0) {
    return {.size = sizeof(T), .copy = &copyPlane<sizeof(T)>};
  } else {
    return {.size = sizeof(T), .isPlain = false};
  }
}

template <class Tree>
constexpr void noteUses(SlotUse* uses) {
  if constexpr (kIsRead<Tree>) {
    uses[slotOf<Tree>()] = useOf<typename Tree::Scalar>();
  } else if constexpr (Tree::kTreeKind == TreeKind::Position) {
    uses[Tree::kSlot].isPosition = true;
  } else if constexpr (Tree::kTreeKind == TreeKind::Apply) {
    [uses]<std::size_t... I>(std::index_sequence<I...>) {
      (noteUses<ArgumentOf<Tree, I>>(uses), ...);
    }(typename Tree::Indices{});
  }
}

template <class Tree>
struct SlotUses {
  static constexpr int kMostStaged = 64;

  constexpr SlotUses() {
    of[0] = useOf<typename Tree::Scalar>();
    noteUses<Tree>(of);
    for (const SlotUse& use : of) isStaged = isStaged && use.isPlain;
  }

  SlotUse of[Tree::kOperands];
  bool isStaged = Tree::kOperands <= kMostStaged;
};

template <class Tree>
inline constexpr SlotUses<Tree> kSlotUses;

class ErasedTree {
 public:
  template <class Tree>
    requires requires { Tree::kTreeKind; }
  explicit ErasedTree(const Tree& tree)
      : operations(Tree::kOperations),
        isLoad(Tree::kTreeKind == TreeKind::Load),
        uses(kSlotUses<Tree>.of),
        isStaged_(kSlotUses<Tree>.isStaged),
        takesStrides_(!kIsNeverScalar<Tree>),
        tree_(&tree) {
    if constexpr (Tree::kTreeKind != TreeKind::Load || !kSlotUses<Tree>.isStaged) store_ = &storeRectangle<Tree>;
  }

  /// A copy of plain elements from slot 1.
  static ErasedTree copying(const SlotUse (&uses)[2]) { return ErasedTree(Span<const SlotUse>(uses)); }

  int slots() const { return static_cast<int>(uses.size()); }
  static constexpr double cyclesFor(int functorCalls) { return 0.5 * (1 + functorCalls); }
  double cyclesPerElement() const { return cyclesFor(operations); }

  WEFT_HOT void store(const Rectangle& area) const {
    isLoad&& isStaged_ ? uses[0].copy(area.out, area.operand(slots() - 1), area.count, area.rows) : evaluate(area);
  }

  WEFT_HOST_LIBRARY void evaluate(const Rectangle& area) const {
    bool isDense = area.out.inner == uses[0].size;
    bool hasPosition = false;
    for (int slot = 1; slot < slots(); keepScalar(++slot)) {
      isDense = isDense && (uses[slot].size == 0 || area.inner[slot] == uses[slot].size);
      hasPosition = hasPosition || uses[slot].isPosition;
    }
    if (takesStrides_ && (!isStaged_ || area.count * area.rows * operations <= kOperationsWorthStaging))
      return store_(tree_, area, isDense);
    const bool joinsRows = area.count < kShortRow && area.rows > 2 && !hasPosition;
    isDense && !joinsRows ? store_(tree_, area, true) : stage(area, joinsRows);
  }

  int operations;
  bool isLoad;  ///< of the last slot
  Span<const SlotUse> uses;

 private:
  static constexpr Index kShortRow = std::max(kPacketSize<float>, 8);
  static constexpr Index kStagingBytes = 16384;
  static constexpr Index kOperationsWorthStaging = 128;

  explicit ErasedTree(Span<const SlotUse> copied)
      : operations(0), isLoad(true), uses(copied), isStaged_(true), takesStrides_(true), tree_(nullptr) {}

  /// An operand that goes through a buffer.
  struct Staged {
    int slot;
    Index buffer;
    Index held;  ///< the corner of what the buffer holds
    bool hasOneRow;
  };

  /// With `joinsRows`, all operands are made to run on from row to row, and each piece is stored as one long row.
  WEFT_HOST_LIBRARY void stage(const Rectangle& area, bool joinsRows) const {
    SmallVector<Staged, 8> staged;
    Index bytes = 0;
    Index band = 1;
    for (int slot = 0; slot < slots(); ++slot) {
      const Plane plane = area.operand(slot);
      const Index size = uses[slot].size;
      if (size == 0 || (plane.inner == size && (!joinsRows || plane.outer == size * area.count))) continue;
      staged.push({slot, 0, 0, plane.outer == 0 && !joinsRows});
      bytes += size;
      if (std::abs(plane.outer) == size && plane.inner != 0) band = std::max(band, kCacheLine / size);
    }
    const Index capacity = static_cast<Index>(std::bit_floor<std::size_t>(kStagingBytes / std::max<Index>(bytes, 4)));
    band = std::min({band, area.rows, capacity / kShortRow});
    const Index width = std::min(area.count, joinsRows ? capacity : capacity / std::max<Index>(band, 1));
    const Index height = std::max(capacity / width / std::max<Index>(band, 1) * band, Index{1});

    alignas(kCacheLine) unsigned char buffers[kStagingBytes];
    PerSlot addresses(slots());
    PerSlot inner(IndexSpan(area.inner, slots()));
    PerSlot outer(IndexSpan(area.outer, slots()));
    for (Index next = addressOf(buffers); Staged & operand : staged) {
      const Index size = uses[operand.slot].size;
      operand.buffer = std::exchange(next, next + capacity * size);
      inner[operand.slot] = size;
      outer[operand.slot] = operand.hasOneRow ? 0 : width * size;
    }
    const bool stagesOut = !staged.empty() && staged[0].slot == 0;

    for (Index row = 0; row < area.rows; row += height) {
      for (Index i = 0; i < area.count; i += width) {
        const Index count = std::min(width, area.count - i);
        const Index rows = std::min(height, area.rows - row);
        for (int slot = 0; slot < slots(); ++slot) addresses[slot] = area.operand(slot).at(i, row);
        for (Staged& operand : staged) {
          const int slot = operand.slot;
          const Plane from = area.operand(slot).from(i, row);
          addresses[slot] = operand.buffer;
          // A repeated operand is in its buffer already, unless the piece that put it there was a smaller one.
          const bool repeats = i == 0 ? width == area.count && from.outer == 0 : from.inner == 0;
          if (slot == 0 || (std::exchange(operand.held, from.address) == from.address && repeats)) continue;
          uses[slot].copy({operand.buffer, inner[slot], outer[slot]}, from, count, operand.hasOneRow ? 1 : rows);
        }
        const Plane out = stagesOut ? Plane{addresses[0], inner[0], outer[0]} : area.out.from(i, row);
        store_(
            tree_,
            {out, addresses.data(), inner.data(), outer.data(), joinsRows ? count * rows : count, joinsRows ? 1 : rows},
            true);
        if (stagesOut) uses[0].copy(area.out.from(i, row), out, count, rows);
      }
    }
  }

  bool isStaged_;
  bool takesStrides_;
  const void* tree_;
  void (*store_)(const void*, const Rectangle&, bool isDense) = nullptr;
};

}  // namespace cpu
}  // namespace WEFT_ABI
}  // namespace weft::detail
