#include "operands.h"

namespace bench::everyday {
namespace {

template <class T>
void addArithmetic() {
  CASE("a + b", T, 2, x.a + x.b);
  CASE("a * b - a * 2", T, 2, x.a * x.b - x.a * T(2));
  CASE("a / b", T, 2, x.a / x.b);
  CASE("a / 7", T, 2, x.a / T(7));
  CASE("mask.select(a, b)", T, 2, x.mask.select(x.a, x.b));
}

template <class T>
void addOrdered() {
  CASE("cwiseMax", T, 2, x.a.cwiseMax(x.b));
  CASE("a < b", bool, 2, x.a < x.b);
  CASE("(a > b).select(a, -b)", T, 2, (x.a > x.b).select(x.a, -x.b));
}

template <class T>
void addAnalytic() {
  CASE("exp", T, 2, x.a.exp());
  CASE("sqrt", T, 2, x.a.sqrt());
  SLOW_CASE("log", T, 2, x.a.log());
}

template <class T>
void addReal() {
  CASE("tanh * sigmoid", T, 2, x.a.tanh() * x.b.sigmoid());
  CASE("pow(5.0)", T, 2, x.a.pow(T(5)));
  CASE("exp under a mask", T, 2, x.mask.select(x.a.exp(), x.b));
  CASE("cast<int>", int, 2, x.a.template cast<int>());
}

template <class T>
void addRarer() {
  CASE("pow(5)", T, 2, x.a.pow(5));
  SLOW_CASE("pow(1.7)", T, 2, x.a.pow(T(1.7)));
  CASE("exp beside a cast", T, 2, x.a.exp() * x.mask.template cast<T>());
  CASE("clip", T, 2, x.a.clip(T(0.7), T(1.2)));
  CASE("abs, square, cube, inverse", T, 2, x.a.abs().square() + x.b.cube().inverse());
  CASE("rsqrt", T, 2, x.a.rsqrt());
  CASE("floor, ceil, round, rint", T, 2, x.a.floor() + x.b.ceil() + x.a.round() + x.b.rint());
  CASE("sign", T, 2, (x.a - x.b).sign());
  CASE("isnan, isinf, isfinite", bool, 2, (x.a.isnan)() || (x.b.isinf)() || (x.a.isfinite)());
  CASE("unaryExpr", T, 2, x.a.unaryExpr([](T value) { return value * value + 1; }));
  SLOW_CASE("expm1, log1p, log2", T, 2, x.a.expm1() + x.b.log1p() + x.a.log2());
  SLOW_CASE("erf, erfc", T, 2, x.a.erf() + x.b.erfc());
}

template <class T>
void addFloatOnly() {
  STATEMENT("+=", T, 2, kAnyEdge, out += x.a * T(1e-6));
  STATEMENT("setConstant", T, 2, kAnyEdge, out.setConstant(T(3)));
  CASE("constant", T, 2, x.a.constant(T(2)) * x.b);
  CASE("cwiseMin(1)", T, 2, x.a.cwiseMin(T(1)));
  CASE("cast<double>", double, 2, x.a.template cast<double>());
  CASE("cast<half>", half, 2, x.a.template cast<half>());
  CASE("binaryExpr", T, 2, x.a.binaryExpr(x.b, [](T first, T second) { return first * second + first; }));
  CASE("nullaryExpr", T, 2, x.a.nullaryExpr([](Index i) { return static_cast<T>(i & 255); }));
  CASE("generate", T, 2, x.a.generate([](const tx::array<Index, 2>& at) { return static_cast<T>(at[0] - at[1]); }));
  SLOW_CASE("random", T, 2, (x.a.random() * T(0.5)).floor());
  SLOW_CASE("lgamma, digamma", T, 2, x.a.lgamma() + x.b.digamma());
  SLOW_CASE("ndtri", T, 2, (x.a * T(0.6)).ndtri());
  SLOW_CASE("igamma", T, 2, x.a.igamma(x.b));
  SLOW_CASE("zeta", T, 2, (x.a + T(1)).zeta(x.b));
  SLOW_CASE("bessel_i0e, bessel_j1", T, 2, x.a.bessel_i0e() + x.b.bessel_j1());
}

template <class T>
void addIntegers() {
  CASE("a % 7", T, 2, x.a % 7);
  CASE("&, |, ^", T, 2, (x.a & x.b) | (x.a ^ x.b));
  CASE("cast<float>", float, 2, x.a.template cast<float>());
  CASE("a == b", bool, 2, x.a == x.b);
}

template <class T>
void addLogic() {
  CASE("a && b", T, 2, x.a && x.b);
  CASE("!a || b", T, 2, !x.a || x.b);
  CASE("a != b", T, 2, x.a != x.b);
  CASE("cast<float>", float, 2, x.a.template cast<float>());
}

template <class T>
void addComplex() {
  using Real = typename T::value_type;
  CASE("conjugate * b", T, 2, x.a.conjugate() * x.b);
  CASE("real + imag", Real, 2, x.a.real() + x.b.imag());
  SLOW_CASE("abs", Real, 2, x.a.abs());
  SLOW_CASE("arg", Real, 2, x.a.arg());
}

template <class... Types>
void addForEach() {
  (addArithmetic<Types>(), ...);
}

[[maybe_unused]] const bool isAdded = [] {
  addForEach<float, double, half, int, Complex, DoubleComplex>();
  addOrdered<float>(), addOrdered<double>(), addOrdered<half>(), addOrdered<int>();
  addAnalytic<float>(), addAnalytic<double>(), addAnalytic<half>(), addAnalytic<Complex>();
  addAnalytic<DoubleComplex>();
  addReal<float>(), addReal<double>(), addReal<half>();
  addRarer<float>(), addRarer<double>();
  addFloatOnly<float>(), addIntegers<int>(), addLogic<bool>(), addComplex<Complex>();
  return true;
}();

}  // namespace
}  // namespace bench::everyday
