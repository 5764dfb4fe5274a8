// weft's side of against_numpy.py.
#include <dlpack/dlpack.h>

#include <weft/Linalg>

namespace {

/// Loads a file, saves it again, and copies out its elements in row-major order.
template <class T, int Rank>
void resave(const char* from, const char* to, void* elements) {
  const auto tensor = weft::loadNpy<T, Rank, weft::RowMajor>(from);
  weft::DefaultDevice().memcpy(elements, tensor.data(), tensor.size() * sizeof(T));
  weft::saveNpy(to, weft::loadNpy<T, Rank>(from));
}

template <class... T>
void resaveAs(const std::string& type, int rank, const char* from, const char* to, void* elements) {
  const auto attempt = [&]<class One>(One*) {
    if (weft::detail::NumberFormat::of<One>().name() == type)
      (rank == 0 ? resave<One, 0> : resave<One, 3>)(from, to, elements);
  };
  (attempt(static_cast<T*>(nullptr)), ...);
}

}  // namespace

extern "C" {

/// Returns the message of an error, or null.
const char* resaveNpy(const char* type, int rank, const char* from, const char* to, void* elements) try {
  resaveAs<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t, std::uint16_t, std::uint32_t,
           std::uint64_t, weft::half, float, double, long double, std::complex<float>, std::complex<double>,
           std::complex<long double>>(type, rank, from, to, elements);
  return nullptr;
} catch (const weft::Error& error) {
  static std::string message;
  return (message = error.what()).c_str();
}

/// Takes a tensor and adds one to it, and returns a new column-major one with twice that.
DLManagedTensor* incrementAndDouble(DLManagedTensor* given) {
  auto x = weft::fromDLPack<double, 2>(given);
  x += 1;
  return weft::toDLPack(weft::Tensor<double, 2>(x * 2));
}

/// The same for any rank, by way of a file that has been saved and is loaded again.
DLManagedTensor* incrementAndResave(DLManagedTensor* given, const char* from, const char* to) {
  auto x = weft::fromDLPack<double, weft::Dynamic>(given);
  x += 1;
  weft::saveNpy(to, x);
  return weft::toDLPack(weft::loadNpy<double, weft::Dynamic>(from));
}

/// One of the results of a function of a batch of complex matrices.
DLManagedTensor* decompose(const char* function, int result, DLManagedTensor* given) {
  namespace linalg = weft::linalg;
  using Z = std::complex<double>;
  const weft::Tensor<Z, 3> a = weft::fromDLPack<Z, 3>(given);
  const auto pick = [result](const auto&... results) {
    return weft::toDLPack(std::array{weft::DynamicTensor<Z>(results)...}[result]);
  };
  const std::string name = function;
  if (name == "svd") {
    const auto [u, s, vh] = linalg::svd(a);
    return pick(u, s, vh);
  }
  if (name == "eigh") {
    const auto [values, vectors] = linalg::eigh(a);
    return pick(values, vectors);
  }
  if (name == "qr") {
    const auto [q, r] = linalg::qr(a);
    return pick(q, r);
  }
  if (name == "det") return pick(linalg::det(a));
  return pick(name == "pinv" ? linalg::pinv(a) : name == "inv" ? linalg::inv(a) : linalg::cholesky(a));
}

}  // extern "C"
