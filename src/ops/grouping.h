// Combining the slices that share an index, for scatter and segmentReduce. A stable sort brings them together. Each
// thread then folds a chunk of that order, and leaves the runs that touch its ends to the next level. The grouping
// depends on the indices alone, so every device and thread count gives the same sums.
#pragma once

#include "operands.h"

namespace weft::detail {

enum class Combine { Add, Multiply, Min, Max, Mean, SqrtN };

template <class T>
struct Combiner {
  EIGEN_DEVICE_FUNC T start() const {
    if constexpr (!Complex<T>) {
      if (how == Combine::Min) return worstValue<T, false>();
      if (how == Combine::Max) return worstValue<T, true>();
    }
    return convert<T>(how == Combine::Multiply ? 1 : 0);
  }

  EIGEN_DEVICE_FUNC T operator()(const T& a, const T& b) const {
    if constexpr (!Complex<T>) {
      if (how == Combine::Min) return Extremum<T, false, PropagateNaN>{}(a, b);
      if (how == Combine::Max) return Extremum<T, true, PropagateNaN>{}(a, b);
    }
    return how == Combine::Multiply ? math::multiply(a, b) : math::add(a, b);
  }

  EIGEN_DEVICE_FUNC T finish(const T& total, Index count) const {
    if (how != Combine::Mean && how != Combine::SqrtN) return total;
    const auto n = static_cast<RealOf<T>>(count);
    if constexpr (std::is_integral_v<T>) {
      return total / n;
    } else {
      return math::divide(total, T(how == Combine::Mean ? n : std::sqrt(n)));
    }
  }

  Combine how;
};

template <class T>
void checkCombine(const char* operation, Combine how) {
  if (Complex<T> && (how == Combine::Min || how == Combine::Max))
    fail<Error>(operation, ": complex numbers have no minimum or maximum");
  if (std::is_integral_v<T> && how == Combine::SqrtN)
    fail<Error>(operation, ": SqrtN needs floating-point numbers; cast the tensor first");
}

/// Indices in rising order. Those outside the target are skipped.
struct Runs {
  IndexValues keys;
  const Index* order = nullptr;   ///< the slice of each key, if that is not its own position
  const Index* counts = nullptr;  ///< how many slices each stands for, if not one
};

struct KeyOfIndex {
  EIGEN_DEVICE_FUNC std::uint32_t operator()(Index, Index j, Index) const {
    const Index index = indices[j];
    return static_cast<std::uint32_t>(index == CheckedIndices::kSkipped ? indices.limit : index);
  }
  CheckedIndices indices;
};

template <class Device>
Runs sortedRuns(const Kernels<Device>& kernels, const CheckedIndices& indices) {
  if (indices.limit > Index{UINT32_MAX})
    fail(kernels.name(), ": indices can address at most ", UINT32_MAX, " slices, not ", indices.limit);
  auto* keys = kernels.template allocate<std::uint32_t>(indices.count);
  kernels.generate("keys", keys, flatGrid(indices.count), KeyOfIndex{indices});
  const auto sorted = kernels.sortKeys(keys, indices.count, std::max(ceilLog2(indices.limit + 1), 1));
  return {sorted.keys, sorted.order};
}

/// What a level passes on: two entries for each chunk.
template <class Wide>
struct Leftovers {
  Wide* totals;
  Index* keys;
  Index* counts;
};

inline constexpr Index kFoldedChunk = 32;

template <class In, class T, int Lanes>
struct FoldChunk {
  using Wide = MeanAccumulator<T>;
  static constexpr int kBatch = 4;

  struct Run {
    Index key;
    Index count;
    Wide total[Lanes];
  };
  // Totals may be wider than one load.
  using Loaded = std::conditional_t<std::is_same_v<In, T>, Bundle<In, Lanes>, std::array<In, Lanes>>;

