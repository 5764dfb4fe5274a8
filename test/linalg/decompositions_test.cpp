#include <numeric>

#include "support.h"

namespace {
using namespace test;
namespace linalg = weft::linalg;

WEFT_LINALG_SUITE(Decompositions);

testing::AssertionResult isOrthonormal(const Naive& columns, double tolerance) {
  return matches(times(adjoint(columns), columns), identities(columns.extents[0], columns.extents[2]), tolerance);
}

void expectPhasesAreFixed(const Naive& vectors, double tolerance) {
  forEachElement(with(vectors.extents, 1, std::min<Index>(vectors.extents[1], 1)), [&](const Indices& at) {
    double largest = 0;
    for (Index i = 0; i < vectors.extents[1]; ++i) largest = std::max(largest, std::abs(vectors(with(at, 1, i))));
    Index first = 0;
    while (std::abs(vectors(with(at, 1, first))) < 0.7 * largest) ++first;
    const Value element = vectors(with(at, 1, first));
    EXPECT_NEAR(element.real(), std::abs(element), tolerance);
  });
}

TYPED_TEST(Decompositions, TheBatchedQrOfAGpuIsRightOnTheHost) {
  for (const Indices& extents : {Indices{2, 30, 30}, {2, 9, 4}, {2, 4, 9}}) {
    for (const Naive& a : this->template kinds<Value>(extents)) {
      const auto [count, rows, columns] = arrayOf<3>(extents);
      const Index side = std::min(rows, columns);
      Naive packed = a.shuffle({1, 2, 0});
      Naive q({rows, side, count}, [](const Indices&) { return kNan; });
      Row factors(side * count);
      const auto forEach = [](const weft::detail::Grid& grid, const auto& body) {
        forEachElement({grid.inner, grid.length, grid.outer}, [&](const Indices& at) { body(at[0], at[1], at[2]); });
      };
      weft::detail::gpu::reflectToUpper<Value>({{packed.values.data(), rows, columns, count}, factors.data()},
                                               {q.values.data(), rows, side, count}, forEach);
      const Naive r({count, side, columns},
                    [&](const Indices& at) { return at[1] <= at[2] ? packed({at[1], at[2], at[0]}) : 0; });
      EXPECT_TRUE(isOrthonormal(q.shuffle({2, 0, 1}), 1e-14));
      EXPECT_TRUE(isClose(times(q.shuffle({2, 0, 1}), r), a, 1e-14));
    }
  }
}

TYPED_TEST(Decompositions, QrHasOrthonormalColumnsAndAPositiveDiagonal) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    for (const Indices& extents : kRectangles) {
      for (int kind = 0; const Naive& a : this->template kinds<T>(extents)) {
        SCOPED_TRACE(testing::PrintToString(std::tuple(sizeof(T), extents, kind++)));
        const auto result = linalg::qr(this->device(), this->template matrices<T>(a));
        const Naive q = this->valueOf(result.q);
        const Naive r = this->valueOf(result.r);
        ASSERT_EQ(q.extents, with(extents, 2, std::min(extents[1], extents[2])));
        EXPECT_TRUE(isClose(times(q, r), a, kTolerance<T>));
        EXPECT_TRUE(isOrthonormal(q, kTolerance<T>));
        const Naive upper(r.extents, [&](const Indices& at) {
          return at[1] < at[2] ? r(at) : at[1] == at[2] ? std::abs(r(at)) : 0;
        });
        EXPECT_TRUE(matches(r, upper));
      }
    }
  });
}

