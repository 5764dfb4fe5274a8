// A program for Eigen that takes all its names. The build ports a copy of it with scripts/port, and runs that.
#include <gtest/gtest.h>

#include <map>

#include "../eigen/unsupported/Eigen/CXX11/Tensor"

namespace alias = Eigen;
using namespace Eigen;

TEST(Porting, MatricesAndTensorsShareAUsingDirective) {
  const Matrix2f matrix = Matrix2f::Identity();
  const float extent = 3;
  Tensor<float, 2> tensor(2, extent);
  tensor.setConstant(matrix.sum());
  const alias::Tensor<float, 1> sums = tensor.reduce(array<int, 1>{0}, internal::SumReducer<float>());
  EXPECT_EQ(sums(2), 4);
  EXPECT_EQ(internal::traits<decltype(tensor)>::NumDimensions, 2);
  EXPECT_EQ(internal::traits<Matrix2f>::RowsAtCompileTime, 2);
  EXPECT_GE(internal::packet_traits<float>::size, 1);

  const std::map<std::ptrdiff_t, std::ptrdiff_t> place{{0, 1}, {1, 2}};
  tensor(place) = 7;
  EXPECT_EQ(tensor(1, 2), 7);
  EXPECT_EQ(tensor.reshape(DSizes<Index, 2>{{3, 2}}).dimensions()[0], 3);
}

TEST(Porting, TheModulesHelpers) {
  Tensor<float, 2> tensor(2, 3);
  const auto columns = tensor.slice(DSizes<Index, 2>(0, 1), DSizes<Index, 2>(2, 2));
  const TensorEvaluator<const decltype(columns), DefaultDevice> evaluator(columns, DefaultDevice());
  EXPECT_EQ(evaluator.dimensions()[1], 2);
  EXPECT_EQ(evaluator.data(), tensor.data() + 2);
  EXPECT_EQ((TensorRef<Tensor<float, 1>>(tensor.chip(2, 1)).data()), tensor.data() + 4);
  EXPECT_EQ((TensorRef<Tensor<float, 1>>(tensor.chip(1, 0)).data()), nullptr);

  EXPECT_EQ(choose(Cond<false>(), "first", 2), 2);
  EXPECT_EQ(divup(7, 2), 4);
  IndexList<type2index<5>, Index> list;
  list.set(1, 3);
  static_assert(internal::array_get<0>(list) == 5);
  EXPECT_EQ(internal::array_get<1>(list), 3);
}
