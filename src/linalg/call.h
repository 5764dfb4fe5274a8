// One call of a function of `linalg`. It works on stacks: column-major tensors of rows, columns and matrices.
//
// A device's `Solvers` have these steps, for matrices that are finite and not empty. A status of 0 means success.
//   cholesky(a, status)              the factor replaces the lower triangle
//   lu(a, swaps)                     as LAPACK's getrf, with rows counted from 1
//   solveLu(factors, swaps, b)       the solution replaces b
//   solveTriangular(a, isLower, b)   the same
//   qr(a, q)                         R replaces the upper triangle
//   eigh(a, values, status)          of the lower triangle; the vectors replace it
//   svd(a, u, values, v, status)     of square matrices, which are lost
#pragma once

#include "../cpu/linalg/steps.h"
#include "../gpu/linalg/steps.h"
#include "../ops/arrays/creation.h"
#include "../ops/einsum.h"
#include "../ops/transfer.h"
#include "bodies.h"

namespace weft::detail {

template <TensorLike X>
inline constexpr int kRankOf = Traits<DerivedOf<X>>::NumDimensions;

/// A stack, or a tensor of fewer axes whose last one counts the matrices.
template <TensorLike X>
Matrices<ScalarOf<X>> matricesIn(X& stack) {
  const auto extents = stack.dimensions();
  constexpr int kRank = kRankOf<X>;
  return {stack.data(), kRank > 1 ? extents[0] : 1, kRank > 2 ? extents[1] : 1, extents[kRank - 1]};
}

template <TensorLike X>
auto triangleOf(const X& stack, bool isLower, bool hasUnitDiagonal = false) {
  const auto node = nodeOf(stack);
  return wrap(
      MapNode(KeepTriangle<ScalarOf<X>>{isLower, hasUnitDiagonal}, node, PositionNode(node, 0), PositionNode(node, 1)));
}

inline namespace WEFT_ABI {

template <AnyDevice Device, class T>
class LinalgCall {
  static_assert(Decomposable<T>, "weft: linalg needs float or double elements, real or complex; use cast<T>()");

 public:
  using Scalar = T;
  using Real = RealOf<T>;
  template <class Element, int Rank>
  using Array = TensorOn<Device, Element, Rank>;
  using Stack = Array<T, 3>;
  using Context = EagerContext<Device>;

  /// `batch` has the extents before the matrices' own.
  LinalgCall(const Device& device, const char* name, IndexSpan batch = {})
      : device_(device), name_(name), batch_(batch) {}

  const Device& device() const { return device_; }
  const char* name() const { return name_; }
  Index count() const { return detail::product(batch_); }

  /// Room for a scalar, a vector or a matrix for each of the batch.
  template <class Element = T, std::same_as<Index>... Own>
  Array<Element, sizeof...(Own) + 1> make(Own... extents) const {
    return tensorOn<Element, ColMajor>(device_, std::array{extents..., count()});
  }

  template <TensorLike X>
  Array<ScalarOf<X>, kRankOf<X>> evaluate(const X& x) const {
    return weft::evaluate(device_, x);
  }

  /// Matrices or vectors as a stack, checked for values that are not finite.
  template <int BatchRank, TensorLike X>
  Stack pack(const X& x, MatrixPart part = {}, const char* role = "matrix") const {
    constexpr int kRank = kRankOf<X>;
    constexpr int kOwn = kRank - BatchRank;
    const auto extents = nodeOf(x).shape().extents;
    Extents<kRank> places{};
    Extents<kRank> stacked{};
    for (int axis = 0; axis < kRank; ++axis) {
      places[axis] = (axis + kOwn) % kRank;
      stacked[places[axis]] = extents[axis];
    }
    Stack stack = makeChecked(stacked[0], kOwn == 2 ? extents[kRank - 1] : 1);
    stack.reshape(stacked).shuffle(places).device(device_) = x.template cast<T>();
    clean(stack, part, role);
    return stack;
  }

  /// A new tensor with the batch's axes in front of the others.
  template <int BatchRank, int Layout, TensorLike X>
  auto unpack(const X& stack) const {
    constexpr int kOwn = kRankOf<X> - 1;
    constexpr int kRank = BatchRank + kOwn;
    Extents<kRank> places{};
    Extents<kRank> stacked{};
    for (int axis = 0; axis < kRank; ++axis) {
      places[axis] = axis < BatchRank ? axis + kOwn : axis - BatchRank;
      stacked[axis] = axis < kOwn ? stack.dimension(axis) : batch_[axis - kOwn];
    }
    return inLayout<Layout>(stack.reshape(stacked).shuffle(places));
  }

  template <int Layout, TensorLike X>
  auto inLayout(const X& x) const {
    auto result = tensorOn<ScalarOf<X>, Layout>(device_, nodeOf(x).shape().extents);
    result.device(device_) = x;
    return result;
  }

  Stack makeChecked(Index rows, Index columns) const {
    if (productOverflows(rows, columns, std::numeric_limits<int>::max()))
      fail(name_, ": a matrix of ", rows, " x ", columns, " has more than the 2^31 - 1 elements that LAPACK can count");
    return make(rows, columns);
  }

  /// Plans and runs steps that read and write these tensors. An error in one of them then passes to all.
  template <TensorLike... Tensors>
  void run(FunctionRef<Context&> plan, Tensors&... tensors) const {
    Context context(device_, name_, nodeOf(tensors)...);
    (context.writes(tensors), ...);
    plan(context);
    context.finish();
  }

  auto solvers(Context& context) const {
#if WEFT_HAS_CUDA
    if constexpr (OperationContext<Device>::kIsGpu) {
      return gpu::Solvers<T>(context.evaluator().backend(), name_);
    } else
#endif
    {
      return cpu::Solvers<T>(context.evaluator().backend(), name_);
    }
  }

  FaultReporter reporter(Context& context, const char* role = "matrix") const {
    return context.reporter(role, batch_, ColMajor);
  }

  void report(Context& context, Array<int, 1>& status, Fault::Kind kind) const {
    context.forEach("check status", flatGrid(count()), ReportStatus{status.data(), kind, reporter(context)});
  }

  void clean(Stack& stack, MatrixPart part = {}, const char* role = "matrix") const {
    run(
        [&](Context& context) {
          const CleanMatrix<T> body{matricesIn(stack), part, reporter(context, role)};
          context.forEach("check values", body.grid(), body);
        },
        stack);
  }

  /// Brings the largest magnitude of each matrix just below 2^`top`, where no square overflows. Returns the exponents
  /// that undo it.
  Array<int, 1> normalise(Stack& stack, int top = 0) const {
    auto exponents = evaluate(wrap(MapNode(ExponentAbove<Real>{top}, nodeOf(evaluate(stack.abs().maximum({0, 1}))))));
    scale(stack, exponents, Lines::All, -1);
    return exponents;
  }

  template <TensorLike X, TensorLike Exponents>
  void scale(X& stack, Exponents& exponents, Lines lines = Lines::All, int times = 1) const {
    const ScaleLines<ScalarOf<X>> body{matricesIn(stack), matricesIn(exponents), lines, times};
    run([&](Context& context) { context.forEach("scale", body.a.grid(), body); }, stack, exponents);
  }

  Stack product(const Stack& a, const Stack& b) const { return evaluate(weft::einsum<"ikb,kjb->ijb">(a, b)); }
  Stack adjoint(const Stack& a) const { return evaluate(a.shuffle({1, 0, 2}).conjugate()); }

  Stack identity(Index size) const {
    Stack stack = make(size, size);
    stack.device(device_) =
        wrap(MapNode(OnDiagonal<T>{0}, PositionNode(nodeOf(stack), 0), PositionNode(nodeOf(stack), 1)));
    return stack;
  }

 private:
  const Device& device_;
  const char* name_;
  PerSlot batch_;
};

/// A call on the matrices in the last two axes of an X, whose results get its layout.
template <AnyDevice Device, TensorLike X, class T = ScalarOf<X>>
class CallOn : public LinalgCall<Device, T> {
  static_assert(kRankOf<X> >= 2, "weft: linalg works on the last two axes, so the rank is at least 2");
  using Base = LinalgCall<Device, T>;

 public:
  static constexpr int kBatchRank = kRankOf<X> - 2;

  CallOn(const Device& device, const char* name, const X& x) : CallOn(device, name, nodeOf(x).shape().extents) {}

  Index rows() const { return extents_[kBatchRank]; }
  Index columns() const { return extents_[kBatchRank + 1]; }

  auto matrices(const X& x, MatrixPart part = {}) const { return Base::template pack<kBatchRank>(x, part); }

  auto squareMatrices(const X& x, MatrixPart part = {}) const {
    if (rows() != columns()) fail(this->name(), ": the last two axes of ", extents_, " are not square");
    return matrices(x, part);
  }

  /// Right-hand sides: a matrix or a vector for each of the batch.
  template <TensorLike B>
  auto sides(const B& b) const {
    static_assert(kRankOf<B> == kBatchRank + 2 || kRankOf<B> == kBatchRank + 1,
                  "weft: the right-hand side has the rank of the matrices, or one less for vectors");
    const auto given = nodeOf(b).shape().extents;
    if (!std::equal(extents_.begin(), extents_.end() - 1, given.begin()))
      fail(this->name(), ": the right-hand side ", given, " does not fit the batch and the rows of ", extents_);
    return Base::template pack<kBatchRank>(b, {}, "right-hand side");
  }

  template <TensorLike Stacked>
  auto result(const Stacked& stack) const {
    return Base::template unpack<kBatchRank, Traits<DerivedOf<X>>::Layout>(stack);
  }

  /// The same without the axis of the columns if B holds vectors.
  template <TensorLike B, TensorLike Stacked>
  auto resultFor(const Stacked& stack) const {
    if constexpr (kRankOf<B> == kBatchRank + 2) {
      return result(stack);
    } else {
      return result(stack.chip(0, kRankOf<Stacked> - 2));
    }
  }

 private:
  CallOn(const Device& device, const char* name, const Extents<kRankOf<X>>& extents)
      : Base(device, name, IndexSpan(extents).first(kBatchRank)), extents_(extents) {}

  Extents<kRankOf<X>> extents_;
};

}  // namespace WEFT_ABI
}  // namespace weft::detail
