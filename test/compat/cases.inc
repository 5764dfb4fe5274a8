// One source for weft and for Eigen's Tensor module. The including file names its library `tx`, and defines a Runner
// with `input<T, Layout>(extents, low, high)` and `record(name, expression)`.

namespace {

using test::Index;

template <class... I>
tx::DSizes<Index, sizeof...(I)> dims(I... values) {
  return tx::DSizes<Index, sizeof...(I)>(static_cast<Index>(values)...);
}

#define CASE(...) run.record(#__VA_ARGS__, __VA_ARGS__)

struct Halve {
  EIGEN_DEVICE_FUNC double operator()(double x) const { return x / 2; }
};
struct Mix {
  EIGEN_DEVICE_FUNC float operator()(double x, double y) const { return static_cast<float>(x - 2 * y); }
};
struct FromIndex {
  EIGEN_DEVICE_FUNC double operator()(Index i) const { return static_cast<double>(i % 7); }
};
struct FromCoords {
  EIGEN_DEVICE_FUNC double operator()(const tx::array<Index, 3>& at) const {
    return static_cast<double>(at[0] + 10 * at[1] + 100 * at[2]);
  }
};

// Related functions share an expression, as each is a kernel to compile. No two terms can cancel.
[[maybe_unused]] void elementwiseCases(Runner& run, const tx::DSizes<Index, 3>& shape) {
  const auto x = run.input<double, tx::ColMajor>(shape, -2, 2);
  const auto p = run.input<double, tx::ColMajor>(shape, 0.1, 0.9);
  const auto i = run.input<int, tx::ColMajor>(shape, 1, 90);
  const auto j = run.input<int, tx::ColMajor>(shape, 1, 9);
  const auto z = run.input<std::complex<double>, tx::ColMajor>(shape, 0.5, 2);
  CASE((x + p) * (x - 2.0) / (3.0 - p) + 2.0 * -x + 1.0 / p);
  CASE(x.abs() + x.sign() * 2.0 + x.square() * 3.0 + x.cube() * 5.0 + p.inverse() * 7.0 + p.sqrt() * 11.0 + p.rsqrt());
  CASE(x.exp() + x.expm1() * 2.0 + p.log() * 3.0 + p.log1p() * 5.0 + p.log2() * 7.0 + x.tanh() * 11.0 + x.sigmoid());
  CASE(x.round() + x.rint() * 3.0 + x.ceil() * 9.0 + x.floor() * 27.0 + p.pow(2.5) + x.pow(3.0));
  CASE(x.cwiseMax(p) + x.cwiseMin(0.5) * 3.0 + x.clip(-1.0, 0.25) * 9.0 + x.sqrt().cwiseMax<tx::PropagateNumbers>(p));
  CASE(x.sqrt().cwiseMin<tx::PropagateNaN>(p));
  CASE(x.erf() + x.erfc() * 3.0 + p.ndtri() * 5.0 + p.lgamma() * 7.0 + p.digamma());
  CASE(p.igamma(x.abs()) + p.igammac(p) * 3.0 + (p + 2.0).zeta(p) + j.cast<double>().cwiseMin(3.0).polygamma(p + 1.0));
  CASE(p.igamma_der_a(x.abs()) + p.gamma_sample_der_alpha(p) * 3.0 + tx::betainc(p + 1.0, x.abs(), p));
  CASE(x.bessel_i0() + x.bessel_i0e() * 2.0 + x.bessel_i1() * 3.0 + x.bessel_i1e() * 5.0 + x.bessel_j0() * 7.0 +
       x.bessel_j1());
  CASE(p.bessel_k0() + p.bessel_k0e() * 2.0 + p.bessel_k1() * 3.0 + p.bessel_k1e() * 5.0 + p.bessel_y0() * 7.0 +
       p.bessel_y1());
  CASE(((x < p) && (i >= 40)) || ((j == 3) != (x > 1.0)) || ((i != j) && (p <= 0.2)));
  CASE(x.sqrt().isnan().cast<int>() + (x / x.floor()).isinf().cast<int>() * 2 + x.log().isfinite().cast<int>() * 4);
  CASE((x > 0.0).select(p, x.constant(7.0)));
  CASE(i % 7 + i / j * 10 + (x * 10.0).cast<int>());
  CASE((z * z + z.conjugate()).real() + z.imag() * 3.0 + z.abs());
  CASE(x.unaryExpr(Halve()).binaryExpr(p, Mix()));
  CASE(x.unaryExpr(tx::internal::scalar_sin_op<double>()).binaryExpr(p, tx::internal::scalar_sum_op<double>()));
#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
  CASE((i & j) + (i | j) * 3 + (i ^ j) * 5 + ~i + (!(j - 2)));
  CASE(z.arg());
#endif
}

template <int Layout>
void structuralCases(Runner& run, test::Random& random) {
  const auto shape = dims(random.between(3, 7), random.between(3, 7), random.between(3, 7));
  const auto x = run.input<double, Layout>(shape, -2, 2);
  const auto m = run.input<double, Layout>(dims(shape[2], shape[2]), -2, 2);
  const auto w = run.input<double, Layout>(dims(2, 3), -2, 2);
  const auto images = run.input<double, Layout>(dims(5, random.between(5, 8), random.between(5, 8), 5), -2, 2);
  const auto volumes =
      run.input<double, Layout>(dims(4, random.between(4, 6), random.between(4, 6), random.between(4, 6), 4), -2, 2);
  const Index axis = random.between(0, 2);
  const Index one = random.between(1, 2);
  const Index other = random.between(1, 3);
  const auto two = dims((axis + 2) % 3, axis);

  CASE(x.nullaryExpr(FromIndex()) + x.generate(FromCoords()));
  CASE(x.reshape(dims(shape[1], shape[0] * shape[2])));
  CASE(x.shuffle(dims(1, 2, 0)));
  CASE(x.swap_layout().reshape(dims(shape[0], shape[1] * shape[2])));
  CASE(x.slice(dims(1, 0, one), dims(2, 3, 1)));
  CASE(x.chip(2, axis).template chip<1>(one));
  CASE(x.stride(dims(one, other, 2)));
  CASE(x.stridedSlice(dims(9, 1, 0), dims(-5, 9, 2), dims(-one, other, 1)));
  CASE(x.reverse(tx::array<bool, 3>{{true, false, axis == 1}}));
  CASE(x.broadcast(dims(one, 1, other)));
  CASE(x.concatenate(x.shuffle(dims(0, 1, 2)), axis));
  CASE(x.pad(tx::array<std::pair<Index, Index>, 3>{{{1, 0}, {0, 0}, {one, other}}}, 9.0));
  CASE(x.inflate(dims(one, 1, other)));
  CASE(x.extract_patches(dims(2, one, other)));
  for (const auto padding : {tx::PADDING_SAME, tx::PADDING_VALID}) {
    CASE(images.extract_image_patches(3, 2, one, other, 1, 1, padding, 7.0));
    CASE(images.extract_image_patches(2, 3, other, 1, 2, one, padding));
    CASE(volumes.extract_volume_patches(2, 3, 1, one, other, 2, padding, 7.0));
  }
  CASE(images.extract_image_patches(3, 2, one, 2, 1, 2, 2, one, 1, 0, 2, 1, 7.0));
  CASE(volumes.extract_volume_patches(2, 3, 2, one, 1, 2, 1, 2, 1, 1, 0, 2, 1, 0, 1, 7.0));

  CASE(x.sum());
  CASE(x.sum(two));
  CASE(x.mean(dims(axis)));
  CASE(x.prod(two));
  CASE(x.maximum(dims(axis)));
  CASE(x.minimum(two));
  CASE((x > -1.8).all(two));
  CASE((x > 1.8).any(dims(axis)));
  CASE(x.argmax());
  CASE(x.argmin(axis));
  CASE(x.reduce(two, tx::internal::MaxReducer<double>()));
  CASE(m.trace());
  CASE(images.trace(dims(0, 3)));
  CASE(x.cumsum(axis, one == 1));
  CASE(x.cumprod(axis, one == 2));
  CASE(x.scan(axis, tx::internal::SumReducer<double>()));

  CASE(x.contract(m, tx::array<tx::IndexPair<Index>, 1>{{{2, one - 1}}}));
  CASE(x.contract(x, tx::array<tx::IndexPair<Index>, 2>{{{2, 2}, {0, 0}}}));
  CASE(x.convolve(w, two));
  CASE(x.template cast<test::Value>().template fft<tx::BothParts, tx::FFT_FORWARD>(two));
  CASE(x.template fft<tx::ImagPart, tx::FFT_REVERSE>(dims(axis)));
#if EIGEN_VERSION_AT_LEAST(5, 0, 0)
  CASE(x.roll(dims(one, -other, 0)));
#endif
}

#undef CASE

test::Results runCases(std::uint64_t seed) {
  test::Random random(seed);
  Runner run(seed);
  elementwiseCases(run, dims(random.between(1, 9), random.between(1, 9), random.between(1, 9)));
  structuralCases<tx::ColMajor>(run, random);
  structuralCases<tx::RowMajor>(run, random);
  return run.results;
}

}  // namespace
