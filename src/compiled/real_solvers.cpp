// What weft::linalg holds for real matrices.
#define WEFT_COMPILING_SOLVERS
#include "../cpu/linalg/eigen_solvers.h"

template struct weft::detail::EigenSolvers<float>;
template struct weft::detail::EigenSolvers<double>;
