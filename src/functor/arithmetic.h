// Functors for operators, comparisons and conversions. Each takes operands of one type T.
#pragma once

#include "../core/eigen_adapter.h"
#include "../core/kernel_context.h"
#include "../core/promotion.h"
#include "packet_math.h"

namespace weft::detail {

#define WEFT_ARITHMETIC_FUNCTOR(Name, name, scalarFunction, packetFunction, hasPacket)                  \
  template <class T>                                                                                    \
  struct Name {                                                                                         \
    static constexpr const char* kName = name;                                                          \
    static constexpr bool kIsExact = !Complex<T>;                                                       \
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

template <Complex Z>
struct Divide<Z> {
  static constexpr const char* kName = "operator/";
  static constexpr bool kHasPacketOp = !WEFT_FINITE_MATH;

  EIGEN_DEVICE_FUNC Z operator()(const Z& a, const Z& b) const { return math::divide(a, b); }
  template <class P>
  WEFT_HOT P packetOp(const P& a, const P& b) const {
    return packets::divide(a, b);
  }
};

EIGEN_DEVICE_FUNC WEFT_COLD inline void reportDivisionByZero([[maybe_unused]] FaultSink sink, const char* operation) {
#if defined(__CUDA_ARCH__)
  // The host could not read this kernel's own copy of the name.
  if (sink.record != nullptr) return sink.report(0, [](Fault& fault) { fault.kind = Fault::Kind::DivisionByZero; });
#endif
  fail<Error>(operation, ": an integer is divided by zero");
}

/// A quotient or a remainder of integers. The lowest integer over -1 wraps. `MayBeZero`: the divisor is not checked
/// yet.
template <std::integral T, bool GivesRemainder, bool MayBeZero = true>
struct IntegerDivision {
  static constexpr const char* kName = GivesRemainder ? "operator%" : "operator/";
  static constexpr unsigned kNeeds = MayBeZero ? kNeedsFaultSink : 0;
  static constexpr bool kIsPure = true;
  static constexpr bool kFitsDouble = sizeof(T) <= 4 && !std::is_same_v<T, bool>;
  using ByNonZero = IntegerDivision<T, GivesRemainder, false>;

  void bind(const KernelContext& context) { faults = context.faults; }

  EIGEN_DEVICE_FUNC T operator()(T a, T b) const {
    if (MayBeZero && b == 0) {
      reportDivisionByZero(faults, kName);
      return 0;
    }
#if !defined(__CUDA_ARCH__)
    if constexpr (!MayBeZero && kFitsDouble) return throughDouble(a, b);
#endif
    if constexpr (std::is_signed_v<T>) {
      if (b == -1) return GivesRemainder ? T(0) : math::subtract(T(0), a);
    }
    return static_cast<T>(GivesRemainder ? a % b : a / b);
  }

  FaultSink faults{};

 private:
  /// CPUs divide only floating numbers by packets. The reciprocal is a little too large, which keeps exact quotients
  /// from being rounded down, and is too little to reach the next integer.
  WEFT_HOT static T throughDouble(T a, T b) {
    const double reciprocal = (1 + 0x1p-50) / std::abs(static_cast<double>(b));
    const auto magnitude = static_cast<T>(static_cast<double>(a) * reciprocal);
    const auto sign = static_cast<T>(std::is_signed_v<T> ? b >> (8 * sizeof(T) - 1) : 0);
    const T quotient = math::subtract(static_cast<T>(magnitude ^ sign), sign);
    return GivesRemainder ? math::subtract(a, math::multiply(quotient, b)) : quotient;
  }
};

template <std::integral T>
struct Divide<T> : IntegerDivision<T, false> {};

/// F on each part of a complex number and the same part of another. A real factor or divisor stands in both, which
/// keeps an infinite part from meeting a zero.
template <template <class> class F, Complex Z>
struct OnParts {
  using Part = F<RealOf<Z>>;
  static constexpr const char* kName = Part::kName;
  static constexpr bool kIsExact = true;
  static constexpr bool kHasPacketOp = Part::kHasPacketOp;

