// Stable sorts: by counting for tiny rows, and by CUB's radix sorts in one block or across the GPU for longer ones.
#pragma once

#include "../common/lanes.h"
#include "select.h"

#if WEFT_HAS_CUDA
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

namespace weft::detail::gpu {
namespace {

template <class T>
struct PlaceByCounting {
  EIGEN_DEVICE_FUNC void operator()(Index j, Index row, Index) const {
    const auto key = job.keyAt(row, j);
    const T* in = job.in + row * job.length;
    int rank = 0;
    for (int other = 0; other < static_cast<int>(job.length); ++other) {
      const auto otherKey = orderKey(in[other], job.isDescending);
      rank += other < static_cast<int>(j) ? otherKey <= key : otherKey < key;
    }
    if (rank < job.keep) job.place(row, rank, j);
  }
  RowSort<T> job;
};

template <class T, int Threads, int Items>
__global__ void __launch_bounds__(Threads) blockSortKernel(const __grid_constant__ RowSort<T> job) {
  using Key = OrderKey<T>;
  using Exchange = cub::BlockExchange<Key, Threads, Items>;
  using Sort = cub::BlockRadixSort<Key, Threads, Items, unsigned>;
  __shared__ union {
    typename Exchange::TempStorage exchange;
    typename Sort::TempStorage sort;
  } storage;
  const int length = static_cast<int>(job.length);
  for (Index row = blockIdx.x; row < job.rows; row += gridDim.x) {
    Key keys[Items];
    unsigned from[Items];
    WEFT_UNROLL
    for (int n = 0; n < Items; ++n) {
      const int j = threadIdx.x + n * Threads;
      const Key key = job.keyAt(row, min(j, length - 1));
      keys[n] = j < length ? key : ~Key{0};
      from[n] = threadIdx.x * Items + n;
    }
    Exchange(storage.exchange).StripedToBlocked(keys, keys);
    __syncthreads();
    Sort(storage.sort).SortBlockedToStriped(keys, from, 0, job.kBits);
    WEFT_UNROLL
    for (int n = 0; n < Items; ++n) {
      if (const int rank = threadIdx.x + n * Threads; rank < job.keep) job.place(row, rank, from[n]);
    }
    __syncthreads();
  }
}

template <int Threads, int Items, class T>
bool trySortInBlocks(const Gpu& gpu, const RowSort<T>& job) {
  if (job.length > Threads * Items) return false;
  if (skipsGrid(gpu, "sort", {job.length, job.rows, 1})) return true;
  gpu.launch(&blockSortKernel<T, Threads, Items>, job, gridSettings(gpu), job.rows, Threads);
  return true;
}

/// `call(scratch, bytes)` is a CUB algorithm, which runs `times` times.
template <class Call>
void runCub(Gpu& gpu, Index count, Index times, const Call& call) {
  std::size_t bytes = 0;
  checkCuda(call(nullptr, bytes, 0), "sort");
  char* scratch = temporary<char>(gpu, static_cast<Index>(bytes));
  if (skipsGrid(gpu, "radix sort", {count, times, 1})) return;
  for (Index turn = 0; turn < times; ++turn) checkCuda(call(scratch, bytes, turn), "sort");
}

template <class Key>
void sortPairs(Gpu& gpu, cub::DoubleBuffer<Key>& keys, cub::DoubleBuffer<Index>& order, Index count, int bits) {
  runCub(gpu, count, 1, [&](void* scratch, std::size_t& bytes, Index) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, order, count, 0, bits, gpu.stream().handle());
  });
}

struct OwnPosition {
  EIGEN_DEVICE_FUNC Index operator()(Index, Index j, Index) const { return j; }
};

/// Sorts by the lowest `bits` bits, and may overwrite the keys.
template <class Key>
SortedKeys<Key> sortKeys(Gpu& gpu, Key* given, Index count, int bits) {
  cub::DoubleBuffer<Key> keys(given, temporary<Key>(gpu, count));
  cub::DoubleBuffer<Index> order(temporary<Index>(gpu, count), temporary<Index>(gpu, count));
  generate(gpu, "positions", order.Current(), flatGrid(count), OwnPosition{});
  sortPairs(gpu, keys, order, count, bits);
  return {keys.Current(), order.Current()};
}

template <class T>
struct KeyOfElement {
  EIGEN_DEVICE_FUNC OrderKey<T> operator()(Index, Index j, Index) const { return job.keyAt(0, j); }
  RowSort<T> job;
};

