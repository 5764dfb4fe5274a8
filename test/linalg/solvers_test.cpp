#include "support.h"

namespace {
using namespace test;
namespace linalg = weft::linalg;

WEFT_LINALG_SUITE(Solvers);

TYPED_TEST(Solvers, SolveAndInvUndoAProduct) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    for (const auto& [count, size] : kSquares) {
      const Naive a = this->template regular<T>(count, size);
      const auto matrices = this->template matrices<T>(a);
      for (const Index columns : {0, 1, 9}) {
        const Naive x = this->template dense<T>({count, size, columns});
        EXPECT_TRUE(
            isClose(this->valueOf(linalg::solve(this->device(), matrices, this->template matrices<T>(times(a, x)))), x,
                    kTolerance<T>));
      }
      EXPECT_TRUE(matches(times(a, this->valueOf(linalg::inv(this->device(), matrices))), identities(count, size),
                          kTolerance<T>));
    }
  });
}

TYPED_TEST(Solvers, APivotWithNoReciprocalIsSingular) {
  const auto withPivot = [this](double last) { return this->template matrices<double>({{1, 2, 2}, {1, 0, 0, last}}); };
  const auto least = withPivot(0x1p-1022);
  EXPECT_TRUE(matches(this->valueOf(linalg::solve(this->device(), least, least)), identities(1, 2)));
  const auto lost = withPivot(0x1p-1060);
  EXPECT_TRUE(this->refuses("is singular", [&] { linalg::solve(this->device(), lost, lost); }));
  EXPECT_TRUE(this->refuses("is singular", [&] { linalg::solveTriangular(this->device(), lost, lost); }));
}

TYPED_TEST(Solvers, SolveTriangularReadsOneTriangle) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    for (const auto& [count, size] : kSquares) {
      for (const linalg::TriangularOptions options : {linalg::TriangularOptions{}, {true, false}, {true, true}}) {
        const Naive any = this->template dense<T>({count, size, size});
        const auto triangle = [&](Value unused, Value unit) {
          return Naive(any.extents, [&](const Indices& at) {
            if (at[1] == at[2]) return options.unitDiagonal ? unit : 2.0 + any(at);
            return (at[1] > at[2]) == options.lower ? any(at) / 8.0 : unused;
          });
        };
        const Naive x = this->template dense<T>({count, size, 3});
        const auto b = this->template matrices<T>(times(triangle(0, 1), x));
        EXPECT_TRUE(isClose(this->valueOf(linalg::solveTriangular(
                                this->device(), this->template matrices<T>(triangle(kNan, kNan)), b, options)),
                            x, kTolerance<T>));
      }
    }
  });
}

TYPED_TEST(Solvers, PinvAndLstsqMeetPenrosesConditions) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    for (const Indices& extents : {Indices{2, 9, 4}, {2, 4, 9}, {1, 6, 6}, {2, 0, 3}, {2, 3, 0}}) {
      const std::vector<Naive> kinds = this->template kinds<T>(extents);
      const Index side = std::min(extents[1], extents[2]);
      for (const auto& [kind, rank] : {std::pair(0, side), {1, side / 2}, {3, std::min<Index>(side, 1)}, {4, 0}}) {
        SCOPED_TRACE(testing::PrintToString(std::tuple(sizeof(T), extents, kind)));
        constexpr double kLoose = 20 * kTolerance<T>;
        const Naive& a = kinds[kind];
        const Naive inverse = this->valueOf(linalg::pinv(this->device(), this->template matrices<T>(a)));
        EXPECT_TRUE(isClose(times(a, times(inverse, a)), a, kLoose));
        EXPECT_TRUE(isClose(times(inverse, times(a, inverse)), inverse, kLoose));
        for (const Naive& projection : {times(a, inverse), times(inverse, a)})
          EXPECT_TRUE(matches(projection, adjoint(projection), kLoose));

        const Naive b = this->template dense<T>({extents[0], extents[1], 2});
        const auto fit = linalg::lstsq(this->device(), this->template matrices<T>(a), this->template matrices<T>(b));
        EXPECT_TRUE(isClose(this->valueOf(fit.x), times(inverse, b), kLoose));
        const Naive squares = times(a, times(inverse, b)).zip(b, [](Value p, Value q) { return std::norm(p - q); });
        EXPECT_TRUE(matches(this->valueOf(fit.residuals), squares.sum({1}).reshape({extents[0], 2}, false), kLoose));
        EXPECT_TRUE(matches(this->valueOf(fit.rank), vectorOf(std::vector(extents[0], static_cast<double>(rank)))));
      }
    }
  });
}

TYPED_TEST(Solvers, DeterminantsKeepTheirRangeOnTheWay) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    // A cycle of four rows is odd.
    const Value corner = weft::detail::Complex<T> ? Value(0, 3) : 3;
    const Row diagonal{0x1p100, 0x1p100, corner * 0x1p-100, 0x1p-100};
    const Naive a({3, 4, 4}, [&](const Indices& at) {
      return (at[1] + 1) % 4 == at[2] ? diagonal[at[1]] * (at[0] == 0 ? 1 : at[0] == 1 ? 0x1p-25 : 0) : 0;
    });
    const Naive expected({3}, [&](const Indices& at) {
      return -corner * (at[0] == 0 ? 1 : at[0] == 1 ? 0x1p-100 : 0);
    });
    EXPECT_TRUE(matches(this->valueOf(linalg::det(this->device(), this->template matrices<T>(a))), expected));
    const auto [sign, logarithm] = linalg::slogdet(this->device(), this->template matrices<T>(a));
    EXPECT_TRUE(matches(this->valueOf(sign), expected.map([](Value x) { return x == Value() ? x : x / std::abs(x); })));
    EXPECT_TRUE(
        matches(this->valueOf(logarithm), expected.map([](Value x) { return std::log(std::abs(x)); }), kTolerance<T>));
    EXPECT_TRUE(matches(this->valueOf(linalg::det(this->device(), this->template matrices<T>(identities(2, 0)))),
                        vectorOf({1, 1})));

    const Naive b = this->template regular<T>(2, 7);
    const auto det = [this](const Naive& m) {
      return this->valueOf(linalg::det(this->device(), this->template matrices<T>(m)));
    };
    EXPECT_TRUE(isClose(det(times(b, b)), det(b).map([](Value x) { return x * x; }), kTolerance<T>));
  });
}

