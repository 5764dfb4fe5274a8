// The two ways to say which axes of a contraction's factors belong together. Both give each axis the number of an
// index, and the result's indices come first.
#pragma once

#include "../core/arguments.h"
#include "subscripts.h"

namespace weft::detail {

/// Given the extents of each factor, `check` also says whether they fit, and `extents` gives those of the indices.
template <class I>
concept ContractionIndices = requires(const I& indices) {
  { I::kRank } -> std::convertible_to<int>;         // of the result
  { I::kCount } -> std::convertible_to<int>;        // no fewer than there are indices
  { I::kIsPairwise } -> std::convertible_to<bool>;  // there are two factors, and each index is on two axes in all
  { I::kName } -> std::convertible_to<const char*>;
  indices.ofAxes();  // the index of each axis of each factor in turn
};

/// Pairs of axes to sum over. The result has the free axes of the left factor, then those of the right.
template <int LhsRank, int RhsRank, int Pairs>
struct AxisPairs {
  static_assert(Pairs <= LhsRank && Pairs <= RhsRank, "weft: more index pairs are given than an operand has axes");
  static constexpr int kRank = std::max(LhsRank + RhsRank - 2 * Pairs, 0);
  static constexpr int kCount = kRank + Pairs;
  static constexpr int kLhsFree = LhsRank - Pairs;
  static constexpr bool kIsPairwise = true;
  static constexpr const char* kName = "contract";

  EIGEN_DEVICE_FUNC WEFT_HOT Extents<LhsRank + RhsRank> ofAxes() const {
    Extents<LhsRank + RhsRank> indices{};
    int next = 0;
    for (int axis = 0; axis < LhsRank; ++axis) indices[axis] = contains(axisSetOf(pairs.first), axis) ? 0 : next++;
    for (int axis = 0; axis < RhsRank; ++axis)
      indices[LhsRank + axis] = contains(axisSetOf(pairs.second), axis) ? 0 : next++;
    for (int i = 0; i < Pairs; ++i) indices[pairs.first[i]] = indices[LhsRank + pairs.second[i]] = kRank + i;
    return indices;
  }

  EIGEN_DEVICE_FUNC void check(const Extents<LhsRank>& lhs, const Extents<RhsRank>& rhs) const {
    checkAxes("contract (lhs)", pairs.first, lhs);
    checkAxes("contract (rhs)", pairs.second, rhs);
    for (int i = 0; i < Pairs; ++i) {
      if (lhs[pairs.first[i]] != rhs[pairs.second[i]]) {
        fail("contract: axis ", pairs.first[i], " of lhs ", lhs, " has extent ", lhs[pairs.first[i]], ", but axis ",
             pairs.second[i], " of rhs ", rhs, " has ", rhs[pairs.second[i]]);
      }
    }
  }

  EIGEN_DEVICE_FUNC WEFT_HOT Extents<kCount> extents(const Extents<LhsRank>& lhs, const Extents<RhsRank>& rhs) const {
    const auto indices = ofAxes();
    Extents<kCount> joint{};
    for (int axis = 0; axis < LhsRank; ++axis) joint[indices[axis]] = lhs[axis];
    for (int axis = 0; axis < RhsRank; ++axis) joint[indices[LhsRank + axis]] = rhs[axis];
    return joint;
  }

  IndexPairs<Pairs> pairs;
};

/// An einsum's letters.
template <int Rank, int Axes>
struct AxisLabels {
  static constexpr int kRank = Rank;
  static constexpr int kCount = std::max(std::min(Axes, kMaxRank), Rank);
  static constexpr bool kIsPairwise = false;
  static constexpr const char* kName = "einsum";

  EIGEN_DEVICE_FUNC explicit AxisLabels(const Subscripts<Axes>& subscripts) : indices(subscripts.indices) {
    for (int index = 0; index < kCount; ++index) names[index] = subscripts.names[index];
  }

  EIGEN_DEVICE_FUNC const std::array<std::uint8_t, Axes>& ofAxes() const { return indices; }

  /// Finding the extents checks them.
  template <std::size_t... Ranks>
  EIGEN_DEVICE_FUNC void check(const std::array<Index, Ranks>&...) const {}

  /// Only under an ellipsis does an extent of 1 stretch.
  template <std::size_t... Ranks>
  EIGEN_DEVICE_FUNC Extents<kCount> extents(const std::array<Index, Ranks>&... factors) const {
    Extents<kCount> joint = filled<kCount>(-1);
    int operand = 0;
    int firstAxis = 0;
    ((add(joint, factors, operand++, indices.data() + firstAxis), firstAxis += int{Ranks}), ...);
    for (Index& extent : joint) extent = extent < 0 ? 1 : extent;
    return joint;
  }

  std::array<std::uint8_t, Axes> indices;
  std::array<char, kCount> names{};

 private:
  template <std::size_t FactorRank>
  EIGEN_DEVICE_FUNC void add(Extents<kCount>& joint, const std::array<Index, FactorRank>& extents, int operand,
                             const std::uint8_t* own) const {
    for (int axis = 0; axis < int{FactorRank}; ++axis) {
      Index& known = joint[own[axis]];
      const bool stretches = names[own[axis]] == Subscripts<Axes>::kUnnamed;
      if (known < 0 || (stretches && known == 1)) known = extents[axis];
      if (known == extents[axis] || (stretches && extents[axis] == 1)) continue;
      const char name[] = {names[own[axis]], '\0'};
      fail("einsum: index '", stretches ? "..." : name, "' has extent ", extents[axis], " on axis ", axis,
           " of operand ", operand, " ", extents, ", but ", known, " before that");
    }
  }
};

}  // namespace weft::detail
