#include <iostream>
#include <weft/Tensor>

weft::Tensor<float, 2> doubled(const weft::Tensor<float, 2>& x);

int main(int count, char** arguments) {
  weft::Tensor<float, 2> x(2, 2);
  x.setValues({{1, 2}, {3, 4}});
#if defined(WITH_CUDA)
  x = doubled(x) / 2;
#endif
#if defined(WEFT_USE_MPI)
  x = weft::broadcast(weft::Communicator(), x, 0);
#endif
  if (count > 1) weft::saveNpy(arguments[1], x);
  const float trace = x.contract(x, {{1, 0}}).trace().item();
  std::cout << "trace " << trace << '\n';
  return trace == 29 ? 0 : 1;
}
