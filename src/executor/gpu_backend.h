#pragma once

#include "host_backend.h"

#if WEFT_HAS_CUDA
#include "../gpu/convolution.h"
#include "../gpu/elementwise.h"
#include "../gpu/fft.h"
#include "../gpu/long_rows.h"
#include "../gpu/reduce.h"
#include "../gpu/row_division.h"
#include "../gpu/scan.h"
#include "../gpu/several.h"
#include "../gpu/transpose.h"
#include "dense_path.h"
#include "element_type.h"
#include "gpu_products.h"

namespace weft::detail {
inline namespace WEFT_ABI {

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

/// The kernel families of a GPU, as the evaluator calls them.
class GpuBackend : public GpuProducts {
 public:
  static constexpr bool kIsGpu = true;
  using GpuProducts::GpuProducts;

  /// Later work on the streams that own the operands waits for this assignment.
  WEFT_OUTLINE ~GpuBackend() {
    for (const GpuStream* owner : otherStreams_) {
      if (caught([&] { owner->waitFor(stream()); })) warnCuda(cudaStreamSynchronize(stream().handle()), "assign");
    }
  }

  /// Checks that this GPU can reach a node's memory, and waits for the streams that own it.
  template <Node N>
  void admit(const N& node) {
    forEachMemory(node, [this]<class Memory>(const Memory& memory) {
      static_assert(std::is_trivially_destructible_v<typename Memory::Scalar>,
                    "weft: on a GPU, elements must be plain data");
      const auto extents = memory.shape().extents;
      if (product(extents) == 0) return;
      if constexpr (Memory::kOnGpu) {
        this->admitTensor(GpuAccess::streamOf(memory.owner()), extents);
      } else {
        this->admitPointer(memory.data(), extents);
      }
    });
  }

  template <bool MayTranspose, class Tree>
  void elementwise(const Tree& given, Span<const Access> operands) {
    const auto& tree = shared(given);
    Nest nest(operands, 0, ColMajor);
    nest.kept.optimiseFor(0);
    gpu::forEachPart(nest, [&](Nest& part) {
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
    const auto tree = treeOf(source);
    auto [count, row, hasHazard] = FlatOperands(destination, source);
    if (kMayDeclineFlat<decltype(treeOf(source))> && !gpu::areAligned(row.addresses)) return false;
    admit(destination);
    admit(source);
    if (hasHazard) row.addresses[0] = allocateElements<T>(count);
    if (listeners.areThere) announceFlat(count, row.strides, std::remove_const_t<decltype(tree)>::kOperations);
    gpu::storeDense(*this, shared(tree), row.addresses, row.strides, count);
    if (hasHazard) device().memcpy(destination.data(), pointerAt<T>(row.addresses[0]), count * sizeof(T));
    return true;
  }

  template <class Reducer, class Tree>
  void reduce(const Reducer& reducer, const Tree& tree, Nest& nest) {
    nest.optimiseForReading(!Reducer::kMergeable);
    forEachNearPart(nest, [&](Nest& near) {
      gpu::forEachPart(near, [&](Nest& part) { gpu::reduce(*this, reducer, tree, part, part.folded.size()); });
    });
  }

  template <class Reducer, class Tree>
  void scan(const Reducer& reducer, const Tree& tree, Nest& nest, bool isExclusive) {
    nest.optimiseForReading(true);
    gpu::forEachPart(nest, [&](Nest& part) { gpu::scan(*this, reducer, tree, part, isExclusive); });
  }

  template <class Tree>
  bool tryRows(const Tree& tree, Span<const Access> operands, AxisSet axes, Span<const int> originals) {
    Nest nest(operands, axes, ColMajor);
    const std::optional<TilePlan> plan = gpu::planRows<Tree>(*this, nest);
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
    launch(&outputKernelKernel<Kernel, T, IndexType>, {kernel, params, data, rows, rows * columns}, all,
           ceilDiv(rows * columns, kDefaultBlock), kDefaultBlock);
  }

  /// Call it after admitting the operands.
  FaultRecord* faultRecord() const {
    for (const GpuStream* owner : otherStreams_) owner->watch(stream());
    return stream().faults()->record();
  }

  template <class Tree>
  void several(const Tree& tree, Span<const Access> operands) {
    Nest nest(operands, 0, ColMajor);
    nest.kept.optimiseFor(0);
    gpu::forEachPart(nest, [&](Nest& part) { gpu::several(*this, tree, part); });
  }

  template <class T>
  T download(Index address) const {
    T value = zero<T>();
    device().memcpyDeviceToHost(&value, pointerAt<const T>(address), sizeof(T));
    device().synchronize();
    return value;
  }

 private:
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
    if (attributes.devicePointer == pointer && pointer != nullptr) return;
    fail<DeviceError>("assign: GPU ", stream().ordinal(), " cannot reach the tensor ", extents, ", which is in ",
                      attributes.type == cudaMemoryTypeDevice ? "another GPU's" : "host",
                      " memory; copy it into a GpuTensor");
  }

  std::vector<const GpuStream*> otherStreams_;
};

template <std::derived_from<GpuDevice> Device>
struct BackendOf<Device> : std::type_identity<GpuBackend> {};

}  // namespace WEFT_ABI
}  // namespace weft::detail
#endif
