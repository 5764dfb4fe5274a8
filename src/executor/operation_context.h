// What an operation is written in, on any device: dense inputs, temporaries, and kernels that take a body.
#pragma once

#include "../core/checked_indices.h"
#include "../cpu/indexing/count.h"
#include "../cpu/sort.h"
#include "../gpu/indexing/count.h"
#include "../gpu/indexing/indexed_rows.h"
#include "../gpu/sort/sort.h"
#include "compute_folds.h"

namespace weft::detail {

/// How dense elements are ordered: by a layout, perhaps with one axis made the fastest.
struct MemoryOrder {
  MemoryOrder(int givenLayout, Index givenFastest = -1)
      : layout(givenLayout), fastest(static_cast<int>(givenFastest)) {}

  WEFT_OUTLINE Access accessAt(Index address, const ElementType* type, IndexSpan extents) const {
    Access access;
    access.address = address;
    access.type = type;
    if (fastest >= 0) access.add(fastest, extents[fastest], type->size);
    for (const int axis : axesInLayout(allAxes(static_cast<int>(extents.size())), layout)) {
      if (axis != fastest) access.add(axis, extents[axis], access.distinct() * type->size);
    }
    return access;
  }

  int layout;
  int fastest;
};

struct VisitIndex {
  EIGEN_DEVICE_FUNC void operator()(Index, Index j, Index) const { indices[j]; }
  CheckedIndices indices;
};

inline namespace WEFT_ABI {
namespace onAnyDevice {
using cpu::countInto, cpu::forEach, cpu::generate, cpu::mark, cpu::sortKeys, cpu::sortRows;
#if WEFT_HAS_CUDA
using gpu::countInto, gpu::forEach, gpu::generate, gpu::mark, gpu::sortKeys, gpu::sortRows;
#endif
}  // namespace onAnyDevice

template <class Device>
class OperationContext {
 public:
  static constexpr bool kIsGpu = Evaluator<Device>::Backend::kIsGpu;

  /// `name` is the operation's, for messages and reports.
  OperationContext(Evaluator<Device>& evaluator, const char* name) : evaluator_(evaluator), name_(name) {}
  OperationContext(const OperationContext&) = delete;

  Evaluator<Device>& evaluator() const { return evaluator_; }
  const char* name() const { return name_; }
  void rename(const char* name) { name_ = name; }

  template <class T>
  T* allocate(Index count) const {
    return pointerAt<T>(backend().template allocateElements<T>(count));
  }

  /// A node's elements in this order, which are its own memory where they can be. The node outlives the evaluator's
  /// use.
  template <Node N>
  const typename N::Scalar* read(const N& node, MemoryOrder order) {
    const auto extents = node.shape().extents;
    if (product(extents) == 0) return nullptr;
    return pointerAt<const typename N::Scalar>(readStrided(evaluator_.strided(node), extents, order));
  }

  bool hasRead(const Access& memory) const {
    return std::any_of(read_.begin(), read_.end(), [&](const Access& input) { return mayOverlap(memory, input); });
  }
  Index bytesRead() const {
    Index bytes = 0;
    for (const Access& input : read_) bytes += input.distinctBytes();
    return bytes;
  }

  FaultReporter reporter(const char* role, IndexSpan extents, int layout) {
    if constexpr (kIsGpu) {
      return {backend().faultSink(), name_, role, extents, layout};
    } else {
      return {{&hostFaults_, FaultSink::nextTicket()}, name_, role, extents, layout};
    }
  }

  /// Indices that kernels check as they use them.
  template <Node N>
  CheckedIndices lazyIndices(const N& node, int layout, Index limit, NegativeIndex negative,
                             const char* role = "index") {
    const auto extents = node.shape().extents;
    // The top half of an unsigned type's range reads as negative.
    if (std::is_unsigned_v<typename N::Scalar>) negative = NegativeIndex::IsRefused;
    return {read(node, layout), product(extents), limit, negative, reporter(role, extents, layout)};
  }

  /// The same, but the CPU checks them all now, before anything is written.
  template <Node N>
  CheckedIndices indices(const N& node, int layout, Index limit, NegativeIndex negative, const char* role = "index") {
    const CheckedIndices checked = lazyIndices(node, layout, limit, negative, role);
    if constexpr (!kIsGpu) forEach("check indices", flatGrid(checked.count), VisitIndex{checked});
    return checked;
  }

  /// Calls `body(i, j, k)` for each element of the grid, in any order.
  template <class Body>
  void forEach(const char* step, const Grid& grid, const Body& body, double cycles = cpu::kCyclesPerVisit) const {
    onAnyDevice::forEach(backend(), step, grid, body, cycles);
    raiseFaults();
  }

  /// Stores `body(i, j, k)` for each element of the grid. The body does not read `out`, and may be called twice.
  template <class T, class Body>
  void generate(const char* step, T* out, const Grid& grid, const Body& body) const {
    onAnyDevice::generate(backend(), step, out, grid, body);
    raiseFaults();
  }

  template <class Binner>
  void countInto(Index* counts, Index bins, Index size, const Binner& binner) const {
    onAnyDevice::countInto(backend(), name_, counts, bins, size, binner);
  }

  template <class Test>
  void mark(MarkedWord* words, Index* totals, Index size, const Test& test) const {
    onAnyDevice::mark(backend(), words, totals, size, test);
  }

  template <class T>
  void sortRows(const RowSort<T>& job) const {
    onAnyDevice::sortRows(backend(), job);
  }

  template <class Key>
  SortedKeys<Key> sortKeys(Key* keys, Index count, int bits) const {
    return onAnyDevice::sortKeys(backend(), keys, count, bits);
  }

  /// Runs a further assignment, on memory of this one.
  template <Node Destination, Node Source>
  void assign(const Destination& destination, const Source& source) const {
    Evaluator<Device> own(evaluator_.device(), backend().report());
    own.withTarget(destination, [&](const Access& target) { own.store(target, source); });
  }

  /// Waits for the device.
  template <class T>
  std::vector<T> download(const T* data, Index count) const {
    if constexpr (kIsGpu) backend().prepareToWait(name_);
    std::vector<T> values(count);
    evaluator_.device().memcpyDeviceToHost(values.data(), data, count * sizeof(T));
    evaluator_.device().synchronize();
    return values;
  }

 private:
  auto& backend() const { return evaluator_.backend(); }

  WEFT_OUTLINE Index readStrided(const Access& strided, IndexSpan extents, MemoryOrder order) {
    Access dense = order.accessAt(strided.address, strided.type, extents);
    if (!isSameMapping(dense, strided)) {
      dense.address = backend().allocate(dense.type, product(extents));
      backend().copy(dense, strided);
    }
    read_.push_back(dense);
    return dense.address;
  }

  void raiseFaults() const {
    if (hostFaults_.first != 0) hostFaults_.fault.raise();
  }

  Evaluator<Device>& evaluator_;
  const char* name_;
  std::vector<Access> read_;
  FaultRecord hostFaults_{};
};

}  // namespace WEFT_ABI
}  // namespace weft::detail