TYPED_TEST(Decompositions, SvdRebuildsMatricesOfAnyRank) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    for (const Indices& extents : kRectangles) {
      for (int kind = 0; const Naive& a : this->template kinds<T>(extents)) {
        SCOPED_TRACE(testing::PrintToString(std::tuple(sizeof(T), extents, kind++)));
        const auto result = linalg::svd(this->device(), this->template matrices<T>(a));
        const Naive u = this->valueOf(result.u);
        const Naive s = this->valueOf(result.s);
        const Naive vh = this->valueOf(result.vh);
        ASSERT_EQ(s.extents, (Indices{extents[0], std::min(extents[1], extents[2])}));
        EXPECT_TRUE(isClose(times(times(u, diagonalsOf(s)), vh), a, kTolerance<T>));
        EXPECT_TRUE(isOrthonormal(u, kTolerance<T>));
        EXPECT_TRUE(isOrthonormal(adjoint(vh), kTolerance<T>));
        forEachElement(s.extents, [&](const Indices& at) {
          EXPECT_GE(s(at).real(), at[1] + 1 < s.extents[1] ? s(with(at, 1, at[1] + 1)).real() : 0);
        });
        if (kind == 1) expectPhasesAreFixed(u, kTolerance<T>);
      }
    }
  });
}

TYPED_TEST(Decompositions, VectorsOfANullSpaceAreOrthonormal) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    for (Index size = 16; size < (kOnGpu ? 80 : 50); size += 7) {
      const Indices extents{1 + size % 2 * (kOnGpu ? size / 16 : 1), size, size};
      const Naive sparse(extents, [&](const Indices&) { return this->random.oneIn(size) ? 1 : 0; });
      const Naive blocks(extents, [&](const Indices& at) {
        return (at[1] < 9) == (at[2] < 9) ? 1 : at[1] == 30 ? 1e-20 : 0;
      });
      for (int kind = 0; const Naive& a : {plus(sparse, adjoint(sparse)), plus(blocks, adjoint(blocks)),
                                           sparse.map([](Value) { return 1; })}) {
        SCOPED_TRACE(testing::PrintToString(std::tuple(sizeof(T), extents, kind++)));
        const auto matrices = this->template matrices<T>(a);
        const auto svd = linalg::svd(this->device(), matrices);
        EXPECT_TRUE(isOrthonormal(this->valueOf(svd.u), kTolerance<T>));
        EXPECT_TRUE(isOrthonormal(this->valueOf(svd.vh), kTolerance<T>));
        EXPECT_TRUE(isOrthonormal(this->valueOf(linalg::qr(this->device(), matrices).q), kTolerance<T>));
        EXPECT_TRUE(isOrthonormal(this->valueOf(linalg::eigh(this->device(), matrices).vectors), kTolerance<T>));
      }
    }
  });
}

TYPED_TEST(Decompositions, EighReadsOnlyTheLowerTriangle) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    for (const auto& [count, size] : kSquares) {
      for (int kind = 0; const Naive& any : this->template kinds<T>({count, size, size})) {
        SCOPED_TRACE(testing::PrintToString(std::tuple(sizeof(T), count, size, kind++)));
        const Naive a = plus(any, adjoint(any));
        const Naive lower(a.extents, [&](const Indices& at) {
          return at[1] > at[2] ? a(at) : at[1] == at[2] ? a(at) + Value(0, 5) : kNan;
        });
        const auto result = linalg::eigh(this->device(), this->template matrices<T>(lower));
        const Naive values = this->valueOf(result.values);
        const Naive vectors = this->valueOf(result.vectors);
        EXPECT_TRUE(isClose(times(times(vectors, diagonalsOf(values)), adjoint(vectors)), a, kTolerance<T>));
        EXPECT_TRUE(isOrthonormal(vectors, kTolerance<T>));
        forEachElement(values.extents, [&](const Indices& at) {
          EXPECT_GE(values(at).real(), values(with(at, 1, std::max<Index>(at[1] - 1, 0))).real());
        });
        if (kind == 1) expectPhasesAreFixed(vectors, kTolerance<T>);
      }
    }
  });
}

