// Every kernel family, for the older and the newer architectures that the tests are not built for.
#include <weft/Tensor>

template <class T>
void useEveryFamily(weft::GpuTensor<T, 2>& x) {
  x = x.contract(x, {{1, 0}});
  x = x.shuffle({1, 0}).cumsum(0);
  x = x - x.maximum({0}, weft::keepDims);
  x = x.convolve(x, {0, 1});
}

void useIndices(weft::GpuTensor<float, 2>& x, const weft::GpuTensor<int, 1>& indices) {
  x = weft::scatter(x, indices, weft::gather(x, indices), 0, {.mode = weft::ScatterMode::Add, .atomics = true});
}

template void useEveryFamily(weft::GpuTensor<float, 2>&);
template void useEveryFamily(weft::GpuTensor<double, 2>&);
template void useEveryFamily(weft::GpuTensor<weft::half, 2>&);
