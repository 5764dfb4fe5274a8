// Compiler differences, in one place. The public header ends by removing every macro, so a test that includes a private
// header after it includes this one again.
#if !defined(WEFT_INLINE)

#include "abi.h"

#if defined(__CUDACC__)
#define WEFT_HAS_CUDA 1
// Shared templates are also instantiated for host-only scalars and functors. Kernels call a user's functor straight
// from __device__ code, where a host-only one is still an error.
#pragma nv_diag_suppress 20011, 20013, 20014, 20015
// Some of those warnings have no source position, and escape that pragma. This stands before what causes them.
#define WEFT_MAY_CALL_HOST _Pragma("nv_exec_check_disable")
#else
#define WEFT_HAS_CUDA 0
#define WEFT_MAY_CALL_HOST
#endif

// MSVC has none of GCC's extensions. Without weft::compiled, which it never uses, these are only hints.
#if defined(__GNUC__)
#define WEFT_ATTRIBUTE(...) __attribute__((__VA_ARGS__))
#else
#define WEFT_ATTRIBUTE(...)
#endif

#define WEFT_INLINE inline WEFT_ATTRIBUTE(always_inline)
// For the insides of CPU kernels, where inlining an unoptimised build would only slow its compilation.
#if defined(__OPTIMIZE__)
#define WEFT_OPTIMISED 1
#define WEFT_HOT WEFT_INLINE
#else
#define WEFT_OPTIMISED 0
#define WEFT_HOT inline
#endif
// For templates that every caller would otherwise compile again.
#define WEFT_OUTLINE WEFT_ATTRIBUTE(noinline)
#define WEFT_COLD WEFT_ATTRIBUTE(noinline, cold)

#if defined(__CUDA_ARCH__)
#define WEFT_UNROLL _Pragma("unroll")
#define WEFT_NO_UNROLL _Pragma("unroll 1")
#else
#define WEFT_UNROLL
#define WEFT_NO_UNROLL
#endif

// nvcc's front end does not know the host compiler's pragma.
#if WEFT_HAS_CUDA || !defined(__GNUC__)
#define WEFT_UNROLL_HOST
#define WEFT_VECTORISE_HOST
#else
#define WEFT_UNROLL_HOST _Pragma("GCC unroll 16")
// A short loop that is unrolled first is not vectorised.
#define WEFT_VECTORISE_HOST _Pragma("GCC unroll 4")
#endif

// For loops that the compiler vectorises beside packets. On Intel's CPUs GCC would make them half as wide as those.
#if defined(__AVX512F__) && !defined(__clang__) && !WEFT_HAS_CUDA
#define WEFT_AS_WIDE_AS_PACKETS WEFT_ATTRIBUTE(noinline, target("prefer-vector-width=512"))
#else
#define WEFT_AS_WIDE_AS_PACKETS WEFT_OUTLINE
#endif

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#define WEFT_FINITE_MATH 1
#else
#define WEFT_FINITE_MATH 0
#endif

// For functions that are not templates. With weft::compiled, only its own files emit them, and gnu_inline makes all
// others call that copy. So each definition stands once, where header-only builds need it.
#if defined(WEFT_COMPILING)
#define WEFT_LIBRARY WEFT_ATTRIBUTE(noinline, used) inline
#elif !WEFT_HAS_LIBRARY
#define WEFT_LIBRARY WEFT_ATTRIBUTE(noinline) inline
#elif defined(__clang__)
#pragma clang diagnostic ignored "-Wgnu-inline-cpp-without-extern"
#define WEFT_LIBRARY WEFT_ATTRIBUTE(noinline, gnu_inline) inline
#else
// GCC refuses noinline here, but neither inlines nor keeps a body that is not to be optimised.
#define WEFT_LIBRARY WEFT_ATTRIBUTE(optimize("O0"), gnu_inline) inline
#endif
#define WEFT_LIBRARY_COLD WEFT_ATTRIBUTE(cold) WEFT_LIBRARY

// The same in WEFT_ABI and inside a class, where only GCC's files can share that copy. Every CUDA file has its own
// WEFT_ABI, nvcc drops the `inline` of a member, and Clang's `used` emits only one of a constructor's two symbols.
#if WEFT_HAS_CUDA || defined(__clang__)
#define WEFT_HOST_LIBRARY WEFT_ATTRIBUTE(noinline) inline
#else
#define WEFT_HOST_LIBRARY WEFT_LIBRARY
#endif
#define WEFT_HOST_LIBRARY_COLD WEFT_ATTRIBUTE(cold) WEFT_HOST_LIBRARY

#endif
