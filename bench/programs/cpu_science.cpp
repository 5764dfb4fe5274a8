// weft's side of cpu_science_peer.py, which owns the inputs and takes the times.
#include <weft/Tensor>

namespace {

template <class T, int Rank>
using Map = weft::TensorMap<weft::Tensor<T, Rank, weft::RowMajor>>;

template <class R>
void transform(void* in, void* out, bool isReal, const int* extents) {
  using Z = std::complex<R>;
  const auto [a, b, c] = std::array{extents[0], extents[1], extents[2]};
  if (isReal) {
    Map<Z, 3>(static_cast<Z*>(out), a, b, c / 2 + 1) = weft::rfft(Map<R, 3>(static_cast<R*>(in), a, b, c), {0, 1, 2});
  } else {
    const Map<Z, 3> x(static_cast<Z*>(in), a, b, c);
    Map<Z, 3>(static_cast<Z*>(out), a, b, c) = x.template fft<weft::BothParts, weft::FFT_FORWARD>({0, 1, 2});
  }
}

}  // namespace

extern "C" {

/// Over all three axes.
void transform(void* in, void* out, bool isReal, bool isDouble, const int* extents) {
  (isDouble ? transform<double> : transform<float>)(in, out, isReal, extents);
}

/// `ends` has the two tensors of each edge, whose number is its label. Writes the two places of each step.
void findOrder(int tensors, int edges, const int* ends, const int* extents, int* steps) {
  std::vector<weft::EinsumLabels> labels(tensors);
  std::vector<std::vector<weft::Index>> shapes(tensors);
  for (int end = 0; end < 2 * edges; ++end) {
    labels[ends[end]].push_back(end / 2);
    shapes[ends[end]].push_back(extents[end / 2]);
  }
  const std::vector<weft::DynamicTensor<float>> operands(shapes.begin(), shapes.end());
  const weft::EinsumOrder order = weft::einsumOrder(operands, labels, {});
  for (const weft::EinsumOrder::Step& step : order.steps()) {
    *steps++ = step.first;
    *steps++ = step.second;
  }
}
}
