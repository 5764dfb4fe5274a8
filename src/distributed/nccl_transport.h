#pragma once

#include "../container/gpu_tensor.h"
#include "transport.h"

#if defined(WEFT_USE_NCCL) && WEFT_HAS_CUDA
#include <nccl.h>

namespace weft::detail {

WEFT_OUTLINE inline void checkNccl(ncclResult_t status, const char* operation) {
  if (status != ncclSuccess) fail<DeviceError>(operation, ": ", ncclGetErrorString(status));
}

/// Everything runs in the order of the device's stream.
class NcclTransport : public Transport {
 public:
  NcclTransport(const GpuDevice& device, ncclComm_t adopted) : device_(device), comm_(adopted) {
    if (adopted == nullptr) fail<DeviceError>("Communicator: the NCCL communicator is null");
    int ordinal = 0;
    checkNccl(ncclCommCuDevice(comm_, &ordinal), "ncclCommCuDevice");
    if (ordinal != device.ordinal())
      fail<DeviceError>("Communicator: NCCL's is on GPU ", ordinal, ", but the device is GPU ", device.ordinal());
    checkNccl(ncclCommUserRank(comm_, &rank), "ncclCommUserRank");
    checkNccl(ncclCommCount(comm_, &size), "ncclCommCount");
  }

  /// With `hosts`, messages between hosts go that way and need not wait for the stream.
  NcclTransport(const GpuDevice& device, const ncclUniqueId& id, int ownRank, int ranks,
                std::unique_ptr<const Transport> hosts = nullptr)
      : NcclTransport(device, joined(device, id, ownRank, ranks)) {
    owner_.reset(comm_, [ordinal = device.ordinal(), isHealthy = isHealthy_](ncclComm_t comm) {
      const GpuScope scope(ordinal, std::nothrow);
      if (*isHealthy) ncclCommDestroy(comm);
    });
    hosts_ = std::move(hosts);
  }

  /// One rank for each of those of `hosts`.
  static std::shared_ptr<const Transport> over(const GpuDevice& device, std::unique_ptr<const Transport> hosts) {
    struct Invitation {
      ncclUniqueId id;
      ncclResult_t status;
    } invitation{};
    if (hosts->rank == 0) invitation.status = ncclGetUniqueId(&invitation.id);
    hosts->broadcast(&invitation, sizeof(invitation), 0);
    checkNccl(invitation.status, "ncclGetUniqueId");
    return std::make_shared<NcclTransport>(device, invitation.id, hosts->rank, hosts->size, std::move(hosts));
  }

  ~NcclTransport() override {
    if (!owner_ || isCapturing(device_.stream())) return;
    const cudaError_t status = GpuAccess::streamOf(device_).finish();
    warnCuda(status, "Communicator");
    *isHealthy_ = status == cudaSuccess;
  }

  void allGatherOnHost(const void* own, void* all, int bytesEach) const override {
    if (hosts_) return hosts_->allGatherOnHost(own, all, bytesEach);
    if (isCapturing(stream()))
      fail<DeviceError>("Communicator: the ranks cannot be compared while a graph is captured; use unchecked()");
    GpuTensor<char, 1> staged(device_, Index{bytesEach} * size);
    char* ownPlace = staged.data() + Index{bytesEach} * rank;
    device_.memcpyHostToDevice(ownPlace, own, bytesEach);
    tryAllGather(ownPlace, staged.data(), bytesEach);
    device_.memcpyDeviceToHost(all, staged.data(), staged.size());
    checkCuda(cudaStreamSynchronize(stream()), "Communicator");
  }

  void sendAndReceive(const Message& out, const Message& in) const override {
    checkNccl(ncclGroupStart(), "ncclGroupStart");
    const auto sent = out.bytes == 0 ? ncclSuccess : ncclSend(out.data, out.bytes, ncclChar, out.peer, comm_, stream());
    const auto got = in.bytes == 0 ? ncclSuccess : ncclRecv(in.data, in.bytes, ncclChar, in.peer, comm_, stream());
    const auto ended = ncclGroupEnd();
    checkNccl(sent, "ncclSend");
    checkNccl(got, "ncclRecv");
    checkNccl(ended, "ncclGroupEnd");
  }

  void broadcast(void* data, Index bytes, int root) const override {
    if (bytes != 0) checkNccl(ncclBroadcast(data, data, bytes, ncclChar, root, comm_, stream()), "ncclBroadcast");
  }

  void reduce(void* data, Index count, NativeReduction reduction, int root) const override {
    const Index parts = reduction.parts(count);
    if (parts == 0) return;
    if (root == kEveryRank) {
      checkNccl(ncclAllReduce(data, data, parts, typeOf(reduction), opOf(reduction), comm_, stream()), "ncclAllReduce");
    } else {
      checkNccl(ncclReduce(data, data, parts, typeOf(reduction), opOf(reduction), root, comm_, stream()), "ncclReduce");
    }
  }

  bool tryAllGather(const void* own, void* all, Index bytesEach) const override {
    checkNccl(ncclAllGather(own, all, bytesEach, ncclChar, comm_, stream()), "ncclAllGather");
    return true;
  }

  bool tryReduceScatter(const void* all, void* own, Index countEach, NativeReduction reduction) const override {
    checkNccl(
        ncclReduceScatter(all, own, reduction.parts(countEach), typeOf(reduction), opOf(reduction), comm_, stream()),
        "ncclReduceScatter");
    return true;
  }

 private:
  static ncclComm_t joined(const GpuDevice& device, const ncclUniqueId& id, int ownRank, int ranks) {
    if (ownRank < 0 || ownRank >= ranks)
      fail<DeviceError>("Communicator: there is no rank ", ownRank, " among ", ranks);
    const GpuScope scope(device.ordinal());
    ncclComm_t comm = nullptr;
    checkNccl(ncclCommInitRank(&comm, ranks, id, ownRank), "ncclCommInitRank, which needs a GPU for each rank");
    return comm;
  }

  static ncclDataType_t typeOf(NativeReduction reduction) {
    return reduction.typeAmong<ncclDataType_t>(
        {ncclInt32, ncclInt64, ncclUint32, ncclUint64, ncclFloat32, ncclFloat64});
  }
  static ncclRedOp_t opOf(NativeReduction reduction) {
    return std::array{ncclSum, ncclProd, ncclMin, ncclMax}[static_cast<int>(reduction.how)];
  }

  /// NCCL waits for ever to destroy a communicator that a graph still uses, so each graph keeps it.
  cudaStream_t stream() const {
    if (owner_ && isCapturing(device_.stream())) GraphResources::keep(device_.stream(), owner_);
    return device_.stream();
  }

  GpuDevice device_;
  ncclComm_t comm_;
  std::shared_ptr<bool> isHealthy_ = std::make_shared<bool>(true);
  std::shared_ptr<ncclComm> owner_;  ///< null for an adopted one
  std::unique_ptr<const Transport> hosts_;
};

}  // namespace weft::detail
#endif
