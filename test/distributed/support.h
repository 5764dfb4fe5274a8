// Every rank runs every test with the same seeds, so each can work out what the others have.
#pragma once

#include "test/support/devices.h"

namespace test {

#if defined(__CUDACC__)
using RankDevice = weft::GpuDevice;
#else
using RankDevice = weft::DefaultDevice;
#endif
using Group = weft::Communicator<RankDevice>;

/// MPI's ranks. On GPUs they use NCCL if each has its own, or else share one and go through the host.
const Group& world();

class Distributed : public DeviceTest<RankDevice> {
 protected:
  static int me() { return world().rank(); }
  static int ranks() { return world().size(); }
  static const RankDevice& device() { return world().device(); }

  template <class T, int Rank>
  static weft::TensorOn<RankDevice, T, Rank> upload(const Naive& values) {
    weft::Tensor<T, Rank> host(arrayOf<Rank>(values.extents));
    std::transform(values.values.begin(), values.values.end(), host.data(), fromValue<T>);
    return weft::toDevice(device(), host);
  }

  template <class Owner>
  static Naive download(const Owner& tensor) {
    const auto host = weft::toHost(device(), tensor);
    return {extentsOf(host), [&](const Indices& at) { return toValue(host(arrayOf<Owner::NumDimensions>(at))); }};
  }

  /// Uneven, and often with nothing for some rank.
  Indices randomCounts(Index extent) {
    Indices counts(ranks());
    for (Index& count : counts) extent -= count = &count == &counts.back() ? extent : random.between(0, extent);
    return counts;
  }
};

}  // namespace test
