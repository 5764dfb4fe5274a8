// A library that pytorch.py calls with PyTorch's own tensors and stream.
#include <dlpack/dlpack.h>

#include <weft/Tensor>

/// Returns softmax(x * scale) as a new tensor, and leaves each row's largest element in `peaks`. The arguments are
/// borrowed, and nothing waits. On an error, returns null and writes a message.
extern "C" DLManagedTensor* scaledSoftmax(cudaStream_t stream, const DLManagedTensor* x, const DLManagedTensor* peaks,
                                          float scale, char* message, std::size_t room) try {
  const weft::GpuDevice gpu(stream);
  const auto scores = weft::fromDLPack<const float, 2>(gpu, x->dl_tensor);
  weft::fromDLPack<float, 1>(gpu, peaks->dl_tensor) = scores.maximum({1});
  return weft::toDLPack(weft::evaluate(weft::softmax(scores * scale)));
} catch (const std::exception& error) {
  std::snprintf(message, room, "%s", error.what());
  return nullptr;
}