TYPED_TEST(Decompositions, CholeskyFindsTheFactor) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    for (const auto& [count, size] : kSquares) {
      const Naive any = this->template dense<T>({count, size, size});
      const Naive factor(any.extents, [&](const Indices& at) {
        return at[1] > at[2] ? any(at) : at[1] == at[2] ? 8 + any(at).real() : 0;
      });
      const Naive a = times(factor, adjoint(factor));
      const Naive lower(a.extents, [&](const Indices& at) { return at[1] >= at[2] ? a(at) : kNan; });
      EXPECT_TRUE(isClose(this->valueOf(linalg::cholesky(this->device(), this->template matrices<T>(lower))), factor,
                          kTolerance<T>));
    }
  });
}

TYPED_TEST(Decompositions, LuPivotsMatricesOfAnyShapeAndRank) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    for (const Indices& extents : kRectangles) {
      for (int kind = 0; const Naive& a : this->template kinds<T>(extents)) {
        SCOPED_TRACE(testing::PrintToString(std::tuple(sizeof(T), extents, kind++)));
        const auto result = linalg::lu(this->device(), this->template matrices<T>(a));
        const Naive p = this->valueOf(result.p);
        const Naive l = this->valueOf(result.l);
        const Naive u = this->valueOf(result.u);
        const Naive product = times(l, u);
        EXPECT_TRUE(
            isClose({extents, [&](const Indices& at) { return product(with(at, 1, indexOf(p({at[0], at[1]})))); }}, a,
                    kTolerance<T>));
        forEachElement(l.extents, [&](const Indices& at) {
          EXPECT_TRUE(at[1] > at[2] ? std::abs(l(at)) < 1.5 : l(at) == Value(at[1] == at[2] ? 1 : 0));
        });
        forEachElement(u.extents, [&](const Indices& at) { EXPECT_TRUE(at[1] <= at[2] || u(at) == Value()); });
      }
    }
  });
}

TYPED_TEST(Decompositions, NoSquareLeavesTheRange) {
  forEachDecomposable<TypeParam>([this]<class T>() {
    const double large = std::ldexp(1.0, std::numeric_limits<weft::detail::RealOf<T>>::max_exponent * 3 / 4);
    for (const auto& [count, factor] : {std::pair(1, large), {1, 1 / large}, {3, large}, {3, 1 / large}}) {
      const Naive a = this->template regular<T>(count, 6);
      const auto expectPower = [&, scale = factor](double power, const Naive& given, const auto& function) {
        const Naive usual = this->valueOf(function(this->template matrices<T>(given)));
        const Naive extreme = this->valueOf(function(this->template matrices<T>(scaled(given, scale))));
        EXPECT_TRUE(isClose(scaled(extreme, std::pow(scale, -power)), usual, kTolerance<T>))
            << sizeof(T) << ' ' << scale;
      };
      const auto& device = this->device();
      expectPower(1, a, [&](const auto& x) { return linalg::qr(device, x).r; });
      expectPower(1, a, [&](const auto& x) { return linalg::svd(device, x).s; });
      expectPower(0, a, [&](const auto& x) { return linalg::eigh(device, x).vectors; });
      expectPower(1, a, [&](const auto& x) { return linalg::lu(device, x).u; });
      expectPower(-1, a, [&](const auto& x) { return linalg::inv(device, x); });
      expectPower(0.5, times(a, adjoint(a)), [&](const auto& x) { return linalg::cholesky(device, x); });
    }
  });
}