template <class Key>
struct RowOfPosition {
  EIGEN_DEVICE_FUNC Key operator()(Index, Index j, Index) const {
    Index position = order[j];
    length.takeDigit(position);
    return static_cast<Key>(position);
  }
  const Index* order;
  IndexDivisor length;
};

template <class T>
struct PlaceInOrder {
  EIGEN_DEVICE_FUNC void operator()(Index rank, Index row, Index) const {
    job.place(row, rank, order[row * job.length + rank] - row * job.length);
  }
  RowSort<T> job;
  const Index* order;
};

/// Sorts all elements together, and then stably by row.
template <class T>
void sortLongRows(Gpu& gpu, const RowSort<T>& job) {
  using Key = OrderKey<T>;
  const Index size = job.length * job.rows;
  const bool sortsIntoOrder = job.order != nullptr && job.rows == 1 && job.keep == size && job.origins == nullptr;
  cub::DoubleBuffer<Key> keys(temporary<Key>(gpu, size), temporary<Key>(gpu, size));
  cub::DoubleBuffer<Index> order(sortsIntoOrder ? job.order : temporary<Index>(gpu, size), temporary<Index>(gpu, size));
  generate(gpu, "keys", keys.Current(), flatGrid(size), KeyOfElement<T>{job});
  generate(gpu, "positions", order.Current(), flatGrid(size), OwnPosition{});
  sortPairs(gpu, keys, order, size, job.kBits);
  if (job.rows > 1) {
    generate(gpu, "keys", keys.Current(), flatGrid(size), RowOfPosition<Key>{order.Current(), {job.length, size}});
    sortPairs(gpu, keys, order, size, ceilLog2(job.rows));
  }
  if (order.Current() == job.order && job.values == nullptr) return;
  forEach(gpu, "place", {job.keep, job.rows, 1}, PlaceInOrder<T>{job, order.Current()});
}

/// Gives NaN the sign that puts it last, and mirrors the order if it descends. Doing so again restores the values.
template <class T>
struct AscendingValue {
  EIGEN_DEVICE_FUNC T operator()(Index, Index j, Index) const {
    const T value = in[j];
    if constexpr (std::is_integral_v<T>) {
      return isDescending ? ~value : value;
    } else {
      if (!isNan(value)) return isDescending ? -value : value;
      // By its bits, as arithmetic need not keep the sign of a NaN.
      const OrderKey<T> bits = ~OrderKey<T>{0} >> (putsNanFirst ? 0 : 1);
      T nan;
      memcpy(&nan, &bits, sizeof(T));
      return nan;
    }
  }
  const T* in;
  bool isDescending;
  bool putsNanFirst;
};

/// Without positions to carry, a long row moves a third of the bytes.
template <class T>
bool trySortValues(Gpu& gpu, const RowSort<T>& job) {
  constexpr Index kFillsTheGpu = 1 << 20;
  if (job.order != nullptr || job.keep != job.length || (job.rows > 1 && job.length < kFillsTheGpu)) return false;
  const Index size = job.length * job.rows;
  T* keys = temporary<T>(gpu, size);
  T* sorted = job.isDescending ? temporary<T>(gpu, size) : job.values;
  generate(gpu, "keys", keys, flatGrid(size), AscendingValue<T>{job.in, job.isDescending, job.isDescending});
  runCub(gpu, job.length, job.rows, [&](void* scratch, std::size_t& bytes, Index row) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys + row * job.length, sorted + row * job.length,
                                          job.length, 0, job.kBits, gpu.stream().handle());
  });
  if (job.isDescending) generate(gpu, "keys", job.values, flatGrid(size), AscendingValue<T>{sorted, true, false});
  return true;
}

template <class T>
void sortRows(Gpu& gpu, RowSort<T> job) {
  constexpr Index kTinyRow = 64;
  while (job.length > kTinyRow && gainsBySelecting(job)) job = selectCandidates(gpu, job);
  if (job.length <= kTinyRow) return forEach(gpu, "sort", {job.length, job.rows, 1}, PlaceByCounting<T>{job});
  if (trySortInBlocks<32, 8>(gpu, job) || trySortInBlocks<64, 16>(gpu, job) || trySortInBlocks<128, 16>(gpu, job) ||
      trySortInBlocks<256, 16>(gpu, job)) {
    return;
  }
  if constexpr (sizeof(T) >= 4) {
    if (trySortValues(gpu, job)) return;
  }
  sortLongRows(gpu, job);
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
