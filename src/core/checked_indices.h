// Index tensors as kernels read them. Their type is a value, so one kernel serves all.
#pragma once

#include "address_list.h"
#include "fault.h"

namespace weft::detail {

template <class T>
concept StoredIndex = std::is_integral_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

class IndexValues {
 public:
  template <StoredIndex T>
  IndexValues(const T* data)
      : data_(data), isWide_(sizeof(T) == 8), mask_(std::is_signed_v<T> ? -1 : Index{UINT32_MAX}) {}

  EIGEN_DEVICE_FUNC Index operator[](Index position) const { return isWide_ ? wideAt(position) : narrowAt(position); }

  /// Calls `use` with a function that reads them. On a GPU, a choice between two loads would wait for each in turn.
  template <class Use>
  EIGEN_DEVICE_FUNC WEFT_INLINE void withLoader(const Use& use) const {
    isWide_ ? use([this](Index position) { return wideAt(position); })
            : use([this](Index position) { return narrowAt(position); });
  }

  void listAddresses(AddressList& list) { list.add(data_); }

 private:
  EIGEN_DEVICE_FUNC Index wideAt(Index position) const {
    using Wide WEFT_ATTRIBUTE(may_alias) = std::int64_t;  // long and long long are distinct types.
    return static_cast<const Wide*>(data_)[position];
  }
  EIGEN_DEVICE_FUNC Index narrowAt(Index position) const {
    return static_cast<const std::int32_t*>(data_)[position] & mask_;
  }

  const void* data_;
  bool isWide_;
  Index mask_;
};

enum class NegativeIndex { CountsFromEnd, IsRefused, IsSkipped };

struct CheckedIndices {
  static constexpr Index kSkipped = -1;

  /// The index, from 0 up to the limit, or kSkipped. A bad one is reported.
  EIGEN_DEVICE_FUNC Index resolve(Index value, Index position, Index extent) const {
    const Index index = value < 0 && negative == NegativeIndex::CountsFromEnd ? value + extent : value;
    if (static_cast<std::size_t>(index) < static_cast<std::size_t>(extent)) return index;
    if (value >= 0 || negative != NegativeIndex::IsSkipped)
      reporter.report(Fault::Kind::OutOfRange, position, value, extent);
    return kSkipped;
  }
  EIGEN_DEVICE_FUNC Index resolve(Index value, Index position) const { return resolve(value, position, limit); }
  EIGEN_DEVICE_FUNC Index operator[](Index position) const { return resolve(values[position], position); }

  void listAddresses(AddressList& list) { list.add(values); }

  IndexValues values;
  Index count;
  Index limit;
  NegativeIndex negative;
  FaultReporter reporter;
};

}  // namespace weft::detail
