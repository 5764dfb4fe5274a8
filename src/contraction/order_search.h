// The order in which to multiply a network of many tensors, and the slices that keep it within some memory.
// All of it is templates, so that files which do not search do not compile its containers.
#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "order.h"

namespace weft::detail {

/// Labels are numbered from 0. A tensor's are sorted and distinct, and each is the output's or another tensor's too.
template <std::integral Label>
struct Network {
  using Labels = std::vector<Label>;

  std::vector<Labels> tensors;
  Labels output;
  std::vector<Index> extents;
};

/// Two places in the list of tensors. The product takes the first.
using NetworkStep = std::pair<int, int>;

/// A network on its way to one tensor.
template <std::integral Label>
class Contracting {
 public:
  explicit Contracting(const Network<Label>& network)
      : extents_(network.extents), tensors_(network.tensors), holders_(extents_.size()) {
    for (const Label label : network.output) ++holders_[label];
    for (const std::vector<Label>& labels : tensors_) {
      for (const Label label : labels) ++holders_[label];
    }
  }

  const std::vector<Label>& labelsOf(int tensor) const { return tensors_[tensor]; }

  double sizeOf(int tensor) const {
    double size = 1;
    for (const Label label : tensors_[tensor]) size *= static_cast<double>(extents_[label]);
    return size;
  }

  double sizeAfter(NetworkStep step) const {
    double size = 1;
    forEachLabel(
        step, [&](int label, int held) { size *= holders_[label] > held ? static_cast<double>(extents_[label]) : 1; });
    return size;
  }

  /// Returns the number of terms.
  double take(NetworkStep step) {
    double terms = 1;
    kept_.clear();
    forEachLabel(step, [&](int label, int held) {
      terms *= static_cast<double>(extents_[label]);
      if (holders_[label] > held) kept_.push_back(label);
      holders_[label] -= held - 1;
    });
    tensors_[step.first].swap(kept_);
    tensors_[step.second].clear();
    return terms;
  }

 private:
  /// Calls `visit(label, how many of the two have it)`.
  template <class Visit>
  void forEachLabel(NetworkStep step, const Visit& visit) const {
    const std::vector<Label>& a = tensors_[step.first];
    const std::vector<Label>& b = tensors_[step.second];
    for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
      const Label label = j == b.size() || (i < a.size() && a[i] < b[j]) ? a[i] : b[j];
      const int inA = i < a.size() && a[i] == label ? 1 : 0;
      const int inB = j < b.size() && b[j] == label ? 1 : 0;
      visit(label, inA + inB);
      i += inA;
      j += inB;
    }
  }

  const std::vector<Index>& extents_;
  std::vector<std::vector<Label>> tensors_;
  std::vector<int> holders_;  ///< of each label: tensors, and the output
  std::vector<Label> kept_;
};

/// Multiplies again and again the neighbours whose product is smallest beside them, with some noise in that choice.
template <std::integral Label>
class GreedyTrial {
 public:
  /// `reward` weighs the sizes of the factors against that of their product.
  GreedyTrial(const Network<Label>& network, double reward, double temperature, std::uint64_t& randomState)
      : state_(network),
        versions_(network.tensors.size()),
        holders_(network.extents.size()),
        reward_(reward),
        temperature_(temperature),
        randomState_(randomState) {}

  /// SplitMix64, as a fraction between 0 and 1.
  static double uniform(std::uint64_t& state) {
    std::uint64_t bits = state += 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL;
    return (static_cast<double>((bits ^ (bits >> 31)) >> 12) + 0.5) * 0x1p-52;
  }

  /// False if it gave up, having reached `bound` terms.
  bool run(double bound) {
    const int count = static_cast<int>(versions_.size());
    for (int tensor = 0; tensor < count; ++tensor) meetNeighbours(tensor);
    while (!candidates_.empty()) {
      std::pop_heap(candidates_.begin(), candidates_.end());
      const Candidate best = candidates_.back();
      candidates_.pop_back();
      if (versions_[best.step.first] != best.versions.first || versions_[best.step.second] != best.versions.second)
        continue;
      take(best.step);
      if (terms > bound) return false;
      meetNeighbours(best.step.first);
    }
    // What is left shares no label, so the smallest go first.
    std::vector<std::pair<double, int>> rest;
    for (int tensor = 0; tensor < count; ++tensor) {
      if (versions_[tensor] != kGone) rest.emplace_back(state_.sizeOf(tensor), tensor);
    }
    std::sort(rest.begin(), rest.end());
    for (std::size_t i = 1; i < rest.size(); ++i) take({rest[0].second, rest[i].second});
    return terms <= bound;
  }

  std::vector<NetworkStep> steps;
  double terms = 0;

 private:
  static constexpr int kGone = -1;

  struct Candidate {
    bool operator<(const Candidate& other) const { return std::tie(score, step) > std::tie(other.score, other.step); }
    double score;
    NetworkStep step;
    std::pair<int, int> versions;
  };

  void take(NetworkStep step) {
    terms += state_.take(step);
    steps.push_back(step);
    ++versions_[step.first];
    versions_[step.second] = kGone;
  }

