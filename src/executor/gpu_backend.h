#pragma once

#include "host_backend.h"

#if WEFT_HAS_CUDA
#include "../gpu/contraction/steps.h"
#include "../gpu/convolution/kernel.h"
#include "../gpu/elementwise/kernel.h"
#include "../gpu/elementwise/multi_output.h"
#include "../gpu/fft.h"
#include "../gpu/staged/long_rows.h"
#include "../gpu/staged/reduce.h"
#include "../gpu/staged/row_division.h"
#include "../gpu/staged/scan.h"
#include "../gpu/staged/transpose.h"
#include "../lower/element_type.h"
#include "dense_path.h"

namespace weft::detail {
namespace gpu {
namespace {

/// Calls a user's output kernel on blocks of one element.
template <class Kernel, class T, class IndexType>
struct OutputKernelParams {
  Kernel kernel;
  TensorContractionParams params;
  T* data;
  Index rows;
  Index size;
};

template <class Kernel, class T, class IndexType>
__global__ void outputKernelKernel(const __grid_constant__ OutputKernelParams<Kernel, T, IndexType> all) {
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < all.size; i += Index{gridDim.x} * blockDim.x) {
    const eigen::blas_data_mapper<T, IndexType, ColMajor> block(all.data + i, static_cast<IndexType>(all.rows));
    all.kernel(block, all.params, static_cast<IndexType>(i % all.rows), static_cast<IndexType>(i / all.rows),
               IndexType{1}, IndexType{1});
  }
}

template <class Count>
__global__ void countReplayKernel(Count* replays) {
  ++*replays;
}

}  // namespace
}  // namespace gpu

