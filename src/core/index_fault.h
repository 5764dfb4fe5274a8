// Bad elements of index tensors. Kernels record the first one, and the host raises it afterwards.
#pragma once

#include <atomic>

#include "shape.h"

namespace weft::detail {

struct IndexFault {
  enum class Kind { OutOfRange, OutOfOrder, Repeated };
  static constexpr int kMostAxes = 12;  ///< in a tensor with more, a position is flat

  [[noreturn]] WEFT_COLD void raise() const {
    std::array<Index, kMostAxes> coords{};
    Index rest = position;
    for (int i = 0; i < rank; ++i) {
      const int axis = axisInLayout(layout, rank, i);
      coords[axis] = rest % extents[axis];
      rest /= extents[axis];
    }
    const IndexSpan place(coords.data(), rank);
    if (kind == Kind::OutOfOrder) {
      fail<IndexError>(operation, ": the ", role, " at position ", place, " is less than the one before it");
    }
    if (kind == Kind::Repeated)
      fail<IndexError>(operation, ": ", role, " ", value, " at position ", place, " is repeated");
    fail<IndexError>(operation, ": ", role, " ", value, " at position ", place, " is out of range for extent ", limit);
  }

  const char* operation;
  const char* role;
  int rank;
  int layout;
  std::array<Index, kMostAxes> extents;
  Index position;
  Kind kind;
  Index value;
  Index limit;
};

struct IndexFaultRecord {
  volatile int* alarm;          ///< in host memory, for a GPU to set
  unsigned long long priority;  ///< 0 while there is no fault
  int isLocked;
  IndexFault fault;
};

/// Reports faults in one tensor. That of the earliest reporter wins, and then that at the lowest position.
class FaultReporter {
 public:
  FaultReporter(IndexFaultRecord* record, const char* operation, const char* role, IndexSpan extents, int layout)
      : record_(record), fault_{operation, role, 1, layout, {product(extents)}, 0, {}, 0, 0} {
    static std::atomic<unsigned long long> reporters = 0;
    priority_ = ~(reporters.fetch_add(1, std::memory_order_relaxed) << kPositionBits);
    if (extents.size() > IndexFault::kMostAxes) return;
    fault_.rank = static_cast<int>(extents.size());
    std::copy(extents.begin(), extents.end(), fault_.extents.begin());
  }

  EIGEN_DEVICE_FUNC WEFT_COLD void report(IndexFault::Kind kind, Index position, Index value = 0,
                                          Index limit = 0) const {
    const unsigned long long priority = priority_ - position;
    const auto write = [&] {
      IndexFault& fault = record_->fault = fault_;
      fault.position = position;
      fault.kind = kind;
      fault.value = value;
      fault.limit = limit;
    };
#if defined(__CUDA_ARCH__)
    if (atomicMax(&record_->priority, priority) >= priority) return;
    while (atomicMax(&record_->priority, priority) == priority) {
      if (atomicExch(&record_->isLocked, 1) != 0) continue;
      __threadfence();
      if (atomicMax(&record_->priority, priority) == priority) write();
      __threadfence();
      atomicExch(&record_->isLocked, 0);
      *record_->alarm = 1;
      return;
    }
#else
    const std::atomic_ref<int> isLocked(record_->isLocked);
    while (isLocked.exchange(1, std::memory_order_acquire) != 0) continue;
    if (priority > record_->priority) write();
    record_->priority = std::max(record_->priority, priority);
    isLocked.store(0, std::memory_order_release);
#endif
  }

 private:
  static constexpr int kPositionBits = 40;

  IndexFaultRecord* record_;
  IndexFault fault_;
  unsigned long long priority_;
};

}  // namespace weft::detail
