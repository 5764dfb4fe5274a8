#pragma once

#include <algorithm>
#include <cstring>

#include "host_array.h"

namespace weft::detail {

/// Moves plain elements to a larger block, and frees the old one if it is such a block too.
WEFT_LIBRARY void* regrown(void* elements, Index count, Index capacity, Index elementSize, bool isAllocated) {
  void* larger = std::memcpy(allocateAligned(bytesFor(capacity, elementSize)), elements, count * elementSize);
  if (isAllocated) freeAligned(elements);
  return larger;
}

/// A vector that holds its first elements inside itself, so that small problems do not allocate.
template <class T, std::size_t Inside>
class SmallVector {
  static constexpr std::size_t kElementSize = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer

 public:
  SmallVector() {}  // NOLINT(modernize-use-equals-default): `= default` would let `{}` zero the whole storage.
  /// Numbers are left uninitialised.
  explicit SmallVector(Index count) {
    reserve(count);
    if constexpr (!std::is_trivially_copyable_v<T>) std::uninitialized_default_construct_n(data_, count);
    size_ = count;
  }
  SmallVector(Index count, const T& value) { resize(count, value); }
  explicit SmallVector(Span<const T> values) { append(values); }
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this == &other) return *this;
    shrink(0);
    append(other);
    return *this;
  }
  ~SmallVector() { release(); }

  Index size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](Index i) { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }
  const T& operator[](Index i) const { return data_[i]; }

  void reserve(Index count) {
    if (count <= capacity_) return;
    const Index capacity = std::max(count, 2 * capacity_);
    if constexpr (std::is_trivially_copyable_v<T>) {
      data_ = static_cast<T*>(regrown(data_, size_, capacity, kElementSize, capacity_ > Index{Inside}));
      capacity_ = capacity;
    } else {
      grow(capacity);
    }
  }
  /// Adds elements that are not initialised, and returns the first.
  T* extend(Index count)
    requires std::is_trivial_v<T>
  {
    reserve(size_ + count);
    return data_ + std::exchange(size_, size_ + count);
  }
  void push(T value) {
    reserve(size_ + 1);
    new (end()) T(value);
    ++size_;
  }
  void append(Span<const T> values) {
    reserve(size_ + static_cast<Index>(values.size()));
    if constexpr (std::is_trivially_copyable_v<T>) {
      // Unlike the count, this pointer cannot alias the elements.
      T* next = end();
      for (const T& value : values) new (next++) T(value);
      size_ = next - data_;
    } else {
      for (const T& value : values) {
        new (data_ + size_) T(value);
        ++size_;
      }
    }
  }
  void resize(Index count, const T& value) {
    reserve(count);
    if (size_ < count) {
      std::uninitialized_fill(end(), data_ + count, value);
      size_ = count;
    }
    shrink(count);
  }
  void shrink(Index count) {
    if constexpr (!std::is_trivially_destructible_v<T>) std::destroy(data_ + count, end());
    size_ = count;
  }

 private:
  WEFT_OUTLINE void grow(Index capacity) {
    SmallVector larger;
    larger.data_ = static_cast<T*>(allocateAligned(bytesFor(capacity, kElementSize)));
    larger.capacity_ = capacity;
    for (; larger.size_ < size_; ++larger.size_) new (larger.end()) T(data_[larger.size_]);
    release();
    data_ = std::exchange(larger.data_, nullptr);
    size_ = std::exchange(larger.size_, 0);
    capacity_ = capacity;
  }

  void release() {
    shrink(0);
    if (capacity_ > Index{Inside}) freeAligned(data_);
  }

  T* data_ = reinterpret_cast<T*>(storage_);
  Index size_ = 0;
  Index capacity_ = Inside;
  alignas(kElementSize* Inside >= 1024 ? kHostAlignment : alignof(T)) unsigned char storage_[kElementSize * Inside];
};

/// Working memory that is on the stack if it takes no more than `Bytes`.
template <class T, std::size_t Bytes>
using Scratch = SmallVector<T, std::max<std::size_t>(Bytes / sizeof(T), 1)>;

/// An address or a stride for each operand of a kernel, or a few other numbers.
using PerSlot = SmallVector<Index, 16>;

}  // namespace weft::detail
