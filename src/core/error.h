// The exception types, and `fail`, which raises them from host or device code.
#pragma once

#include <array>
#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <stdexcept>
#include <string>

#include "support/span.h"

namespace weft {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Extents, axes or bounds that do not fit together.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// Memory that a device cannot reach or does not have, or a failed CUDA call.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// An element of an index tensor that is out of range, out of order or repeated.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// A matrix that is singular, indefinite or not finite, or whose decomposition does not converge.
class LinalgError : public Error {
 public:
  using Error::Error;
};

namespace detail {

/// A piece of a message. Formatting happens out of line, so a check costs its caller a compare and a branch.
class MessagePart {
 public:
  EIGEN_DEVICE_FUNC MessagePart(const char* text) : kind_(Kind::Text), text_(text) {}
  template <std::integral I>
  EIGEN_DEVICE_FUNC MessagePart(I value)
      : kind_(std::is_signed_v<I> ? Kind::Signed : Kind::Unsigned), integer_(static_cast<long long>(value)) {}
  EIGEN_DEVICE_FUNC MessagePart(double value) : kind_(Kind::Real), real_(value) {}
  template <std::size_t N>
  EIGEN_DEVICE_FUNC MessagePart(const std::array<Index, N>& list) : kind_(Kind::List), size_(N), list_(list.data()) {}
  EIGEN_DEVICE_FUNC MessagePart(Span<const Index> list)
      : kind_(Kind::List), size_(static_cast<int>(list.size())), list_(list.data()) {}

  /// Calls `print(format, value)` with printf arguments.
  template <class Print>
  EIGEN_DEVICE_FUNC void write(Print print) const {
    switch (kind_) {
      case Kind::Text:
        return print("%s", text_);
      case Kind::Signed:
        return print("%lld", integer_);
      case Kind::Unsigned:
        return print("%llu", static_cast<unsigned long long>(integer_));
      case Kind::Real:
        return print("%.15g", real_);
      case Kind::List:
        print("%s", "[");
        for (int i = 0; i < size_; ++i) print(i == 0 ? "%lld" : ", %lld", static_cast<long long>(list_[i]));
        return print("%s", "]");
    }
  }

 private:
  enum class Kind { Text, Signed, Unsigned, Real, List };
  Kind kind_;
  int size_ = 0;  ///< of a list
  union {
    long long integer_;
    const char* text_;
    const Index* list_;
    double real_;
  };
};

WEFT_LIBRARY_COLD std::string join(std::initializer_list<MessagePart> parts) {
  std::string message;
  for (const MessagePart& part : parts) {
    part.write([&message](const char* format, auto value) {
      if constexpr (std::is_pointer_v<decltype(value)>) {
        message += value;
      } else {
        std::array<char, 32> buffer{};
        std::snprintf(buffer.data(), buffer.size(), format, value);
        message += buffer.data();
      }
    });
  }
  return message;
}

#if defined(__cpp_exceptions)
inline namespace throwing {
#else
inline namespace aborting {
#endif

template <class E>
[[noreturn]] WEFT_COLD EIGEN_DEVICE_FUNC void raise(std::initializer_list<MessagePart> parts) {
#if defined(__CUDA_ARCH__)
  printf("weft: ");
  for (const MessagePart& part : parts) part.write([](const char* format, auto value) { printf(format, value); });
  printf("\n");
  __trap();
  __builtin_unreachable();
#elif defined(__cpp_exceptions)
  throw E(join(parts));
#else
  std::fprintf(stderr, "weft: %s\n", join(parts).c_str());
  std::abort();
#endif
}

/// Throws E with the parts as its message. Where nothing can be thrown, prints the message and aborts.
template <std::derived_from<Error> E = ShapeError, class... Parts>
[[noreturn]] WEFT_COLD EIGEN_DEVICE_FUNC void fail(Parts... parts) {
  raise<E>({MessagePart(parts)...});
}

}  // inline namespace
}  // namespace detail
}  // namespace weft
