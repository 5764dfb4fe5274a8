#include "support.h"

#if defined(__CUDACC__)
namespace {

using weft::detail::Message;
using weft::detail::NativeReduction;

/// Lets several ranks share a GPU, which NCCL refuses.
class ThroughHost : public weft::detail::Transport {
 public:
  explicit ThroughHost(const weft::GpuDevice& gpu) : gpu_(gpu), hosts_(MPI_COMM_WORLD) {
    rank = hosts_.rank;
    size = hosts_.size;
  }

  void allGatherOnHost(const void* own, void* all, int bytes) const override {
    hosts_.allGatherOnHost(own, all, bytes);
  }
  void sendAndReceive(const Message& out, const Message& in) const override {
    onHost(out.data, out.bytes, [&](void* sent) {
      onHost(in.data, in.bytes,
             [&](void* got) { hosts_.sendAndReceive({sent, out.bytes, out.peer}, {got, in.bytes, in.peer}); });
    });
  }
  void broadcast(void* data, weft::Index bytes, int root) const override {
    onHost(data, bytes, [&](void* copy) { hosts_.broadcast(copy, bytes, root); });
  }
  void reduce(void* data, weft::Index count, NativeReduction how, int root) const override {
    onHost(data, count * how.format.bytes, [&](void* copy) { hosts_.reduce(copy, count, how, root); });
  }
  bool tryAllGather(const void*, void*, weft::Index) const override { return false; }
  bool tryReduceScatter(const void*, void*, weft::Index, NativeReduction) const override { return false; }

 private:
  void onHost(void* data, weft::Index bytes, const std::function<void(void*)>& work) const {
    std::vector<char> copy(bytes);
    gpu_.memcpyDeviceToHost(copy.data(), data, bytes);
    gpu_.synchronize();
    work(copy.data());
    gpu_.memcpyHostToDevice(data, copy.data(), bytes);
  }

  weft::GpuDevice gpu_;
  weft::detail::MpiTransport hosts_;
};

}  // namespace

const test::Group& test::world() {
  static const Group group = [] {
    const weft::Communicator hosts;
    int gpus = 0;
    cudaGetDeviceCount(&gpus);
    if (hosts.size() <= gpus) return Group(weft::GpuDevice::onGpu(hosts.rank()));
    const weft::GpuDevice shared;
    return weft::detail::CommunicatorAccess::over(shared, std::make_shared<ThroughHost>(shared));
  }();
  return group;
}
#else
const test::Group& test::world() {
  static const Group group;
  return group;
}
#endif
