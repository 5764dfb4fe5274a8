// What weft::linalg holds for complex matrices.
#include "../cpu/linalg/eigen_solvers.h"

template struct weft::detail::cpu::EigenSolvers<std::complex<float>>;
template struct weft::detail::cpu::EigenSolvers<std::complex<double>>;
