#pragma once

#include "backend.h"

#if WEFT_HAS_CUDA
#include "../gpu/attention/steps.h"
#include "../gpu/contraction/narrow.h"
#include "../gpu/contraction/output_kernel.h"
#include "../gpu/contraction/reducing_epilogue.h"
#include "../gpu/contraction/tma/convolution.h"
#include "../gpu/convolution/kernel.h"
#include "../gpu/elementwise/multi_output.h"
#include "../gpu/elementwise/steps.h"
#include "../gpu/fft.h"
#include "../gpu/staged/long_rows.h"
#include "../gpu/staged/row_division.h"
#include "../gpu/staged/scan.h"

namespace weft::detail {
namespace gpu {
namespace {

template <class Count>
__global__ void countReplayKernel(Count* replays) {
  ++*replays;
}

/// Copies of one width share their kernels.
template <class Tree>
decltype(auto) sharingCopies(const Tree& tree) {
  using T = typename Tree::Scalar;
  if constexpr (Tree::kTreeKind == TreeKind::Load && kIsPackable<T> && sizeof(T) == alignof(T)) {
    return Load<Word<sizeof(T)>, 1>{};
  } else {
    return (tree);
  }
}

}  // namespace
}  // namespace gpu

inline namespace WEFT_ABI {

/// The kernel families of a GPU; see `Backend`.
class GpuBackend : public Gpu {
 public:
  static constexpr bool kIsGpu = true;
  static constexpr Index kBlockBytes = Index{1} << 27;
  static constexpr TransformLimits kTransformLimits{Transform::kMostAxes, false};
  template <class Tree>
  using Packable = typename gpu::FactorBase<Tree>::Type;

  using Gpu::Gpu;

  ~GpuBackend() {
    if (outerContext_) kernelContext = *outerContext_;
  }

  template <Node N>
  void admit(const N& node) {
    forEachMemory(node, [this](const auto& memory) {
      if (this->reach(memory)) dependencies().addInput(memory.range());
    });
  }

  template <Node N>
  void admitOutput(const N& node) {
    forEachMemory(node, [this]<class Memory>(const Memory& memory) {
      if (this->reach(memory)) dependencies().addOutput(memory.range(), std::is_same_v<Memory, N> && Memory::kIsDense);
    });
  }

  template <unsigned Needs, class Record = FaultRecord, class Count = std::uint64_t>
  void provide() {
    if constexpr ((Needs & (kNeedsFaultSink | kNeedsFaultRecord)) != 0)
      dependencies().claimRecord(&gpu::drainKernel<Record>);
    if constexpr ((Needs & (kNeedsFaultSink | kNeedsReplayCount)) != 0) {
      if (!outerContext_) outerContext_ = std::exchange(kernelContext, {});
    }
    if constexpr ((Needs & kNeedsFaultSink) != 0) kernelContext.faults = faultSink();
    if constexpr ((Needs & kNeedsReplayCount) != 0) {
      if (kernelContext.replays != nullptr || !isCapturing(stream().handle())) return;
      const Count none = 0;
      auto* replays = static_cast<Count*>(stream().copyForGraph(&none, sizeof(none)));
      void* arguments[] = {&replays};
      checkCuda(cudaLaunchKernel(&gpu::countReplayKernel<Count>, 1, 1, arguments, 0, stream().handle()),
                "kernel launch");
      kernelContext.replays = replays;
    }
  }

  template <bool MayTranspose, class Tree>
  void elementwise(const Tree& tree, Span<const Access> operands) {
    gpu::elementwise<MayTranspose>(*this, gpu::sharingCopies(tree), operands);
  }

  template <class Tree>
  void multiOutput(const Tree& tree, Span<const Access> operands) {
    Nest nest(operands, 0, ColMajor);
    nest.kept.optimiseFor(0);
    gpu::forEachSubnest(nest, [&](Nest& part) { gpu::multiOutput(*this, tree, part); });
  }

  template <class Reducer, class Tree>
  void reduce(const Reducer& reducer, const Tree& tree, Nest& nest) {
    gpu::reduce(*this, reducer, tree, nest);
  }

  template <class Reducer, class Tree>
  void scan(const Reducer& reducer, const Tree& tree, Nest& nest, bool isExclusive) {
    gpu::scan(*this, reducer, tree, nest, isExclusive);
  }

  template <class Tree>
  bool tryRows(const Tree& tree, Span<const Access> operands, AxisSet axes, Span<const int> originals) {
    Nest nest(operands, axes, ColMajor);
    nest.optimiseForReading(false);
    const auto prepared = hoisted(gpu::withRowDivisions(tree));
    if (gpu::trySmallRows(*this, prepared, nest, originals)) return true;
    const std::optional<StagedPlan> plan = gpu::planRows<Tree>(*this, nest);
    if (!plan) return false;
    if (plan->groups[1].tiles() > 1) return gpu::tryLongRows(*this, prepared, nest, *plan, originals);
    gpu::rows(*this, prepared, nest, *plan, originals);
    return true;
  }

  template <class T>
  bool tryContract(const Access& target, FactorPair factors) {
    storeVectorFactor(target, factors);
    return gpu::contract<T>(*this, {kContractionTypes<T>, storingSums(target), factors});
  }

  template <class T, int Slot, class Tree>
  bool tryContract(const Tree& epilogue, Span<const Access> operands, FactorPair factors) {
    storeVectorFactor(operands[0], factors);
    return gpu::tryContract<T, Slot>(*this, epilogue, {kContractionTypes<T, typename Tree::Scalar>, operands, factors});
  }

  /// The most elements of a product that one kernel should reduce. Long sums hide the cost of storing them.
  template <class T>
  static Index mostReducedInEpilogue(const ReducedProduct& product) {
    constexpr Index kLongestSumBytes = 1024;
    return !Complex<T> && product.reducedSide() && product.depth() * Index{sizeof(T)} <= kLongestSumBytes
               ? Index{1} << 28
               : 0;
  }

  template <class T, int Slot, class Reducer, class Tree>
  std::optional<Access> tryContractAndReduce([[maybe_unused]] const Reducer& reducer, [[maybe_unused]] const Tree& tree,
                                             [[maybe_unused]] const ReducedProduct& product,
                                             [[maybe_unused]] const ElementType* totalType) {
    if constexpr (Complex<T>) {
      return {};
    } else {
      return gpu::tryContractAndReduce<T, Slot>(*this, reducer, tree, product, totalType);
    }
  }

  template <class F, class Sum, int Slot, class Tree>
  bool tryAttend(const Tree& scores, const AttentionProblem& problem) {
    return gpu::tryAttend<F, Sum, Slot>(*this, scores, problem);
  }

  template <class F, class T, int Slot, class Tree>
  bool tryConvolveLayer(const Tree& epilogue, Span<const Access> operands, const ConvolutionProblem& problem) {
    return gpu::tryConvolveLayer<F, T, Slot>(*this, epilogue, operands, problem);
  }

  template <class T>
  bool tryFilterGradient(const ConvolutionProblem& problem, const Access& gradient) {
    return gpu::tryFilterGradient<T>(*this, problem, gradient);
  }

  template <class T>
  void convolve(Span<const Access> operands) {
    gpu::convolve<T>(*this, operands);
  }

  template <class R>
  void fft(const Transform& job) {
    gpu::fft<R>(*this, job);
  }

  template <class IndexType, class Kernel, class T>
  void outputKernel(const Kernel& kernel, TensorContractionParams params, T* data, Index rows, Index columns) {
    gpu::outputKernel<IndexType>(*this, kernel, params, data, rows, columns);
  }

 private:
  /// A factor with no axes of its own is a vector, which every row would compute again.
  void storeVectorFactor(const Access& target, FactorPair factors) {
    for (int side = 0; side < 2; ++side) {
      const AxisSet own = factors[side].lead().axes() & target.axes() & ~factors[1 - side].lead().axes();
      if (own == 0) factors[side].store(*this);
    }
  }

  /// Checks that this GPU can reach some memory. False if it is empty.
  template <Node Memory>
  bool reach(const Memory& memory) {
    static_assert(std::is_trivially_destructible_v<typename Memory::Scalar>,
                  "weft: on a GPU, elements must be plain data");
    const auto extents = memory.shape().extents;
    if (product(extents) == 0) return false;
    if constexpr (Memory::kOnGpu) {
      dependencies().addOwner(GpuAccess::streamOf(memory.owner()), extents);
      if (GpuRecorder* recorder = dependencies().recorder()) {
        recorder->addOwner(memory.owner());
        if constexpr (kIsGpuTensor<std::remove_cvref_t<decltype(*memory.holder)>>) {
          recorder->keep(memory.owner(), memory.data());
        } else {
          recorder->keep(ForeignOwner::of(*memory.holder));
        }
      }
    } else {
      dependencies().checkPointer(memory.data(), extents);
    }
    return true;
  }

  std::optional<KernelContext> outerContext_;
};

template <std::derived_from<GpuDevice> Device>
struct BackendOf<Device> : std::type_identity<GpuBackend> {};

}  // namespace WEFT_ABI
}  // namespace weft::detail
#endif
