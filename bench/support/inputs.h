// Inputs that a check can recompute on the host, element by element.
#pragma once

#include <weft/Tensor>

namespace bench {

using weft::Index;

/// A type in which checks lose nothing of a T.
template <class T>
using Exact = std::conditional_t<Eigen::NumTraits<T>::IsComplex, std::complex<double>, double>;

/// Uniform in [-0.5, 0.5), or over all values of an integer type.
template <class T>
class Input {
 public:
  explicit Input(std::uint64_t seed) : uniform_(seed) {}
  EIGEN_DEVICE_FUNC T operator()(Index i) const {
    if constexpr (Eigen::NumTraits<T>::IsComplex) {
      return {uniform_(2 * i) - 0.5F, uniform_(2 * i + 1) - 0.5F};
    } else {
      return uniform_(i) - T(0.5F);
    }
  }
  Exact<T> at(Index i) const { return static_cast<Exact<T>>((*this)(i)); }

 private:
  weft::internal::UniformRandomGenerator<typename Eigen::NumTraits<T>::Real> uniform_;
};

/// The first element, the last, and others at random.
inline std::vector<Index> samplesOf(Index size, int count) {
  const weft::internal::UniformRandomGenerator<std::uint64_t> random(size);
  std::vector<Index> places{size - 1, 0};
  for (int i = 2; i < count; ++i) places.push_back(static_cast<Index>(random(i) % size));
  places.resize(std::min<Index>(size, count));
  return places;
}

}  // namespace bench
