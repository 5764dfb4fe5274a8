// Built by both compilers with the same types, so that the linker could mix up their instantiations.
#include "probe.h"

int PROBE() {
  int widest = 0;
  weft::Tensor<float, 2> x(64, 4);
  x.setConstant(1);
  weft::Tensor<float, 2> y = x.unaryExpr(RecordsLanes{&widest});
  const int dense = std::exchange(widest, 0);
  y.device(weft::DefaultDevice()) = x.reverse({false, true}).unaryExpr(RecordsLanes{&widest});
  const int strided = std::exchange(widest, 0);
  weft::evaluate(x.unaryExpr(RecordsLanes{&widest}).sum());
  return dense == strided && strided == widest && y(63, 3) == 1 ? widest : -1;
}
