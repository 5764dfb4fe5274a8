// Stable sorts: by counting for tiny rows, and by CUB's sorts in a warp, in a block or across the GPU for longer ones.
#pragma once

#include "../common/lanes.h"
#include "select.h"

#if WEFT_HAS_CUDA
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/warp/warp_merge_sort.cuh>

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
  void listAddresses(AddressList& list) { list.add(job); }
  RowSort<T> job;
};

inline constexpr int kMergedItems = 9;

/// A part of a warp sorts each row. The sort is stable, so the padding stays last.
template <class T, int Threads>
__global__ void __launch_bounds__(kDefaultBlock) warpSortKernel(const __grid_constant__ RowSort<T> job) {
  using Key = OrderKey<T>;
  using Sort = cub::WarpMergeSort<Key, kMergedItems, Threads, unsigned char>;
  constexpr int kRows = kDefaultBlock / Threads;
  __shared__ typename Sort::TempStorage storage[kRows];
  const int length = static_cast<int>(job.length);
  const int first = threadIdx.x % Threads * kMergedItems;
  for (Index row = Index{blockIdx.x} * kRows + threadIdx.x / Threads; row < job.rows; row += Index{gridDim.x} * kRows) {
    Key keys[kMergedItems];
    unsigned char from[kMergedItems];
    WEFT_UNROLL
    for (int n = 0; n < kMergedItems; ++n) {
      const Key key = job.keyAt(row, min(first + n, length - 1));
      keys[n] = first + n < length ? key : ~Key{0};
      from[n] = static_cast<unsigned char>(first + n);
    }
    Sort(storage[threadIdx.x / Threads]).StableSort(keys, from, [](Key a, Key b) { return a < b; });
    WEFT_UNROLL
    for (int n = 0; n < kMergedItems; ++n) {
      if (first + n < job.keep) job.place(row, first + n, from[n]);
    }
  }
}

template <int Threads, class T>
bool trySortInWarps(Gpu& gpu, const RowSort<T>& job) {
  if (job.length > Threads * kMergedItems) return false;
  describe(gpu, "sort", Grid{job.length, job.rows, 1});
  gpu.launch(&warpSortKernel<T, Threads>, job, gridSettings(gpu), ceilDiv(job.rows, kDefaultBlock / Threads),
             kDefaultBlock);
  return true;
}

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
bool trySortInBlocks(Gpu& gpu, const RowSort<T>& job) {
  if (job.length > Threads * Items) return false;
  describe(gpu, "sort", Grid{job.length, job.rows, 1});
  gpu.launch(&blockSortKernel<T, Threads, Items>, job, gridSettings(gpu), job.rows, Threads);
  return true;
}

/// Two arrays, one of which holds the values.
template <class T>
struct DoubleBuffer {
  void listAddresses(AddressList& list) { list.add(current, spare); }

  T* current;
  T* spare;
};

/// Appends a CUB algorithm, `call(stream, scratch, bytes, fields...)`, which only gives its size if `scratch` is null.
template <class Call, class... Fields>
void appendCub(Gpu& gpu, const Call& call, const Fields&... fields) {
  std::size_t needed = 0;
  checkCuda(call(gpu.stream().handle(), nullptr, needed, fields...), "sort");
  const auto run = [call, needed](Gpu& owner, char* scratch, const Fields&... own) {
    std::size_t bytes = needed;
    checkCuda(call(owner.stream().handle(), scratch, bytes, own...), "sort");
  };
  appendCall(gpu, run, gpu.temporaryArray<char>(static_cast<Index>(needed)), fields...);
}

/// Later steps must be told now where the results will be. A short sort is asked for them in the spare arrays, for
/// which CUB takes a third pair. A long one goes back and forth once for each byte, and is copied if CUB ends
/// elsewhere.
template <class Key>
void sortPairs(Gpu& gpu, DoubleBuffer<Key>& keys, DoubleBuffer<Index>& order, Index count, int bits) {
  constexpr Index kShortSort = 1 << 16;
  if (count == 0) return;
  const bool endsInSpare = count <= kShortSort || ceilDiv(bits, 8) % 2 != 0;
  const auto sort = [=](cudaStream_t stream, void* scratch, std::size_t& bytes, const DoubleBuffer<Key>& givenKeys,
                        const DoubleBuffer<Index>& givenOrder) {
    if (count <= kShortSort) {
      return cub::DeviceRadixSort::SortPairs(scratch, bytes, givenKeys.current, givenKeys.spare, givenOrder.current,
                                             givenOrder.spare, count, 0, bits, stream);
    }
    cub::DoubleBuffer<Key> ownKeys(givenKeys.current, givenKeys.spare);
    cub::DoubleBuffer<Index> ownOrder(givenOrder.current, givenOrder.spare);
    const cudaError_t status =
        cub::DeviceRadixSort::SortPairs(scratch, bytes, ownKeys, ownOrder, count, 0, bits, stream);
    if (status != cudaSuccess || scratch == nullptr || (ownKeys.selector != 0) == endsInSpare) return status;
    checkCuda(
        cudaMemcpyAsync(ownKeys.Alternate(), ownKeys.Current(), count * sizeof(Key), cudaMemcpyDeviceToDevice, stream),
        "sort");
    return cudaMemcpyAsync(ownOrder.Alternate(), ownOrder.Current(), count * sizeof(Index), cudaMemcpyDeviceToDevice,
                           stream);
  };
  describe(gpu, "radix sort", Grid{count, 1, 1});
  appendCub(gpu, sort, keys, order);
  if (!endsInSpare) return;
  std::swap(keys.current, keys.spare);
  std::swap(order.current, order.spare);
}

