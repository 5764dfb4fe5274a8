// A record for each public operation: its name, its scalar types, an expression, a plain reference, and bad inputs.
//
// An expression has `device`, matrices `x` and `y` of one shape with an even number of columns from 4 up, and `ids`. A
// reference has `x` and `y` as Naive tensors, their `rows` and `columns`, and the helpers of references.h. Bad inputs
// are given a 2 x 4 matrix. To test a new operation, add its record.
#pragma once

#include <map>

#include "record.h"

// NOLINTBEGIN(bugprone-macro-parentheses,modernize-use-using)
#define OPERATION(...)                                                                                    \
  []([[maybe_unused]] const auto& device, [[maybe_unused]] const auto& x, [[maybe_unused]] const auto& y, \
     [[maybe_unused]] const auto& ids) { return __VA_ARGS__; }
#define RECORD(name, Scalars, expression, ...)                                             \
  if constexpr (typedef Scalars Own; __LINE__ % WEFT_PARTS == Part)                        \
  table.emplace_back(Record{name,                                                          \
                            [](const Naive& x, [[maybe_unused]] const Naive& y) -> Naive { \
                              [[maybe_unused]] const Index rows = x.extents[0];            \
                              [[maybe_unused]] const Index columns = x.extents[1];         \
                              return __VA_ARGS__;                                          \
                            },                                                             \
                            Own::template instancesOf<Device>(OPERATION expression)})
#define REFUSES(message, ...) refuses(Own::template badInput<Device>(message, OPERATION(__VA_ARGS__)))
/// The reference is a formula in the elements `a` and `b`.
#define EACH(name, Scalars, expression, ...) \
  RECORD(name, Scalars, expression,          \
         each(x, y, []([[maybe_unused]] double a, [[maybe_unused]] double b) -> double { return __VA_ARGS__; }))
