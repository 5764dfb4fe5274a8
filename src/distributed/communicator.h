#pragma once

#include "../ops/transfer.h"
#include "agreement.h"
#include "mpi_transport.h"
#include "nccl_transport.h"

namespace weft {
namespace detail {

struct CommunicatorAccess;

template <class Device>
concept OnGpu = std::same_as<Device, GpuDevice>;

}  // namespace detail

/// A group of processes, and the device that this one computes on. Hosts talk through MPI, and GPUs through NCCL.
/// Copies share the group.
template <class Device = DefaultDevice>
class Communicator {
 public:
#if defined(WEFT_USE_MPI)
  /// All processes of the job. Starts MPI if the program has not.
  explicit Communicator(const Device& device = Device()) : Communicator(device, detail::mpiWorld()) {}

  /// The processes of an MPI communicator. For GPUs, it sets up NCCL among them.
  Communicator(const Device& device, MPI_Comm processes) : device_(device) {
    auto hosts = std::make_unique<detail::MpiTransport>(processes);
    if constexpr (!detail::OnGpu<Device>) {
      transport_ = std::move(hosts);
    } else {
#if defined(WEFT_USE_NCCL) && WEFT_HAS_CUDA
      transport_ = detail::NcclTransport::over(device, std::move(hosts));
#else
      static_assert(!detail::OnGpu<Device>, "weft: GPUs communicate through NCCL; link weft::nccl");
#endif
    }
  }
#endif

#if defined(WEFT_USE_NCCL) && WEFT_HAS_CUDA
  /// Adopts a blocking NCCL communicator, which must outlive this one and its tensors.
  Communicator(const Device& device, ncclComm_t adopted)
    requires detail::OnGpu<Device>
      : device_(device), transport_(std::make_shared<detail::NcclTransport>(device, adopted)) {}

  /// Joins the others that were given this id, without MPI.
  Communicator(const Device& device, const ncclUniqueId& id, int rank, int size)
    requires detail::OnGpu<Device>
      : device_(device), transport_(std::make_shared<detail::NcclTransport>(device, id, rank, size)) {}
#endif

  Communicator(const Communicator&) = default;  // No move, which would leave one without a group.
  Communicator& operator=(const Communicator&) = default;

  int rank() const { return transport_->rank; }
  int size() const { return transport_->size; }
  const Device& device() const { return device_; }

  /// The same group, but its ranks do not compare their arguments first. If they differ, they may hang.
  Communicator unchecked() const {
    Communicator trusting = *this;
    trusting.isChecked_ = false;
    return trusting;
  }

 private:
  friend detail::CommunicatorAccess;
  Communicator(const Device& device, std::shared_ptr<const detail::Transport> transport)
      : device_(device), transport_(std::move(transport)) {}

  Device device_;
  std::shared_ptr<const detail::Transport> transport_;
  bool isChecked_ = true;
};

namespace detail {

struct CommunicatorAccess {
  template <class Device>
  static Communicator<Device> over(const Device& device, std::shared_ptr<const Transport> transport) {
    return {device, std::move(transport)};
  }
  template <class Device>
  static const Transport& transportOf(const Communicator<Device>& group) {
    return *group.transport_;
  }
  template <class Device>
  static bool isChecked(const Communicator<Device>& group) {
    return group.isChecked_;
  }
};

template <class Device>
const Transport& transportOf(const Communicator<Device>& group) {
  return CommunicatorAccess::transportOf(group);
}

/// Runs local work. If it fails on any rank, or the ranks' statements differ, all throw.
template <class Device>
void agree(const Communicator<Device>& group, const char* operation, FunctionRef<Statement&> work) {
  if (CommunicatorAccess::isChecked(group)) {
    vote(transportOf(group), operation, work);
  } else {
    Statement ignored;
    work(ignored);
  }
}

}  // namespace detail
}  // namespace weft
