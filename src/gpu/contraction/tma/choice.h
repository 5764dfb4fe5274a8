// Which factors to copy for the TMA kernel, and with what tile to run it.
#pragma once

#include "search.h"

namespace weft::detail {

struct TmaChoice {
  std::array<bool, 2> copies;
  TmaTile tile;
  double microseconds;
};

/// The layout of a factor's copy: K is fastest, and then come the other axes in the output's order. It has no address.
WEFT_LIBRARY Access copyLayoutFor(const ContractionProblem& problem, int side, std::array<bool, 2> copies,
                                  Index& bytes) {
  const Access& out = problem.operands[ContractionProblem::kOut];
  const Access& own = problem.operands[problem.lhs + side];
  const bool isOtherKept = !copies[1 - side];
  const int leader = isOtherKept ? 1 - side : problem.bytesOf(problem.lhs) >= problem.bytesOf(problem.rhs) ? 0 : 1;
  const Access& model = problem.operands[problem.lhs + leader];
  Access copy;
  copy.type = problem.sides[side].type;
  bytes = copy.type->size;
  const auto align = [&] { bytes = roundUp(bytes, bytes > 4 * kLineBytes ? kLineBytes : kPackedBytes); };
  const auto add = [&](const Mode& mode) {
    if (!contains(own.axes() & ~copy.axes(), mode.axis)) return;
    copy.add(mode.axis, own.extent(mode.axis), bytes);
    bytes *= own.extent(mode.axis);
  };
  // Axes of K that continue each other in the model become one loop, and each other loop must start aligned.
  Index continuing = 0;
  for (const Mode& mode : sortedByStride(model.modes)) {
    if (contains(out.axes(), mode.axis)) continue;
    if (isOtherKept && continuing != 0 && mode.stride != continuing) align();
    continuing = mode.stride * mode.extent;
    add(mode);
  }
  align();
  for (const Mode& mode : sortedByStride(out.modes)) add(mode);
  for (const Mode& mode : own.modes) add(mode);
  return copy;
}

/// None if no tile suits the factors even after copies.
WEFT_LIBRARY std::optional<TmaChoice> chooseTma(const ContractionProblem& problem, const TmaTarget& target) {
  // Copies take memory, and estimates are rough, so a close call goes to the factors as they are.
  constexpr double kClearGain = 1.05;
  std::optional<TmaChoice> best;
  double toBeat = std::numeric_limits<double>::infinity();
  if (const auto direct = TmaSearch(problem, target).best()) {
    best = {{false, false}, direct->tile, direct->microseconds};
    toBeat = direct->microseconds / kClearGain;
  }
  for (const std::array copies : {std::array{true, false}, std::array{false, true}, std::array{true, true}}) {
    std::array factors{problem.factor(0), problem.factor(1)};
    double copying = 0;
    Index copiedBytes = 0;
    for (int side = 0; side < 2; ++side) {
      if (!copies[side]) continue;
      Index bytes = 0;
      factors[side] = Factor(copyLayoutFor(problem, side, copies, bytes));
      copiedBytes += bytes;
      copying += hopper::kLaunchMicroseconds + microsecondsToMove(2 * static_cast<double>(bytes), target.limits);
    }
    if (copying >= toBeat || copiedBytes > 2 * problem.factorBytes()) continue;
    const ContractionProblem copied(problem.types, Span(problem.operands).first(problem.epilogueOperands), factors);
    const auto found = TmaSearch(copied, target).best();
    if (!found || found->microseconds + copying >= toBeat) continue;
    toBeat = found->microseconds + copying;
    best = {copies, found->tile, toBeat};
  }
  return best;
}

/// The last few choices of a thread. A search takes longer than a small product does, and programs repeat their shapes.
class TmaChoices {
 public:
  template <class Choose>
  static std::optional<TmaChoice> of(const ContractionProblem& problem, const TmaTarget& target, const Choose& choose) {
    Key key;
    if (!key.tryFill(problem, target)) return choose();
    Entry& entry = entryFor(key);
    if (entry.key != key) entry = {key, choose()};
    return entry.choice;
  }

 private:
  /// All that a choice depends on.
  struct Key {
    static constexpr int kMostWords = 96;

    WEFT_HOST_LIBRARY bool tryFill(const ContractionProblem& problem, const TmaTarget& target) {
      constexpr int kFixedWords = 14;
      Index needed = kFixedWords;
      for (const Access& operand : problem.operands) needed += 1 + 2 * operand.modes.size();
      if (needed > kMostWords) return false;
      count = 0;
      for (const Index word :
           {static_cast<Index>(problem.types.lhs.kind), problem.types.result.size, Index{target.sumSize},
            Index{target.lanes}, Index{target.hasEpilogue}, static_cast<Index>(target.precision),
            Index{target.limits.multiprocessors}, Index{target.limits.sharedMemoryPerBlock},
            static_cast<Index>(target.limits.clocksPerMicrosecond),
            static_cast<Index>(target.limits.bytesPerMicrosecond), Index{problem.epilogueOperands},
            Index{problem.sides[0].expression != nullptr ? problem.sides[0].leaves : 0},
            Index{problem.sides[1].expression != nullptr ? problem.sides[1].leaves : 0}, problem.elementSize()})
        words[count++] = word;
      for (const Access& operand : problem.operands) {
        words[count++] = (operand.type->size * kPackedBytes + (operand.address & (kPackedBytes - 1))) * kMostWords +
                         operand.modes.size();
        for (const Mode& mode : operand.modes) {
          words[count++] = static_cast<Index>(static_cast<std::uint64_t>(mode.extent) * kMaxRank) + mode.axis;
          words[count++] = mode.stride;
        }
      }
      return true;
    }

    bool operator==(const Key& other) const {
      return std::equal(words, words + count, other.words, other.words + other.count);
    }

    int count;
    Index words[kMostWords];
  };

  struct Entry {
    Key key;
    std::optional<TmaChoice> choice;
  };

  /// The key's own entry, or else the oldest that it may take. It has several, so two shapes never evict each other.
  WEFT_HOST_LIBRARY static Entry& entryFor(const Key& key) {
    constexpr int kSetBits = 4;
    constexpr int kWays = 8;
    constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    struct Set {
      Entry entries[kWays];
      unsigned misses;
    };
    static thread_local Set sets[1 << kSetBits]{};
    std::uint64_t hash = 0;
    for (int i = 0; i < key.count; ++i)
      hash = (std::rotl(hash, 5) ^ static_cast<std::uint64_t>(key.words[i])) * kGoldenRatio;
    Set& set = sets[hash >> (64 - kSetBits)];
    Entry* found = std::ranges::find(set.entries, key, &Entry::key);
    return found != std::end(set.entries) ? *found : set.entries[set.misses++ % kWays];
  }
};

}  // namespace weft::detail
