// Combining the slices that share an index, for scatter and segmentReduce. A stable sort brings them together, and a
// thread folds each run. Aligned blocks that lie within one run are folded first, and so are blocks of those, which
// keeps each thread's work short. The grouping depends on the indices alone, so every device gives the same sums.
#pragma once

#include "combiner.h"

namespace weft::detail {

/// Indices in rising order. Those outside the target are skipped.
struct Runs {
  void listAddresses(AddressList& list) { list.add(keys, order); }

  IndexValues keys;
  const Index* order = nullptr;  ///< the slice of each key, if that is not its own position
};

struct KeyOfIndex {
  EIGEN_DEVICE_FUNC std::uint32_t operator()(Index, Index j, Index) const {
    const Index index = indices[j];
    return static_cast<std::uint32_t>(index == CheckedIndices::kSkipped ? indices.limit : index);
  }
  void listAddresses(AddressList& list) { list.add(indices); }
  CheckedIndices indices;
};

template <class Device>
Runs sortedRuns(const OperationContext<Device>& context, const CheckedIndices& indices) {
  if (indices.limit > Index{UINT32_MAX})
    fail(context.name(), ": indices can address at most ", UINT32_MAX, " slices, not ", indices.limit);
  auto* keys = context.template allocate<std::uint32_t>(indices.count);
  context.generate("keys", keys, flatGrid(indices.count), KeyOfIndex{indices});
  const auto sorted = context.sortKeys(keys, indices.count, std::max(ceilLog2(indices.limit + 1), 1));
  return {sorted.keys, sorted.order};
}

/// Group g is the keys from `bounds[g]` up to `bounds[g + 1]`. There is one for each target. Where the keys are fewer,
/// there is one for each key, which is empty unless a run starts there.
struct Groups {
  EIGEN_DEVICE_FUNC bool areTargets() const { return targets <= keys; }
  EIGEN_DEVICE_FUNC Index count() const { return areTargets() ? targets : keys; }

  void listAddresses(AddressList& list) { list.add(runs, bounds); }

  Runs runs;
  Index keys;
  Index targets;
  Index* bounds;
};

struct FindGroup {
  EIGEN_DEVICE_FUNC void operator()(Index, Index j, Index) const {
    const IndexValues& keys = groups.runs.keys;
    const Index before = j > 0 ? keys[j - 1] : std::numeric_limits<Index>::min();
    if (checksKeys && j < groups.keys) {
      const Index key = given[j];
      if (key != CheckedIndices::kSkipped && key < before) given.reporter.report(Fault::Kind::OutOfOrder, j);
    }
    if (j > groups.count()) return;
    const bool startsRun = !groups.areTargets() && (j == groups.keys || keys[j] != before);
    const Index below = groups.areTargets() ? j - 1 : before;
    groups.bounds[j] = startsRun ? j : partitionPoint(groups.keys, [&](Index other) { return keys[other] <= below; });
  }

  void listAddresses(AddressList& list) { list.add(groups, given); }

  Groups groups;
  CheckedIndices given;
  bool checksKeys;
};

/// Indices that are said to rise are checked, and others are sorted.
template <class Device>
Groups groupsOf(const OperationContext<Device>& context, const CheckedIndices& indices, bool areSorted = false) {
  // Within the braces below, this choice would crash nvcc 13.0.
  const Runs runs = areSorted ? Runs{indices.values} : sortedRuns(context, indices);
  Groups groups{runs, indices.count, indices.limit, nullptr};
  groups.bounds = context.template allocate<Index>(groups.count() + 1);
  context.forEach("find runs", flatGrid((areSorted ? groups.keys : groups.count()) + 1),
                  FindGroup{groups, indices, areSorted});
  return groups;
}

/// Level 0 is the slices in sorted order. Each later one has an entry for each whole block of the one before.
struct FoldLevel {
  static constexpr Index kBlock = 32;

  EIGEN_DEVICE_FUNC bool isLast() const { return length <= 2 * kBlock; }
  EIGEN_DEVICE_FUNC FoldLevel next() const { return {origin + length, length / kBlock}; }