struct OwnPosition {
  EIGEN_DEVICE_FUNC Index operator()(Index, Index j, Index) const { return j; }
  void listAddresses(AddressList&) {}
};

/// Sorts by the lowest `bits` bits, and may overwrite the keys.
template <class Key>
SortedKeys<Key> sortKeys(Gpu& gpu, Key* given, Index count, int bits) {
  DoubleBuffer<Key> keys{given, gpu.temporaryArray<Key>(count)};
  DoubleBuffer<Index> order{gpu.temporaryArray<Index>(count), gpu.temporaryArray<Index>(count)};
  generate(gpu, "positions", order.current, flatGrid(count), OwnPosition{});
  sortPairs(gpu, keys, order, count, bits);
  return {keys.current, order.current};
}

template <class T>
struct KeyOfElement {
  EIGEN_DEVICE_FUNC OrderKey<T> operator()(Index, Index j, Index) const { return job.keyAt(0, j); }
  void listAddresses(AddressList& list) { list.add(job); }
  RowSort<T> job;
};

template <class Key>
struct RowOfPosition {
  EIGEN_DEVICE_FUNC Key operator()(Index, Index j, Index) const {
    Index position = order[j];
    length.takeDigit(position);
    return static_cast<Key>(position);
  }
  void listAddresses(AddressList& list) { list.add(order); }
  const Index* order;
  IndexDivisor length;
};

template <class T>
struct PlaceInOrder {
  EIGEN_DEVICE_FUNC void operator()(Index rank, Index row, Index) const {
    job.place(row, rank, order[row * job.length + rank] - row * job.length);
  }
  void listAddresses(AddressList& list) { list.add(job, order); }
  RowSort<T> job;
  const Index* order;
};

/// Sorts all elements together, and then stably by row.
template <class T>
void sortLongRows(Gpu& gpu, const RowSort<T>& job) {
  using Key = OrderKey<T>;
  const Index size = job.length * job.rows;
  const bool sortsIntoOrder = job.order != nullptr && job.rows == 1 && job.keep == size && job.origins == nullptr;
  DoubleBuffer<Key> keys{gpu.temporaryArray<Key>(size), gpu.temporaryArray<Key>(size)};
  Index* first = sortsIntoOrder ? job.order : gpu.temporaryArray<Index>(size);
  DoubleBuffer<Index> order{first, gpu.temporaryArray<Index>(size)};
  generate(gpu, "keys", keys.current, flatGrid(size), KeyOfElement<T>{job});
  generate(gpu, "positions", order.current, flatGrid(size), OwnPosition{});
  sortPairs(gpu, keys, order, size, job.kBits);
  if (job.rows > 1) {
    generate(gpu, "keys", keys.current, flatGrid(size), RowOfPosition<Key>{order.current, {job.length, size}});
    sortPairs(gpu, keys, order, size, ceilLog2(job.rows));
  }
  if (order.current == job.order && job.values == nullptr) return;
  forEach(gpu, "place", {job.keep, job.rows, 1}, PlaceInOrder<T>{job, order.current});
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
  void listAddresses(AddressList& list) { list.add(in); }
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
  T* keys = gpu.temporaryArray<T>(size);
  T* sorted = job.isDescending ? gpu.temporaryArray<T>(size) : job.values;
  generate(gpu, "keys", keys, flatGrid(size), AscendingValue<T>{job.in, job.isDescending, job.isDescending});
  const auto sortEach = [length = job.length, rows = job.rows](cudaStream_t stream, void* scratch, std::size_t& bytes,
                                                               const T* in, T* out) {
    cudaError_t status = cudaSuccess;
    for (Index row = 0; row < rows && status == cudaSuccess; ++row)
      status = cub::DeviceRadixSort::SortKeys(scratch, bytes, in + row * length, out + row * length, length, 0,
                                              RowSort<T>::kBits, stream);
    return status;
  };
  describe(gpu, "radix sort", Grid{job.length, job.rows, 1});
  appendCub(gpu, sortEach, keys, sorted);
  if (job.isDescending) generate(gpu, "keys", job.values, flatGrid(size), AscendingValue<T>{sorted, true, false});
  return true;
}

template <class T>
void sortRows(Gpu& gpu, RowSort<T> job) {
  constexpr Index kTinyRow = 64;
  if (job.length * job.rows == 0) return;
  while (job.length > kTinyRow && gainsBySelecting(job)) job = selectCandidates(gpu, job);
  if (job.length <= kTinyRow) return forEach(gpu, "sort", {job.length, job.rows, 1}, PlaceByCounting<T>{job});
  if (trySortInWarps<16>(gpu, job) || trySortInBlocks<32, 8>(gpu, job) || trySortInBlocks<64, 16>(gpu, job) ||
      trySortInBlocks<128, 16>(gpu, job) || trySortInBlocks<256, 16>(gpu, job)) {
    return;
  }
  if constexpr (sizeof(OrderKey<T>) == 4) {  // Wider keys would not fit in shared memory.
    if (trySortInBlocks<512, 16>(gpu, job)) return;
  }
  if constexpr (sizeof(T) >= 4) {
    if (trySortValues(gpu, job)) return;
  }
  sortLongRows(gpu, job);
}

}  // namespace
}  // namespace weft::detail::gpu
#endif
