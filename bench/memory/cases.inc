// One source for weft and for Eigen: the including file names its library `tx`.

namespace {

using Eigen::Index;

template <class... I>
tx::DSizes<Index, sizeof...(I)> dims(I... values) {
  return tx::DSizes<Index, sizeof...(I)>(Index{values}...);
}

template <class T, class... I>
tx::TensorMap<tx::Tensor<T, sizeof...(I)>> map(T* data, I... extents) {
  return {data, Index{extents}...};
}

/// A reduction along axis 0, stretched back over it.
template <class Reduced>
auto stretched(const Reduced& reduced) {
  return reduced.eval().reshape(dims(1, bench::kColumns)).broadcast(dims(bench::kRows, 1));
}

bench::Cases makeCases(const bench::Buffers& all) {
  using namespace bench;
  static const cudaStream_t handle = all.stream;
  static const tx::GpuStreamDevice stream(&handle);
  static const tx::GpuDevice gpu(&stream);
  auto* out = static_cast<float*>(all.out);
  const auto x = map(all.a, kRows, kColumns);
  const auto flat = [](auto* data, Index size = kElements) { return map(data, size); };
  Cases cases;

  cases["a*b+c"] = [=] { flat(out).device(gpu) = flat(all.a) * flat(all.b) + flat(all.c); };
  cases["a*b+c, half"] = [=] {
    flat(static_cast<Eigen::half*>(all.out)).device(gpu) = flat(all.halfA) * flat(all.halfB) + flat(all.halfC);
  };
  cases["tanh-GELU"] = [=] {
    const auto a = flat(all.a);
    flat(out).device(gpu) = a * 0.5F * (((a + a.cube() * 0.044715F) * 0.7978845608F).tanh() + 1.F);
  };
  cases["bias by broadcast"] = [=] {
    map(out, kRows, kColumns).device(gpu) = x + map(all.b, kRows, 1).broadcast(dims(1, kColumns));
  };
  cases["transpose"] = [=] { map(out, kColumns, kRows).device(gpu) = x.shuffle(dims(1, 0)); };
  cases["shuffle {2,0,1,3}"] = [=] {
    map(out, 256, 64, 64, 128).device(gpu) = map(all.a, 64, 64, 256, 128).shuffle(dims(2, 0, 1, 3));
  };
  cases["7-point stencil"] = [=] {
    const auto cube = map(all.a, kEdge, kEdge, kEdge);
    const auto at = [&](int i, int j, int k) {
      return cube.slice(dims(i, j, k), dims(kEdge - 2, kEdge - 2, kEdge - 2));
    };
    map(out, kEdge - 2, kEdge - 2, kEdge - 2).device(gpu) =
        at(0, 1, 1) + at(2, 1, 1) + at(1, 0, 1) + at(1, 2, 1) + at(1, 1, 0) + at(1, 1, 2) - at(1, 1, 1) * 6.F;
  };
  cases["sum of all"] = [=] { tx::TensorMap<tx::Tensor<float, 0>>(out).device(gpu) = x.sum(); };
  cases["sum, inner axis"] = [=] { flat(out, kColumns).device(gpu) = x.sum(dims(0)); };
  cases["sum, outer axis"] = [=] { flat(out, kRows).device(gpu) = x.sum(dims(1)); };
  cases["sum, middle axis"] = [=] {
    map(out, kEdge, kEdge).device(gpu) = map(all.a, kEdge, kEdge, kEdge).sum(dims(1));
  };
  cases["sum to 8 values"] = [=] { flat(out, 8).device(gpu) = map(all.a, 8, kElements / 8).sum(dims(1)); };
  cases["argmax"] = [=] { flat(static_cast<Index*>(all.out), kColumns).device(gpu) = x.argmax(0); };
  cases["softmax"] = [=] {
    const auto powers = (x - stretched(x.maximum(dims(0)))).exp();
    map(out, kRows, kColumns).device(gpu) = powers * stretched(powers.sum(dims(0)).inverse());
  };
  cases["layer norm"] = [=] {
    const auto centred = x - stretched(x.mean(dims(0)));
    map(out, kRows, kColumns).device(gpu) = centred * stretched((centred.square().mean(dims(0)) + kEpsilon).rsqrt());
  };
  cases["cumsum"] = [=] { map(out, kRows, kColumns).device(gpu) = x.cumsum(0); };
  cases["flat cumsum of 2^24"] = [=] { flat(out, kFlatScan).device(gpu) = flat(all.a, kFlatScan).cumsum(0); };

  cases["convolve 9"] = [=] { map(out, kRows - 8, kColumns).device(gpu) = x.convolve(flat(all.b, 9), dims(0)); };
  cases["convolve 5x5"] = [=] {
    map(out, kEdge - 4, kEdge - 4, kEdge).device(gpu) =
        map(all.a, kEdge, kEdge, kEdge).convolve(map(all.b, 5, 5), dims(0, 1));
  };
  cases["convolve 3x3x3"] = [=] {
    map(out, kEdge - 2, kEdge - 2, kEdge - 2).device(gpu) =
        map(all.a, kEdge, kEdge, kEdge).convolve(map(all.b, 3, 3, 3), dims(0, 1, 2));
  };
  cases["a+b of 1024"] = [=] { flat(out, kTiny).device(gpu) = flat(all.a, kTiny) + flat(all.b, kTiny); };
  return cases;
}

}  // namespace
