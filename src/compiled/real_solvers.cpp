// What weft::linalg holds for real matrices.
#include "../cpu/linalg/eigen_solvers.h"

template struct weft::detail::cpu::EigenSolvers<float>;
template struct weft::detail::cpu::EigenSolvers<double>;
