// One rank fails while the others wait for it. The job must end.
#include <weft/Tensor>

int main() {
  const weft::Communicator world;
  if (world.rank() == 0) {
    std::puts("rank 0 fails");
    std::exit(1);  // NOLINT(concurrency-mt-unsafe)
  }
  weft::allReduce(world, weft::Tensor<float, 1>(3).setZero());
}
