// Thirty mixed expressions, for timing the compiler. The host compiler builds them for the CPU, and nvcc for the GPU.
#if defined(WITH_EIGEN)
#if defined(__CUDACC__)
#define EIGEN_USE_GPU
#endif
#include <unsupported/Eigen/CXX11/Tensor>
namespace tx = Eigen;
#else
#include <weft/Tensor>
namespace tx = weft;
#endif

#if defined(__CUDACC__)
using Device = tx::GpuDevice;
#else
using Device = tx::DefaultDevice;
#endif

template <int Rank, class T = float>
using Map = tx::TensorMap<tx::Tensor<T, Rank>>;

template <class... I>
tx::DSizes<tx::Index, sizeof...(I)> dims(I... values) {
  return tx::DSizes<tx::Index, sizeof...(I)>(tx::Index{values}...);
}

void expressions(const Device& d, Map<0> s, Map<1> v, Map<2> a, Map<2> b, Map<2> c, Map<3> t, Map<4> u,
                 Map<1, tx::Index> best) {
  const tx::array<tx::IndexPair<int>, 1> pair{tx::IndexPair<int>(1, 0)};
  c.device(d) = a + b;
  c.device(d) = a * b + c;
  c.device(d) += a.square() * 0.5F;
  c.device(d) = (a - b).abs().sqrt();
  c.device(d) = a.tanh() * b.sigmoid();
  c.device(d) = (a > b).select(a, b.exp());
  c.device(d) = a.cwiseMax(0.F);
  c.device(d) = a.cast<int>().cast<float>();
  c.device(d) = a.constant(1.F);
  c.device(d) = a + v.reshape(dims(1, 8)).broadcast(dims(8, 1));
  c.device(d) = a.shuffle(dims(1, 0));
  c.device(d) = a.reverse(tx::array<bool, 2>{true, false}) - b;
  c.device(d) = t.chip(1, 2) * 2.F;
  c.device(d) = a.stride(dims(2, 2));
  c.slice(dims(0, 0), dims(4, 4)).device(d) = a.slice(dims(1, 1), dims(4, 4));
  c.device(d) = a.pad(tx::array<std::pair<int, int>, 2>{{{1, 1}, {2, 2}}});
  c.device(d) = a.concatenate(b, 1);
  t.device(d) = t.shuffle(dims(2, 0, 1)).eval() + t;
  u.device(d) = t.extract_image_patches(3, 3);
  s.device(d) = a.sum();
  s.device(d) = (a - b).square().mean();
  v.device(d) = a.sum(dims(0));
  c.device(d) = t.maximum(dims(1));
  v.device(d) = t.mean(dims(0, 2));
  best.device(d) = a.argmax(0);
  c.device(d) = a.cumsum(1);
  c.device(d) = a.exp() / a.exp().sum(dims(0)).eval().reshape(dims(1, 8)).broadcast(dims(8, 1));
  c.device(d) = a.contract(b, pair);
  t.device(d) = t.contract(b, pair).tanh();
  c.device(d) = a.convolve(v, dims(0));
}
