// A dense layer and a softmax, on the GPU if there is one.
#include <iostream>
#include <weft/Tensor>

namespace {

template <class Device, class Input, class Weights>
void run(const Device& device, const Input& input, const Weights& weights) {
  auto scores = weft::evaluate(device, input.contract(weights, {{1, 0}}).tanh());

  const auto powers = (scores - scores.maximum({1}, weft::keepDims)).exp();
  const auto softmax = powers / powers.sum({1}, weft::keepDims);
  std::cout << "The plan for softmax:\n" << weft::explain(device, scores, softmax);
  scores.device(device) = softmax;
  std::cout << "Its result:\n" << scores << "\n\n";
}

}  // namespace

int main() try {
  using Normal = weft::internal::NormalRandomGenerator<float>;
  weft::Tensor<float, 2> input(3, 256);
  weft::Tensor<float, 2> weights(256, 4);
  input = input.random(Normal(1));
  weights = weights.random(Normal(2)) / 16;

#if defined(__CUDACC__)
  if (int gpus = 0; cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0) {
    const weft::GpuDevice gpu;
    run(gpu, weft::GpuTensor<float, 2>(gpu, input), weft::GpuTensor<float, 2>(gpu, weights));
    return 0;
  }
#endif
  run(weft::DefaultDevice(), input, weights);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
