#pragma once

#include <algorithm>
#include <cstring>

#include "work_blocks.h"

namespace weft::detail {

/// Moves plain elements to a larger block, and frees the old one if it is such a block too.
WEFT_LIBRARY void* regrown(void* elements, Index count, Index capacity, Index elementSize, Index allocated) {
  void* larger = std::memcpy(takeWorkBlock(bytesFor(capacity, elementSize)), elements, count * elementSize);
  if (allocated != 0) releaseWorkBlock(elements, allocated * elementSize);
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
      data_ = static_cast<T*>(regrown(data_, size_, capacity, kElementSize, capacity_ > Index{Inside} ? capacity_ : 0));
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
  void insert(Index position, T value) {
    push(value);
    std::copy_backward(begin() + position, end() - 1, end());
    data_[position] = value;
  }
  void erase(Index position) { shrink(std::copy(begin() + position + 1, end(), begin() + position) - begin()); }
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
  template <class, std::size_t>
  friend class SmallVector;

  WEFT_OUTLINE void grow(Index capacity) {
    SmallVector<T, 1> larger;
    larger.data_ = static_cast<T*>(takeWorkBlock(bytesFor(capacity, kElementSize)));
    larger.capacity_ = capacity;
    for (; larger.size_ < size_; ++larger.size_) new (larger.end()) T(data_[larger.size_]);
    release();
    data_ = std::exchange(larger.data_, nullptr);
    size_ = std::exchange(larger.size_, 0);
    larger.capacity_ = 0;
    capacity_ = capacity;
  }

  void release() {
    shrink(0);
    if (capacity_ > Index{Inside}) releaseWorkBlock(data_, capacity_ * kElementSize);
  }

  T* data_ = reinterpret_cast<T*>(storage_);
  Index size_ = 0;
  Index capacity_ = Inside;
  alignas(kElementSize* Inside >= 1024 ? kHostAlignment : alignof(T)) unsigned char storage_[kElementSize * Inside];
};

/// A kernel's working memory.
template <class T>
using Scratch = SmallVector<T, std::max<std::size_t>(1024 / sizeof(T), 1)>;

/// An address or a stride for each operand of a kernel, or a few other numbers.
using PerSlot = SmallVector<Index, 16>;

}  // namespace weft::detail
