// Makes std::complex work in users' device code, where nvcc would compile it and silently drop the work.
#pragma once

#include "complex_math.h"

#if defined(__CUDA_ARCH__)
namespace weft::detail {

template <class R>
struct BuiltInComplex;

}  // namespace weft::detail

#if defined(__GLIBCXX__)
// libstdc++ keeps its complex numbers in the built-in type, whose operators nvcc turns into calls of these functions.
// It does not define them for the device, and removes a call that has no target.
#define WEFT_HELPER extern "C" inline __device__ __attribute__((used))
#define WEFT_BUILT_IN_COMPLEX(R)                                                                             \
  template <>                                                                                                \
  struct weft::detail::BuiltInComplex<R> {                                                                   \
    __device__ static __complex__ R of(const std::complex<R>& z) {                                           \
      __complex__ R result;                                                                                  \
      __real__ result = z.real();                                                                            \
      __imag__ result = z.imag();                                                                            \
      return result;                                                                                         \
    }                                                                                                        \
    __device__ static std::complex<R> from(__complex__ R z) { return {__real__ z, __imag__ z}; }             \
  };                                                                                                         \
  WEFT_HELPER __complex__ R __c99_##R##_to_c##R(R x) { return weft::detail::BuiltInComplex<R>::of({x, 0}); } \
  WEFT_BUILT_IN_OPERATOR(R, add)                                                                             \
  WEFT_BUILT_IN_OPERATOR(R, subtract)                                                                        \
  WEFT_BUILT_IN_OPERATOR(R, multiply)                                                                        \
  WEFT_BUILT_IN_OPERATOR(R, divide)
#define WEFT_BUILT_IN_OPERATOR(R, name)                                                    \
  WEFT_HELPER __complex__ R __c99_complex_##R##_##name(__complex__ R a, __complex__ R b) { \
    using BuiltIn = weft::detail::BuiltInComplex<R>;                                       \
    return BuiltIn::of(weft::detail::math::name(BuiltIn::from(a), BuiltIn::from(b)));      \
  }
WEFT_BUILT_IN_COMPLEX(float)
WEFT_BUILT_IN_COMPLEX(double)

WEFT_HELPER __complex__ double __c99_cfloat_to_cdouble(__complex__ float z) {
  return weft::detail::BuiltInComplex<double>::of({__real__ z, __imag__ z});
}
WEFT_HELPER __complex__ float __c99_cdouble_to_cfloat(__complex__ double z) {
  return weft::detail::BuiltInComplex<float>::of({static_cast<float>(__real__ z), static_cast<float>(__imag__ z)});
}
#undef WEFT_BUILT_IN_OPERATOR
#undef WEFT_BUILT_IN_COMPLEX
#undef WEFT_HELPER
#endif

// The standard's functions are for the host only. These overloads are more constrained, so they win, and they exist
// only while device code is compiled.
namespace std {

#define WEFT_ON_DEVICE(name, ...)                                               \
  template <class R>                                                            \
    requires floating_point<R>                                                  \
  __host__ __device__ auto name(const complex<R>& z) -> decltype(__VA_ARGS__) { \
    return __VA_ARGS__;                                                         \
  }
WEFT_ON_DEVICE(abs, weft::detail::math::abs(z))
WEFT_ON_DEVICE(arg, weft::detail::math::arg(z))
WEFT_ON_DEVICE(sqrt, weft::detail::math::sqrt(z))
WEFT_ON_DEVICE(exp, weft::detail::math::exp(z))
WEFT_ON_DEVICE(log, weft::detail::math::log(z))
WEFT_ON_DEVICE(log10, weft::detail::math::scaled(weft::detail::math::log(z), R(0.4342944819032518)))
WEFT_ON_DEVICE(sinh, weft::detail::math::sinh(z))
WEFT_ON_DEVICE(cosh, weft::detail::math::cosh(z))
WEFT_ON_DEVICE(tanh, weft::detail::math::tanh(z))
WEFT_ON_DEVICE(sin, weft::detail::math::overI(weft::detail::math::sinh(weft::detail::math::timesI(z))))
WEFT_ON_DEVICE(cos, weft::detail::math::cosh(weft::detail::math::timesI(z)))
WEFT_ON_DEVICE(tan, weft::detail::math::overI(weft::detail::math::tanh(weft::detail::math::timesI(z))))
#undef WEFT_ON_DEVICE

template <class R>
  requires floating_point<R>
__host__ __device__ complex<R> polar(const R& length, const R& angle = 0) {
  return {length * std::cos(angle), length * std::sin(angle)};
}

#define WEFT_POWER(Base, Exponent)                                          \
  template <class R>                                                        \
    requires floating_point<R>                                              \
  __host__ __device__ complex<R> pow(Base base, Exponent exponent) {        \
    return weft::detail::math::pow(complex<R>(base), complex<R>(exponent)); \
  }
WEFT_POWER(const complex<R>&, const complex<R>&)
WEFT_POWER(const complex<R>&, const R&)
WEFT_POWER(const R&, const complex<R>&)
WEFT_POWER(const complex<R>&, int)
#undef WEFT_POWER

}  // namespace std
#endif
