#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "../error.h"

namespace weft::detail {

/// A vector with its storage inside, so that planning does not allocate. Copies touch only the elements in use.
template <class T, int Capacity>
class InlineVector {
  static_assert(std::is_trivial_v<T>);

 public:
  InlineVector() {}  // NOLINT(modernize-use-equals-default): `= default` would let `{}` zero the whole array.
  InlineVector(const InlineVector& other) { *this = other; }
  InlineVector& operator=(const InlineVector& other) {
    size_ = other.size_;
    std::memmove(items_, other.items_, sizeof(T) * size_);
    return *this;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }
  T& operator[](int i) { return items_[i]; }
  const T& operator[](int i) const { return items_[i]; }

  void push(T item) {
    if (size_ == Capacity) fail("an expression needs more than ", Capacity, " nested loops");
    items_[size_++] = item;
  }
  WEFT_OUTLINE void insert(int position, T item) {
    push(item);
    std::copy_backward(begin() + position, end() - 1, end());
    items_[position] = item;
  }
  void erase(int position) {
    std::copy(begin() + position + 1, end(), begin() + position);
    --size_;
  }

 private:
  int size_ = 0;
  T items_[Capacity];
};

}  // namespace weft::detail