TYPED_TEST(Decompositions, AnErrorNamesItsMatrix) {
  using T = std::conditional_t<std::is_same_v<TypeParam, weft::DefaultDevice>, float, double>;
  const auto& device = this->device();
  const auto batchWith = [this](Value flaw) {
    return this->template tensor<T, 4>({{2, 3, 4, 4}, [flaw](const Indices& at) {
                                          return at == Indices{1, 2, 3, 3} ? flaw : at[2] == at[3] ? 1 : 0;
                                        }});
  };
  EXPECT_TRUE(this->refuses("cholesky: the matrix at position [1, 2] is not positive definite",
                            [&] { linalg::cholesky(device, batchWith(-1)); }));
  EXPECT_TRUE(
      this->refuses("inv: the matrix at position [1, 2] is singular", [&] { linalg::inv(device, batchWith(0)); }));
  EXPECT_TRUE(
      this->refuses("eigh: the matrix at position [1, 2] holds a NaN", [&] { linalg::eigh(device, batchWith(kNan)); }));
  EXPECT_TRUE(this->refuses("det: the matrix at position [1, 2] holds a NaN or an infinity",
                            [&] { linalg::det(device, batchWith(kInfinity)); }));
  const auto rounded = this->template tensor<T, 2>({{3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9}});
  EXPECT_TRUE(this->refuses("inv: the matrix is singular", [&] { linalg::inv(device, rounded); }));
  EXPECT_TRUE(fails("the last two axes of [2, 3] are not square",
                    [&] { linalg::inv(device, this->template filled<T, 2>({2, 3}, 1)); }));
  const auto huge = this->template filled<T, 2>({1, 1}, 1).broadcast({1 << 16, 1 << 15});
  EXPECT_TRUE(fails("65536 x 32768 has more than", [&] { linalg::lu(device, huge); }));
}

TYPED_TEST(Decompositions, ATensorIsSplitBetweenAnyAxes) {
  using T = std::conditional_t<std::is_same_v<TypeParam, weft::ThreadPoolDevice>, double, std::complex<double>>;
  const auto& device = this->device();
  const Naive values = this->template dense<T>({2, 3, 4, 5});
  const auto x = this->template tensor<T, 4, weft::RowMajor>(values);
  const Naive arranged = values.shuffle({3, 0, 1, 2});

  const auto [q, r] = linalg::qr(device, x, {-1, 0});
  EXPECT_TRUE(isClose(this->valueOf(q).contract(this->valueOf(r), 1), arranged, kTolerance<T>));
  const Naive all = this->valueOf(linalg::svd(device, x, {-1, 0}).s);
  const auto weightFrom = [&all](Index first) {
    return std::accumulate(all.values.begin() + first, all.values.end(), 0.0,
                           [](double sum, Value s) { return sum + std::norm(s); });
  };
  const double share = weightFrom(6) / weightFrom(0);
  for (const linalg::Truncation& truncation :
       {linalg::Truncation{.maxRank = 6}, {.cutoff = share * 1.001}, {6, share / 2}}) {
    const auto [u, s, vh, discarded] = linalg::svd(device, x, {-1, 0}, truncation);
    ASSERT_EQ(extentsOf(u), (Indices{5, 2, 6}));
    EXPECT_NEAR(this->valueOf(discarded)({}).real(), share, 1e-12);
    const Naive weighted = this->valueOf(u).zip(this->valueOf(s).reshape({1, 1, 6}, false), std::multiplies<>());
    const Naive loss =
        weighted.contract(this->valueOf(vh), 1).zip(arranged, [](Value a, Value b) { return std::norm(a - b); });
    EXPECT_NEAR(loss.sum({0, 1, 2, 3}).values[0].real(), weightFrom(6), 1e-10);

    const auto parts = linalg::svd(device, weft::asDynamic(x), std::vector{3, 0}, truncation);
    EXPECT_TRUE(matches(this->valueOf(parts.u.template as<3>()), this->valueOf(u)));
    EXPECT_TRUE(matches(this->valueOf(parts.vh.template as<3>()), this->valueOf(vh)));
  }
  EXPECT_EQ(linalg::svd(device, x, {-1, 0}, {.cutoff = 1}).s.size(), 1);
  EXPECT_TRUE(fails("svd: axis 3 of [2, 3, 4, 5] appears twice", [&] { linalg::svd(device, x, {3, -1}); }));
  EXPECT_TRUE(fails<weft::Error>("the largest rank, 0,", [&] { linalg::svd(device, x, {3, 0}, {.maxRank = 0}); }));
}

}  // namespace