  void meetNeighbours(int tensor) {
    // A label that very many tensors have would make the pairs quadratic in number.
    constexpr std::size_t kMostMet = 16;
    met_.clear();
    for (const Label label : state_.labelsOf(tensor)) {
      auto& holders = holders_[label];
      for (std::size_t place = holders.size(), found = 0; place-- > 0 && found < kMostMet;) {
        if (versions_[holders[place].first] != holders[place].second) {
          holders.erase(holders.begin() + static_cast<Index>(place));
        } else if (++found; std::count(met_.begin(), met_.end(), holders[place].first) == 0) {
          met_.push_back(holders[place].first);
        }
      }
      holders.emplace_back(tensor, versions_[tensor]);
    }
    const double size = state_.sizeOf(tensor);
    for (const int other : met_) {
      const NetworkStep step = std::minmax(tensor, other);
      const double growth =
          std::min(state_.sizeAfter(step), kHuge) - reward_ * std::min(size + state_.sizeOf(other), kHuge);
      const double noise = temperature_ * std::log(-std::log(uniform(randomState_)));
      candidates_.push_back({std::copysign(std::log1p(std::abs(growth)), growth) + noise,
                             step,
                             {versions_[step.first], versions_[step.second]}});
      std::push_heap(candidates_.begin(), candidates_.end());
    }
  }

  static constexpr double kHuge = 1e300;

  Contracting<Label> state_;
  std::vector<int> versions_;                              ///< how many products each place has taken
  std::vector<std::vector<std::pair<int, int>>> holders_;  ///< of each label, with their versions when they came
  std::vector<Candidate> candidates_;
  std::vector<int> met_;
  double reward_;
  double temperature_;
  std::uint64_t& randomState_;
};

/// Without a number of trials, the search takes about as long as the best order so far would, within limits.
template <std::integral Label>
std::vector<NetworkStep> searchOrder(const Network<Label>& network, std::uint64_t seed, std::optional<int> trials) {
  std::vector<NetworkStep> best;
  const auto count = std::ssize(network.tensors);
  if (count < 2) return best;
  if (count <= ContractionOrder::kMostSearched && std::ssize(network.extents) <= kMaxRank) {
    const auto setOf = [](const std::vector<Label>& labels) {
      AxisSet set = 0;
      for (const Label label : labels) set |= axisBit(label);
      return set;
    };
    std::vector<AxisSet> factors(count);
    std::transform(network.tensors.begin(), network.tensors.end(), factors.begin(), setOf);
    for (const PairwiseStep& step : contractionOrder(factors, setOf(network.output), network.extents))
      best.emplace_back(step.first, step.second);
    return best;
  }

  constexpr int kFewestTrials = 64;
  constexpr int kMostTrials = 384;
  constexpr double kTermsForATensor = 1e4;  // take as long as its share of a trial
  double least = std::numeric_limits<double>::infinity();
  for (int trial = 0; trial < trials.value_or(kMostTrials); ++trial) {
    if (!trials && trial >= kFewestTrials && kTermsForATensor * static_cast<double>(trial * count) > least) break;
    const double reward = trial == 0 ? 1 : std::exp2(6 * GreedyTrial<Label>::uniform(seed) - 2);
    const double temperature = trial == 0 ? 0 : std::exp2(-8 * GreedyTrial<Label>::uniform(seed));
    GreedyTrial greedy(network, reward, temperature, seed);
    if (!greedy.run(least)) continue;
    least = greedy.terms;
    best = std::move(greedy.steps);
  }
  return best;
}

struct OrderCost {
  double terms = 0;
  double largest = 0;  ///< of the products
  double peak = 0;     ///< the elements of the products that exist at one time
};

/// `keepsLast`: the last product is the result itself, and does not count as memory.
template <std::integral Label>
OrderCost costOf(const Network<Label>& network, Span<const NetworkStep> steps, bool keepsLast) {
  Contracting state(network);
  std::vector<double> held(network.tensors.size());
  OrderCost cost;
  double alive = 0;
  for (const NetworkStep& step : steps) {
    cost.terms += state.take(step);
    const double size = keepsLast && &step == steps.end() - 1 ? 0 : state.sizeOf(step.first);
    cost.largest = std::max(cost.largest, size);
    cost.peak = std::max(cost.peak, alive + size);
    alive += size - std::exchange(held[step.first], size) - held[step.second];
  }
  return cost;
}

/// The extent of a slice along each label, such that the products of one slice fit. Nothing if none would.
template <std::integral Label>
std::optional<std::vector<Index>> sliceToFit(const Network<Label>& whole, Span<const NetworkStep> steps,
                                             double mostElements) {
  if (costOf(whole, steps, true).peak <= mostElements) return whole.extents;
  Network slice = whole;
  for (OrderCost cost = costOf(slice, steps, false); cost.peak > mostElements; cost = costOf(slice, steps, false)) {
    // Halve the label that saves the most memory for the work that it repeats.
    std::optional<std::pair<double, Index>> best;
    for (Index label = 0; label < std::ssize(slice.extents); ++label) {
      const Index width = slice.extents[label];
      if (width < 2) continue;
      slice.extents[label] = ceilDiv(width, 2);
      const OrderCost halved = costOf(slice, steps, false);
      slice.extents[label] = width;
      constexpr double kLeastRepetition = 0.01;
      const double gain =
          std::log(cost.peak / halved.peak) / (std::log(2 * halved.terms / cost.terms) + kLeastRepetition);
      if (!best || gain > best->first) best = {gain, label};
    }
    if (!best) return std::nullopt;
    slice.extents[best->second] = ceilDiv(slice.extents[best->second], 2);
  }
  return slice.extents;
}

}  // namespace weft::detail
