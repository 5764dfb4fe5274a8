// An expression is a value: what is used twice is computed once, and has the same bits both times.
#include "test/records/record.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Identity);

/// Gives back its argument, and counts the calls.
struct Counted {
  EIGEN_DEVICE_FUNC float operator()(float value) const { return CountingGenerator<float>{&value, calls}(0); }
  int* calls;
};

/// The next number of a congruential sequence, whatever the index.
struct Congruential {
  EIGEN_DEVICE_FUNC double operator()(Index) const {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return static_cast<double>(state >> 11);
  }
  mutable std::uint64_t state = 1;
};

template <class Test>
class Counter {
 public:
  Counter(Test& test, const Naive& values)
      : test_(test), values_(test.template tensor<float, 2>(values)), calls_(test.template filled<int, 1>({1}, 0)) {}

  auto operand() const { return values_.unaryExpr(Counted{calls_.data()}); }

  template <class Expression>
  Index callsFor(const Expression& expression) {
    calls_.device(test_.device()) = calls_.constant(0);
    test_.valueOf(expression);
    return indexOf(test_.valueOf(calls_).values[0]);
  }

 private:
  Test& test_;
  weft::TensorMap<weft::Tensor<float, 2>> values_;
  weft::TensorMap<weft::Tensor<int, 1>> calls_;
};

template <class Test, class Expression>
Index kernelsFor(Test& test, const Expression& expression) {
  auto out = test.template filled<float, Expression::NumDimensions>(extentsOf(expression), 0);
  return std::ssize(weft::explain(test.device(), out, expression).kernels);
}

TYPED_TEST(Identity, SoftmaxComputesEveryKindOfNodeOnce) {
  const Naive values = fractions(this->random, {8, 6});
  Counter counter(*this, values);
  const auto x = this->template tensor<float, 2>(values);
  const auto ids = this->template tensor<int, 1>(vectorOf({5, 0, 3}));
  const auto check = [&](const char* kind, const auto& inner) {
    SCOPED_TRACE(kind);
    const auto stored = this->template tensor<float, 2>(this->valueOf(inner(x)));
    EXPECT_TRUE(matches(this->valueOf(weft::softmax(inner(x), 0)), this->valueOf(weft::softmax(stored, 0)), 1e-6));
    EXPECT_LE(kernelsFor(*this, weft::softmax(inner(x), 0)),
              kernelsFor(*this, inner(x)) + kernelsFor(*this, weft::softmax(stored, 0)));
    EXPECT_EQ(counter.callsFor(weft::softmax(inner(counter.operand()), 0)), 48);
  };
  check("map", [](const auto& in) { return in * 2; });
  check("view", [](const auto& in) { return in.broadcast({2, 1}); });
  check("eval", [](const auto& in) { return in.eval(); });
  check("reduce", [](const auto& in) { return in.sum({1}, weft::keepDims); });
  check("scan", [](const auto& in) { return in.cumsum(0); });
  check("pad", [](const auto& in) { return in.pad({{1, 2}, {0, 0}}); });
  check("roll", [](const auto& in) { return in.roll({1, 2}); });
  check("concatenate", [](const auto& in) { return in.concatenate(in, 0); });
  check("join", [](const auto& in) { return weft::concatenate(std::vector{in, in, in}, 0); });
  check("contract", [&](const auto& in) { return in.contract(x, {{1, 1}}); });
  check("einsum", [](const auto& in) { return weft::einsum<"ij,kj->ik">(in, in); });
  check("convolve", [&](const auto& in) { return in.convolve(x.chip(0, 0).slice({0}, {2}), {1}); });
  check("fft", [](const auto& in) { return in.template fft<weft::RealPart, weft::FFT_FORWARD>({0}); });
  check("customOp", [](const auto& in) { return in.customOp(Negated{}); });
  check("operation", [&](const auto& in) { return weft::gather(in, ids); });
  check("either", [](const auto& in) { return weft::norm(in, {1}, weft::keepDims, {.order = 1}); });
  check("named", [](const auto& in) { return weft::layerNorm(in, 0); });
}

