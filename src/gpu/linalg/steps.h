// The GPU's steps for batches of matrices: cuSOLVER for each large one, and the batched routines for many small ones.
#pragma once

#include "../../functor/complex_math.h"
#include "../indexing/grid.h"
#include "cusolver.h"
#include "polar_svd.h"
#include "reflectors.h"
#include "substitution.h"

#if WEFT_HAS_CUDA && defined(WEFT_USE_CUSOLVER)
#define WEFT_ROUTINE(library, real, complex) \
  routineFor<T>(library##S##real, library##D##real, library##C##complex, library##Z##complex)
#define WEFT_SOLVER(name) WEFT_ROUTINE(cusolverDn, name, name)
#define WEFT_BLAS(name) WEFT_ROUTINE(cublas, name, name)

namespace weft::detail::gpu {
namespace {

template <class T>
struct AddressOfMatrix {
  __device__ T* operator()(Index, Index matrix, Index) const { return matrices.at(matrix); }
  void listAddresses(AddressList& list) { list.add(matrices); }
  Matrices<T> matrices;
};

/// Adds to the diagonal of matrices whose elements are below 1, and clears those whose squares could underflow.
template <class T>
struct ShiftDiagonal {
  __device__ void operator()(Index i, Index j, Index k) const {
    constexpr RealOf<T> kEpsilon = std::numeric_limits<RealOf<T>>::epsilon();
    T& element = a(i, j, k);
    if (i == j) element = math::add(element, convert<T>(shift));
    if (i != j &&
        convert<RealOf<T>>(math::multiply(element, conjugateOf(element))) < kEpsilon * kEpsilon * kEpsilon * kEpsilon)
      element = zero<T>();
  }
  void listAddresses(AddressList& list) { list.add(a); }
  Matrices<T> a;
  RealOf<T> shift;
};

/// `linalg/call.h` says what each one does. The matrices lie in tensors, and not among the program's temporaries.
template <Decomposable T>
class Solvers {
  using R = RealOf<T>;
  static constexpr cublasFillMode_t kLower = CUBLAS_FILL_MODE_LOWER;
  static constexpr cusolverEigMode_t kVectors = CUSOLVER_EIG_MODE_VECTOR;

 public:
  Solvers(Gpu& gpu, const char* operation) : gpu_(gpu), operation_(operation) {}

  void cholesky(const Matrices<T>& a, int* status) const {
    const Index n = a.rows;
    if (isBatched(a)) {
      return appendBatches(
          "cholesky", a,
          [=](SolverHandles& handles, Index first, Index count, T** matrices) {
            callRoutine(WEFT_SOLVER(potrfBatched), handles.solver(), kLower, n, matrices + first, n, status + first,
                        count);
          },
          addressesOf(a));
    }
    const int size = workSize(WEFT_SOLVER(potrf_bufferSize), kLower, n, a.data, n);
    appendEach(
        "cholesky", a,
        [=](SolverHandles& handles, Index k, T* work) {
          callRoutine(WEFT_SOLVER(potrf), handles.solver(), kLower, n, a.at(k), n, work, size, status + k);
        },
        temporary<T>(size));
  }

  void lu(const Matrices<T>& a, int* swaps) const {
    const Index m = a.rows;
    if (isBatched(a) && m == a.columns) {
      return appendBatches(
          "lu", a,
          [=](SolverHandles& handles, Index first, Index count, T** matrices, int* status) {
            callRoutine(WEFT_BLAS(getrfBatched), handles.blas(), m, matrices + first, m, swaps + first * m, status,
                        count);
          },
          addressesOf(a), temporary<int>(a.count));
    }
    const int size = workSize(WEFT_SOLVER(getrf_bufferSize), m, a.columns, a.data, m);
    appendEach(
        "lu", a,
        [=](SolverHandles& handles, Index k, T* work, int* status) {
          callRoutine(WEFT_SOLVER(getrf), handles.solver(), m, a.columns, a.at(k), m, work,
                      swaps + k * a.diagonalSize(), status);
        },
        temporary<T>(size), temporary<int>(1));
  }

  void solveLu(const Matrices<T>& factors, const int* swaps, const Matrices<T>& b) const {
    const Index n = b.rows;
    if (SubstituteInWarp<T>::suits(factors)) {
      const SubstituteInWarp<T> body{factors, swaps, b};
      return forEach(gpu_, "solve", body.grid(), body);
    }
    if (isBatched(factors)) {
      return appendBatches(
          "solve", b,
          [=](SolverHandles& handles, Index first, Index count, T** matrices, T** sides) {
            int badArgument = 0;
            callRoutine(WEFT_BLAS(getrsBatched), handles.blas(), CUBLAS_OP_N, n, b.columns, matrices + first, n,
                        swaps + first * n, sides + first, n, &badArgument, count);
          },
          addressesOf(factors), addressesOf(b));
    }
    appendEach(
        "solve", b,
        [=](SolverHandles& handles, Index k, int* status) {
          callRoutine(WEFT_SOLVER(getrs), handles.solver(), CUBLAS_OP_N, n, b.columns, factors.at(k), n, swaps + k * n,
                      b.at(k), n, status);
        },
        temporary<int>(1));
  }

  void solveTriangular(const Matrices<T>& a, bool isLower, const Matrices<T>& b) const {
    const auto solve = [=](auto routine, SolverHandles& handles, auto matrix, auto side, auto... count) {
      alignas(sizeof(T)) const T one = 1;
      callRoutine(routine, handles.blas(), CUBLAS_SIDE_LEFT, isLower ? kLower : CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N,
                  CUBLAS_DIAG_NON_UNIT, b.rows, b.columns, &one, matrix, b.rows, side, b.rows, count...);
    };
    if (isBatched(a)) {
      return appendBatches(
          "triangular solve", b,
          [=](SolverHandles& handles, Index first, Index count, T** matrices, T** sides) {
            solve(WEFT_BLAS(trsmBatched), handles, matrices + first, sides + first, count);
          },
          addressesOf(a), addressesOf(b));
    }
    appendEach("triangular solve", b,
               [=](SolverHandles& handles, Index k) { solve(WEFT_BLAS(trsm_v2), handles, a.at(k), b.at(k)); });
  }

  void qr(const Matrices<T>& a, const Matrices<T>& q) const {
    const Index m = a.rows;
    const Index n = q.columns;
    T* factors = temporary<T>(n * a.count);
    if (isBatched(a)) {
      return reflectToUpper(Reflectors<T>{a, factors}, q,
                            [this](const Grid& grid, const auto& body) { forEach(gpu_, "qr", grid, body); });
    }
    const int size =
        std::max(workSize(WEFT_SOLVER(geqrf_bufferSize), m, a.columns, a.data, m),
                 workSize(WEFT_ROUTINE(cusolverDn, orgqr_bufferSize, ungqr_bufferSize), m, n, n, q.data, m, q.data));
    appendEach(
        "qr", a,
        [=, stream = gpu_.stream().handle()](SolverHandles& handles, Index k, T* own, T* work, int* status) {
          callRoutine(WEFT_SOLVER(geqrf), handles.solver(), m, a.columns, a.at(k), m, own, work, size, status);
          checkCuda(cudaMemcpyAsync(q.at(k), a.at(k), m * n * sizeof(T), cudaMemcpyDeviceToDevice, stream), "memcpy");
          callRoutine(WEFT_ROUTINE(cusolverDn, orgqr, ungqr), handles.solver(), m, n, n, q.at(k), m, own, work, size,
                      status);
        },
        factors, temporary<T>(size), temporary<int>(1));
  }

  void eigh(const Matrices<T>& a, R* values, int* status) const {
    refuseCapture();
    const Index n = a.rows;
    if (n <= kLargestJacobiBatch) {
      const syevjInfo_t settings = SolverHandles::with(gpu_, std::mem_fn(&SolverHandles::hermitianJacobiSettings));
      const int size = workSizeBefore(WEFT_ROUTINE(cusolverDn, syevjBatched_bufferSize, heevjBatched_bufferSize),
                                      std::tuple(kVectors, kLower, n, a.data, n, values), settings,
                                      std::min(a.count, kLongestBatch));
      return appendBatches(
          "eigh", a,
          [=](SolverHandles& handles, Index first, Index count, T* work) {
            callRoutine(WEFT_ROUTINE(cusolverDn, syevjBatched, heevjBatched), handles.solver(), kVectors, kLower, n,
                        a.at(first), n, values + first * n, work, size, status + first, settings, count);
          },
          temporary<T>(size));
    }
    // What is left of a matrix of low rank shrinks at each step of cuSOLVER's reduction, until squares underflow and
    // the vectors are no longer orthogonal. A shift of the order of the rounding errors puts a floor under it.
    constexpr R kShift = 32 * std::numeric_limits<R>::epsilon();
    forEach(gpu_, "shift", a.grid(), ShiftDiagonal<T>{a, kShift});
    const int size =
        workSize(WEFT_ROUTINE(cusolverDn, syevd_bufferSize, heevd_bufferSize), kVectors, kLower, n, a.data, n, values);
    appendEach(
        "eigh", a,
        [=](SolverHandles& handles, Index k, T* work) {
          callRoutine(WEFT_ROUTINE(cusolverDn, syevd, heevd), handles.solver(), kVectors, kLower, n, a.at(k), n,
                      values + k * n, work, size, status + k);
        },
        temporary<T>(size));
    const Matrices<R> shifted{values, 1, 1, n * a.count};
    forEach(gpu_, "shift", shifted.grid(), ShiftDiagonal<R>{shifted, -kShift});
  }

  void svd(const Matrices<T>& a, const Matrices<T>& u, R* values, const Matrices<T>& v, int* status) const {
    refuseCapture();
    const Index n = a.rows;
    const gesvdjInfo_t settings = SolverHandles::with(gpu_, std::mem_fn(&SolverHandles::jacobiSettings));
    if (n <= kLargestJacobiBatch) {
      const int size = workSizeBefore(WEFT_SOLVER(gesvdjBatched_bufferSize),
                                      std::tuple(kVectors, n, n, a.data, n, values, u.data, n, v.data, n), settings,
                                      std::min(a.count, kLongestBatch));
      return appendBatches(
          "svd", a,
          [=](SolverHandles& handles, Index first, Index count, T* work) {
            callRoutine(WEFT_SOLVER(gesvdjBatched), handles.solver(), kVectors, n, n, a.at(first), n,
                        values + first * n, u.at(first), n, v.at(first), n, work, size, status + first, settings,
                        count);
          },
          temporary<T>(size));
    }
    if (n <= kLargestAccurateJacobi) {
      const int size = workSizeBefore(WEFT_SOLVER(gesvdj_bufferSize),
                                      std::tuple(kVectors, 1, n, n, a.data, n, values, u.data, n, v.data, n), settings);
      return appendEach(
          "svd", a,
          [=](SolverHandles& handles, Index k, T* work) {
            callRoutine(WEFT_SOLVER(gesvdj), handles.solver(), kVectors, 1, n, n, a.at(k), n, values + k * n, u.at(k),
                        n, v.at(k), n, work, size, status + k, settings);
          },
          temporary<T>(size));
    }
    const auto polar = SolverHandles::with(gpu_, [n](SolverHandles& handles) { return PolarSvd<T>(handles, n); });
    appendEach(
        "svd", a,
        [=, stream = gpu_.stream().handle()](SolverHandles& handles, Index k, std::byte* work) {
          polar.run(handles, stream, {a.at(k), u.at(k), values + k * n, v.at(k), status + k}, work);
        },
        temporary<std::byte>(static_cast<Index>(polar.workBytes())));
  }

 private:
  static constexpr Index kLargestJacobiBatch = 32;     ///< cuSOLVER's limit
  static constexpr Index kLargestAccurateJacobi = 64;  ///< its errors are about the size times epsilon
  static constexpr Index kLongestBatch = 65535;        ///< a grid's limit along y and z

  /// The batched routines give a matrix one block, so the larger it is, the more of them must share the GPU.
  static bool isBatched(const Matrices<T>& a) {
    const Index side = std::min<Index>(16 * a.count, 512);
    return a.count > 1 && a.rows * a.columns <= side * side;
  }

  void refuseCapture() const {
    if (isCapturing(gpu_.stream().handle()))
      fail<DeviceError>(operation_, ": cuSOLVER iterates on the host, so this cannot be captured in a graph");
  }

  template <class Element>
  Element* temporary(Index count) const {
    return gpu_.temporaryArray<Element>(count);
  }

  T** addressesOf(const Matrices<T>& a) const {
    T** addresses = temporary<T*>(a.count);
    generate(gpu_, "matrix addresses", addresses, flatGrid(a.count), AddressOfMatrix<T>{a});
    return addresses;
  }

  /// Asks a routine whose answer stands between these two groups of arguments.
  template <class Routine, class... Before, class... After>
  int workSizeBefore(Routine routine, const std::tuple<Before...>& before, After... after) const {
    int size = 0;
    SolverHandles::with(gpu_, [&](SolverHandles& handles) {
      std::apply([&](Before... first) { callRoutine(routine, handles.solver(), first..., &size, after...); }, before);
    });
    return size;
  }
  template <class Routine, class... Arguments>
  int workSize(Routine routine, Arguments... arguments) const {
    return workSizeBefore(routine, std::tuple(arguments...));
  }

  /// Appends `call(handles, first, count, temporaries...)` for pieces of the batch.
  template <class Call, class... Elements>
  void appendBatches(const char* name, const Matrices<T>& a, const Call& call, Elements*... temporaries) const {
    describe(gpu_, name, a.grid());
    const auto run = [call, count = a.count](const Gpu& gpu, Elements*... own) {
      SolverHandles::with(gpu, [&](SolverHandles& handles) {
        for (Index first = 0; first < count; first += kLongestBatch)
          call(handles, first, std::min(count - first, kLongestBatch), own...);
      });
    };
    appendCall(gpu_, run, temporaries...);
  }

  /// Appends `call(handles, matrix, temporaries...)` for each matrix.
  template <class Call, class... Elements>
  void appendEach(const char* name, const Matrices<T>& a, const Call& call, Elements*... temporaries) const {
    const auto loop = [call](SolverHandles& handles, Index first, Index count, Elements*... own) {
      for (Index k = first; k < first + count; ++k) call(handles, k, own...);
    };
    appendBatches(name, a, loop, temporaries...);
  }

  Gpu& gpu_;
  const char* operation_;
};

}  // namespace
}  // namespace weft::detail::gpu

#undef WEFT_BLAS
#undef WEFT_SOLVER
#undef WEFT_ROUTINE
#elif WEFT_HAS_CUDA
namespace weft::detail::gpu {
namespace {

template <Decomposable T>
class Solvers {
  static_assert(
      sizeof(T) == 0,
      "weft: linalg on a GPU needs cuSOLVER; link the weft::cusolver target, which defines WEFT_USE_CUSOLVER");
};

}  // namespace
}  // namespace weft::detail::gpu
#endif
