// The order in which to multiply several factors.
#pragma once

#include <bit>
#include <mutex>
#include <tuple>
#include <vector>

#include "../core/support/small_vector.h"

namespace weft::detail {

/// Multiplies two factors. The result takes the place of the first, and has the axes `kept`.
struct PairwiseStep {
  int first;
  int second;
  AxisSet kept;
};

class ContractionOrder {
 public:
  /// Up to this many factors, every order is tried. Beyond it, the pair that shrinks most goes first.
  static constexpr int kMostSearched = 12;

  ContractionOrder(Span<const AxisSet> factors, AxisSet output, IndexSpan extents)
      : factors_(factors), output_(output), extents_(extents) {}

  WEFT_HOST_LIBRARY SmallVector<PairwiseStep, 16> steps() && {
    for (int factor = 0; factor < std::ssize(factors_); ++factor) left_.push(factor);
    while (std::ssize(left_) > kMostSearched) takeGreedyStep();
    const unsigned all = (1U << left_.size()) - 1;
    subsets_.resize(all + 1, {});
    for (unsigned set = 1; set <= all; ++set)
      subsets_[set].axes = subsets_[set & (set - 1)].axes | factors_[left_[std::countr_zero(set)]];
    for (unsigned set = 1; set <= all; ++set)
      subsets_[set].kept = subsets_[set].axes & (output_ | subsets_[all & ~set].axes);
    for (unsigned set = 1; set <= all; ++set) findBestSplit(set);
    emit(all);
    return steps_;
  }

 private:
  struct Subset {
    AxisSet axes = 0;
    AxisSet kept = 0;
    double cost = 0;
    unsigned part = 0;
  };

  double sizeOf(AxisSet axes) const {
    double size = 1;
    for (; axes != 0; axes &= axes - 1) size *= static_cast<double>(extents_[std::countr_zero(axes)]);
    return size;
  }

  void findBestSplit(unsigned set) {
    // Writing an element and reading it again costs as much as this many terms.
    constexpr double kTermsPerElement = 16;
    Subset& best = subsets_[set];
    for (unsigned part = (set - 1) & set; part > (set ^ part); part = (part - 1) & set) {
      const Subset& a = subsets_[part];
      const Subset& b = subsets_[set ^ part];
      const double cost = a.cost + b.cost + sizeOf(a.kept | b.kept) + kTermsPerElement * sizeOf(best.kept);
      if (best.part == 0 || cost < best.cost) std::tie(best.cost, best.part) = std::pair(cost, part);
    }
  }

  /// Returns the factor that holds the product of a subset.
  int emit(unsigned set) {
    const unsigned part = subsets_[set].part;
    if (part == 0) return left_[std::countr_zero(set)];
    const int first = emit(set ^ part);
    const int second = emit(part);
    steps_.push({first, second, subsets_[set].kept});
    return first;
  }

  void takeGreedyStep() {
    PairwiseStep best{};
    std::pair least(true, std::numeric_limits<double>::infinity());
    for (const int a : left_) {
      for (const int b : left_) {
        if (a >= b) continue;
        AxisSet others = output_;
        for (const int other : left_) others |= other != a && other != b ? factors_[other] : 0;
        const AxisSet kept = (factors_[a] | factors_[b]) & others;
        const std::pair growth((factors_[a] & factors_[b]) == 0,
                               sizeOf(kept) - sizeOf(factors_[a]) - sizeOf(factors_[b]));
        if (growth <= least) std::tie(least, best) = std::pair(growth, PairwiseStep{a, b, kept});
      }
    }
    steps_.push(best);
    factors_[best.first] = best.kept;
    left_.shrink(std::remove(left_.begin(), left_.end(), best.second) - left_.begin());
  }

  SmallVector<AxisSet, 16> factors_;
  AxisSet output_;
  IndexSpan extents_;
  SmallVector<int, 16> left_;
  SmallVector<Subset, 16> subsets_;
  SmallVector<PairwiseStep, 16> steps_;
};

/// The search takes longer than many products do, so the latest orders are remembered.
WEFT_LIBRARY SmallVector<PairwiseStep, 16> contractionOrder(Span<const AxisSet> factors, AxisSet output,
                                                            IndexSpan extents) {
  struct Known {
    std::vector<AxisSet> problem;
    std::vector<PairwiseStep> steps;
  };
  constexpr int kHashBits = 9;
  static std::mutex mutex;
  static auto* const known = new Known[1 << kHashBits];  // Never destroyed, as static destructors may multiply.

  if (factors.size() == 2) return {1, PairwiseStep{0, 1, (factors[0] | factors[1]) & output}};
  SmallVector<AxisSet, 64> problem(factors);
  for (const Index extent : extents) problem.push(extent);
  problem.push(output);
  problem.push(factors.size());
  std::uint64_t hash = 0;
  for (const AxisSet word : problem) hash = std::rotl(hash, 7) + word;
  // A problem has two places, so that two which meet do not push each other out.
  Known* places = known + (hash * 0x9E3779B97F4A7C15ULL >> (64 - kHashBits) & ~std::uint64_t{1});
  std::unique_lock lock(mutex);
  for (const Known& place : Span(places, 2)) {
    if (std::equal(problem.begin(), problem.end(), place.problem.begin(), place.problem.end()))
      return SmallVector<PairwiseStep, 16>(Span(place.steps));
  }
  lock.unlock();
  const auto steps = ContractionOrder(factors, output, extents).steps();
  Known found{{problem.begin(), problem.end()}, {steps.begin(), steps.end()}};
  lock.lock();
  places[1] = std::exchange(places[0], std::move(found));
  return steps;
}

}  // namespace weft::detail