TYPED_TEST(Identity, NestedLayersCostWhatTheyDoInTurn) {
  const auto x = this->template tensor<float, 2>(fractions(this->random, {64, 8}));
  const auto layer = [](const auto& in) { return weft::layerNorm(in, 0); };
  const auto nested = layer(layer(layer(layer(x))));
  EXPECT_EQ(sizeof(nested), sizeof(layer(layer(x))));
  EXPECT_TRUE(matches(this->valueOf(nested), this->valueOf(layer(x)), 1e-4));
  auto out = x;
  EXPECT_EQ(weft::explain(this->device(), out, nested).flops, 4 * weft::explain(this->device(), out, layer(x)).flops);
  const AsIfLarge planned;
  EXPECT_EQ(kernelsFor(*this, nested), 4 * kernelsFor(*this, layer(x)));
}

TYPED_TEST(Identity, AFunctorIsCalledOnceForEachElement) {
  Counter counter(*this, fractions(this->random, {8, 6}));
  const auto counted = counter.operand();
  EXPECT_EQ(counter.callsFor(counted - counted), 48);
  EXPECT_EQ(counter.callsFor(counted / counted.sum()), 48);
  EXPECT_EQ(counter.callsFor(counted.broadcast({3, 1})), 48);
  EXPECT_EQ(counter.callsFor(weft::concatenate(std::vector{counted.broadcast({3, 1})}, 0)), 48);
  EXPECT_EQ(counter.callsFor(counter.operand() - counter.operand()), 96);
  EXPECT_EQ(kernelsFor(*this, counter.operand() - counter.operand()), 1);
}

TYPED_TEST(Identity, AProductThatIsUsedTwiceRunsOnce) {
  auto x = this->template tensor<float, 2>(fractions(this->random, {40, 40}));
  const auto product = x.contract(x, {{1, 0}});
  const auto joined = product.concatenate(product, 0).slice({20, 0}, {40, 40});
  const Index twice = 2 * weft::explain(this->device(), x, product).flops;
  EXPECT_LT(weft::explain(this->device(), x, product.tanh() + product.sum()).flops, twice);
  EXPECT_LT(weft::explain(this->device(), x, joined).flops, twice);
  const AsIfLarge planned;
  EXPECT_EQ(countKernels(weft::explain(this->device(), x, product.tanh() + product.sum()), "contraction"), 1);
  EXPECT_EQ(countKernels(weft::explain(this->device(), x, joined), "contraction"), 1);
}

TYPED_TEST(Identity, AValueIsTheSameInAPacketATailAndAReduction) {
  const auto x =
      this->template filled<float, 2>({19, 1000}, 0).random(weft::internal::UniformRandomGenerator<float>(1));
  const auto stored = this->template tensor<float, 2>(this->valueOf(x));
  const auto powers = stored.exp();
  EXPECT_EQ(this->valueOf((powers == powers.maximum({0}, weft::keepDims)).any({0}).all()).values[0], 1.0);
  const auto scaled = stored * 1e30F;
  EXPECT_EQ(this->valueOf((scaled - scaled.maximum({0}, weft::keepDims)).maximum({0}).abs().maximum()).values[0], 0.0);
  EXPECT_EQ(this->valueOf((scaled - scaled).abs().maximum()).values[0], 0.0);
}

TYPED_TEST(Identity, AGeneratorWithStateGoesOnOrIsRefused) {
  const auto x = this->template filled<double, 2>({100, 1000}, 0);
  if constexpr (kOnGpu) {
    EXPECT_TRUE(fails<weft::Error>("changed its own state", [&] { this->valueOf(x.random(Congruential())); }));
  } else {
    const Congruential sequence;
    const Row values = this->valueOf(x.random(Congruential())).values;
    EXPECT_TRUE(std::all_of(values.begin(), values.end(), [&](Value value) { return value == sequence(0); }));
  }
}

TYPED_TEST(Identity, DropoutIsIndependentOfDataWithItsSeed) {
  const auto x = this->template filled<float, 1>({10000}, 0).random(weft::internal::UniformRandomGenerator<float>(42));
  const auto isDropped = weft::dropout(x, 0.5, {.seed = 42}) == 0;
  EXPECT_NEAR(this->valueOf((isDropped == (x < 0.5F)).mean()).values[0].real(), 0.5, 0.03);
}

}  // namespace
}  // namespace test
