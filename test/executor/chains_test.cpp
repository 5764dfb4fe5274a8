// Random chains of operations against the naive interpreter. A chain's steps are drawn at compile time, as they are its
// type, and their arguments at run time.
#include "test/support/devices.h"

namespace test {
namespace {

WEFT_DEVICE_SUITE(Chains);

// Those before kBroadcast can be written to.
enum Step {
  kShuffle,
  kReshape,
  kSlice,
  kChip,
  kRoll,
  kBroadcast,
  kPad,
  kConcatenate,
  kSubtract,
  kSum,
  kCentre,
  kCumsum,
  kEval,
  kSteps
};

constexpr Step stepOf(std::uint64_t seed, int choices) {
  const std::uint64_t bits = weft::detail::scramble(seed + 1);
  return static_cast<Step>(bits % 3 == 0 ? (bits >> 8) % kChip : (bits >> 8) % choices);
}

template <class Test>
class Chain {
 public:
  explicit Chain(Test& test) : test_(test), random_(test.random) {}

  template <std::uint64_t Seed, int Length, int Choices, class X>
  auto grow(X x, Naive& value) {
    if constexpr (Length == 0) {
      return x;
    } else {
      return grow<Seed + 1, Length - 1, Choices>(apply<stepOf(Seed, Choices)>(x, value), value);
    }
  }

  /// Three extents with this product.
  Indices factors(Index size) {
    Indices extents(3, 1);
    for (Index prime = 2; size > 1; ++prime) {
      for (; size % prime == 0; size /= prime) extents[random_.between(0, 2)] *= prime;
    }
    if (size == 0) extents[random_.between(0, 2)] = 0;
    return extents;
  }

 private:
  Indices three(Index lowest, Index highest) {
    return {random_.between(lowest, highest), random_.between(lowest, highest), random_.between(lowest, highest)};
  }

  template <Step S, class X>
  auto apply(X x, Naive& value) {
    const Indices in = value.extents;
    const Index axis = random_.between(0, 2);
    if constexpr (S == kShuffle) {
      const Indices order = random_.permutation(3);
      value = value.shuffle(order);
      return x.shuffle(arrayOf<3>(order));
    } else if constexpr (S == kReshape) {
      value = value.reshape(factors(sizeOf(in)), X::Layout == weft::RowMajor);
      return x.reshape(arrayOf<3>(value.extents));
    } else if constexpr (S == kSlice) {
      return slice(x, value);
    } else if constexpr (S == kChip) {
      Indices starts(3);
      Indices counts = in;
      starts[axis] = random_.between(0, in[axis] - 1);
      counts[axis] = 1;
      value = value.pick(starts, counts, {1, 1, 1});
      return x.chip(starts[axis], axis).reshape(arrayOf<3>(counts));
    } else if constexpr (S == kRoll) {
      const Indices shifts = three(-7, 7);
      value = value.wrap(in, shifts);
      return x.roll(arrayOf<3>(shifts));
    } else if constexpr (S == kBroadcast) {
      const Indices copies = three(1, 3);
      value = value.wrap({in[0] * copies[0], in[1] * copies[1], in[2] * copies[2]}, {0, 0, 0});
      return x.broadcast(arrayOf<3>(copies));
    } else if constexpr (S == kPad) {
      const Indices before = three(0, 2);
      const Indices after = three(0, 1);
      value = value.pad(before, after, 4);
      return x.pad({{before[0], after[0]}, {before[1], after[1]}, {before[2], after[2]}}, 4);
    } else if constexpr (S == kConcatenate) {
      Indices extents = in;
      extents[axis] = random_.between(0, 3);
      const Naive other = random_.integers(extents);
      value = value.concatenate(other, axis);
      return x.concatenate(test_.template tensor<float, 3>(other), axis);
    } else if constexpr (S == kSubtract) {
      // A reshaped transpose splits axes in its own way.
      const Naive other = random_.integers(factors(sizeOf(in)));
      value = value.zip(other.shuffle({2, 0, 1}).reshape(in, false), std::minus());
      return x - test_.template tensor<float, 3>(other).shuffle({2, 0, 1}).reshape(arrayOf<3>(in));
    } else if constexpr (S == kSum) {
      value = value.sum({axis});
      return x.sum({axis}).reshape(arrayOf<3>(value.extents));
    } else if constexpr (S == kCentre) {
      value = value.zip(value.sum({axis}), std::minus());
      return x - x.sum({axis}, weft::keepDims);
    } else if constexpr (S == kCumsum) {
      value = value.scan(axis, 0, std::plus(), false);
      return x.cumsum(axis);
    } else {
      return x.eval();
    }
  }