  EIGEN_DEVICE_FUNC void operator()(Index i, Index chunk, Index k) const {
    const Index end = std::min((chunk + 1) * kFoldedChunk, grid.length);
    const bool isLastLevel = grid.length <= kFoldedChunk;
    bool isFirstRun = !isLastLevel;
    Run run = emptyRun(runs.keys[chunk * kFoldedChunk]);
    for (Index first = chunk * kFoldedChunk; first < end; first += kBatch) {
      Index keys[kBatch];
      Loaded loaded[kBatch];
      WEFT_UNROLL
      for (int n = 0; n < kBatch; ++n) {
        const Index j = std::min(first + n, end - 1);
        keys[n] = runs.keys[j];
        loaded[n] = reinterpret_cast<const Loaded*>(in)[grid.at(i, runs.order != nullptr ? runs.order[j] : j, k)];
      }
      WEFT_UNROLL
      for (int n = 0; n < kBatch; ++n) {
        if (first + n >= end) break;
        if (keys[n] != run.key) {
          isFirstRun ? passOn(run, i, 2 * chunk, k) : finish(run, i, k);
          isFirstRun = false;
          run = emptyRun(keys[n]);
        }
        run.count += runs.counts != nullptr ? runs.counts[first + n] : 1;
        WEFT_UNROLL
        for (int lane = 0; lane < Lanes; ++lane)
          run.total[lane] = combine(run.total[lane], convert<Wide>(laneOf(loaded[n], lane)));
      }
    }
    if (isLastLevel) return finish(run, i, k);
    if (isFirstRun) passOn(emptyRun(run.key), i, 2 * chunk, k);
    passOn(run, i, 2 * chunk + 1, k);
  }

  EIGEN_DEVICE_FUNC static In laneOf(const Loaded& loaded, int lane) {
    if constexpr (std::is_same_v<In, T>) {
      return loaded.lane[lane];
    } else {
      return loaded[lane];
    }
  }

  EIGEN_DEVICE_FUNC Run emptyRun(Index key) const {
    Run run{key, 0, {}};
    for (Wide& total : run.total) total = combine.start();
    return run;
  }

  EIGEN_DEVICE_FUNC void passOn(const Run& run, Index i, Index entry, Index k) const {
    Wide* totals = next.totals + Lanes * grid.withLength(2 * ceilDiv(grid.length, kFoldedChunk)).at(i, entry, k);
    for (int lane = 0; lane < Lanes; ++lane) totals[lane] = run.total[lane];
    if (i != 0 || k != 0) return;
    next.keys[entry] = run.key;
    next.counts[entry] = run.count;
  }

  EIGEN_DEVICE_FUNC void finish(const Run& run, Index i, Index k) const {
    if (run.key < 0 || run.key >= targets) return;
    Bundle<T, Lanes>& target = out[grid.withLength(targets).at(i, run.key, k)];
    Bundle<T, Lanes> result{};
    if (isUpdate) result = target;
    for (int lane = 0; lane < Lanes; ++lane) {
      const Wide total = run.total[lane];
      result.lane[lane] =
          convert<T>(isUpdate ? combine(convert<Wide>(result.lane[lane]), total) : combine.finish(total, run.count));
    }
    target = result;
  }

  const In* in;
  Grid grid;
  Runs runs;
  Leftovers<Wide> next;
  Bundle<T, Lanes>* out;
  Index targets;
  Combiner<Wide> combine;
  bool isUpdate;
};

template <class In, class T, int Lanes, class Device>
void foldLevels(const Kernels<Device>& kernels, FoldChunk<In, T, Lanes> level) {
  using Wide = MeanAccumulator<T>;
  const Index chunks = ceilDiv(level.grid.length, kFoldedChunk);
  const Grid next = level.grid.withLength(2 * chunks);
  if (chunks > 1) {
    level.next = {kernels.template allocate<Wide>(next.size() * Lanes),
                  kernels.template allocate<Index>(2 * next.length), nullptr};
    level.next.counts = level.next.keys + next.length;
  }
  kernels.forEach("fold runs", level.grid.withLength(chunks), level, 4 * kFoldedChunk);
  if (chunks == 1) return;
  foldLevels(kernels, FoldChunk<Wide, T, Lanes>{level.next.totals,
                                                next,
                                                {level.next.keys, nullptr, level.next.counts},
                                                {},
                                                level.out,
                                                level.targets,
                                                level.combine,
                                                level.isUpdate});
}

/// Combines the slices of each run into `out`, or with `isUpdate` also with what is there.
template <class T, class Device>
void foldRuns(const Kernels<Device>& kernels, T* out, Index targets, const T* in, const Grid& from, const Runs& runs,
              Combine how, bool isUpdate) {
  withBundles<T>(from, {in, out}, [&](auto lanes, const Grid& grid) {
    constexpr int kLanes = decltype(lanes)::value;
    foldLevels(kernels, FoldChunk<T, T, kLanes>{in, grid, runs, {}, bundlesAt<kLanes>(out), targets, {how}, isUpdate});
  });
}

}  // namespace weft::detail
