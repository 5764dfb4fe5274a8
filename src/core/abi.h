// Code whose body depends on how a file is built lives in the inline namespace WEFT_ABI, and the members that call it
// are WEFT_INLINE. Files built in different ways then never share such a symbol. Only macros.h includes this file.

#include <Eigen/Core>

#if defined(__CUDACC__)
// nvcc's host pass cannot tell sm_90 from sm_90a, so no name could tell their kernels apart. An unnamed namespace gives
// each file its own, whatever its architectures and its WEFT_USE_* options. nvcc cannot launch kernels from an inline
// one, so this spends the word `inline` on an empty namespace first.
#define WEFT_ABI \
  abi_cuda {}    \
  namespace

// After `using namespace weft`, nvcc would confuse an unnamed namespace there with the user's own. Files that share
// this name may share its functions, each of which runs the kernels of one file throughout.
#if defined(WEFT_USE_CUBLAS)
#define WEFT_ABI_LIBRARIES cublas
#else
#define WEFT_ABI_LIBRARIES plain
#endif
#define WEFT_ABI_PASTE(a, b, c, d, e, f, g, h, i, j, ...) abi_cuda_##a##_##b##c##d##e##f##g##h##i##j
#define WEFT_ABI_JOIN(...) WEFT_ABI_PASTE(__VA_ARGS__, , , , , , , , , )
#define WEFT_PUBLIC_ABI WEFT_ABI_JOIN(WEFT_ABI_LIBRARIES, __CUDA_ARCH_LIST__)
#else

#if defined(EIGEN_VECTORIZE_AVX512)
#define WEFT_ABI_VECTORS avx512
#elif defined(EIGEN_VECTORIZE_AVX2)
#define WEFT_ABI_VECTORS avx2
#elif defined(EIGEN_VECTORIZE_AVX)
#define WEFT_ABI_VECTORS avx
#elif defined(EIGEN_VECTORIZE_SSE4_1)
#define WEFT_ABI_VECTORS sse4
#elif defined(EIGEN_VECTORIZE)
#define WEFT_ABI_VECTORS simd
#else
#define WEFT_ABI_VECTORS scalar
#endif

#if defined(EIGEN_VECTORIZE_FMA)
#define WEFT_ABI_FMA _fma
#else
#define WEFT_ABI_FMA
#endif

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#define WEFT_ABI_MATH _finite
#else
#define WEFT_ABI_MATH
#endif

#if defined(__cpp_exceptions)
#define WEFT_ABI_ERRORS
#else
#define WEFT_ABI_ERRORS _aborting
#endif

#if defined(__clang__)
#define WEFT_ABI_COMPILER _clang
#else
#define WEFT_ABI_COMPILER
#endif

#define WEFT_ABI_PASTE(a, b, c, d, e) abi_##a##b##c##d##e
#define WEFT_ABI_JOIN(...) WEFT_ABI_PASTE(__VA_ARGS__)
#define WEFT_ABI WEFT_ABI_JOIN(WEFT_ABI_VECTORS, WEFT_ABI_FMA, WEFT_ABI_MATH, WEFT_ABI_ERRORS, WEFT_ABI_COMPILER)
#define WEFT_PUBLIC_ABI WEFT_ABI
#endif

// How this file is built, as far as it must agree with weft::compiled to use it.
#if defined(__OPTIMIZE__)
#define WEFT_BUILD_SPEED _optimised
#else
#define WEFT_BUILD_SPEED
#endif
#if defined(_GLIBCXX_DEBUG)
#define WEFT_BUILD_CONTAINERS _checked
#else
#define WEFT_BUILD_CONTAINERS
#endif
#define WEFT_BUILD_PASTE(a, b, c) WEFT_BUILT_##a##b##c
#define WEFT_BUILD_JOIN(...) WEFT_BUILD_PASTE(__VA_ARGS__)
#define WEFT_BUILD WEFT_BUILD_JOIN(WEFT_PUBLIC_ABI, WEFT_BUILD_SPEED, WEFT_BUILD_CONTAINERS)

// CMake writes a header that says how the library was built. A file that is built otherwise compiles its own copy.
#if !defined(__GNUC__)
#define WEFT_HAS_LIBRARY 0
#elif defined(WEFT_COMPILED_BUILD)
#include WEFT_COMPILED_BUILD
#elif defined(WEFT_COMPILED) || defined(WEFT_COMPILING)
#define WEFT_HAS_LIBRARY 1
#else
#define WEFT_HAS_LIBRARY 0
#endif

// Where a GPU's families of kernels are entered. Those that the library holds need a name that other files can link to.
#if WEFT_HAS_LIBRARY
#define WEFT_ENTRY_ABI WEFT_PUBLIC_ABI
#else
#define WEFT_ENTRY_ABI WEFT_ABI
#endif
