// Attention as both back ends plan it:
//   out[batch, row, value] = sum over keys of softmax(f(sum over features of query * key, others)) * value
#pragma once

#include <optional>

#include "../layout/block_grid.h"
#include "factor.h"

namespace weft::detail {

struct AttentionProblem {
  /// The axes. Each has at most one mode, and all further ones belong to the batch.
  static constexpr int kRow = 0;
  static constexpr int kKey = 1;
  static constexpr int kFeature = 2;
  static constexpr int kValue = 3;
  static constexpr AxisSet kBatch = ~allAxes(4);

  /// `scoring` has the destination, and then the operands of f as its tree numbers them. `roles` names the four axes
  /// above in the numbering of the given accesses, of which the destination has one mode for each at most.
  WEFT_HOST_LIBRARY AttentionProblem(Program& program, Span<const Access> scoring, const std::array<Access, 3>& factors,
                                     const Extents<4>& roles)
      : all(scoring) {
    all.append(factors);
    StrideEditor strides({&all[1], static_cast<std::size_t>(all.size() - 1)}, program);
    for (const Index axis : roles) strides.straighten(static_cast<int>(axis));
    reconcile(all, program);
    const AxisSet batch = separateLoops(all, ~axisSetOf(roles), axisSetOf(roles));
    Extents<kMaxRank> numbers{};
    Index next = 0;
    for (const Index axis : roles) numbers[axis] = next++;
    for (const int axis : axesInLayout(batch, ColMajor)) numbers[axis] = next++;
    StrideEditor(all, program).renumber(numbers);

    for (Access& factor : Span(all).subspan(all.size() - 3)) {
      const auto repeats = [](const Mode& mode) { return mode.stride == 0 && contains(kBatch, mode.axis); };
      factor.modes.shrink(std::remove_if(factor.modes.begin(), factor.modes.end(), repeats) - factor.modes.begin());
    }
  }

  /// A single query leaves the rows free for heads that share their keys.
  WEFT_HOST_LIBRARY void fillRows() {
    if (rows() > 1) return;
    causalShift.reset();
    int best = kRow;
    for (const int axis : axesInLayout(out().axes() & kBatch & ~key().axes() & ~value().axes(), ColMajor))
      best = out().extent(axis) > out().extent(best) ? axis : best;
    for (Access& access : all) {
      for (Mode& mode : access.modes) mode.axis = mode.axis == best ? kRow : mode.axis;
    }
  }

  Access& out() { return all[0]; }
  const Access& out() const { return all[0]; }
  /// The query, the key and the value.
  Access& factor(int which) { return all[all.size() - 3 + which]; }
  const Access& factor(int which) const { return all[all.size() - 3 + which]; }
  const Access& query() const { return factor(0); }
  const Access& key() const { return factor(1); }
  const Access& value() const { return factor(2); }
  Span<const Access> scoring() const { return Span(all).first(all.size() - 3); }

  Index rows() const { return out().extent(kRow); }
  Index keys() const { return key().extent(kKey); }
  Index features() const { return key().extent(kFeature); }
  Index values() const { return out().extent(kValue); }
  Index batches() const { return out().distinct() / rows() / values(); }

  WEFT_HOST_LIBRARY_COLD void describe(Program& program, const char* name) const {
    if (!program.wantsDescriptions()) return;
    Index bytes = 0;
    for (const Access& access : all) bytes += access.distinctBytes();
    program.describe({name,
                      {{batches()}, {rows()}, {keys()}, {features(), values()}},
                      bytes,
                      2 * batches() * rows() * keys() * (features() + values())});
  }

  void listAddresses(AddressList& list) {
    for (Access& access : all) list.add(access.address);
  }

  SmallVector<Access, 6> all;
  std::optional<Index> causalShift;  ///< row i sees the keys up to i plus this
  bool zeroesMaskedRows = false;     ///< which are otherwise NaN, as in a softmax
};

}  // namespace weft::detail
