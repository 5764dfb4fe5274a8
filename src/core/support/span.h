#pragma once

#include <cstddef>
#include <type_traits>

#include "../config.h"

namespace weft::detail {

/// What planning needs of std::span, whose constraints cost a tenth of an expression's compile time.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  EIGEN_DEVICE_FUNC constexpr Span(T* data, std::size_t size) : data_(data), size_(size) {}
  template <std::size_t N>
  EIGEN_DEVICE_FUNC constexpr Span(T (&items)[N]) : data_(items), size_(N) {}
  template <class Range>
    requires requires(Range& range, T* data) { data = range.data(); }
  EIGEN_DEVICE_FUNC constexpr Span(Range&& range) : data_(range.data()), size_(range.size()) {}

  EIGEN_DEVICE_FUNC constexpr T* data() const { return data_; }
  EIGEN_DEVICE_FUNC constexpr std::size_t size() const { return size_; }
  EIGEN_DEVICE_FUNC constexpr bool empty() const { return size_ == 0; }
  EIGEN_DEVICE_FUNC constexpr T* begin() const { return data_; }
  EIGEN_DEVICE_FUNC constexpr T* end() const { return data_ + size_; }
  EIGEN_DEVICE_FUNC constexpr T& operator[](std::size_t i) const { return data_[i]; }

  EIGEN_DEVICE_FUNC constexpr Span first(std::size_t count) const { return {data_, count}; }
  EIGEN_DEVICE_FUNC constexpr Span subspan(std::size_t start) const { return {data_ + start, size_ - start}; }
  EIGEN_DEVICE_FUNC constexpr Span subspan(std::size_t start, std::size_t count) const {
    return {data_ + start, count};
  }

 private:
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

template <class Range>
Span(Range&& range) -> Span<std::remove_pointer_t<decltype(range.data())>>;

}  // namespace weft::detail
