// A program for Eigen. The build ports a copy of it with scripts/port, and runs that.
#include <gtest/gtest.h>

#include <Eigen/Core>
#include <unsupported/Eigen/CXX11/Tensor>

TEST(Porting, TheRenameIsAllItTakes) {
  Eigen::Matrix2f matrix;
  matrix << 1, 2, 3, 4;
  Eigen::TensorMap<Eigen::Tensor<float, 2, Eigen::ColMajor>> map(matrix.data(), 2, 2);
  static_assert(Eigen::internal::traits<decltype(map)>::NumDimensions == 2);
  const Eigen::array<Eigen::IndexPair<int>, 1> pairs{Eigen::IndexPair<int>(1, 0)};
  const Eigen::Tensor<float, 2> square = map.contract(map, pairs);
  Eigen::Tensor<float, 1> largest(2);
  largest.device(Eigen::DefaultDevice()) =
      square.reduce(Eigen::IndexList<Eigen::type2index<0>>(), Eigen::internal::MaxReducer<float>());
  EXPECT_NE(std::string(typeid(largest).name()).find("weft"), std::string::npos);
  EXPECT_EQ(largest(1), (matrix * matrix).maxCoeff());
}