  EIGEN_DEVICE_FUNC Z operator()(const Z& a, const Z& b) const {
    return {Part{}(a.real(), b.real()), Part{}(a.imag(), b.imag())};
  }
  template <class P>
    requires requires(const P& packet) { P(packet.v); }
  P packetOp(const P& a, const P& b) const {
    return P(Part{}.packetOp(a.v, b.v));
  }
};

template <Complex Z>
struct InBothParts {
  EIGEN_DEVICE_FUNC Z operator()(RealOf<Z> value) const { return {value, value}; }
};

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

/// A count that is negative, or as large as the type is wide, shifts every bit out.
template <bool IsLeft, class T>
EIGEN_DEVICE_FUNC T shifted(const T& a, const T& count) {
  if constexpr (Integer<T>) {
    constexpr unsigned kBits = 8 * sizeof(T);
    if (static_cast<math::Wrapping<T>>(count) >= kBits) return std::is_signed_v<T> && !IsLeft ? a >> (kBits - 1) : 0;
    return IsLeft ? static_cast<T>(static_cast<math::Wrapping<T>>(a) << count) : static_cast<T>(a >> count);
  } else if constexpr (std::is_same_v<T, bool>) {
    return a && (IsLeft || !count);
  } else {
    return IsLeft ? T(a << count) : T(a >> count);
  }
}

WEFT_BINARY_FUNCTOR(Remainder, "operator%", T, a % b)
template <std::integral T>
struct Remainder<T> : IntegerDivision<T, true> {};
WEFT_BINARY_FUNCTOR(ShiftLeft, "operator<<", T, shifted<true>(a, b))
WEFT_BINARY_FUNCTOR(ShiftRight, "operator>>", T, shifted<false>(a, b))
WEFT_BINARY_FUNCTOR(LogicalAnd, "operator&&", T, int{isTrue(a)} & int{isTrue(b)})
WEFT_BINARY_FUNCTOR(LogicalOr, "operator||", T, int{isTrue(a)} | int{isTrue(b)})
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

#undef WEFT_BINARY_FUNCTOR

#define WEFT_BITWISE_FUNCTOR(Name, op, packetFunction)             \
  template <class T>                                               \
  struct Name {                                                    \
    static constexpr const char* kName = "operator" #op;           \
    static constexpr bool kIsExact = true;                         \
    static constexpr bool kHasPacketOp = Integer<T>;               \
    EIGEN_DEVICE_FUNC T operator()(const T& a, const T& b) const { \
      return onBits(a, b, [](auto x, auto y) { return x op y; });  \
    }                                                              \
    template <class P>                                             \
    P packetOp(const P& a, const P& b) const {                     \
      return eigen::packetFunction(a, b);                          \
    }                                                              \
  };
WEFT_BITWISE_FUNCTOR(BitAnd, &, pand)
WEFT_BITWISE_FUNCTOR(BitOr, |, por)
WEFT_BITWISE_FUNCTOR(BitXor, ^, pxor)
#undef WEFT_BITWISE_FUNCTOR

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
                                       eigen::packet_traits<T>::HasMax && eigen::packet_traits<T>::HasMin &&
                                       !(WEFT_FINITE_MATH && NanMode != PropagateFast);
  static constexpr bool kIsExact = true;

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
    if (WEFT_FINITE_MATH && NanMode != PropagateFast && (isNan(a) || isNan(b)))
      return isNan(a) == (NanMode == PropagateNaN) ? a : b;
    // In two steps, of which the first is one instruction and the second a branch that is seldom taken.
    const T best = (IsMax ? a < b : b < a) ? b : a;
    return isNan(NanMode == PropagateNumbers ? a : b) ? b : best;
  }

  template <class P>
  P packetOp(const P& a, const P& b) const {
    if constexpr (std::is_integral_v<T>) {
      return IsMax ? eigen::pmax(a, b) : eigen::pmin(a, b);
    } else {
      const P& tested = NanMode == PropagateNumbers ? a : b;
#if defined(EIGEN_VECTORIZE_SSE)  // These give their first argument for NaN and for equals.
      return packets::whereNan(tested, b, IsMax ? eigen::pmax(a, b) : eigen::pmin(a, b));
#else
      return packets::whereNan(tested, b, IsMax ? packets::whereLess(a, b, b, a) : packets::whereLess(b, a, b, a));
#endif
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

/// Rounds a total that was computed in a wider type. A further conversion starts from that total.
template <class To>
struct RoundTotal : Cast<To> {};

template <class F>
inline constexpr bool kIsCast = false;
template <class To>
inline constexpr bool kIsCast<Cast<To>> = true;
template <class To>
inline constexpr bool kIsCast<RoundTotal<To>> = true;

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

template <class F, template <class> class... Kinds>
inline constexpr bool kIsOneOf = false;
template <template <class> class F, class T, template <class> class... Kinds>
inline constexpr bool kIsOneOf<F<T>, Kinds...> = (std::is_same_v<Kinds<T>, F<T>> || ...);

template <class F>
concept Comparison = kIsOneOf<F, Less, LessEqual, Greater, GreaterEqual, Equal, NotEqual>;

/// For a signed and an unsigned integer that no standard type holds both of.
template <template <class> class F>
struct CompareByValue {
  static constexpr const char* kName = F<int>::kName;
  template <Integer A, Integer B>
  EIGEN_DEVICE_FUNC bool operator()(A a, B b) const {
    return F<int>{}(int{std::cmp_greater(a, b)}, int{std::cmp_less(a, b)});
  }
};

inline namespace WEFT_ABI {

template <class F, class T, class... Others>
constexpr bool roundsDifferentlyInPackets() {
  if constexpr (kPacketSize<T> == 1 || std::is_integral_v<T> || !hasPacketOp<F>() ||
                requires { requires F::kIsExact; }) {
    return false;
  } else {
    return requires(const F& functor, const Packet<T>& packet) {
      requires(std::is_same_v<T, Others> && ...);
      requires std::is_same_v<T, decltype(functor(T(), Others()...))>;
      functor.packetOp(packet, (static_cast<void>(Others()), packet)...);
    };
  }
}

/// A functor's value for one element, which has the bits that it would have in a packet.
template <class F, class... Args>
EIGEN_DEVICE_FUNC WEFT_HOT auto callOnElement(F& functor, const Args&... args) {
  if constexpr (roundsDifferentlyInPackets<std::remove_const_t<F>, Args...>()) {
    return eigen::pfirst(functor.packetOp(eigen::pset1<Packet<Args>>(args)...));
  } else {
    return functor(args...);
  }
}

}  // namespace WEFT_ABI

}  // namespace weft::detail
