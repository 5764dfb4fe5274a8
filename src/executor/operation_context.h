// What an operation is written in, on any device: dense inputs, temporaries, and kernels that take a body.
#pragma once

#include "../core/checked_indices.h"
#include "../cpu/indexing/count.h"
#include "../cpu/sort.h"
#include "../layout/strided_elements.h"
#include "compute_folds.h"

#if WEFT_HAS_CUDA
#include "../gpu/indexing/count.h"
#include "../gpu/indexing/indexed_rows.h"
#include "../gpu/sort/sort.h"
#endif

namespace weft::detail {

/// How dense elements are ordered: by a layout, perhaps with one axis made the fastest.
struct MemoryOrder {
  MemoryOrder(int givenLayout, Index givenFastest = -1)
      : layout(givenLayout), fastest(static_cast<int>(givenFastest)) {}

  WEFT_HOST_LIBRARY Access accessAt(Index address, const ElementType* type, IndexSpan extents) const {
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
  void listAddresses(AddressList& list) { list.add(indices); }
  CheckedIndices indices;
};

inline namespace WEFT_ABI {
namespace onAnyDevice {
using cpu::countInto, cpu::forEach, cpu::generate, cpu::mark, cpu::sortKeys, cpu::sortRows;
#if WEFT_HAS_CUDA
using gpu::countInto, gpu::forEach, gpu::generate, gpu::mark, gpu::sortKeys, gpu::sortRows;
#endif
}  // namespace onAnyDevice

/// Whether a node is memory that may not be dense.
template <Node N>
inline constexpr bool kMayBeStrided = kIsViewOfMemory<N> && (N::kKind == NodeKind::View || N::kMayTranspose);

template <class Device>
class OperationContext {
 public:
  static constexpr bool kIsGpu = Evaluator<Device>::Backend::kIsGpu;

  /// `name` is the operation's, for messages and reports. An eager one is not part of an assignment, and runs its own
  /// steps.
  OperationContext(Evaluator<Device>& evaluator, const char* name, bool isEager = false)
      : evaluator_(evaluator), name_(name), isEager_(isEager) {}
  OperationContext(const OperationContext&) = delete;

  Evaluator<Device>& evaluator() const { return evaluator_; }
  const char* name() const { return name_; }
  void rename(const char* name) { name_ = name; }

  template <class T>
  T* allocate(Index count) const {
    return backend().template temporaryArray<T>(count);
  }

  /// A node's elements in this order, which are its own memory where they can be. The node outlives the evaluator's
  /// use.
  template <Node N>
  const typename N::Scalar* read(const N& node, MemoryOrder order) {
    const auto extents = node.shape().extents;
    if (product(extents) == 0) return nullptr;
    // An eager operation cannot be planned again as a whole, so inputs that might have to be are computed at once.
    const bool runsNow = kIsGpu && N::kHasComputed && isEager_;
    if (runsNow) runSoFar();
    Access strided;
    do {
      strided = evaluator_.strided(node);
    } while (runsNow && !evaluator_.tryRun(Sequel::Follows));
    return pointerAt<const typename N::Scalar>(readStrided(strided, extents, order));
  }

  /// The elements of a node that is not empty where they lie, unless they are dense there, or have very many loops.
  template <Node N>
  std::optional<StridedElements<typename N::Scalar>> tryReadInPlace(const N& node, int layout) {
    const Access strided = evaluator_.strided(node);
    const auto elements = StridedElements<typename N::Scalar>::of(strided, layout);
    if (elements) read_.push_back(strided);
    return elements;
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
    return {backend().faultSink(), name_, role, extents, layout};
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
  }

  /// Stores `body(i, j, k)` for each element of the grid. The body does not read `out`, and may be called twice.
  template <class T, class Body>
  void generate(const char* step, T* out, const Grid& grid, const Body& body) const {
    onAnyDevice::generate(backend(), step, out, grid, body);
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

  /// Finds the element of one rank in each row. The next one and the last are found too if `wantsOthers`.
  template <class T>
  RankedRows<T> findRank(RowSort<T> job, Index rank, [[maybe_unused]] bool wantsOthers) const {
    if constexpr (kIsGpu) {
      job.keep = wantsOthers ? job.length : rank + 1;
      job.values = allocate<T>(job.keep * job.rows);
      sortRows(job);
      return {job.values, job.keep, rank};
    } else {
      job.keep = rank + 1;
      job.values = allocate<T>(3 * job.rows);
      cpu::selectFromRows(backend(), job);
      return {job.values, 3, 0};
    }
  }

  template <class Key>
  SortedKeys<Key> sortKeys(Key* keys, Index count, int bits) const {
    return onAnyDevice::sortKeys(backend(), keys, count, bits);
  }

  /// Plans a further assignment, on memory of this one.
  template <Node Destination, Node Source>
  void assign(const Destination& destination, const Source& source) const {
    evaluator_.plan(destination, source);
  }

  /// For an eager operation: runs its steps so far. Its temporaries stay.
  void runSoFar() const { evaluator_.tryRun(Sequel::Follows); }

  /// For an eager operation: runs its steps so far, and waits for some of their results.
  template <class T>
  std::vector<T> download(const T* data, Index count) const {
    std::vector<T> values(count);
    backend().download(name_, values.data(), data, count);
    runSoFar();
    return values;
  }

 private:
  auto& backend() const { return evaluator_.backend(); }

  WEFT_OUTLINE Index readStrided(const Access& strided, IndexSpan extents, MemoryOrder order) {
    Access dense = order.accessAt(strided.address, strided.type, extents);
    if (!isSameMapping(dense, strided)) {
      dense.address = backend().temporaries().declare(dense.type, product(extents));
      backend().copy(dense, strided);
    }
    read_.push_back(dense);
    return dense.address;
  }

  Evaluator<Device>& evaluator_;
  const char* name_;
  bool isEager_;
  std::vector<Access> read_;
};

}  // namespace WEFT_ABI
}  // namespace weft::detail
