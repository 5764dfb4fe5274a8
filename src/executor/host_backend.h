#pragma once

#include "../cpu/contraction/driver.h"
#include "../cpu/elementwise/driver.h"
#include "../cpu/fft.h"
#include "../cpu/fold/reduce.h"
#include "../cpu/fold/rows.h"
#include "../cpu/fold/scan.h"
#include "../expr/nodes/contract.h"

namespace weft::detail {
inline namespace WEFT_ABI {

/// The kernel families of the CPU, as the evaluator calls them.
class HostBackend : public Host {
 public:
  static constexpr bool kIsGpu = false;
  using Host::Host;

  /// Checks that the CPU can reach a node's memory.
  template <Node N>
  static void admit(const N& node) {
    forEachMemory(node, []<class Memory>(const Memory& memory) {
      if constexpr (Memory::kOnGpu) {
        fail<DeviceError>("assign: the CPU cannot reach the GpuTensor ", memory.shape().extents,
                          "; run on a GpuDevice, or download it with toHost()");
      }
    });
  }
  template <Node Destination, Node Source>
  static void admit(const Destination& destination, const Source& source) {
    admit(destination);
    admit(source);
  }

  template <bool MayTranspose, class Tree>
  void elementwise(const Tree& tree, Span<const Access> operands) {
    const cpu::ErasedTree source(tree);
    cpu::elementwise(*this, {&source, 1}, operands);
  }

  template <class Tree>
  void multiOutput(const Tree& tree, Span<const Access> operands) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      const std::array<cpu::ErasedTree, sizeof...(I)> sources{cpu::ErasedTree(item<I>(tree.args))...};
      cpu::elementwise(*this, sources, operands);
    }(typename Tree::Indices{});
  }

  template <class Reducer, class Tree>
  void reduce(const Reducer& reducer, const Tree& tree, Nest& nest) {
    cpu::reduce(*this, cpu::foldingOf(reducer, tree), nest);
  }

  template <class Reducer, class Tree>
  void scan(const Reducer& reducer, const Tree& tree, Nest& nest, bool isExclusive) {
    cpu::scan(*this, reducer, cpu::ErasedTree(tree), nest, isExclusive);
  }

  template <class Tree>
  bool tryRows(const Tree& given, Span<const Access> operands, AxisSet axes, Span<const int> originals) {
    const auto tree = hoisted(given);
    cpu::RowPasses passes;
    cpu::addPasses(tree, originals, passes);
    Nest nest(operands, axes, ColMajor);
    return cpu::tryRows(*this, cpu::ErasedTree(tree), passes, nest);
  }

  /// A product with a vector reuses nothing, so it is a reduction. So are many tiny ones.
  static bool suitsTiles(const ContractionProblem& problem) {
    constexpr Index kTermsWorthATile = 512;
    const Index results = problem.m.size() * problem.n.size();
    return std::min(problem.m.size(), problem.n.size()) > 1 &&
           (problem.batch.size() == 1 || results >= ceilDiv(kTermsWorthATile, problem.k.size()));
  }

  template <class Tree>
  using Packable = cpu::PackableTree<Tree>;

  template <class T, int Slot, class Tree>
  bool tryContract(const Tree& tree, const ContractionProblem& problem) {
    cpu::contract<T>(*this, problem, cpu::ErasedTree(tree), Slot);
    return true;
  }

  template <class T>
  void contract(const ContractionProblem& problem, const std::array<Factor, 2>&) {
    tryContract<T, 1>(Load<T, 1>{}, problem);
  }

  template <class T>
  bool tryConvolve(Span<const Access>) {
    return false;
  }

  template <class R>
  void fft(std::complex<R>* data, Index length, Index rows, bool isInverse) {
    cpu::fft(*this, data, length, rows, isInverse);
  }

  template <class T>
  static T download(Index address) {
    return *pointerAt<const T>(address);
  }

  template <class IndexType, class Kernel, class T>
  void outputKernel(const Kernel& kernel, TensorContractionParams params, T* data, Index rows, Index columns) {
    parallelFor(columns, static_cast<double>(rows), [&](Index first, Index last) {
      const eigen::blas_data_mapper<T, IndexType, ColMajor> block(data + first * rows, static_cast<IndexType>(rows));
      kernel(block, params, IndexType{0}, static_cast<IndexType>(first), static_cast<IndexType>(rows),
             static_cast<IndexType>(last - first));
    });
  }
};

template <class Device>
struct BackendOf {
  static_assert(std::is_base_of_v<DefaultDevice, Device> || std::is_base_of_v<ThreadPoolDevice, Device>,
                "weft: the device must be a DefaultDevice, a ThreadPoolDevice or, under nvcc, a GpuDevice");
  using type = HostBackend;
};

}  // namespace WEFT_ABI
}  // namespace weft::detail
