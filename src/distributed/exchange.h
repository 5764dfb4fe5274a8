// Moving and combining dense memory among ranks that have agreed on what to do.
#pragma once

#include "../ops/indexing/grouping.h"
#include "communicator.h"
#include "split.h"

namespace weft::detail {

inline Combine combineOf(Reduction how) {
  return std::array{Combine::Add, Combine::Multiply, Combine::Min, Combine::Max}[static_cast<int>(how)];
}

/// Combines the ranks' contributions in their order.
template <class T>
struct FoldRanks {
  EIGEN_DEVICE_FUNC T operator()(Index i) const {
    auto total = convert<AccumulatorOf<T>>(parts[i]);
    for (int rank = 1; rank < ranks; ++rank)
      total = combiner(total, convert<AccumulatorOf<T>>(parts[rank * count + i]));
    return convert<T>(total);
  }

  const T* parts;
  Index count;
  int ranks;
  Combiner<AccumulatorOf<T>> combiner;
};

inline namespace WEFT_ABI {

/// Memory that every rank gets, or else all throw.
template <class T, class Device>
TensorOn<Device, T, 1> allocateTogether(const Communicator<Device>& group, const char* operation, Index count) {
  auto memory = tensorOn<T, ColMajor>(group.device(), Extents<1>{0});
  agree(group, operation, [&](Statement&) { memory.resize(count); });
  return memory;
}

template <class Device, class T, int Rank, int Layout>
void copyRegion(const Device& device, const Piece<T, Rank, Layout>& to, const Piece<T, Rank, Layout>& from,
                const Region<Rank>& region) {
  if (region.size() != 0) to.view(region).device(device) = from.view(region);
}

/// Fills this rank's part of a tensor under one split from the ranks' parts under another.
template <int Layout, class Device, class T, std::size_t Rank>
void redistribute(const Communicator<Device>& group, const char* operation, const std::array<Index, Rank>& extents,
                  T* out, const Split& outSplit, const T* in, const Split& inSplit) {
  using Part = Piece<T, Rank, Layout>;
  const Transport& transport = transportOf(group);
  const int me = transport.rank;
  const Part to{out, outSplit.regionOf(me, extents)};
  const Part from{const_cast<T*>(in), inSplit.regionOf(me, extents)};
  if (outSplit.isReplicated() && inSplit.isEvenAndInOrder(extents, Layout) &&
      transport.tryAllGather(in, out, from.held.size() * Index{sizeof(T)})) {
    return;
  }
  copyRegion(group.device(), to, from, to.held & from.held);
  if (inSplit.isReplicated() || inSplit == outSplit) return;

  const auto sentTo = [&](int rank) { return from.held & outSplit.regionOf(rank, extents); };
  const auto receivedFrom = [&](int rank) { return to.held & inSplit.regionOf(rank, extents); };
  Index mostSent = 0;
  Index mostReceived = 0;
  for (int rank = 0; rank < transport.size; ++rank) {
    if (rank == me) continue;
    if (!from.isContiguous(sentTo(rank))) mostSent = std::max(mostSent, sentTo(rank).size());
    if (!to.isContiguous(receivedFrom(rank))) mostReceived = std::max(mostReceived, receivedFrom(rank).size());
  }
  auto staging = allocateTogether<T>(group, operation, mostSent + mostReceived);
  for (int step = 1; step < transport.size; ++step) {
    const int target = (me + step) % transport.size;
    const int source = (me - step + transport.size) % transport.size;
    Part sent{staging.data(), sentTo(target)};
    Part received{staging.data() + mostSent, receivedFrom(source)};
    const bool unpacks = !to.isContiguous(received.held);
    if (!unpacks) received.data = to.view(received.held).data();
    if (from.isContiguous(sent.held)) {
      sent.data = from.view(sent.held).data();
    } else {
      copyRegion(group.device(), sent, from, sent.held);
    }
    transport.sendAndReceive(Message{sent.data, sent.held.size() * Index{sizeof(T)}, target},
                             Message{received.data, received.held.size() * Index{sizeof(T)}, source});
    if (unpacks) copyRegion(group.device(), to, received, received.held);
  }
}

/// Each rank gets the reduction of its run of the ranks' `in`, which may be overwritten.
template <class Device, class T>
void reduceRuns(const Communicator<Device>& group, const char* operation, T* out, T* in, const Split& runs,
                Reduction how) {
  const Transport& transport = transportOf(group);
  const int me = transport.rank;
  const Index count = runs.countOf(me);
  const NativeReduction native{NumberFormat::of<T>(), how};
  if (native.exists()) {
    const Extents<1> all{runs.bounds.back()};
    if (runs.isEvenAndInOrder(all, ColMajor) && transport.tryReduceScatter(in, out, count, native)) return;
    for (int root = 0; root < transport.size; ++root)
      transport.reduce(in + runs.bounds[root], runs.countOf(root), native, root);
    group.device().memcpy(out, in + runs.bounds[me], count * sizeof(T));
    return;
  }
  auto parts = allocateTogether<T>(group, operation, count * transport.size);
  for (int step = 0; step < transport.size; ++step) {
    const int target = (me + step) % transport.size;
    const int source = (me - step + transport.size) % transport.size;
    transport.sendAndReceive(Message{in + runs.bounds[target], runs.countOf(target) * Index{sizeof(T)}, target},
                             Message{parts.data() + source * count, count * Index{sizeof(T)}, source});
  }
  TensorMap<Tensor<T, 1>> result(out, count);
  result.device(group.device()) =
      result.nullaryExpr(FoldRanks<T>{parts.data(), count, transport.size, {combineOf(how)}});
}

/// The root, which may be kEveryRank, gets the reduction of the ranks' data in its place.
template <class Device, class T>
void reduceInPlace(const Communicator<Device>& group, const char* operation, T* data, Index count, Reduction how,
                   int root) {
  const NativeReduction native{NumberFormat::of<T>(), how};
  if (native.exists()) return transportOf(group).reduce(data, count, native, root);
  const Extents<1> all{count};
  const Split runs = Split::of(operation, all, 0, group.size());
  auto own = allocateTogether<T>(group, operation, runs.countOf(group.rank()));
  reduceRuns(group, operation, own.data(), data, runs, how);
  redistribute<ColMajor>(group, operation, all, data, {}, own.data(), runs);
}

}  // namespace WEFT_ABI
}  // namespace weft::detail
