// What weft::linalg holds for complex matrices.
#define WEFT_COMPILING_SOLVERS
#include "../cpu/linalg/eigen_solvers.h"

template struct weft::detail::EigenSolvers<std::complex<float>>;
template struct weft::detail::EigenSolvers<std::complex<double>>;
