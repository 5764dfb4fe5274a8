// Compiler differences, in one place.
#pragma once

#include <Eigen/Core>

#include <cstddef>
#include <type_traits>

#include "abi.h"

#if !EIGEN_VERSION_AT_LEAST(3, 4, 0)
#error "weft needs Eigen 3.4 or later"
#endif
static_assert(std::is_same_v<Eigen::Index, std::ptrdiff_t> && sizeof(std::ptrdiff_t) == 8,
              "weft needs a 64-bit Eigen::Index; leave EIGEN_DEFAULT_DENSE_INDEX_TYPE undefined, and give a narrower "
              "index type to each Tensor that needs one");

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

#define WEFT_INLINE inline __attribute__((always_inline))
// For the insides of CPU kernels, where inlining an unoptimised build would only slow its compilation.
#if defined(__OPTIMIZE__)
#define WEFT_OPTIMISED 1
#define WEFT_HOT WEFT_INLINE
#else
#define WEFT_OPTIMISED 0
#define WEFT_HOT inline
#endif
// For planning code, which every caller would otherwise compile again.
#define WEFT_OUTLINE __attribute__((noinline))
#define WEFT_COLD __attribute__((noinline, cold))

// For functions that are not templates. With weft::compiled, only its own files emit them; gnu_inline makes every other
// file call that copy. The definitions stay in one place, where header-only builds need them.
#if defined(WEFT_COMPILING)
#define WEFT_LIBRARY __attribute__((noinline, used)) inline
#elif defined(WEFT_COMPILED) && defined(__clang__)
#define WEFT_LIBRARY __attribute__((noinline, gnu_inline)) inline
#elif defined(WEFT_COMPILED)
// GCC refuses noinline here, but neither inlines nor keeps a body that is not to be optimised.
#define WEFT_LIBRARY __attribute__((optimize("O0"), gnu_inline)) inline
#else
#define WEFT_LIBRARY __attribute__((noinline)) inline
#endif
#define WEFT_LIBRARY_COLD __attribute__((cold)) WEFT_LIBRARY
// The same in WEFT_ABI, of which every CUDA file has its own.
#if WEFT_HAS_CUDA
#define WEFT_DRIVER __attribute__((noinline)) inline
#else
#define WEFT_DRIVER WEFT_LIBRARY
#endif

#if defined(__CUDA_ARCH__)
#define WEFT_UNROLL _Pragma("unroll")
#define WEFT_NO_UNROLL _Pragma("unroll 1")
#else
#define WEFT_UNROLL
#define WEFT_NO_UNROLL
#endif

// nvcc's front end does not know the host compiler's pragma.
#if WEFT_HAS_CUDA
#define WEFT_UNROLL_HOST
#else
#define WEFT_UNROLL_HOST _Pragma("GCC unroll 16")
#endif

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#define WEFT_FINITE_MATH 1
#else
#define WEFT_FINITE_MATH 0
#endif

namespace weft {

using Eigen::bfloat16;
using Eigen::DenseIndex;
using Eigen::half;
using Eigen::Index;
using Eigen::NumTraits;

using Eigen::Aligned;
using Eigen::Aligned128;
using Eigen::Aligned16;
using Eigen::Aligned32;
using Eigen::Aligned64;
using Eigen::Aligned8;
using Eigen::AlignedMax;
using Eigen::AutoAlign;
using Eigen::ColMajor;
using Eigen::DontAlign;
using Eigen::Dynamic;
using Eigen::RowMajor;
using Eigen::Unaligned;

using Eigen::PropagateFast;
using Eigen::PropagateNaN;
using Eigen::PropagateNumbers;
using Eigen::ReadOnlyAccessors;
using Eigen::WriteAccessors;

namespace numext = Eigen::numext;

}  // namespace weft
