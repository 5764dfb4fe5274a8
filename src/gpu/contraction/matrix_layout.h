// Copies of a contraction's operands that make it a batch of plain matrix products.
#pragma once

#include <numeric>

#include "plain_product.h"

namespace weft::detail {

/// Whether the output, the left factor and the right one are copied.
using MatrixCopies = std::array<bool, 3>;

/// All choices, with the fewest bytes first.
inline std::array<MatrixCopies, 8> matrixCopiesBySize(const ContractionProblem& problem) {
  std::array<MatrixCopies, 8> all{};
  for (unsigned i = 0; i < all.size(); ++i) all[i] = {(i & 4) != 0, (i & 2) != 0, (i & 1) != 0};
  std::ranges::stable_sort(all, {}, [&](const MatrixCopies& copies) {
    return std::inner_product(copies.begin(), copies.end(), problem.distinctBytes.begin(), Index{0});
  });
  return all;
}

/// A copy has each group of axes in the order of an operand that stays. In a factor's copy K is fastest.
class MatrixLayouts {
 public:
  WEFT_HOST_LIBRARY MatrixLayouts(const ContractionProblem& given, MatrixCopies copies)
      : operands(given.termOperands()), given_(given), copies_(copies) {
    const std::array<Access, 3> models = operands;
    const AxisSet out = models[0].axes();
    const AxisSet batch = out & models[1].axes() & models[2].axes();
    const AxisSet m = out & ~models[2].axes();
    const AxisSet n = out & ~m & ~batch;
    const std::array<std::array<AxisSet, 3>, 3> groupsOf{{{m, n, batch}, {~out, m, batch}, {~out, n, batch}}};
    const auto modelFor = [&](AxisSet group) -> const Access& {
      for (int i = 0; i < 3; ++i) {
        if (!copies[i] && (models[i].axes() & group) != 0) return models[i];
      }
      return models[(group & out) != 0 ? 0 : 1];
    };
    for (int i = 0; i < 3; ++i) {
      if (!copies[i]) continue;
      Access& copy = operands[i] = {};
      copy.type = i == 0 ? models[0].type : given.sides[i - 1].type;
      Index& bytes = bytes_[i] = copy.type->size;
      for (const AxisSet group : groupsOf[i]) {
        for (const Modes& modes : {sortedByStride(modelFor(group).modes), models[i].modes}) {
          for (const Mode& mode : modes) {
            if (!contains(group & models[i].axes() & ~copy.axes(), mode.axis)) continue;
            copy.add(mode.axis, models[i].extent(mode.axis), bytes);
            bytes *= models[i].extent(mode.axis);
          }
        }
        bytes = roundUp(bytes, kPackedBytes);
      }
    }
  }

  WEFT_HOST_LIBRARY ContractionProblem problem() const {
    const auto factor = [&](int side) { return copies_[1 + side] ? Factor(operands[1 + side]) : given_.factor(side); };
    return {given_.types, storingSums(operands[0]), std::array{factor(0), factor(1)}};
  }

  /// The library is slow unless all lines are aligned.
  bool isPlainProduct() const {
    const std::optional<PlainProduct> product = PlainProduct::of(problem());
    return product &&
           std::min({product->lhs.alignment, product->rhs.alignment, product->out.alignment}) >= kPackedBytes;
  }

  /// Gives the copies addresses. False if memory is short.
  bool tryDeclare(Temporaries& temporaries) {
    for (int i = 0; i < 3; ++i) {
      if (copies_[i] && (operands[i].address = temporaries.tryDeclare(bytes_[i])) == 0) return false;
    }
    return true;
  }

  std::array<Access, 3> operands;

 private:
  const ContractionProblem& given_;
  MatrixCopies copies_;
  std::array<Index, 3> bytes_{};
};

}  // namespace weft::detail
