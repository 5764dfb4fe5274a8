#pragma once

#include "../cpu/contraction/driver.h"
#include "../cpu/contraction/vector_product.h"
#include "../cpu/convolution.h"
#include "../cpu/elementwise/driver.h"
#include "../cpu/fft/steps.h"
#include "../cpu/fold/reduce.h"
#include "../cpu/fold/rows.h"
#include "../cpu/fold/scan.h"
#include "backend.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// The kernel families of the CPU; see `Backend`.
class HostBackend : public Host {
 public:
  static constexpr bool kIsGpu = false;
  static constexpr Index kBlockBytes = Index{1} << 20;
  static constexpr TransformLimits kTransformLimits{1, true};
  template <class Tree>
  using Packable = cpu::PackableTree<Tree>;

  using Host::Host;

  template <Node N>
  static void admit(const N& node) {
    forEachMemory(node, []<class Memory>(const Memory& memory) {
      if constexpr (Memory::kOnGpu) {
        fail<DeviceError>("assign: the CPU cannot reach the GpuTensor ", memory.shape().extents,
                          "; run on a GpuDevice, or download it with toHost()");
      }
    });
  }

  template <Node N>
  static void admitOutput([[maybe_unused]] const N& node) {
    if constexpr (N::kOnGpu) admit(node);
  }

  template <unsigned Needs>
  static void provide() {}

  template <bool MayTranspose, class Tree>
  void elementwise(const Tree& tree, Span<const Access> operands, bool isSerial = false) {
    const cpu::ErasedTree source = held(tree);
    cpu::elementwise(*this, {&source, 1}, operands, isSerial);
  }

  template <class Tree>
  void multiOutput(const Tree& tree, Span<const Access> operands) {
    unpack(tree.args, [&](const auto&... output) { cpu::elementwise(*this, std::array{held(output)...}, operands); });
  }

  template <class Reducer, class Tree>
  void reduce(const Reducer& reducer, const Tree& tree, Nest& nest) {
    cpu::reduce(*this, cpu::foldingOf(reducer, hold(tree)), nest);
  }

  template <class Reducer, class Tree>
  void scan(const Reducer& reducer, const Tree& tree, Nest& nest, bool isExclusive) {
    cpu::scan(*this, reducer, held(tree), nest, isExclusive);
  }

  template <class Tree>
  bool tryRows(const Tree& given, Span<const Access> operands, AxisSet axes, Span<const int> originals) {
    const auto hoistedTree = hoisted(given);
    const auto& tree = hold(hoistedTree);
    cpu::RowPasses passes;
    cpu::addPasses(*this, tree, originals, passes);
    return cpu::tryRows(*this, cpu::ErasedTree(tree), passes, operands, axes);
  }

  template <class T>
  bool tryContract(const Access& target, FactorPair factors) {
    const ContractionProblem problem(kContractionTypes<T>, storingSums(target), factors);
    if constexpr (cpu::kMultipliesPackets<T>) {
      if (problem.k.size() == 1 && !problem.hasExpression()) {
        elementwise<true>(applyTree(Multiply<T>{}, Load<T, 1>{}, Load<T, 2>{}), problem.termOperands());
        return true;
      }
    }
    if (suitsBlocking(problem)) {
      if (Complex<T> && !cpu::kMultipliesPackets<T>) return false;
      if constexpr (!Complex<T> || cpu::kMultipliesPackets<T>) cpu::contract<T>(*this, problem, held(Load<T, 1>{}), 1);
    } else if (!tryVectorProduct<T>(problem, factors)) {
      sumTerms<T>(std::array{target, factors[0].store(*this), factors[1].store(*this)});
    }
    return true;
  }

  template <class T, int Slot, class Tree>
  bool tryContract([[maybe_unused]] const Tree& epilogue, [[maybe_unused]] Span<const Access> operands,
                   [[maybe_unused]] FactorPair factors) {
    if constexpr (!Complex<T> || cpu::kMultipliesPackets<T>) {
      const ContractionProblem problem(kContractionTypes<T, typename Tree::Scalar>, operands, factors);
      if (suitsBlocking(problem)) {
        cpu::contract<T>(*this, problem, held(epilogue), Slot);
        return true;
      }
    }
    return false;
  }

  template <class T>
  void convolve(Span<const Access> operands) {
    if constexpr (cpu::kMultipliesPackets<T>) {
      if (cpu::tryConvolve<T>(*this, operands)) return;
    }
    sumTerms<T>(operands);
  }

  template <class R>
  void fft(const Transform& job) {
    detail::describe(*this, job, sizeof(R));
    appendCall(*this, [](const Host& host, const Transform& own) { cpu::transformLines<R>(own, &host); }, job);
  }

  template <class IndexType, class Kernel, class T>
  void outputKernel(const Kernel& kernel, TensorContractionParams params, T* data, Index rows, Index columns) {
    const auto editColumns = [&kernel, params, rows, columns](const Host& host, T* values) {
      host.parallelFor(columns, static_cast<double>(rows), [&](Index first, Index last) {
        const eigen::blas_data_mapper<T, IndexType, ColMajor> block(values + first * rows,
                                                                    static_cast<IndexType>(rows));
        kernel(block, params, IndexType{0}, static_cast<IndexType>(first), static_cast<IndexType>(rows),
               static_cast<IndexType>(last - first));
      });
    };
    appendCall(*this, editColumns, data);
  }

 private:
  template <class T>
  bool tryVectorProduct([[maybe_unused]] const ContractionProblem& given, [[maybe_unused]] FactorPair factors) {
    if constexpr (cpu::kMultipliesPackets<AccumulatorOf<T>>) {
      if (given.n.size() > 1) std::swap(factors[0], factors[1]);
      factors[1].store(*this);
      ContractionProblem problem(given.types, Span(given.operands).first(given.epilogueOperands), factors);
      if (!cpu::orientForVector(problem, threads())) return false;
      cpu::multiplyByVector<T>(*this, problem);
      return true;
    } else {
      return false;
    }
  }

  /// Sums the products of operands 1 and 2 over the axes that operand 0 lacks.
  template <class T>
  void sumTerms(Span<const Access> operands) {
    Nest nest(operands, ~operands[0].axes(), ColMajor);
    reduce(SumOfTerms<T>{}, productTree<T>(), nest);
  }

  template <class Tree>
  cpu::ErasedTree held(const Tree& tree) {
    return cpu::ErasedTree(hold(tree));
  }
};

template <class Device>
struct BackendOf {
  static_assert(std::is_convertible_v<Device, AnyHostDevice>,
                "weft: the device must be a DefaultDevice, a ThreadPoolDevice or, under nvcc, a GpuDevice");
  using type = HostBackend;
};

}  // namespace WEFT_ABI
}  // namespace weft::detail
