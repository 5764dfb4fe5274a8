// weft's side of the decompositions in science_peer.py, which owns the inputs and the stream, and takes the times.
#include <string_view>
#include <weft/Linalg>

namespace {
namespace linalg = weft::linalg;
using weft::Index;

template <class T>
void decompose(const weft::GpuDevice& gpu, std::string_view name, const void* data, Index count, Index size,
               void** copies) {
  const weft::TensorMap<const weft::Tensor<T, 3, weft::RowMajor>> a(static_cast<const T*>(data), count, size, size);
  const auto give = [&](const auto&... results) {
    if (copies != nullptr) (gpu.memcpy(*copies++, results.data(), results.size() * sizeof(*results.data())), ...);
  };
  if (name == "cholesky") give(linalg::cholesky(gpu, a));
  if (name == "solve") give(linalg::solve(gpu, a, a.slice({0, 0, 0}, {count, size, 8})));
  if (name == "inv") give(linalg::inv(gpu, a));
  if (name == "lu") {
    const auto [p, l, u] = linalg::lu(gpu, a);
    give(p, l, u);
  }
  if (name == "qr") {
    const auto [q, r] = linalg::qr(gpu, a);
    give(q, r);
  }
  if (name == "eigh") {
    const auto [values, vectors] = linalg::eigh(gpu, a);
    give(values, vectors);
  }
  if (name == "svd") {
    const auto [u, s, vh] = linalg::svd(gpu, a);
    give(u, s, vh);
  }
}

}  // namespace

/// Copies the results if `copies` is not null.
extern "C" void decompose(const void* device, const char* name, bool isDouble, const void* data, int count, int size,
                          void** copies) {
  (isDouble ? decompose<double> : decompose<float>)(*static_cast<const weft::GpuDevice*>(device), name, data, count,
                                                    size, copies);
}
