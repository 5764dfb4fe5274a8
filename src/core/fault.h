// Errors that only the data shows. Kernels record the first one, and the host raises it afterwards.
#pragma once

#include <atomic>
#include <cstddef>

#include "shape.h"

namespace weft::detail {

struct Fault {
  enum class Kind {
    OutOfRange,
    OutOfOrder,
    Repeated,
    DivisionByZero,
    ChangedState,
    NotFinite,
    Singular,
    Indefinite,
    NotConverged
  };
  static constexpr int kMostAxes = 12;  ///< in a tensor with more, a position is flat

  [[noreturn]] WEFT_LIBRARY_COLD void raise() const {
    if (kind == Kind::DivisionByZero) fail<Error>("operator/ or operator%: an integer is divided by zero");
    if (kind == Kind::ChangedState) {
      fail<Error>(
          "assign: a functor or a generator changed its own state on a GPU, where each element has a copy of it; "
          "compute its values from the element's index instead");
    }
    std::array<Index, kMostAxes> coords{};
    Index rest = position;
    for (int i = 0; i < rank; ++i) {
      const int axis = axisInLayout(layout, rank, i);
      coords[axis] = rest % extents[axis];
      rest /= extents[axis];
    }
    const IndexSpan place(coords.data(), rank);
    if (const char* flaw = flawOfMatrix()) {
      if (rank == 0) fail<LinalgError>(operation, ": the ", role, flaw);
      fail<LinalgError>(operation, ": the ", role, " at position ", place, flaw);
    }
    if (kind == Kind::OutOfOrder) {
      fail<IndexError>(operation, ": the ", role, " at position ", place, " is less than the one before it");
    }
    if (kind == Kind::Repeated)
      fail<IndexError>(operation, ": ", role, " ", value, " at position ", place, " is repeated");
    fail<IndexError>(operation, ": ", role, " ", value, " at position ", place, " is out of range for extent ", limit);
  }

  /// Null for a fault of another kind.
  const char* flawOfMatrix() const {
    if (kind == Kind::NotFinite) return " holds a NaN or an infinity";
    if (kind == Kind::Singular) return " is singular";
    if (kind == Kind::Indefinite) return " is not positive definite";
    return kind == Kind::NotConverged ? " has a decomposition that does not converge" : nullptr;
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

struct FaultRecord {
  /// On a GPU, the lock is taken and released within one turn of a loop, which the other lanes of a warp cannot stall.
  template <class IsDue, class Use>
  EIGEN_DEVICE_FUNC void withLock(const IsDue& isDue, const Use& use) {
#if defined(__CUDA_ARCH__)
    while (isDue()) {
      if (atomicExch(&isLocked, 1) != 0) continue;
      __threadfence();
      if (isDue()) use();
      __threadfence();
      atomicExch(&isLocked, 0);
      return;
    }
#else
    const std::atomic_ref<int> lock(isLocked);
    while (lock.exchange(1, std::memory_order_acquire) != 0) continue;
    if (isDue()) use();
    lock.store(0, std::memory_order_release);
#endif
  }

  volatile int* alarm;  ///< in host memory, for a GPU to set
  int isLocked;
  unsigned long long first;  ///< the ticket of the fault that is kept, or 0 while there is none
  unsigned long long last;   ///< the highest ticket that has had one
  Fault fault;
};

/// Where one step reports. The fault with the lowest ticket is kept, and of those the one at the lowest position.
struct FaultSink {
  static unsigned long long nextTicket() {
    static std::atomic<unsigned long long> tickets = 1;
    return tickets.fetch_add(1, std::memory_order_relaxed);
  }

  /// `describe` fills in the fault.
  template <class Describe>
  EIGEN_DEVICE_FUNC void report(Index position, const Describe& describe) const {
    const volatile FaultRecord& seen = *record;
    const auto wins = [&] {
      return seen.first == 0 || ticket < seen.first || (ticket == seen.first && position < seen.fault.position);
    };
    record->withLock([&] { return wins() || ticket > seen.last; },
                     [&] {
                       if (ticket > seen.last) record->last = ticket;
                       if (!wins()) return;
                       describe(record->fault);
                       record->fault.position = position;
                       record->first = ticket;
                       if (record->alarm != nullptr) *record->alarm = 1;
                     });
  }

  FaultRecord* record = nullptr;
  unsigned long long ticket = 0;
};

/// Reports bad elements of one index tensor, or bad matrices of one batch.
class FaultReporter {
 public:
  FaultReporter(FaultSink sink, const char* operation, const char* role, IndexSpan extents, int layout)
      : sink_(sink), fault_{operation, role, 1, layout, {product(extents)}, 0, {}, 0, 0} {
    if (extents.size() > Fault::kMostAxes) return;
    fault_.rank = static_cast<int>(extents.size());
    std::copy(extents.begin(), extents.end(), fault_.extents.begin());
  }

  EIGEN_DEVICE_FUNC WEFT_COLD void report(Fault::Kind kind, Index position, Index value = 0, Index limit = 0) const {
    sink_.report(position, [&](Fault& fault) {
      // A copy in one piece would take so many registers that every kernel which might report would spill. It stops
      // before the position, which other threads read without the lock.
      using Word WEFT_ATTRIBUTE(may_alias) = Index;
      WEFT_NO_UNROLL
      for (std::size_t i = 0; i < offsetof(Fault, position) / sizeof(Word); ++i)
        reinterpret_cast<volatile Word*>(&fault)[i] = reinterpret_cast<const Word*>(&fault_)[i];
      fault.kind = kind;
      fault.value = value;
      fault.limit = limit;
    });
  }

 private:
  FaultSink sink_;
  Fault fault_;
};

}  // namespace weft::detail