TYPED_TEST(Solvers, ExpmScalesEachMatrixByItsOwnNeed) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    const double kSteep = 1e8;
    const Naive a({4, 2, 2}, {0, 0, 0, 0, 0, 0x1p-10, -0x1p-10, 0, 0, 50, -50, 0, 1, kSteep, 0, -1});
    const auto [c, s] = std::pair(std::cos(0x1p-10), std::sin(0x1p-10));
    const Naive expected({4, 2, 2}, {1, 0, 0, 1, c, s, -s, c, std::cos(50), std::sin(50), -std::sin(50), std::cos(50),
                                     std::exp(1), kSteep * std::sinh(1), 0, std::exp(-1)});
    EXPECT_TRUE(
        matches(this->valueOf(linalg::expm(this->device(), this->template matrices<T>(a))), expected, kTolerance<T>));

    const Naive b = this->template dense<T>({2, 9, 9});
    Naive series = identities(2, 9);
    for (int degree = 40; degree > 0; --degree) series = plus(identities(2, 9), scaled(times(b, series), 1.0 / degree));
    EXPECT_TRUE(
        isClose(this->valueOf(linalg::expm(this->device(), this->template matrices<T>(b))), series, kTolerance<T>));
    EXPECT_EQ(linalg::expm(this->device(), this->template matrices<T>(identities(2, 0))).size(), 0);
  });
}

TYPED_TEST(Solvers, TheyTakeExpressionsVectorsAndMixedTypes) {
  const auto& device = this->device();
  const auto a = this->template tensor<float, 2>({{2, 2}, {2, 0, 1, 4}});
  const auto b = this->template tensor<double, 1>(vectorOf({8, 16}));
  EXPECT_TRUE(matches(this->valueOf(linalg::solve(device, a.shuffle({1, 0}) * 2, b)), vectorOf({1, 2})));
  EXPECT_TRUE(fails("solve: the right-hand side [1] does not fit",
                    [&] { linalg::solve(device, a.shuffle({1, 0}) * 2, this->template filled<double, 1>({1}, 1)); }));
  EXPECT_TRUE(this->refuses("solve: the right-hand side holds a NaN", [&] {
    linalg::solve(device, a.shuffle({1, 0}) * 2, this->template filled<double, 1>({2}, kNan));
  }));
}

TYPED_TEST(Solvers, WithoutADeviceTheyRunWhereTheTensorIsAndErrorsReachItsReader) {
  using T = std::conditional_t<std::is_same_v<TypeParam, weft::ThreadPoolDevice>, std::complex<double>, float>;
  auto a = weft::evaluate(this->device(), this->template matrices<T>({{1, 2, 2}, {2, 0, 0, 4}}));
  EXPECT_TRUE(matches(this->valueOf(linalg::inv(a)), {{1, 2, 2}, {0.5, 0, 0, 0.25}}));
  a.setZero();
  EXPECT_TRUE(fails<weft::LinalgError>("at position [0] is singular",
                                       [&] { weft::toHost(this->device(), linalg::inv(a) * 2); }));
}

TYPED_TEST(Solvers, ARecordingSolvesWithTheValuesOfEachRun) {
  using T = std::conditional_t<std::is_same_v<TypeParam, weft::DefaultDevice>, float, double>;
  const auto& device = this->device();
  for (const auto& [count, size] : {std::pair<Index, Index>(1, 70), {6, 5}}) {
    const Naive root = this->template regular<T>(count, size);
    auto a = this->template matrices<T>(times(root, adjoint(root)));
    auto [inverse, factor, basis] = std::array{this->template matrices<T>(root), this->template matrices<T>(root),
                                               this->template matrices<T>(root)};
    const weft::Recording step = weft::record(device, [&, x = inverse, l = factor, q = basis]() mutable {
      a.device(device) *= 4;
      x.device(device) = linalg::inv(device, a);
      l.device(device) = linalg::cholesky(device, a);
      q.device(device) = linalg::qr(device, a).q;
    });
    step.run();
    step.run();
    const Naive last = scaled(times(root, adjoint(root)), 16);
    EXPECT_TRUE(matches(times(last, this->valueOf(inverse)), identities(count, size), 10 * kTolerance<T>));
    EXPECT_TRUE(isClose(times(this->valueOf(factor), adjoint(this->valueOf(factor))), last, kTolerance<T>));
    EXPECT_TRUE(matches(this->valueOf(basis), this->valueOf(linalg::qr(device, a).q), kTolerance<T>));
    if (kOnGpu) {
      EXPECT_TRUE(fails<weft::DeviceError>("svd: cuSOLVER iterates on the host",
                                           [&] { weft::record(device, [&] { linalg::svd(device, a); }); }));
    }
  }
}

}  // namespace