inline namespace WEFT_ABI {

/// The kernel families of a GPU, as the evaluator calls them.
class GpuBackend : public GpuProducts {
 public:
  static constexpr bool kIsGpu = true;
  using GpuProducts::GpuProducts;

  /// Later work on the streams that own the operands waits for this assignment.
  WEFT_OUTLINE ~GpuBackend() {
    if (outerContext_) kernelContext = *outerContext_;
    if (report() != nullptr) return;
    for (const auto& [range, isWhole] : outputs_) stream().faults().mark(range, suspicion_, isWhole);
    stream().suspect(suspicion_);
    for (const GpuStream* owner : otherStreams_) {
      owner->suspect(suspicion_);
      if (caught([&] { owner->waitFor(stream()); })) warnCuda(stream().finish(), "assign");
    }
  }

  /// Call it before lowering a node that is read.
  template <Node N>
  void admit(const N& node) {
    forEachMemory(node, [this](const auto& memory) {
      if (this->reach(memory)) suspicion_ |= stream().faults().suspicionOf(memory.range());
    });
    if constexpr (N::kNeeds != 0) provide<N::kNeeds>();
  }

  /// A node that is written carries the errors of this work, and of all that it reads, to its reader.
  template <Node N>
  void admitOutput(const N& node) {
    forEachMemory(node, [this]<class Memory>(const Memory& memory) {
      if (this->reach(memory)) outputs_.push({memory.range(), std::is_same_v<Memory, N> && Memory::kIsDense});
    });
  }

  template <Node Destination, Node Source>
  void admit(const Destination& destination, const Source& source) {
    admit(source);
    admitOutput(destination);
  }

  template <bool MayTranspose, class Tree>
  void elementwise(const Tree& given, Span<const Access> operands) {
    const auto& tree = shared(given);
    Nest nest(operands, 0, ColMajor);
    nest.kept.optimiseFor(0);
    gpu::forEachSubnest(nest, [&](Nest& part) {
      if constexpr (MayTranspose && Tree::kLoads > 0 && Tree::kOperands <= kMostStagedOperands) {
        if (gpu::tryTranspose(*this, tree, part)) return;
      }
      if constexpr (gpu::kMayRealign<Tree>) {
        if (gpu::tryRealign(*this, tree, part, gpu::ElementwiseParams<Tree>::kLanes)) return;
      }
      gpu::elementwise(*this, tree, part);
    });
  }

  template <class Tree>
  static constexpr bool kMayDeclineFlat = gpu::kMayRealign<Tree>;

  /// False for work that does better with a plan.
  template <Node Destination, Node Source>
  bool tryFlat(const Destination& destination, const Source& source) {
    using T = typename Destination::Scalar;

    auto [count, row, hasHazard] = FlatOperands(destination, source);
    if (gpu::kMayRealign<decltype(treeOf(source))> && !gpu::areAligned(row.addresses)) return false;
    admit(destination, source);
    const auto tree = treeOf(source);
    if (hasHazard) row.addresses[0] = allocateElements<T>(count);
    if (listeners.areThere) announceFlat(count, row.strides, std::remove_const_t<decltype(tree)>::kOperations);
    gpu::storeDense(*this, shared(tree), row.addresses, row.strides, count);
    if (hasHazard) device().memcpy(destination.data(), pointerAt<T>(row.addresses[0]), count * sizeof(T));
    return true;
  }

  template <class Reducer, class Tree>
  void reduce(const Reducer& reducer, const Tree& tree, Nest& nest) {
    nest.optimiseForReading(!Reducer::kMergeable);
    forEachNearSubnest(nest, [&](Nest& near) {
      gpu::forEachSubnest(near, [&](Nest& part) { gpu::reduce(*this, reducer, tree, part, part.folded.size()); });
    });
  }

  template <class Reducer, class Tree>
  void scan(const Reducer& reducer, const Tree& tree, Nest& nest, bool isExclusive) {
    nest.optimiseForReading(true);
    gpu::forEachSubnest(nest, [&](Nest& part) { gpu::scan(*this, reducer, tree, part, isExclusive); });
  }

  template <class Tree>
  bool tryRows(const Tree& tree, Span<const Access> operands, AxisSet axes, Span<const int> originals) {
    Nest nest(operands, axes, ColMajor);
    const std::optional<StagedPlan> plan = gpu::planRows<Tree>(*this, nest);
    if (!plan) return false;
    const auto prepared = hoisted(gpu::withRowDivisions(tree));
    if (plan->groups[1].tiles() > 1) return gpu::tryLongRows(*this, prepared, nest, *plan, originals);
    gpu::rows(*this, prepared, nest, *plan, originals);
    return true;
  }

  template <class T>
  bool tryConvolve(Span<const Access> operands) {
    return gpu::tryConvolve<T>(*this, operands);
  }

  template <class R>
  void fft(std::complex<R>* data, Index length, Index rows, bool isInverse) {
    gpu::fft(*this, data, length, rows, isInverse);
  }

  template <class IndexType, class Kernel, class T>
  void outputKernel(const Kernel& kernel, TensorContractionParams params, T* data, Index rows, Index columns) {
    const LaunchSettings all = settings(KernelFamily::Elementwise);
    launch(&gpu::outputKernelKernel<Kernel, T, IndexType>, {kernel, params, data, rows, rows * columns}, all,
           ceilDiv(rows * columns, kDefaultBlock), kDefaultBlock);
  }

  /// Where one step reports the errors in its data.
  template <class Record = FaultRecord>
  FaultSink faultSink() {
    if (report() != nullptr) return {};
    const int record = stream().faultRecord(&gpu::drainKernel<Record>);
    const FaultSink sink{stream().faults().recordAt(record), FaultSink::nextTicket()};
    suspicion_ |= {sink.ticket, sink.ticket, std::uint64_t{1} << record};
    return sink;
  }

  void prepareToWait(const char* operation) const {
    stream().refuseCapture(operation);
    stream().suspect(suspicion_);
  }

  template <class Tree>
  void multiOutput(const Tree& tree, Span<const Access> operands) {
    Nest nest(operands, 0, ColMajor);
    nest.kept.optimiseFor(0);
    gpu::forEachSubnest(nest, [&](Nest& part) { gpu::multiOutput(*this, tree, part); });
  }

  template <class T>
  T download(Index address) const {
    prepareToWait("item");
    T value = zero<T>();
    device().memcpyDeviceToHost(&value, pointerAt<const T>(address), sizeof(T));
    device().synchronize();
    return value;
  }

 private:
  struct Output {
    AddressRange range;
    bool isWhole;
  };

  /// Checks that this GPU can reach some memory, and waits for the stream that owns it. False if it is empty.
  template <Node Memory>
  bool reach(const Memory& memory) {
    static_assert(std::is_trivially_destructible_v<typename Memory::Scalar>,
                  "weft: on a GPU, elements must be plain data");
    const auto extents = memory.shape().extents;
    if (product(extents) == 0) return false;
    if constexpr (Memory::kOnGpu) {
      admitTensor(GpuAccess::streamOf(memory.owner()), extents);
    } else {
      admitPointer(memory.data(), extents);
    }
    return true;
  }

  /// Sets up what the functors of this assignment are bound to.
  template <unsigned Needs, class Count = std::uint64_t>
  void provide() {
    if (!outerContext_) outerContext_ = std::exchange(kernelContext, {});
    if constexpr ((Needs & kNeedsFaultSink) != 0) kernelContext.faults = faultSink();
    if constexpr ((Needs & kNeedsReplayCount) != 0) {
      if (report() != nullptr || kernelContext.replays != nullptr || !isCapturing(stream().handle())) return;
      const Count none = 0;
      auto* replays = static_cast<Count*>(stream().copyForGraph(&none, sizeof(none)));
      void* arguments[] = {&replays};
      checkCuda(cudaLaunchKernel(&gpu::countReplayKernel<Count>, 1, 1, arguments, 0, stream().handle()),
                "kernel launch");
      kernelContext.replays = replays;
    }
  }

  /// Copies of one width share their kernels.
  template <class Tree>
  static decltype(auto) shared(const Tree& tree) {
    using T = typename Tree::Scalar;
    if constexpr (Tree::kTreeKind == TreeKind::Load && gpu::kIsPackable<T> && sizeof(T) == alignof(T)) {
      return Load<gpu::Word<sizeof(T)>, 1>{};
    } else {
      return (tree);
    }
  }

  WEFT_COLD void announceFlat(Index count, IndexSpan elementSizes, Index operations) const {
    Index bytes = 0;
    for (const Index size : elementSizes) bytes += count * size;
    announce({"elementwise", {{count}}, bytes, count * operations});
  }

  WEFT_OUTLINE void admitTensor(const GpuStream& owner, IndexSpan extents) {
    if (owner.ordinal() != stream().ordinal()) {
      fail<DeviceError>("assign: GPU ", stream().ordinal(), " cannot reach the GpuTensor ", extents, " on GPU ",
                        owner.ordinal());
    }
    if (owner.handle() == stream().handle() || report() != nullptr) return;
    if (std::find(otherStreams_.begin(), otherStreams_.end(), &owner) != otherStreams_.end()) return;
    stream().waitFor(owner);
    otherStreams_.push_back(&owner);
  }

  WEFT_OUTLINE void admitPointer(const void* pointer, IndexSpan extents) const {
    cudaPointerAttributes attributes{};
    checkCuda(cudaPointerGetAttributes(&attributes, pointer), "cudaPointerGetAttributes");
    // Some GPUs can read any host memory, but nothing would keep that alive until they have.
    if (attributes.devicePointer == pointer && attributes.type != cudaMemoryTypeUnregistered) return;
    fail<DeviceError>("assign: GPU ", stream().ordinal(), " cannot reach the tensor ", extents, ", which is in ",
                      attributes.type == cudaMemoryTypeDevice ? "another GPU's" : "host",
                      " memory; copy it into a GpuTensor");
  }

  std::vector<const GpuStream*> otherStreams_;
  SmallVector<Output, 2> outputs_;
  Suspicion suspicion_;
  std::optional<KernelContext> outerContext_;
};

template <std::derived_from<GpuDevice> Device>
struct BackendOf<Device> : std::type_identity<GpuBackend> {};

}  // namespace WEFT_ABI
}  // namespace weft::detail
#endif