#define UNARY(name, Scalars, ...) EACH(#name, Scalars, ((x.name)()), __VA_ARGS__)
#define OPERATOR(op, Scalars, ...)                               \
  EACH("operator" #op, Scalars, (x op y), __VA_ARGS__)           \
      .REFUSES("operands [2, 4] and [4, 2] differ along axis 0", \
               x op std::decay_t<decltype(y)>(y.data(), {4, 2}, {0, 0}))
/// Formulas in the coordinates `i` and `j`, in a `row`, and in element `j` of a `row`.
#define AT(...) [&]([[maybe_unused]] Index i, [[maybe_unused]] Index j) -> double { return __VA_ARGS__; }
#define OF(i, ...) [&]([[maybe_unused]] Index i) -> double { return __VA_ARGS__; }
#define FOLDED(...) folded(x, [](const Line& row) -> double { return __VA_ARGS__; })
#define IN_ROWS(...) inRows(x, [&](const Line& row, Index j) -> double { return __VA_ARGS__; })
// NOLINTEND(bugprone-macro-parentheses,modernize-use-using)

namespace test::plain {

using Float = Types<float>;
using Floats = Types<float, weft::half>;
using Integers = Types<int, std::uint8_t>;
using Mixed = Types<float, std::int8_t>;
using Totals = Types<float, weft::half, std::uint8_t, bool>;

struct Affine {
  EIGEN_DEVICE_FUNC float operator()(float a, float b = 1) const { return a / 2 + b / 4; }
};
struct FromIndex {
  EIGEN_DEVICE_FUNC float operator()(Index i) const { return static_cast<float>(i); }
};
struct FromCoords {
  template <class Coords>
  EIGEN_DEVICE_FUNC float operator()(const Coords& coords) const {
    return static_cast<float>(coords[0] - coords[1]);
  }
};

template <class X>
auto imageOf(const X& x) {
  return x.reshape({x.dimension(0), 2, x.dimension(1) / 2, 1});
}
inline Naive imageOf(const Naive& x) { return x.reshape({x.extents[0], 2, x.extents[1] / 2, 1}, false); }

/// One value for each column of such an image.
inline Naive pooled(const Naive& x, const std::function<double(double, double)>& f) {
  return {{x.extents[0], 1, x.extents[1] / 2, 1},
          [&](const Indices& p) { return f(at(x, p[0], 2 * p[2]), at(x, p[0], 2 * p[2] + 1)); }};
}

// NOLINTBEGIN(readability-function-size,readability-function-cognitive-complexity,bugprone-narrowing-conversions)
template <class Device, int Part>
void addRecords(std::vector<Record>& table) {
  using namespace weft;  // NOLINT(google-build-using-namespace)
  using enum Domain;
  namespace special = Eigen::numext;
  constexpr Index kHuge = std::numeric_limits<Index>::max();

  // clang-format off
  // Operators.
  OPERATOR(+, Mixed, a + b);
  OPERATOR(-, Mixed, a - b);
  OPERATOR(*, Mixed, a * b);
  OPERATOR(/, Mixed, a / b).on(Positive);
  OPERATOR(%, Integers, whole(a) % whole(b)).on(Positive).REFUSES("divided by zero", x % (y - y));
  OPERATOR(&, Integers, whole(a) & whole(b));
  OPERATOR(|, Integers, whole(a) | whole(b));
  OPERATOR(^, Integers, whole(a) ^ whole(b));
  OPERATOR(<<, Integers, b > 31 ? 0 : whole(a) << whole(b)).on(Positive);
  OPERATOR(>>, Integers, b > 31 ? 0 : whole(a) >> whole(b)).on(Positive);
  OPERATOR(&&, Float, a != 0 && b != 0);
  OPERATOR(||, Float, a != 0 || b != 0);
  OPERATOR(<, Float, a < b);
  OPERATOR(<=, Float, a <= b);
  OPERATOR(>, Float, a > b);
  OPERATOR(>=, Float, a >= b);
  OPERATOR(==, Float, a == b);
  OPERATOR(!=, Float, a != b);
  UNARY(operator-, Mixed, -a);
  UNARY(operator!, Float, a == 0);
  UNARY(operator~, Integers, ~whole(a));

  // Element-wise functions.
  UNARY(abs, Mixed, std::abs(a));
  UNARY(sign, Mixed, orNan(a, a, int{a > 0} - int{a < 0}));
  UNARY(square, Mixed, a * a);
  UNARY(cube, Mixed, a * a * a);
  UNARY(inverse, Float, 1 / a);
  UNARY(sqrt, Floats, std::sqrt(a));
  UNARY(rsqrt, Float, 1 / std::sqrt(a));
  UNARY(exp, Floats, std::exp(a));
  UNARY(expm1, Float, std::expm1(a));
  UNARY(log, Float, std::log(a));
  UNARY(log1p, Float, std::log1p(a));
  UNARY(log2, Float, std::log2(a));
  UNARY(tanh, Float, std::tanh(a));
  UNARY(sigmoid, Float, 1 / (1 + std::exp(-a)));
  UNARY(log10, Float, std::log10(a));
  UNARY(asin, Float, std::asin(a));
  UNARY(acos, Float, std::acos(a));
  UNARY(atan, Float, std::atan(a));
  UNARY(sinh, Float, std::sinh(a));
  UNARY(cosh, Float, std::cosh(a));
  UNARY(asinh, Float, std::asinh(a));
  UNARY(acosh, Float, std::acosh(a));
  UNARY(atanh, Float, std::atanh(a));
  UNARY(trunc, Float, std::trunc(a));
  UNARY(signbit, Float, std::signbit(a));
  UNARY(silu, Floats, a < -800 ? 0 : a / (1 + std::exp(-a)));
  UNARY(gelu, Float, a < -800 ? 0 : a * (1 + std::erf(a / M_SQRT2)) / 2);
  UNARY(geluTanh, Floats, a < -800 ? 0 : a * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (a + 0.044715 * a * a * a))) / 2);
  UNARY(softplus, Float, a > 40 ? a : std::log1p(std::exp(a)));
  EACH("atan2", Float, (atan2(x, y)), std::atan2(a, b));
  EACH("hypot", Float, (hypot(x, y)), std::hypot(a, b));
  EACH("copysign", Float, (copysign(x, y)), std::copysign(a, b));
  EACH("nextafter", Float, (nextafter(x, y)), std::nextafter(float(a), float(b)));
  EACH("logaddexp", Float, (logaddexp(x, y)), std::log(std::exp(a) + std::exp(b))).ordinaryValuesOnly();
  EACH("floorDivide", Mixed, (floorDivide(-x, y)), std::floor(-a / b)).on(Positive).ordinaryValuesOnly();
  EACH("floorRemainder", Mixed, (floorRemainder(-x, y)), b * std::ceil(a / b) - a).on(Positive).ordinaryValuesOnly();
  UNARY(round, Float, std::round(a));
  UNARY(rint, Float, std::rint(a));
  UNARY(ceil, Float, std::ceil(a));
  UNARY(floor, Float, std::floor(a));
  UNARY(real, Float, a);
  EACH("imag", Float, ((x * std::complex<float>(0, 1)).imag()), a);
  EACH("arg", Float, ((x + std::complex<float>(0, 1)).arg()), std::atan2(1, a));
  EACH("conjugate", Float, ((x * std::complex<float>(0, 1)).conjugate().imag()), -a);
  UNARY(isnan, Float, std::isnan(a));
  UNARY(isinf, Float, std::isinf(a));
  UNARY(isfinite, Float, std::isfinite(a));
  UNARY(erf, Float, std::erf(a));
  UNARY(erfc, Float, std::erfc(a));
  UNARY(lgamma, Float, std::lgamma(a)).on(Positive);
  UNARY(sin, Float, std::sin(a));
  EACH("cos", Float, (weft::cos(x)), std::cos(a));
  EACH("tan", Float, (weft::tan(x)), std::tan(a));
  UNARY(ndtri, Float, special::ndtri(a)).on(Unit).ordinaryValuesOnly();
  UNARY(digamma, Float, slope(a, [](double v) { return std::lgamma(v); })).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_i0, Float, std::cyl_bessel_i(0, a)).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_i0e, Float, std::cyl_bessel_i(0, a) / std::exp(a)).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_i1, Float, std::cyl_bessel_i(1, a)).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_i1e, Float, std::cyl_bessel_i(1, a) / std::exp(a)).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_j0, Float, std::cyl_bessel_j(0, a)).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_j1, Float, std::cyl_bessel_j(1, a)).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_y0, Float, std::cyl_neumann(0, a)).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_y1, Float, std::cyl_neumann(1, a)).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_k0, Float, std::cyl_bessel_k(0, a)).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_k0e, Float, std::cyl_bessel_k(0, a) * std::exp(a)).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_k1, Float, std::cyl_bessel_k(1, a)).on(Positive).ordinaryValuesOnly();
  UNARY(bessel_k1e, Float, std::cyl_bessel_k(1, a) * std::exp(a)).on(Positive).ordinaryValuesOnly();
  EACH("igamma", Float, (x.igamma(y)), special::igamma(a, b)).on(Positive).ordinaryValuesOnly();
  EACH("igammac", Float, (x.igammac(y)), 1 - special::igamma(a, b)).on(Positive).ordinaryValuesOnly();
  EACH("igamma_der_a", Float, (x.igamma_der_a(y)), slope(a, [b](double v) { return special::igamma(v, b); })).on(Positive).ordinaryValuesOnly();
  EACH("gamma_sample_der_alpha", Float, (x.gamma_sample_der_alpha(y)), special::gamma_sample_der_alpha(a, b)).on(Positive).ordinaryValuesOnly();
  EACH("zeta", Float, ((x + 1).zeta(1)), std::riemann_zeta(a + 1)).on(Positive).ordinaryValuesOnly();
  EACH("polygamma", Float, (y.constant(1).polygamma(x)), slope(a, [](double v) { return special::digamma(v); })).on(Positive).ordinaryValuesOnly();
  EACH("betainc", Float, (betainc(y, y.constant(1), x)), std::pow(a, b)).on(Unit).ordinaryValuesOnly();
  EACH("pow", Float, (x.pow(y)), std::pow(a, b)).on(Positive);
  EACH("cwiseMax", Mixed, (x.cwiseMax(y)), orNan(a, b, std::max(a, b)));
  EACH("cwiseMin", Mixed, (x.cwiseMin(y)), orNan(a, b, std::min(a, b)));
  EACH("clip", Floats, (x.clip(-1, 0.5)), std::clamp(a, -1.0, 0.5));
  EACH("select", Floats, ((x > 0).select(y, x)), a > 0 ? b : a);
  EACH("cast", Floats, (x.template cast<std::int8_t>()), std::isnan(a) ? 0 : std::clamp(a, -128.0, 127.0));
  EACH("unaryExpr", Float, (x.unaryExpr(Affine{})), a / 2 + 0.25);
  EACH("binaryExpr", Float, (x.binaryExpr(y, Affine{})), a / 2 + b / 4);
  EACH("eval", Float, (x.eval()), a);
  EACH("evaluate", Float, (evaluate(device, x)), a);
  EACH("customOp", Float, (x.customOp(Negated{})), -a);

  // New values.
  EACH("constant", Integers, (x.constant(7)), 7).REFUSES("cannot hold the scalar 0.5", x.constant(0.5));
  RECORD("nullaryExpr", Float, (x.nullaryExpr(FromIndex{})), like(x, AT(i + rows * j)));
  RECORD("generate", Float, (x.generate(FromCoords{})), like(x, AT(i - j)));
  RECORD("random", Float, (x.random(internal::UniformRandomGenerator<float>(3))), like(x, AT(internal::UniformRandomGenerator<float>(3)(i + rows * j))));
  RECORD("arange", Float, (arange(2, x.size(), 3)), list(rows * columns / 3, OF(i, 2 + 3 * i))).REFUSES("cannot be counted", arange(2, x.size(), 0));
  RECORD("linspace", Float, (linspace(1, 2 * x.size() - 1, x.size())), list(rows * columns, OF(i, 1 + 2 * i))).REFUSES("is negative", linspace(1, x.size(), -1));
  RECORD("eye", Float, (eye(x.dimension(0), x.dimension(1), 1)), like(x, AT(j == i + 1))).REFUSES("is negative", eye(-1, 2, 0));
  RECORD("meshgrid", Float, (std::get<1>(meshgrid(ids, x.chip(1, 1)))), matrix(rows, rows, AT(at(x, i, 1))));
  RECORD("oneHot", Float, (oneHot(ids, 3)), matrix(rows, 3, AT(idOf(i) == j))).REFUSES("is negative", oneHot(ids, -1));
  RECORD("sequenceMask", Float, (sequenceMask(ids, 3)), matrix(rows, 3, AT(j < idOf(i))));

  // Views.
  RECORD("reshape", Float, (x.reshape({2, x.size() / 2})), x.reshape({2, rows * columns / 2}, false))
      .REFUSES("reshape: [2, 4] has 8 elements, but [2, 3] has 6", x.reshape({2, 3})).REFUSES("extent -2 of [-2, -4] is negative", x.reshape({-2, -4}));
  RECORD("shuffle", Float, (x.shuffle({1, 0})), x.shuffle({1, 0})).REFUSES("shuffle: axis 0 of [2, 4] appears twice in [0, 0]", x.shuffle({0, 0}));
  RECORD("swap_layout", Float, (x.swap_layout()), x.shuffle({1, 0}));
  RECORD("slice", Float, (x.slice({0, 1}, {x.dimension(0), 2})), x.pick({0, 1}, {rows, 2}, {1, 1}))
      .REFUSES("slice: offsets [0, 3] and extents [2, 2] do not fit axis 1 of [2, 4]", x.slice({0, 3}, {2, 2})).REFUSES("do not fit axis 1", x.slice({0, +kHuge}, {2, +kHuge}));
  RECORD("chip", Float, (x.chip(2, 1)), list(rows, OF(i, at(x, i, 2)))).REFUSES("chip: offset 4 is out of range for axis 1 of [2, 4]", x.chip(4, 1));
  RECORD("stride", Float, (x.stride({1, 2})), x.pick({0, 0}, {rows, columns / 2}, {1, 2})).REFUSES("stride: step 0", x.stride({1, 0}));
  RECORD("stridedSlice", Float, (x.stridedSlice({0, 3}, {99, 0}, {1, -2})), x.pick({0, 3}, {rows, 2}, {1, -2})).REFUSES("stridedSlice: step 0", x.stridedSlice({0, 0}, {1, 1}, {1, 0}));
  RECORD("reverse", Float, (x.reverse({true, false})), like(x, AT(at(x, rows - 1 - i, j))));
  RECORD("roll", Float, (x.roll({2, 1})), x.wrap(x.extents, {2, 1}));
  RECORD("concatenate", Float, (x.concatenate(y, 1)), x.concatenate(y, 1)).REFUSES("concatenate: axis 2 is out of range", x.concatenate(y, 2));
  RECORD("concatenate", Float, (concatenate(x, y, x, 0)), x.concatenate(y, 0).concatenate(x, 0));
  RECORD("stack", Float, (stack(std::vector{x, x}, 2)), Naive({rows, columns, 2}, [&](const Indices& p) { return at(x, p[0], p[1]); }));
  RECORD("broadcast", Float, (x.broadcast({2, 3})), x.wrap({2 * rows, 3 * columns}, {0, 0}))
      .REFUSES("broadcast: factor -1", x.broadcast({1, -1})).REFUSES("overflows the index", x.broadcast({+kHuge, 1}));
  RECORD("broadcastTo", Float, (x.broadcastTo({2, x.dimension(0), x.dimension(1)})), Naive({2, rows, columns}, [&](const Indices& p) { return at(x, p[1], p[2]); }))
      .REFUSES("axis 0 of [2, 4] cannot stretch to axis 1 of [2, 4, 4]", x.broadcastTo({2, 4, 4}));
  RECORD("pad", Float, (x.pad({{1, 0}, {2, 1}}, 9)), x.pad({1, 2}, {0, 1}, 9)).REFUSES("pad: padding (-1, 0) for axis 0 of [2, 4] is negative", x.pad({{-1, 0}, {0, 0}}));
  RECORD("mirrorPad", Float, (mirrorPad(x, {{0, 0}, {2, 0}})), matrix(rows, columns + 2, AT(at(x, i, std::abs(j - 2)))));
  RECORD("inflate", Float, (x.inflate({1, 2})), matrix(rows, 2 * columns - 1, AT(j % 2 == 0 ? at(x, i, j / 2) : 0))).REFUSES("inflate: stride 0", x.inflate({1, 0}));
  RECORD("extract_patches", Float, (x.extract_patches({x.dimension(0), 2})), Naive({rows, 2, columns - 1}, [&](const Indices& p) { return at(x, p[0], p[1] + p[2]); }))
      .refusesEmpty().REFUSES("a patch that spans 9 does not fit axis 1 of [2, 4]", x.extract_patches({1, 9}));
  RECORD("extract_image_patches", Float, (x.reshape({x.dimension(0), x.dimension(1), 1}).extract_image_patches(2, 1, 1, 1, 1, 1, PADDING_VALID)),
         Naive({rows, 2, 1, columns - 1}, [&](const Indices& p) { return at(x, p[0], p[1] + p[3]); }));
  RECORD("extract_volume_patches", Float, (x.reshape({x.dimension(0), x.dimension(1), 1, 1}).extract_volume_patches(2, 1, 1, 1, 1, 1, PADDING_VALID)),
         Naive({rows, 2, 1, 1, columns - 1}, [&](const Indices& p) { return at(x, p[0], p[1] + p[4]); }));
  RECORD("diagonal", Float, (diagonal(x, 0, 1, {.offset = 1})), list(std::min(rows, columns - 1), OF(i, at(x, i, i + 1)))).REFUSES("diagonal", diagonal(x, 1, 1));
  RECORD("bandPart", Float, (bandPart(x, 1, 0)), like(x, AT(j == i || j == i - 1 ? at(x, i, j) : 0)));
  RECORD("triu", Float, (triu(x)), like(x, AT(j >= i ? at(x, i, j) : 0)));
  RECORD("tril", Float, (tril(x)), like(x, AT(j <= i ? at(x, i, j) : 0)));
  RECORD("spaceToDepth", Float, (spaceToDepth(imageOf(x.slice({0, 0}, {x.dimension(0), 4})), 2)), Naive({rows, 1, 1, 4}, [&](const Indices& p) { return at(x, p[0], p[3] / 2 + p[3] % 2 * 2); }));
  RECORD("depthToSpace", Float, (depthToSpace(x.slice({0, 0}, {x.dimension(0), 4}).reshape({x.dimension(0), 1, 1, 4}), 2)), Naive({rows, 2, 2, 1}, [&](const Indices& p) { return at(x, p[0], 2 * p[1] + p[2]); }));

  // Reductions and scans.
  RECORD("sum", Totals, (x.sum({1})), FOLDED(sum(row))).REFUSES("sum: axis -3 is out of range for [2, 4]", x.sum({-3}));
  RECORD("mean", Totals, (x.mean({1})), FOLDED(mean(row)));
  RECORD("prod", Mixed, (x.prod({1})), FOLDED(product(row)));
  RECORD("maximum", Mixed, (x.maximum({1})), FOLDED(largest(row)));
  RECORD("minimum", Mixed, (x.minimum({1})), FOLDED(sorted(row)[0]));
  RECORD("all", Float, (x.all({1})), FOLDED(std::count(row.begin(), row.end(), 0) == 0));
  RECORD("any", Float, (x.any({1})), FOLDED(std::count(row.begin(), row.end(), 0) != std::ssize(row)));
  RECORD("argmax", Float, (x.argmax(1)), FOLDED(std::max_element(row.begin(), row.end()) - row.begin())).REFUSES("argmax: axis 5 is out of range", x.argmax(5));
  RECORD("argmin", Float, (x.argmin(1)), FOLDED(orderOf(row, 0)));
  RECORD("trace", Float, (x.slice({0, 0}, {2, 2}).trace()), scalar(at(x, 0, 0) + at(x, 1, 1))).refusesEmpty().REFUSES("trace: axes 0 and 1 of [2, 4] differ", x.slice({0, 0}, {2, 4}).trace());
  RECORD("reduce", Float, (x.reduce({1}, internal::MeanReducer<float>())), FOLDED(mean(row)));
  RECORD("cumsum", Mixed, (x.cumsum(1)), IN_ROWS(sum(first(row, j + 1)))).REFUSES("cumsum: axis 2 is out of range", x.cumsum(2));
  RECORD("cumprod", Float, (x.cumprod(1, true)), IN_ROWS(product(first(row, j))));
  RECORD("scan", Float, (x.scan(1, internal::MaxReducer<float>())), IN_ROWS(largest(first(row, j + 1))));

  // Products and transforms.
  RECORD("contract", Float, (x.contract(y, {{0, 0}})), matrix(columns, columns, AT(total(rows, OF(k, at(x, k, i) * at(y, k, j))))))
      .REFUSES("contract: axis 1 of lhs [2, 4] has extent 4, but axis 0 of rhs [2, 4] has 2", x.contract(y, {{1, 0}}));
  RECORD("einsum", Float, (einsum<"ij,ij->i">(x, y)), list(rows, OF(i, total(columns, OF(j, at(x, i, j) * at(y, i, j))))))
      .REFUSES("index 'j' has extent 2 on axis 0 of operand 1", einsum<"ij,ji->i">(x, y));
  RECORD("convolve", Float, (x.convolve(arange(1.F, 3.F), {1})), matrix(rows, columns - 1, AT(at(x, i, j) + 2 * at(x, i, j + 1))))
      .REFUSES("convolve: axis 0 of kernel [4] is empty or longer than axis 0 of [2, 4]", x.convolve(arange(1.F, 5.F), {0}));
  RECORD("fft", Float, (x.template fft<RealPart, FFT_FORWARD>({1})), IN_ROWS(total(columns, OF(k, row[k] * std::cos(2 * std::numbers::pi * j * k / columns)))))
      .ordinaryValuesOnly().REFUSES("fft: axis 2 is out of range", x.template fft<RealPart, FFT_FORWARD>({2}));
  RECORD("cross", Float, (cross(x.slice({0, 0}, {x.dimension(0), 3}), y.slice({0, 0}, {x.dimension(0), 3}))),
         matrix(rows, 3, AT(at(x, i, (j + 1) % 3) * at(y, i, (j + 2) % 3) - at(x, i, (j + 2) % 3) * at(y, i, (j + 1) % 3)))).ordinaryValuesOnly();

  // Indexing and groups.
  RECORD("gather", Float, (gather(x, ids, 1)), matrix(rows, rows, AT(at(x, i, idOf(j))))).REFUSES("index 5 at position [0] is out of range for extent 4", gather(x, ids + 4, 1));
  RECORD("gatherNd", Float, (gatherNd<1>(x.shuffle({1, 0}), ids.reshape({ids.size(), 1}))), matrix(rows, rows, AT(at(x, j, idOf(i)))));
  RECORD("takeAlongAxis", Float, (takeAlongAxis(x, ids.reshape({ids.size(), 1}), 1)), matrix(rows, 1, AT(at(x, i, idOf(i)))));
  RECORD("scatter", Float, (scatter(x, arange(2, 4), y.slice({0, 0}, {x.dimension(0), 2}), 1)), like(x, AT(j / 2 == 1 ? at(y, i, j - 2) : at(x, i, j))))
      .REFUSES("index 4 at position [1] is out of range", scatter(x, arange(3, 5), y.slice({0, 0}, {2, 2}), 1));
  RECORD("scatterNd", Float, (scatterNd(x, stack(arange<int>(ids.size()), ids, 1), y.chip(0, 1))), like(x, AT(j == idOf(i) ? at(y, i, 0) : at(x, i, j))));
  RECORD("invertPermutation", Float, (invertPermutation(arange(x.size()).roll({1}))), list(rows * columns, OF(i, (i + rows * columns - 1) % (rows * columns))))
      .REFUSES("is repeated", invertPermutation(ids * 0));
  RECORD("segmentReduce", Mixed, (segmentReduce(x, ids, 4)), matrix(4, columns, AT(total(rows, OF(k, idOf(k) == i ? at(x, k, j) : 0))))).REFUSES("is out of range for extent 1", segmentReduce(x, ids, 1));
  RECORD("histogram", Float, (histogram(x, 2, -4, 4)), list(2, OF(bin, total(rows * columns, OF(k, std::floor(x.values[k].real() / 4 + 1) == bin))))).REFUSES("is empty or not finite", histogram(x, 2, 1, 1));
  RECORD("bincount", Totals, (bincount(ids, x.chip(0, 1), 4)), list(4, OF(bin, total(rows, OF(k, idOf(k) == bin ? at(x, k, 0) : 0)))));
  RECORD("confusionMatrix", Float, (confusionMatrix(ids, (x.chip(0, 1) > 0).template cast<int>(), 4)), matrix(4, 4, AT(total(rows, OF(k, idOf(k) == i && (at(x, k, 0) > 0) == j)))));
  RECORD("where", Float, (where(device, x.chip(0, 1) > 0)), [&] { const Indices kept = rowsWhere(x, OF(i, at(x, i, 0) > 0)); return matrix(std::ssize(kept), 1, AT(kept[i])); }());
  RECORD("compress", Float, (compress(device, ids > 1, x)), gathered(x, rowsWhere(x, OF(i, idOf(i) > 1)), 0));
  RECORD("dynamicPartition", Float, (std::move(dynamicPartition(device, x, ids, 4)[1])), gathered(x, rowsWhere(x, OF(i, idOf(i) == 1)), 0));
  RECORD("dynamicStitch", Float, (dynamicStitch(device, std::vector{arange(x.dimension(0)).reverse({true})}, std::vector{x})), like(x, AT(at(x, rows - 1 - i, j))));

  // Order.
  RECORD("sort", Float, (sort(x)), IN_ROWS(sorted(row)[j])).REFUSES("sort: axis 2 is out of range", sort(x, 2));
  RECORD("argsort", Float, (argsort(x)), IN_ROWS(orderOf(row, j)));
  RECORD("topK", Float, (topK(device, x, 2).values), matrix(rows, 2, AT(sorted(rowOf(x, i))[columns - 1 - j]))).REFUSES("does not have 5 elements", topK(device, x, 5).values);
  RECORD("nthElement", Float, (nthElement(x, 1)), FOLDED(sorted(row)[1])).REFUSES("element 4 is out of range", nthElement(x, 4));
  RECORD("percentile", Float, (percentile(x, 50)), FOLDED((sorted(row)[row.size() / 2 - 1] + sorted(row)[row.size() / 2]) / 2)).REFUSES("is not from 0 to 100", percentile(x, 101));
  EACH("searchSorted", Float, (searchSorted(arange(2.F), x)), int{!(a <= 0)} + int{!(a <= 1)});
  RECORD("merge", Float, (merge(sort(x.chip(0, 1)), sort(x.chip(1, 1)))), vectorOf(sorted(first(flat(x), 2 * rows))));
  RECORD("mergeByKey", Float, (mergeByKey(device, arange(ids.size()), x.chip(0, 1), arange(ids.size()), y.chip(0, 1)).values), list(2 * rows, OF(k, at(k % 2 == 0 ? x : y, k / 2, 0))));

  // Statistics and layers.
  RECORD("variance", Mixed, (variance(x, {1})), FOLDED(variance(row))).REFUSES("variance: axis 2 is out of range", variance(x, {2}));
  RECORD("stddev", Floats, (stddev(x, {1})), FOLDED(std::sqrt(variance(row))));
  RECORD("norm", Mixed, (norm(x, {1})), FOLDED(std::sqrt(sumOfPowers(row, 2))));
  RECORD("norm", Float, (norm(x, {1}, {.order = 3})), FOLDED(std::cbrt(sumOfPowers(row, 3)))).REFUSES("the order is NaN", norm(x, {1}, {.order = kNan}));
  RECORD("logSumExp", Float, (logSumExp(x, {1})), FOLDED(largest(row) + (std::isfinite(largest(row)) ? std::log(sumOfExps(row)) : 0)));
  RECORD("allClose", Float, (allClose(x, y)), scalar(x.values == y.values)).ordinaryValuesOnly();
  RECORD("softmax", Floats, (softmax(x)), IN_ROWS(std::exp(row[j] - largest(row)) / sumOfExps(row))).REFUSES("softmax: axis 2 is out of range", softmax(x, 2));
  RECORD("logSoftmax", Float, (logSoftmax(x)), IN_ROWS(row[j] - largest(row) - std::log(sumOfExps(row))));
  RECORD("layerNorm", Floats, (layerNorm(x)), IN_ROWS(standardised(row, j)));
  RECORD("batchNorm", Float, (batchNorm(x, ids, ids, 0)), like(x, AT((standardised(rowOf(x, i), j) + 1) * idOf(i)))).REFUSES("but axis 1 of [2, 4] has extent 4", batchNorm(x, ids, ids, 1));
  EACH("dropout", Float, (dropout(x, 0)), a).REFUSES("the rate 1", dropout(x, 1));
  RECORD("adjustHsvInYiq", Float, (adjustHsvInYiq(x.slice({0, 0}, {x.dimension(0), 3}), {.saturation = 0})), matrix(rows, 3, AT(0.299 * at(x, i, 0) + 0.587 * at(x, i, 1) + 0.114 * at(x, i, 2)))).ordinaryValuesOnly();
  RECORD("conv2d", Float, (conv2d(imageOf(x), arange(1.F, 3.F).reshape({2, 1, 1, 1}))), pooled(x, [](double a, double b) { return a + 2 * b; }));
  RECORD("maxPool", Float, (maxPool(imageOf(x), {2, 1})), pooled(x, [](double a, double b) { return std::max(a, b); })).REFUSES("does not fit axis 1", maxPool(imageOf(x), {4, 1}));
  RECORD("avgPool", Totals, (avgPool(imageOf(x), {2, 1})), pooled(x, [](double a, double b) { return (a + b) / 2; }));
  RECORD("rmsNorm", Floats, (rmsNorm(x)), IN_ROWS(row[j] / std::sqrt(sumOfPowers(row, 2) / columns + 1e-5)));
  RECORD("prelu", Float, (prelu(x, ids, 0)), like(x, AT(at(x, i, j) * (at(x, i, j) < 0 ? idOf(i) : 1))));
  RECORD("attention", Float, (attention(x, y, x, {.causal = true, .scale = 0})), like(x, AT(total(i + 1, OF(k, at(x, k, j))) / (i + 1)))).ordinaryValuesOnly();
  RECORD("localResponseNorm", Float, (localResponseNorm(x)), IN_ROWS(row[j] / std::sqrt(1 + sumOfPowers(row, 2)))).ordinaryValuesOnly();
  RECORD("resize", Float, (resize(imageOf(x), {1, x.dimension(1) / 2})), pooled(x, [](double a, double b) { return a / 2 + b / 2; }));
  RECORD("cropAndResize", Float, (cropAndResize(imageOf(x), (arange(4) / 2).broadcastTo({ids.size(), 4}), arange(ids.size()), {2, x.dimension(1) / 2})), imageOf(x));
  RECORD("dilation2d", Float, (dilation2d(imageOf(x), arange(2.F).reshape({2, 1, 1}))), pooled(x, [](double a, double b) { return orNan(a, b, std::max(a, b + 1)); }));
  RECORD("spaceToBatch", Float, (batchToSpace(spaceToBatch(imageOf(x.slice({0, 0}, {x.dimension(0), 4})), 2) * 2, 2)), imageOf(matrix(rows, 4, AT(2 * at(x, i, j)))));
  RECORD("nonMaxSuppression", Float, (nonMaxSuppression(device, (arange(4) / 2).broadcastTo({ids.size(), 4}), x.chip(0, 1))), list(rows > 0, OF(i, orderOf(first(flat(x.map(std::negate())), rows), 0)))).ordinaryValuesOnly();
  RECORD("unique", Float, (unique(device, x).counts), [&] { std::map<double, double> counts; for (const double a : flat(x)) ++counts[a]; return list(std::ssize(counts), OF(i, std::next(counts.begin(), i)->second)); }()).ordinaryValuesOnly();
  EACH("isIn", Float, (isIn(x, arange(2.F))), a == 0 || a == 1);
  RECORD("split", Float, (squeeze(expandDims(split(x, 2, 1)[1], 0), 0)), matrix(rows, columns / 2, AT(at(x, i, columns / 2 + j))));
  RECORD("unstack", Float, (unstack(x, 1)[2]), FOLDED(row[2]));

  // Backward steps.
  RECORD("conv2dInputGradient", Float, (conv2dInputGradient({x.dimension(0), 2, x.dimension(1) / 2, 1}, arange(2.F, 3.F).reshape({1, 1, 1, 1}), imageOf(x))), imageOf(like(x, AT(2 * at(x, i, j)))));
  RECORD("conv2dFilterGradient", Float, (conv2dFilterGradient(imageOf(x), {1, 1, 1, 1}, imageOf(y)).reshape({1})), list(1, OF(i, sum(flat(each(x, y, std::multiplies())))))).ordinaryValuesOnly();
  RECORD("maxPoolGradient", Float, (maxPoolGradient(imageOf(x), imageOf(y).slice({0, 0, 0, 0}, {x.dimension(0), 1, x.dimension(1) / 2, 1}), {2, 1})), imageOf(like(x, AT((at(x, i, j | 1) > at(x, i, j & ~1)) == j % 2 ? at(y, i, j & ~1) : 0))));
  RECORD("avgPoolGradient", Float, (avgPoolGradient({x.dimension(0), 2, x.dimension(1), 1}, x.reshape({x.dimension(0), 1, x.dimension(1), 1}), {2, 1})), imageOf(matrix(rows, 2 * columns, AT(at(x, i, j / 2) / 2))));
  RECORD("resizeGradient", Float, (resizeGradient({x.dimension(0), 1, x.dimension(1) / 2, 1}, imageOf(x))), pooled(x, std::plus()));
  RECORD("segmentReduceGradient", Float, (segmentReduceGradient(y, arange(x.dimension(1)) / 2, x, 1)), like(x, AT(at(x, i, j / 2))));
  RECORD("col2im", Float, (col2im({x.dimension(0), 1, x.dimension(1) / 2 + 1}, x.reshape({x.dimension(0), 1, 2, x.dimension(1) / 2})).chip(0, 1)), matrix(rows, columns / 2 + 1, AT((2 * j < columns ? at(x, i, 2 * j) : 0) + (j > 0 ? at(x, i, 2 * j - 1) : 0))));
  // clang-format on
}
// NOLINTEND(readability-function-size,readability-function-cognitive-complexity,bugprone-narrowing-conversions)

}  // namespace test::plain

#undef OPERATION
#undef RECORD
#undef REFUSES
#undef EACH
#undef UNARY
#undef OPERATOR
#undef AT
#undef OF
#undef FOLDED
#undef IN_ROWS
