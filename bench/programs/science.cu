// weft's side of the whole programs in science_peer.py.
#include "docs/examples/ising_chain.h"

namespace {

template <class T>
weft::TensorMap<weft::Tensor<T, 3, weft::RowMajor>> cubeAt(T* data, int edge, int lastEdge) {
  return {data, edge, edge, lastEdge};
}

}  // namespace

extern "C" {

weft::GpuDevice* makeDevice(cudaStream_t stream) { return new weft::GpuDevice(stream); }
void freeDevice(weft::GpuDevice* gpu) { delete gpu; }

/// A step of a linear equation, such as diffusion, on a periodic cube.
void spectralStep(const weft::GpuDevice* gpu, float* field, float* factors, int edge) {
  auto u = cubeAt(field, edge, edge);
  u.device(*gpu) = weft::irfft(weft::rfft(u, {0, 1, 2}) * cubeAt(factors, edge, edge / 2 + 1), {0, 1, 2});
}

/// A step of Schroedinger's equation, as a phase in space and then one in momentum.
void splitStep(const weft::GpuDevice* gpu, std::complex<float>* wave, std::complex<float>* potential,
               std::complex<float>* kinetic, int edge) {
  auto psi = cubeAt(wave, edge, edge);
  const auto spectrum = (psi * cubeAt(potential, edge, edge)).fft<weft::BothParts, weft::FFT_FORWARD>({0, 1, 2});
  psi.device(*gpu) = (spectrum * cubeAt(kinetic, edge, edge)).fft<weft::BothParts, weft::FFT_REVERSE>({0, 1, 2});
}

double groundEnergy(const weft::GpuDevice* gpu, int sites, int sweeps) {
  IsingChain chain(*gpu, sites);
  for (int sweep = 1; sweep < sweeps; ++sweep) chain.sweep();
  return chain.sweep().item();
}
}
