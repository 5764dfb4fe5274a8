// What real programs write beyond Eigen's manual. Both libraries are included, as they are halfway through a port.
#define EIGEN_USE_THREADS
#include <unsupported/Eigen/CXX11/Tensor>

#include "test/support/devices.h"

namespace tx = weft;

namespace {

struct CountsPackets {
  float operator()(float x) const { return x + x; }
  template <class Packet>
  Packet packetOp(const Packet& x) const {
    ++*packets;
    return Eigen::internal::padd(x, x);
  }
  int* const packets;
};

}  // namespace

template <>
struct Eigen::internal::functor_traits<CountsPackets> {
  enum { Cost = 1, PacketAccess = true };
};

namespace {

template <class Derived>
float totalOf(const tx::TensorBase<Derived, tx::ReadOnlyAccessors>& tensor) {
  static_assert(std::is_base_of_v<tx::TensorBase<Derived, tx::ReadOnlyAccessors>, Derived>);
  using Traits = tx::internal::traits<Derived>;
  const tx::Tensor<std::remove_const_t<typename Traits::Scalar>, Traits::NumDimensions, Traits::Layout,
                   typename Traits::Index>
      copy = tensor;
  const tx::Tensor<float, 0, Traits::Layout> total = tensor.sum() + copy.sum();
  return total() / 2;
}

template <class Derived>
void doubleInPlace(tx::TensorBase<Derived, tx::WriteAccessors>& tensor) {
  tensor += tensor;
}

TEST(Clients, MapsWithIntIndicesAndConstElements) {
  alignas(64) std::array<float, 6> data{1, 2, 3, 4, 5, 6};
  using Map = tx::TensorMap<tx::Tensor<const float, 2, tx::RowMajor, int>, tx::Aligned>;
  static_assert(Map::NumIndices == 2 && Map::NumDimensions == 2 && Map::Layout == tx::RowMajor &&
                Map::Dimensions::count == 2);
  const Map matrix(data.data(), tx::array<int, 2>{2, 3});
  static_assert(std::is_same_v<decltype(matrix.argmax(0))::Scalar, int>);
  EXPECT_EQ(*matrix.dimensions().begin(), 2);
  EXPECT_EQ(matrix.dimensions().TotalSize(), 6);
  EXPECT_EQ(totalOf(matrix), 21);
  EXPECT_EQ(totalOf(matrix.sum(tx::array<int, 1>{1}) * 2.F), 42);

  tx::TensorMap<tx::TensorFixedSize<float, tx::Sizes<>, tx::RowMajor, int>, tx::Aligned> scalar(data.data());
  scalar.device(tx::DefaultDevice()) = matrix.maximum();
  doubleInPlace(scalar);
  EXPECT_EQ(scalar(), 12);
}

TEST(Clients, ListsOfEveryKindServeAsAxes) {
  tx::Tensor<float, 1> v(3);
  v.setValues({1, 2, 3});
  tx::IndexList<int, tx::type2index<1>> column;
  column.set(0, 3);
  EXPECT_TRUE(test::fails("entry 1 is fixed by its type", [&] { column.set(1, 2); }));
  const tx::Tensor<float, 2> m = v.reshape(column).broadcast(Eigen::array<int, 2>{{1, 2}});
  EXPECT_EQ(totalOf(m.sum(tx::IndexList<tx::type2index<0>>())), 12);
  EXPECT_EQ(totalOf(m.reshape(tx::Sizes<6>()).reshape(Eigen::DSizes<Eigen::Index, 2>(1, 6))), 12);
  EXPECT_EQ(totalOf(m.contract(v, tx::IndexPairList<tx::type2indexpair<0, 0>>())), 28);
  EXPECT_EQ(totalOf(m.contract(v, Eigen::array<Eigen::IndexPair<int>, 1>{{{0, 0}}})), 28);
  EXPECT_EQ(m.shuffle(std::vector<int>{1, 0}).dimension(0), 2);
  EXPECT_TRUE(tx::dimensions_match(m.dimensions(), tx::Sizes<3, 2>()));
}

TEST(Clients, BothLibrariesShareMemory) {
  Eigen::Tensor<float, 2> theirs(2, 3);
  theirs.setConstant(2);
  tx::TensorMap<tx::Tensor<float, 2>> ours(theirs.data(), theirs.dimensions());
  ours = ours * ours;
  const Eigen::Tensor<float, 0> total = (theirs + theirs).sum();
  EXPECT_EQ(total(), 48);
}

TEST(Clients, AFunctorsPacketOpIsUsed) {
  tx::Tensor<float, 1> v(67);
  int packets = 0;
  EXPECT_EQ(totalOf(tx::evaluate(v.setConstant(1).unaryExpr(CountsPackets{&packets}))), 134);
  constexpr int kLanes = weft::detail::kPacketSize<float>;
  EXPECT_EQ(packets, kLanes > 1 ? 67 / kLanes + 1 : 0) << "the tail takes a packet too";
}

/// Eigen's whole protocol, whose packet members weft leaves alone.
struct LargestMagnitude {
  float initialize() const { return 0; }
  void reduce(float value, float* total) const { *total = std::max(*total, std::abs(value)); }
  float finalize(float total) const { return total; }
  template <class Packet>
  Packet initializePacket() const {
    return Eigen::internal::pset1<Packet>(0);
  }
  template <class Packet>
  void reducePacket(const Packet& values, Packet* totals) const {
    *totals = Eigen::internal::pmax(*totals, Eigen::internal::pabs(values));
  }
};

float negate(float x) { return -x; }

TEST(Clients, ReducersAndFunctors) {
  tx::Tensor<float, 1> v(3);
  v.setValues({1, -5, 2});
  const tx::array<int, 1> axis{0};
  EXPECT_EQ(v.reduce(axis, LargestMagnitude()).item(), 5);
  EXPECT_EQ(v.reduce(axis, tx::internal::MaxReducer<float, tx::PropagateNaN>()).item(), 2);
  EXPECT_EQ(v.reduce(axis, tx::internal::ProdReducer<float>()).item(), -10);
  EXPECT_FLOAT_EQ(v.reduce(axis, tx::internal::MeanReducer<float>()).item(), -2.F / 3);
  EXPECT_EQ(v.index_pairs().reduce(axis, tx::internal::ArgMinPairReducer<tx::Pair<tx::Index, float>>()).item().first,
            1);
  EXPECT_EQ(totalOf(v.unaryExpr(negate).binaryExpr(v, tx::internal::scalar_max_op<float, float>())), 8);
}

TEST(Clients, AGeneratorWithStateIsCalledOncePerElementInOrder) {
  tx::Tensor<int, 2> m(300, 400);
  m.device(test::deviceOf<tx::ThreadPoolDevice>()) = m.nullaryExpr([next = 0]() mutable { return next++; });
  for (int i = 0; i < m.size(); ++i) ASSERT_EQ(m(i), i);
}

TEST(Clients, RandomComplexNumbersHaveTwoParts) {
  tx::Tensor<std::complex<float>, 1> z(20000);
  z.setRandom<tx::internal::NormalRandomGenerator<std::complex<float>>>();
  EXPECT_NEAR(z.imag().square().mean().item(), 1, 0.1);
  EXPECT_NEAR((z.real() * z.imag()).mean().item(), 0, 0.1);
  z.setRandom();
  EXPECT_NEAR(z.imag().mean().item(), 0.5, 0.05);
}

struct Twice {
  tx::DSizes<tx::Index, 1> dimensions(const tx::Tensor<float, 1>& input) const {
    return tx::DSizes<tx::Index, 1>(2 * input.size());
  }
  template <class Output, class Device>
  void eval(const tx::Tensor<float, 1>& input, Output& output, const Device& device) const {
    output.device(device) = input.concatenate(input, 0);
  }
};

TEST(Clients, CustomOperationsAndAssignmentsToTemporaries) {
  const auto& device = test::deviceOf<tx::ThreadPoolDevice>();
  tx::Tensor<float, 1> v(2);
  v.setValues({1, 2});
  v = v.customOp(Twice());
  tx::Tensor<float, 3> out(4, 2, 2);
  out.device(device) = out.constant(1);
  out.chip<2>(1).chip<1>(0).device(device) += v;
  tx::TensorMap<tx::Tensor<float, 1>>(out.data(), 4).device(device) -= v.customOp(Twice()).slice({1}, {4});
  EXPECT_EQ(out(3, 0, 1), 3);
  EXPECT_EQ(out(0, 0, 0), -1);
  EXPECT_EQ(totalOf(out), 16);
}

}  // namespace