  Index origin;  ///< the entries of all earlier levels
  Index length;
};

/// The entries from `first` up to `last`, but for `gap` of them from `gapStart` on.
struct LevelRange {
  Index first;
  Index last;
  Index gapStart = 0;
  Index gap = 0;
};

template <class T, int Lanes>
struct RunFolder {
  using Wide = MeanAccumulator<T>;
  // Totals may be wider than one load.
  struct Total {
    Wide lane[Lanes];
  };

  EIGEN_DEVICE_FUNC Total start() const {
    Total total;
    for (Wide& lane : total.lane) lane = combine.start();
    return total;
  }

  EIGEN_DEVICE_FUNC Total& totalAt(Index i, Index entry, Index k) const {
    return totals[grid.withLength(totalCount).at(i, entry - grid.length, k)];
  }

  EIGEN_DEVICE_FUNC WEFT_INLINE void add(Total& total, Index i, Index k, FoldLevel level, LevelRange entries) const {
    if (level.origin > 0) return addEach(total, &totalAt(i, level.origin, k), nullptr, entries);
    addEach(total, in + grid.at(i, 0, k), groups.runs.order, entries);
  }

  template <class Entry>
  EIGEN_DEVICE_FUNC WEFT_INLINE void addEach(Total& total, const Entry* column, const Index* order,
                                             LevelRange entries) const {
    constexpr int kBatch = 4;
    const int count = static_cast<int>(entries.last - entries.first - entries.gap);
    const int beforeGap = static_cast<int>(entries.gapStart - entries.first);
    WEFT_NO_UNROLL
    for (int done = 0; done < count; done += kBatch) {
      Index rows[kBatch];
      WEFT_UNROLL
      for (int n = 0; n < kBatch; ++n) {
        const int entry = std::min(done + n, count - 1);
        rows[n] = entries.first + entry + (entry >= beforeGap ? entries.gap : 0);
      }
      if (order != nullptr) {
        WEFT_UNROLL
        for (Index& row : rows) row = order[row];
      }
      Entry loaded[kBatch];
      WEFT_UNROLL
      for (int n = 0; n < kBatch; ++n) loaded[n] = column[rows[n] * grid.inner];
      combine.withOperation([&](const auto& operation) {
        WEFT_UNROLL
        for (int n = 0; n < kBatch; ++n) {
          WEFT_UNROLL
          for (int lane = 0; lane < Lanes; ++lane) {
            if (done + n < count) total.lane[lane] = operation(total.lane[lane], convert<Wide>(loaded[n].lane[lane]));
          }
        }
      });
    }
  }

  void listAddresses(AddressList& list) { list.add(in, groups, totals); }

  const Bundle<T, Lanes>* in;
  Grid grid;
  Groups groups;
  Combiner<Wide> combine;
  Total* totals = nullptr;
  Index totalCount = 0;
};

template <class T, int Lanes>
struct FoldBlock {
  EIGEN_DEVICE_FUNC void operator()(Index i, Index block, Index k) const {
    const IndexValues& keys = folder.groups.runs.keys;
    if (keys[block * span] != keys[(block + 1) * span - 1]) return;
    auto total = folder.start();
    folder.add(total, i, k, level, LevelRange{block * FoldLevel::kBlock, (block + 1) * FoldLevel::kBlock});
    folder.totalAt(i, level.next().origin + block, k) = total;
  }

  void listAddresses(AddressList& list) { list.add(folder); }

  RunFolder<T, Lanes> folder;
  FoldLevel level;
  Index span;  ///< the keys under a block
};

/// What a target gets from its group.
template <class T>
struct FoldOutcome {
  bool isUpdate;  ///< the group is combined with what is there
  T empty;        ///< or else, this stands for no slices
};

template <class T, int Lanes>
struct FoldGroup {
  using Wide = MeanAccumulator<T>;

