// Sums of the slices that share an index, in whatever order a GPU's threads reach them.
#pragma once

#include "../../gpu/common/ptx.h"
#include "grouping.h"

namespace weft::detail {

template <class T>
concept AddsAtomically = std::is_same_v<T, float> || std::is_same_v<T, double> || StoredIndex<T>;

/// Integer sums are the same in any order.
template <class T, class Device>
bool usesAtomics(const OperationContext<Device>& context, Combine how, bool isAllowed) {
  return context.kIsGpu && AddsAtomically<T> && how == Combine::Add && (isAllowed || std::is_integral_v<T>);
}

#if WEFT_HAS_CUDA
/// A warp sums the runs of a few rows of single elements, and adds each once. It also checks that the ids rise.
template <AddsAtomically T>
struct AddSortedRuns {
  static constexpr int kRows = 8;
  static constexpr Index kChunk = kRows * kWarpSize;

  __device__ void operator()(Index lane, Index chunk, Index) const {
    const auto positionAt = [&](int row) { return chunk * kChunk + row * kWarpSize + lane; };
    const Index before = ids.values[max(chunk * kChunk - 1, Index{0})];
    Index keys[kRows];
    T values[kRows];
    WEFT_UNROLL
    for (int row = 0; row < kRows; ++row) {
      keys[row] = ids.values[min(positionAt(row), ids.count - 1)];
      values[row] = positionAt(row) < ids.count ? in[positionAt(row)] : T(0);
    }

    bool isOneRun = before >= 0 && before < ids.limit;
    T total = 0;
    WEFT_UNROLL
    for (int row = 0; row < kRows; ++row) {
      isOneRun &= keys[row] == before;
      total += values[row];
    }
    if (__all_sync(gpu::kWholeWarp, isOneRun)) {
      for (int bit = 1; bit < kWarpSize; bit *= 2) total += __shfl_xor_sync(gpu::kWholeWarp, total, bit);
      if (lane == 0) gpu::ptx::addToGlobal(out + before, total);
      return;
    }

    Index last = before;
    WEFT_UNROLL
    for (int row = 0; row < kRows; ++row) {
      const Index neighbour = __shfl_up_sync(gpu::kWholeWarp, keys[row], 1);
      const Index previous = lane == 0 ? last : neighbour;
      last = __shfl_sync(gpu::kWholeWarp, keys[row], kWarpSize - 1);
      const bool isHead = lane == 0 || keys[row] != previous;
      const unsigned laterHeads = __ballot_sync(gpu::kWholeWarp, isHead) >> lane >> 1;
      const int rest = laterHeads != 0 ? __ffs(laterHeads) : kWarpSize - static_cast<int>(lane);
      for (int distance = 1; distance < kWarpSize; distance *= 2) {
        const T other = __shfl_down_sync(gpu::kWholeWarp, values[row], distance);
        if (distance < rest) values[row] += other;
      }
      if (isHead && positionAt(row) < ids.count) addRun(keys[row], previous, positionAt(row), values[row]);
    }
  }

  __device__ WEFT_INLINE void addRun(Index key, Index previous, Index position, T total) const {
    if (ids.resolve(key, position) == CheckedIndices::kSkipped) return;
    if (key < previous) ids.reporter.report(Fault::Kind::OutOfOrder, position);
    gpu::ptx::addToGlobal(out + key, total);
  }

  void listAddresses(AddressList& list) { list.add(in, ids, out); }

  const T* in;
  CheckedIndices ids;
  T* out;
};

template <AddsAtomically T, int Lanes>
struct AddAtomically {
  using Element = Bundle<T, Lanes>;
  static constexpr int kItems = gpu::kMovedItems<Element>;

  template <class Offset>
  __device__ WEFT_INLINE void operator()(const gpu::IndexedRows<kItems, Offset>& rows, Offset first) const {
    Element values[kItems];
    WEFT_UNROLL
    for (int n = 0; n < kItems; ++n) values[n] = rows.has(first, n) ? (in + first)[n * kDefaultBlock] : Element{};
    Offset offsets[kItems];
    rows.locate(first, offsets);
    WEFT_UNROLL
    for (int n = 0; n < kItems; ++n) {
      if (offsets[n] != rows.kNone) add(out[offsets[n]].lane, values[n]);
    }
  }

  __device__ WEFT_INLINE static void add(T* target, const Element& values) {
    if constexpr (gpu::ptx::kArchitecture >= 900 && std::is_same_v<T, float> && Lanes == 4) {
      gpu::ptx::addFourToGlobal(target, values.lane);
    } else {
      for (int lane = 0; lane < Lanes; ++lane) gpu::ptx::addToGlobal(target + lane, values.lane[lane]);
    }
  }

  void listAddresses(AddressList& list) { list.add(in, out); }

  const Element* in;
  Element* out;
};
#endif

template <class T, class Device>
void addAtomically([[maybe_unused]] const OperationContext<Device>& context, [[maybe_unused]] T* out,
                   [[maybe_unused]] const T* in, [[maybe_unused]] const Grid& from,
                   [[maybe_unused]] const CheckedIndices& indices) {
#if WEFT_HAS_CUDA
  if constexpr (OperationContext<Device>::kIsGpu && AddsAtomically<T>) {
    const auto add = [&](auto lanes, const Grid& grid) {
      constexpr int kLanes = decltype(lanes)::value;
      gpu::moveRows(context.evaluator().backend(), "add atomically", grid, indices,
                    AddAtomically<T, kLanes>{bundlesAt<kLanes>(in), bundlesAt<kLanes>(out)});
    };
    // Only Hopper adds a bundle at once. Lane by lane, a warp's accesses would spread over more sectors.
    if constexpr (std::is_same_v<T, float>) {
      if (context.evaluator().device().majorDeviceVersion() >= 9) return withBundles<T>(from, {in, out}, add);
    }
    add(std::integral_constant<int, 1>{}, from);
  }
#endif
}

template <class T, class Device>
void addSortedRuns([[maybe_unused]] const OperationContext<Device>& context, [[maybe_unused]] T* out,
                   [[maybe_unused]] const T* in, [[maybe_unused]] const CheckedIndices& ids) {
#if WEFT_HAS_CUDA
  if constexpr (OperationContext<Device>::kIsGpu && AddsAtomically<T>) {
    context.forEach("add runs", {kWarpSize, ceilDiv(ids.count, AddSortedRuns<T>::kChunk), 1},
                    AddSortedRuns<T>{in, ids, out});
  }
#endif
}

}  // namespace weft::detail
