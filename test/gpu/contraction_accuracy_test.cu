// Floats are multiplied in pieces. In each element, the error over the sum of |a||b| must be within twice SGEMM's
// worst.
#include <cublas_v2.h>

#include <map>
#include <numbers>

#include "test/support/devices.h"

namespace test {
namespace {

class FloatAccuracy : public DeviceTest<weft::GpuDevice> {
 protected:
  using Matrix = weft::GpuTensor<float, 2>;
  using Make = std::function<Matrix(Index rows, Index columns, bool isLeft)>;

  Matrix uniform(Index rows, Index columns) {
    Matrix values(device(), rows, columns);
    values = values.random(weft::internal::UniformRandomGenerator<float>(++seed_));
    return values;
  }
  Matrix normal(Index rows, Index columns) {
    Matrix values(device(), rows, columns);
    values = values.random(weft::internal::NormalRandomGenerator<float>(++seed_));
    return values;
  }

  /// Shapes for each kernel: small, narrow, unaligned, packed, and so large that halves are tried.
  void checkShapes(const Make& make) {
    for (const auto [m, n, k] : {std::array<Index, 3>{128, 128, 256},
                                 {4096, 24, 384},
                                 {3000, 3000, 24},
                                 {201, 77, 515},
                                 {1024, 1024, 1024},
                                 {2600, 2500, 1200}}) {
      const Matrix a = make(m, k, true);
      const Matrix b = make(k, n, false);
      Matrix ours(device(), m, n);
      ours = a.contract(b, {{1, 0}});
      const auto [error, misplaced] = errorOf(ours, a, b);
      EXPECT_LE(error, 2 * errorOf(sgemm(a, b), a, b).first) << m << " x " << n << " x " << k;
      EXPECT_EQ(misplaced, 0) << m << " x " << n << " x " << k;
    }
  }

 private:
  static Matrix sgemm(const Matrix& a, const Matrix& b) {
    Matrix out(device(), a.dimension(0), b.dimension(1));
    const float one = 1;
    const float zero = 0;
    cublasHandle_t handle = nullptr;
    EXPECT_EQ(cublasCreate(&handle), CUBLAS_STATUS_SUCCESS);
    cublasSetStream(handle, device().stream());
    EXPECT_EQ(cublasSgemm_64(handle, CUBLAS_OP_N, CUBLAS_OP_N, a.dimension(0), b.dimension(1), a.dimension(1), &one,
                             a.data(), a.dimension(0), b.data(), b.dimension(0), &zero, out.data(), a.dimension(0)),
              CUBLAS_STATUS_SUCCESS);
    device().synchronize();
    cublasDestroy(handle);
    return out;
  }

  /// The worst error of a finite result, and the number of results that differ in being Inf or NaN.
  static std::pair<double, int> errorOf(const Matrix& actual, const Matrix& a, const Matrix& b) {
    const auto wide = [](const auto& values) {
      return weft::GpuTensor<double, 2>(device(), values.template cast<double>());
    };
    const auto times = [&](const auto& x, const auto& y) { return wide(wide(x).contract(wide(y), {{1, 0}})); };
    const auto exact = times(a, b);
    const auto sizes = times(a.abs(), b.abs());
    const auto ours = wide(actual);
    const auto errors = (exact.isfinite() && sizes > 0.0).select((ours - exact).abs() / sizes, exact.constant(0));
    const auto agrees = exact.isfinite().select(ours.isfinite(), ours == exact || (ours.isnan() && exact.isnan()));
    return {errors.maximum().item(), (!agrees).cast<int>().sum().item()};
  }

  std::uint64_t seed_ = 0;
};

TEST_F(FloatAccuracy, OfNormalData) {
  checkShapes([&](Index rows, Index columns, bool) { return normal(rows, columns); });
}

TEST_F(FloatAccuracy, OfOneSignedData) {
  checkShapes([&](Index rows, Index columns, bool) { return uniform(rows, columns); });
}

TEST_F(FloatAccuracy, OfSpreadExponents) {
  for (const float binades : {10.F, 40.F, 200.F}) {
    SCOPED_TRACE(binades);
    checkShapes([&](Index rows, Index columns, bool) {
      return Matrix(device(), normal(rows, columns) *
                                  ((0.25F - uniform(rows, columns)) * (binades * std::numbers::ln2_v<float>)).exp());
    });
  }
}

TEST_F(FloatAccuracy, OfLargeValuesThatOnlyMeetSmallOnes) {
  for (const float binades : {10.F, 40.F, 200.F}) {
    SCOPED_TRACE(binades);
    std::map<Index, Matrix> spreads;
    checkShapes([&](Index rows, Index columns, bool isLeft) {
      const Index k = isLeft ? columns : rows;
      const Matrix& spread = spreads.try_emplace(k, uniform(k, 1)).first->second;
      const Matrix scales(device(),
                          ((spread - 0.5F) * ((isLeft ? 1 : -1) * binades * std::numbers::ln2_v<float>)).exp());
      return Matrix(device(),
                    normal(rows, columns) * scales.reshape(std::array<Index, 2>{isLeft ? 1 : k, isLeft ? k : 1})
                                                .broadcast({isLeft ? rows : 1, isLeft ? 1 : columns}));
    });
  }
}

TEST_F(FloatAccuracy, OfRowsOfEverySize) {
  checkShapes([&](Index rows, Index columns, bool isLeft) {
    return Matrix(device(), normal(rows, columns) * (80.F * uniform(isLeft ? rows : 1, isLeft ? 1 : columns) - 40.F)
                                                        .exp()
                                                        .broadcast({isLeft ? 1 : rows, isLeft ? columns : 1}));
  });
}

TEST_F(FloatAccuracy, OfSubnormalsBesideHugeValues) {
  for (const bool leftIsTiny : {true, false}) {
    for (const float huge : {0x1p100F, 0x1p124F}) {
      checkShapes([&](Index rows, Index columns, bool isLeft) {
        return Matrix(device(), normal(rows, columns) * (isLeft == leftIsTiny ? 0x1p-135F : huge));
      });
    }
  }
}

TEST_F(FloatAccuracy, BesideInfinitiesAndNans) {
  checkShapes([&](Index rows, Index columns, bool) {
    const Matrix values = normal(rows, columns);
    const Matrix lots = uniform(rows, columns);
    const Matrix special(device(),
                         (lots < 1e-4F).select(values.constant(kNan), values * static_cast<float>(kInfinity)));
    return Matrix(device(), (lots < 4e-4F).select(special, values));
  });
}

}  // namespace
}  // namespace test