  EIGEN_DEVICE_FUNC void operator()(Index i, Index group, Index k) const {
    const Groups& groups = folder.groups;
    const Index first = groups.bounds[group];
    const Index count = groups.bounds[group + 1] - first;
    if (count <= 0 && (outcome.isUpdate || !groups.areTargets())) return;
    const Index key = groups.areTargets() ? group : groups.runs.keys[first];
    if (key < 0 || key >= groups.targets) return;
    Bundle<T, Lanes>& target = out[folder.grid.withLength(groups.targets).at(i, key, k)];
    Bundle<T, Lanes> result{};
    if (outcome.isUpdate) result = target;
    const auto total = totalOf(i, k, first, first + count);
    WEFT_UNROLL
    for (int lane = 0; lane < Lanes; ++lane) {
      T& value = result.lane[lane];
      value = outcome.isUpdate ? convert<T>(folder.combine(convert<Wide>(value), total.lane[lane]))
              : count > 0      ? convert<T>(finish(total.lane[lane], i, k, lane, first, count))
                               : outcome.empty;
    }
    target = result;
  }

  /// A mean may fit where its sum does not. That is summed again, with its terms scaled down.
  EIGEN_DEVICE_FUNC WEFT_INLINE Wide finish(const Wide& total, Index i, Index k, int lane, Index first,
                                            Index count) const {
    if constexpr (std::is_floating_point_v<Wide>) {
      if ((folder.combine.how == Combine::Mean || folder.combine.how == Combine::SqrtN) && !isFinite(total)) {
        constexpr double kScale = GuardedMean<double>::kScale;
        const Index* order = folder.groups.runs.order;
        double scaled = 0;
        WEFT_NO_UNROLL
        for (Index entry = first; entry < first + count; ++entry)
          scaled +=
              convert<double>(folder.in[folder.grid.at(i, order != nullptr ? order[entry] : entry, k)].lane[lane]) *
              kScale;
        return convert<Wide>(Combiner<double>{folder.combine.how}.finish(scaled, count) / kScale);
      }
    }
    return folder.combine.finish(total, count);
  }

  /// Each level gives the ends of the range, and leaves its whole blocks to the next.
  EIGEN_DEVICE_FUNC WEFT_INLINE auto totalOf(Index i, Index k, Index first, Index last) const {
    constexpr Index kBlock = FoldLevel::kBlock;
    auto total = folder.start();
    WEFT_NO_UNROLL
    for (FoldLevel level{0, folder.grid.length}; first < last; level = level.next()) {
      const auto firstBlock = static_cast<Index>(static_cast<std::size_t>(first + kBlock - 1) / kBlock);
      const auto lastBlock = static_cast<Index>(static_cast<std::size_t>(last) / kBlock);
      const Index blocks = level.isLast() || lastBlock < firstBlock ? 0 : lastBlock - firstBlock;
      folder.add(total, i, k, level, LevelRange{first, last, firstBlock * kBlock, blocks * kBlock});
      first = firstBlock;
      last = firstBlock + blocks;
    }
    return total;
  }

  void listAddresses(AddressList& list) { list.add(folder, out); }

  RunFolder<T, Lanes> folder;
  Bundle<T, Lanes>* out;
  FoldOutcome<T> outcome;
};

/// Combines the slices of each group into `out`. A target without a group is left as it is.
template <class T, class Device>
void foldGroups(const OperationContext<Device>& context, T* out, const T* in, const Grid& from, const Groups& groups,
                Combine how, const FoldOutcome<T>& outcome) {
  withBundles<T>(from, {in, out}, [&](auto lanes, const Grid& grid) {
    constexpr int kLanes = decltype(lanes)::value;
    constexpr double kCycles = cpu::kCyclesPerVisit * FoldLevel::kBlock;
    using Folder = RunFolder<T, kLanes>;
    Folder folder{bundlesAt<kLanes>(in), grid, groups, {how}};
    for (FoldLevel level{0, grid.length}; !level.isLast(); level = level.next())
      folder.totalCount += level.next().length;
    if (folder.totalCount > 0)
      folder.totals = context.template allocate<typename Folder::Total>(grid.withLength(folder.totalCount).size());
    Index span = FoldLevel::kBlock;
    for (FoldLevel level{0, grid.length}; !level.isLast(); level = level.next(), span *= FoldLevel::kBlock) {
      context.forEach("fold blocks", grid.withLength(level.next().length), FoldBlock<T, kLanes>{folder, level, span},
                      kCycles);
    }
    context.forEach("fold runs", grid.withLength(groups.count()),
                    FoldGroup<T, kLanes>{folder, bundlesAt<kLanes>(out), outcome}, kCycles);
  });
}

}  // namespace weft::detail
