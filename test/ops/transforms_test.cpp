#include <numbers>

#include "support.h"

namespace {
using namespace test;

WEFT_DEVICE_SUITE(Transforms);

/// The first `count` frequencies along an axis, by the definition.
Naive dftAlong(const Naive& x, Index axis, Index count, double sign = -1) {
  const Index length = x.extents[axis];
  Row roots(length);
  for (Index k = 0; k < length; ++k)
    roots[k] = std::polar(1.0, sign * 2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(length));
  const Index step = sizeOf({x.extents.begin(), x.extents.begin() + axis});
  return {with(x.extents, axis, count), [&](const Indices& at) {
            Index first = 0;
            for (Index other = std::ssize(at) - 1; other >= 0; --other)
              first = first * x.extents[other] + (other == axis ? 0 : at[other]);
            Value sum = 0;
            for (Index j = 0; j < length; ++j) sum += x.values[first + j * step] * roots[j * at[axis] % length];
            return sign > 0 ? sum / static_cast<double>(length) : sum;
          }};
}

Naive dft(Naive x, const Indices& axes, bool halves) {
  for (const Index& axis : axes)
    x = dftAlong(x, axis, halves && &axis == &axes.back() ? x.extents[axis] / 2 + 1 : x.extents[axis]);
  return x;
}

/// As NumPy defines it, for spectra that no real signal has too.
Naive inverseRealDft(Naive spectrum, const Indices& axes, Index length) {
  const Index last = axes.back();
  for (const Index axis : axes)
    spectrum = axis == last ? spectrum : dftAlong(spectrum, axis, spectrum.extents[axis], 1);
  const Naive whole(with(spectrum.extents, last, length), [&](const Indices& at) {
    return 2 * at[last] <= length ? spectrum(at) : std::conj(spectrum(with(at, last, length - at[last])));
  });
  return dftAlong(whole, last, length, 1).map([](Value x) { return x.real(); });
}

TYPED_TEST(Transforms, EveryKindOfLengthAloneAndInBatches) {
  const auto check = [this]<class R>(R tolerance) {
    for (const Index length : {1, 2, 3, 8, 30, 49, 127, 131, 368, 1031, 1280}) {
      for (const Indices& extents : {Indices{1, length, 1}, {1, length, 19}, {35, length, 2}}) {
        if (length * sizeOf(extents) > 2'000'000) continue;
        SCOPED_TRACE(testing::PrintToString(extents));
        const double error = tolerance * std::sqrt(static_cast<double>(length));
        const Naive z = this->random.integers(extents, -3, 3, true);
        const Naive spectrum = dft(z, {1}, false);
        EXPECT_TRUE(matches(
            this->valueOf(
                this->template tensor<std::complex<R>, 3>(z).template fft<weft::BothParts, weft::FFT_FORWARD>({1})),
            spectrum, error));
        EXPECT_TRUE(matches(this->valueOf(this->template tensor<std::complex<R>, 3>(spectrum)
                                              .template fft<weft::BothParts, weft::FFT_REVERSE>({1})),
                            z, error));
        const Naive x = z.map([](Value value) { return value.real(); });
        const Naive half = dft(x, {1}, true);
        EXPECT_TRUE(matches(this->valueOf(weft::rfft(this->template tensor<R, 3>(x), 1)), half, error));
        EXPECT_TRUE(matches(this->valueOf(weft::irfft(this->template tensor<std::complex<R>, 3>(half), -2, {length})),
                            x, error));
      }
    }
  };
  check(4e-6F);
  check(2e-14);
}

TYPED_TEST(Transforms, AnyAxesInAnyOrderOfMemory) {
  using Z = std::complex<double>;
  const auto check = [this]<std::size_t Count>(std::integral_constant<std::size_t, Count>) {
    for (int trial = 0; trial < 12; ++trial) {
      Indices extents(5);
      for (Index& extent : extents) extent = this->random.between(1, 5);
      Indices axes = this->random.permutation(5);
      if (trial % 3 == 0) axes = trial % 2 == 0 ? Indices{0, 1, 2, 3, 4} : Indices{4, 3, 2, 1, 0};
      axes.erase(axes.begin(), axes.end() - Count);
      SCOPED_TRACE(testing::PrintToString(std::pair(extents, axes)));
      const auto listed = arrayOf<Count>(axes);
      const auto placed = [&]<class T>(const Naive& values, T) {
        return Buffer<TypeParam, T>(values, trial < 9 ? Placement::dense(values.extents, false, trial / 8)
                                                      : Placement::random(values.extents, this->random));
      };
      const auto valueOf = [&](const auto& expression) {
        return trial < 10 ? this->valueOf(expression) : this->scatteredValueOf(expression);
      };

      const Naive x = this->random.integers(extents);
      const auto signal = placed(x, 0.0);
      EXPECT_TRUE(matches(valueOf(weft::rfft(signal.template strided<5>(), listed)), dft(x, axes, true), 1e-12));
      EXPECT_TRUE(matches(signal.fetch(), x));

      const Index length = extents[axes.back()];
      const Naive z = this->random.integers(with(extents, axes.back(), length / 2 + 1), -3, 3, true);
      const auto spectrum = placed(z, Z());
      auto view = spectrum.template strided<5>();
      EXPECT_TRUE(matches(valueOf(weft::irfft(view, listed, {length})), inverseRealDft(z, axes, length), 1e-12));
      const auto forward = view.template fft<weft::BothParts, weft::FFT_FORWARD>(listed);
      EXPECT_TRUE(matches(valueOf(forward), dft(z, axes, false), 1e-12));
      EXPECT_TRUE(matches(spectrum.fetch(), z));
      view.device(this->device()) = forward;
      EXPECT_TRUE(matches(spectrum.fetch(), dft(z, axes, false), 1e-12));
    }
  };
  check(std::integral_constant<std::size_t, 2>{});
  check(std::integral_constant<std::size_t, 4>{});
}

TYPED_TEST(Transforms, AnInverseDoesNotOverflowOnTheWay) {
  const auto spectrum = this->template filled<std::complex<float>, 3>({1, 33, 1}, 0x1p126);
  const Naive spike({1, 64, 1}, [](const Indices& at) { return at[1] == 0 ? 1 : 0; });
  EXPECT_TRUE(matches(this->valueOf(weft::irfft(spectrum, -2)).map([](Value x) { return x * 0x1p-126; }), spike, 1e-6));
}

TYPED_TEST(Transforms, ANanStaysInItsLine) {
  const Naive x({6, 4, 1}, [](const Indices& at) { return at[0] == 2 ? kNan : 1; });
  const Naive spectrum = this->valueOf(weft::rfft(this->template tensor<float, 3>(x), 1));
  for (Index line = 0; line < 6; ++line) EXPECT_EQ(spectrum({line, 0, 0}) == Value(4), line != 2);
}

TYPED_TEST(Transforms, SeveralAxesAreOneStepOnAGpuAndNeedNoCopies) {
  const auto signal = this->template filled<float, 3>({32, 24, 20}, 1);
  const auto spectrum = this->template filled<std::complex<float>, 3>({17, 24, 20}, 1);
  const auto namesOf = [](const weft::Plan& plan) {
    std::string names;
    for (const auto& kernel : plan.kernels) names.append(kernel.name).append(" ");
    return names;
  };
  const weft::Plan forward = weft::explain(this->device(), spectrum, weft::rfft(signal, {2, 1, 0}));
  EXPECT_EQ(namesOf(forward), kOnGpu ? "fft " : "fft fft fft ");
  EXPECT_EQ(forward.temporaries, 0);
  EXPECT_EQ(namesOf(weft::explain(this->device(), signal, weft::irfft(spectrum * spectrum, {2, 1, 0}))),
            kOnGpu ? "elementwise symmetrise fft " : "elementwise fft fft fft ");
}

TYPED_TEST(Transforms, ShiftsFrequenciesAndComplexNumbers) {
  EXPECT_TRUE(matches(this->valueOf(weft::fftFreq(5, 0.1)), vectorOf({0, 2, 4, -4, -2}), 1e-15));
  EXPECT_TRUE(matches(this->valueOf(weft::rfftFreq<float>(4)), vectorOf({0, 0.25, 0.5})));
  const Naive values = this->random.integers({5, 4});
  const auto x = this->template tensor<double, 2>(values);
  EXPECT_TRUE(matches(this->valueOf(weft::fftShift(x)), values.wrap({5, 4}, {3, 2})));
  EXPECT_TRUE(matches(this->valueOf(weft::ifftShift(x, -2)), values.wrap({5, 4}, {2, 0})));
  EXPECT_TRUE(matches(this->valueOf(weft::makeComplex(x, 2)), values.map([](Value a) { return a + Value(0, 2); })));
  EXPECT_TRUE(matches(this->valueOf(weft::polar(x, x)),
                      values.map([](Value a) { return a * std::exp(a * Value(0, 1)); }), 1e-15));

  const auto spectrum = this->template filled<std::complex<float>, 3>({1, 3, 0}, 1);
  EXPECT_TRUE(fails("irfft: a signal of length 6 has 4 frequencies, but axis 1 of [1, 3, 0] has 3",
                    [&] { weft::irfft(spectrum, 1, {6}).size(); }));
  EXPECT_TRUE(
      fails("irfft: axis 0 of [1, 3, 0] gives a signal of no points", [&] { weft::irfft(spectrum, 0).size(); }));
  EXPECT_TRUE(fails("rfft: axis -3 is out of range", [&] { weft::rfft(x, -3).size(); }));
  EXPECT_TRUE(fails("fftShift: axis 1 of [5, 4] appears twice", [&] { weft::fftShift(x, {1, -1}).size(); }));
  EXPECT_TRUE(fails("fftFreq: a signal of 0 points", [] { weft::fftFreq(0); }));
}

}  // namespace