  template <class X>
  auto slice(X x, Naive& value) {
    Indices starts(3);
    Indices stops(3);
    Indices steps(3);
    Indices counts(3);
    for (int axis = 0; axis < 3; ++axis) {
      const Index extent = value.extents[axis];
      const Index step = random_.oneIn(4) ? 2 : 1;
      const Index first = random_.oneIn(2) ? 0 : random_.between(0, extent - 1);
      const Index most = (extent - 1 - first) / step + 1;
      const bool isBackwards = random_.oneIn(3);
      counts[axis] = random_.oneIn(2) ? most : random_.between(1, most);
      starts[axis] = isBackwards ? extent - 1 - first : first;
      steps[axis] = isBackwards ? -step : step;
      stops[axis] = starts[axis] + counts[axis] * steps[axis];
    }
    value = value.pick(starts, counts, steps);
    return x.stridedSlice(arrayOf<3>(starts), arrayOf<3>(stops), arrayOf<3>(steps));
  }

  Test& test_;
  Random& random_;
};

Indices smallExtents(Random& random) { return {random.between(1, 6), random.between(1, 6), random.between(1, 6)}; }

template <std::uint64_t Seed, class Test>
void checkReading(Test& test) {
  constexpr int kLayout = Seed % 3 == 0 ? weft::RowMajor : weft::ColMajor;
  constexpr Index kStart = 64;
  for (int trial = 0; trial < 60; ++trial) {
    Naive value = test.random.integers(smallExtents(test.random));
    const Naive input = value;
    const Random before = test.random;
    Chain(test).template grow<Seed * 100, 4, kSteps>(test.template tensor<float, 3, kLayout>(input), value);

    // Now that the result's size is known, the chain is built again in memory that the destination may share.
    auto memory = test.template filled<float, 1>({2 * kStart + sizeOf(input.extents) + sizeOf(value.extents)}, 0);
    weft::TensorMap<weft::Tensor<float, 3, kLayout>> x(memory.data() + kStart, arrayOf<3>(input.extents));
    x.device(test.device()) = test.template tensor<float, 3, kLayout>(input);
    test.random = before;
    value = input;
    const auto chain = Chain(test).template grow<Seed * 100, 4, kSteps>(x, value);
    const Index shift = trial % 3 == 0 ? sizeOf(input.extents) : trial % 3 == 1 ? 0 : test.random.between(-9, 9);
    weft::TensorMap<weft::Tensor<float, 3, kLayout>> out(x.data() + shift, arrayOf<3>(value.extents));
    out.device(test.device()) = chain;
    ASSERT_TRUE(matches(test.valueOf(out), value, 1e-6)) << "chain " << Seed << ", trial " << trial;
  }
}

template <std::uint64_t Seed, class Test>
void checkWriting(Test& test) {
  constexpr int kLayout = Seed % 2 == 0 ? weft::RowMajor : weft::ColMajor;
  for (int trial = 0; trial < 60; ++trial) {
    // Each element starts as its own number, so the chain's value says where its elements go.
    double next = 0;
    Naive expected(smallExtents(test.random), [&](const Indices&) { return next++; });
    Naive places = expected;
    const auto x = test.template tensor<float, 3, kLayout>(expected);
    auto chain = Chain(test).template grow<Seed * 100, 4, kBroadcast>(x, places);
    const Naive added = test.random.integers(places.extents);
    chain.device(test.device()) += test.template tensor<float, 3>(added);
    for (std::size_t i = 0; i < added.values.size(); ++i)
      expected.values[static_cast<Index>(places.values[i].real())] += added.values[i];
    ASSERT_TRUE(matches(test.valueOf(x), expected)) << "chain " << Seed << ", trial " << trial;
  }
}

TYPED_TEST(Chains, AreReadAsTheInterpreterReadsThem) {
  [&]<std::size_t... Seed>(std::index_sequence<Seed...>) {
    (checkReading<Seed>(*this), ...);
  }(std::make_index_sequence<16>{});
}

TYPED_TEST(Chains, OfViewsAreWrittenThrough) {
  [&]<std::size_t... Seed>(std::index_sequence<Seed...>) {
    (checkWriting<Seed>(*this), ...);
  }(std::make_index_sequence<6>{});
}

}  // namespace
}  // namespace test
