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

template <class Device>
bench::Cases makeCases(const bench::Buffers& all, const Device& given) {
  using namespace bench;
  static const Device& device = given;
  const Shapes s = all.shapes;
  // A reduction along axis 0, stretched back over it.
  const auto stretched = [s](const auto& reduced) {
    return reduced.eval().reshape(dims(1, s.columns)).broadcast(dims(s.rows, 1));
  };
  auto* out = static_cast<float*>(all.out);
  const auto x = map(all.a, s.rows, s.columns);
  const auto flat = [s](auto* data, Index size = 0) { return map(data, size != 0 ? size : s.elements); };
  Cases cases;

  cases["a*b+c"] = [=] { flat(out).device(device) = flat(all.a) * flat(all.b) + flat(all.c); };
  cases["a*b+c, half"] = [=] {
    flat(static_cast<Eigen::half*>(all.out)).device(device) = flat(all.halfA) * flat(all.halfB) + flat(all.halfC);
  };
  cases["tanh-GELU"] = [=] {
    const auto a = flat(all.a);
    flat(out).device(device) = a * 0.5F * (((a + a.cube() * 0.044715F) * 0.7978845608F).tanh() + 1.F);
  };
  cases["bias by broadcast"] = [=] {
    map(out, s.rows, s.columns).device(device) = x + map(all.b, s.rows, 1).broadcast(dims(1, s.columns));
  };
  cases["transpose"] = [=] { map(out, s.columns, s.rows).device(device) = x.shuffle(dims(1, 0)); };
  cases["shuffle {2,0,1,3}"] = [=] {
    const auto [i, j, k, l] = s.shuffled;
    map(out, k, i, j, l).device(device) = map(all.a, i, j, k, l).shuffle(dims(2, 0, 1, 3));
  };
  cases["7-point stencil"] = [=] {
    const auto cube = map(all.a, s.edge, s.edge, s.edge);
    const auto at = [&](int i, int j, int k) {
      return cube.slice(dims(i, j, k), dims(s.edge - 2, s.edge - 2, s.edge - 2));
    };
    map(out, s.edge - 2, s.edge - 2, s.edge - 2).device(device) =
        at(0, 1, 1) + at(2, 1, 1) + at(1, 0, 1) + at(1, 2, 1) + at(1, 1, 0) + at(1, 1, 2) - at(1, 1, 1) * 6.F;
  };
  cases["sum of all"] = [=] { tx::TensorMap<tx::Tensor<float, 0>>(out).device(device) = x.sum(); };
  cases["sum, inner axis"] = [=] { flat(out, s.columns).device(device) = x.sum(dims(0)); };
  cases["sum, outer axis"] = [=] { flat(out, s.rows).device(device) = x.sum(dims(1)); };
  cases["sum, middle axis"] = [=] {
    map(out, s.edge, s.edge).device(device) = map(all.a, s.edge, s.edge, s.edge).sum(dims(1));
  };
  cases["sum to 8 values"] = [=] { flat(out, 8).device(device) = map(all.a, 8, s.elements / 8).sum(dims(1)); };
  cases["argmax"] = [=] { flat(static_cast<Index*>(all.out), s.columns).device(device) = x.argmax(0); };
  cases["softmax"] = [=] {
    const auto powers = (x - stretched(x.maximum(dims(0)))).exp();
    map(out, s.rows, s.columns).device(device) = powers * stretched(powers.sum(dims(0)).inverse());
  };
  cases["layer norm"] = [=] {
    const auto centred = x - stretched(x.mean(dims(0)));
    map(out, s.rows, s.columns).device(device) =
        centred * stretched((centred.square().mean(dims(0)) + kEpsilon).rsqrt());
  };
  cases["cumsum"] = [=] { map(out, s.rows, s.columns).device(device) = x.cumsum(0); };
  cases["flat cumsum"] = [=] { flat(out, s.flatScan).device(device) = flat(all.a, s.flatScan).cumsum(0); };

#if defined(__CUDACC__)
  cases["convolve 9"] = [=] { map(out, s.rows - 8, s.columns).device(device) = x.convolve(flat(all.b, 9), dims(0)); };
  cases["convolve 5x5"] = [=] {
    map(out, s.edge - 4, s.edge - 4, s.edge).device(device) =
        map(all.a, s.edge, s.edge, s.edge).convolve(map(all.b, 5, 5), dims(0, 1));
  };
  cases["convolve 3x3x3"] = [=] {
    map(out, s.edge - 2, s.edge - 2, s.edge - 2).device(device) =
        map(all.a, s.edge, s.edge, s.edge).convolve(map(all.b, 3, 3, 3), dims(0, 1, 2));
  };
  cases["a+b of 1024"] = [=] { flat(out, kTiny).device(device) = flat(all.a, kTiny) + flat(all.b, kTiny); };
#endif
  return cases;
}

}  // namespace
