// Other libraries' memory as tensors, and the reverse.
#include "test/support/devices.h"

namespace {
using namespace test;

TEST(EigenMatrices, MatricesArraysAndMapsShareTheirElements) {
  Eigen::MatrixXf matrix = Eigen::MatrixXf::Zero(3, 4);
  auto tensor = weft::asTensor(matrix);
  static_assert(std::is_same_v<decltype(tensor), weft::TensorMap<weft::Tensor<float, 2>>>);
  tensor(2, 1) = 5;
  EXPECT_EQ(matrix(2, 1), 5);
  EXPECT_EQ(extentsOf(tensor), (Indices{3, 4}));

  const Eigen::Array<int, 2, 3, Eigen::RowMajor> rows{{1, 2, 3}, {4, 5, 6}};
  static_assert(std::is_same_v<decltype(weft::asTensor(rows).data()), const int*>);
  EXPECT_EQ(weft::asTensor(rows)(1, 0), 4);
  EXPECT_EQ(weft::asTensor(Eigen::Map<const Eigen::MatrixXi>(rows.data(), 3, 2))(1, 0), 2);
  EXPECT_EQ(weft::asTensor(Eigen::Map<const Eigen::MatrixXi, 0, Eigen::OuterStride<3>>(rows.data(), 2, 2))(1, 1), 5);
  EXPECT_EQ(weft::asTensor(Eigen::Map<const Eigen::VectorXi, 0, Eigen::InnerStride<2>>(rows.data(), 3))(2), 5);
}

TEST(EigenMatrices, BlocksKeepTheirStrides) {
  Eigen::MatrixXf matrix(4, 5);
  for (Index i = 0; i < matrix.size(); ++i) matrix(i) = static_cast<float>(i);
  EXPECT_EQ(weft::asTensor(matrix.row(1))(3), matrix(1, 3));
  EXPECT_EQ(weft::asTensor(matrix.col(2).tail(3))(1), matrix(2, 2));
  EXPECT_EQ(weft::asTensor(matrix.diagonal())(2), matrix(2, 2));
  EXPECT_EQ(weft::asTensor(matrix.transpose())(4, 1), matrix(1, 4));
  EXPECT_EQ(weft::asTensor(Eigen::Ref<Eigen::MatrixXf>(matrix.bottomRows(2)))(1, 4), matrix(3, 4));

  Eigen::MatrixXf expected = matrix;
  expected.block(1, 1, 2, 3) = matrix.block(0, 0, 3, 2).transpose();
  weft::asTensor(matrix.block(1, 1, 2, 3)) = weft::asTensor(matrix.block(0, 0, 3, 2).transpose());
  EXPECT_TRUE(matrix == expected);
}

TEST(EigenMatrices, TensorsBecomeMatrices) {
  weft::Tensor<float, 2, weft::RowMajor> tensor(2, 3);
  tensor.setValues({{1, 2, 3}, {4, 5, 6}});
  weft::asMatrix(tensor)(1, 0) = 7;
  EXPECT_EQ(tensor(1, 0), 7);
  EXPECT_EQ(weft::asMatrix(std::as_const(tensor), 3, 2)(1, 0), 3);
  EXPECT_EQ(weft::asMatrix(weft::StridedMap<float, 1>(tensor.data() + 5, 3, -2))(2), 2);
  EXPECT_EQ(weft::asMatrix(weft::StridedMap<float, 2>(tensor.data(), {2, 2}, {3, 2}))(1, 0), 7);
  EXPECT_EQ(weft::asMatrix(weft::StridedMap<float, 2, weft::RowMajor>(tensor.data(), {2, 2}, {3, 2}))(0, 1), 3);
  EXPECT_TRUE(fails("[4, 2] does not hold the elements of [2, 3]", [&] { weft::asMatrix(tensor, 4, 2); }));
}

TEST(Ranges, ShareTheirElements) {
  std::vector<int> values{1, 2, 3, 4, 5, 6};
  weft::asTensor(values)(0) = 9;
  EXPECT_EQ(values[0], 9);
  EXPECT_EQ(weft::asTensor(values, 2, 3)(1, 0), 2);
  EXPECT_EQ(weft::asTensor<weft::RowMajor>(std::span<const int>(values), 2, 3)(1, 0), 4);
  EXPECT_EQ(weft::asTensor(std::span(values).first(0)).size(), 0);
  EXPECT_TRUE(fails("[2, 2] has 4 elements, but the range has 6", [&] { weft::asTensor(values, 2, 2); }));
  EXPECT_TRUE(fails("negative", [&] { weft::asTensor(values, -2, -3); }));
}

struct PaddedSpan {
  using reference = const int&;
  static constexpr std::size_t rank() { return 2; }
  const int* const& data_handle() const { return first; }
  static std::size_t extent(std::size_t) { return 2; }
  static std::size_t stride(std::size_t axis) { return axis == 0 ? 3 : 1; }
  bool is_strided() const { return hasStrides; }

  const int* first;
  bool hasStrides;
};

TEST(Ranges, AnMdspanKeepsItsStrides) {
  const std::array values{1, 2, 3, 4, 5, 6};
  EXPECT_EQ(weft::asTensor(PaddedSpan{values.data(), true})(1, 1), 5);
  EXPECT_TRUE(fails("no strides", [&] { weft::asTensor(PaddedSpan{values.data(), false}); }));
}

}  // namespace
