// Functors for operators, comparisons and conversions. Each takes operands of one type T.
#pragma once

#include "../core/eigen_adapter.h"
#include "complex_math.h"

namespace weft::detail {

#define WEFT_ARITHMETIC_FUNCTOR(Name, name, scalarFunction, packetFunction, hasPacket)                  \
  template <class T>                                                                                    \
  struct Name {                                                                                         \
    static constexpr const char* kName = name;                                                          \
    static constexpr bool kHasPacketOp = hasPacket;                                                     \
    EIGEN_DEVICE_FUNC T operator()(const T& a, const T& b) const { return math::scalarFunction(a, b); } \
    template <class P>                                                                                  \
    P packetOp(const P& a, const P& b) const {                                                          \
      return eigen::packetFunction(a, b);                                                               \
    }                                                                                                   \
  };

WEFT_ARITHMETIC_FUNCTOR(Add, "operator+", add, padd, eigen::packet_traits<T>::HasAdd)
WEFT_ARITHMETIC_FUNCTOR(Subtract, "operator-", subtract, psub, eigen::packet_traits<T>::HasSub)
WEFT_ARITHMETIC_FUNCTOR(Multiply, "operator*", multiply, pmul, eigen::packet_traits<T>::HasMul)
WEFT_ARITHMETIC_FUNCTOR(Divide, "operator/", divide, pdiv, RealFloat<T>&& eigen::packet_traits<T>::HasDiv)
#undef WEFT_ARITHMETIC_FUNCTOR

template <class T>
EIGEN_DEVICE_FUNC WEFT_INLINE bool isTrue(const T& value) {
  if constexpr (Number<T>) {
    return convert<bool>(value);
  } else {
    return value != zero<T>();
  }
}

#define WEFT_BINARY_FUNCTOR(Name, name, Result, expression)                                                   \
  template <class T>                                                                                          \
  struct Name {                                                                                               \
    static constexpr const char* kName = name;                                                                \
    EIGEN_DEVICE_FUNC Result operator()(const T& a, const T& b) const { return convert<Result>(expression); } \
  };

WEFT_BINARY_FUNCTOR(Remainder, "operator%", T, a % b)
WEFT_BINARY_FUNCTOR(ShiftLeft, "operator<<", T, a << b)
WEFT_BINARY_FUNCTOR(ShiftRight, "operator>>", T, a >> b)
WEFT_BINARY_FUNCTOR(LogicalAnd, "operator&&", T, isTrue(a) && isTrue(b))
WEFT_BINARY_FUNCTOR(LogicalOr, "operator||", T, isTrue(a) || isTrue(b))
WEFT_BINARY_FUNCTOR(Less, "operator<", bool, a < b)
WEFT_BINARY_FUNCTOR(LessEqual, "operator<=", bool, a <= b)
WEFT_BINARY_FUNCTOR(Greater, "operator>", bool, a > b)
WEFT_BINARY_FUNCTOR(GreaterEqual, "operator>=", bool, a >= b)
WEFT_BINARY_FUNCTOR(Equal, "operator==", bool, math::equal(a, b))
WEFT_BINARY_FUNCTOR(NotEqual, "operator!=", bool, !math::equal(a, b))

/// Applies an integer operation to the bytes of any trivially copyable type.
template <class T, class Operation>
EIGEN_DEVICE_FUNC T onBits(const T& a, const T& b, Operation operation) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(operation(a, b));
  } else {
    static_assert(Number<T>, "weft: bitwise operations need a built-in number type");
    unsigned char left[sizeof(T)];
    unsigned char right[sizeof(T)];
    memcpy(left, &a, sizeof(T));
    memcpy(right, &b, sizeof(T));
    for (std::size_t i = 0; i < sizeof(T); ++i) left[i] = static_cast<unsigned char>(operation(left[i], right[i]));
    T result;
    memcpy(static_cast<void*>(&result), left, sizeof(T));
    return result;
  }
}

WEFT_BINARY_FUNCTOR(BitAnd, "operator&", T, onBits(a, b, [](auto x, auto y) { return x & y; }))
WEFT_BINARY_FUNCTOR(BitOr, "operator|", T, onBits(a, b, [](auto x, auto y) { return x | y; }))
WEFT_BINARY_FUNCTOR(BitXor, "operator^", T, onBits(a, b, [](auto x, auto y) { return x ^ y; }))
#undef WEFT_BINARY_FUNCTOR

template <class T>
struct BitNot {
  EIGEN_DEVICE_FUNC T operator()(const T& a) const {
    if constexpr (std::is_same_v<T, bool>) {
      return !a;
    } else {
      return onBits(a, a, [](auto x, auto) { return ~x; });
    }
  }
};

template <class T>
struct LogicalNot {
  EIGEN_DEVICE_FUNC T operator()(const T& a) const { return convert<T>(!isTrue(a)); }
};

/// The larger or smaller of two values. NaN wins unless the mode is PropagateNumbers.
template <class T, bool IsMax, int NanMode>
struct Extremum {
  static constexpr const char* kName = IsMax ? "cwiseMax" : "cwiseMin";
  static constexpr bool kHasPacketOp = (std::is_floating_point_v<T> || std::is_integral_v<T>) &&
                                       eigen::packet_traits<T>::HasMax && eigen::packet_traits<T>::HasMin;

  EIGEN_DEVICE_FUNC T operator()(const T& a, const T& b) const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<T, float> && NanMode != PropagateNumbers) {
      float result;
      if constexpr (IsMax) {
        asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
      } else {
        asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
      }
      return result;
    }
#endif
    const bool secondIsBetter = IsMax ? a < b : b < a;
    return secondIsBetter || isNan(NanMode == PropagateNumbers ? a : b) ? b : a;
  }

  template <class P>
  P packetOp(const P& a, const P& b) const {
    if constexpr (std::is_integral_v<T>) {
      return IsMax ? eigen::pmax(a, b) : eigen::pmin(a, b);
    } else {
      const P better = eigen::pselect(IsMax ? eigen::pcmp_lt(a, b) : eigen::pcmp_lt(b, a), b, a);
      const P& tested = NanMode == PropagateNumbers ? a : b;
      return eigen::pselect(eigen::pcmp_eq(tested, tested), better, b);
    }
  }
};

template <bool IsMax, int NanMode>
struct ExtremumOf {
  template <class T>
  using Functor = Extremum<T, IsMax, NanMode>;
};

template <class To>
struct Cast {
  template <class From>
  EIGEN_DEVICE_FUNC To operator()(const From& value) const {
    return convert<To>(value);
  }
};

/// Evaluators know this functor, and compute only the branch that is chosen.
template <class T>
struct Select {
  static constexpr const char* kName = "select";
  template <class Condition>
  EIGEN_DEVICE_FUNC T operator()(const Condition& condition, const T& then, const T& otherwise) const {
    return isTrue(condition) ? then : otherwise;
  }
};

template <class F>
inline constexpr bool kIsSelect = false;
template <class T>
inline constexpr bool kIsSelect<Select<T>> = true;

}  // namespace weft::detail
