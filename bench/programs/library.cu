// weft's side of torch_peer.py, which owns the inputs and the stream, and takes the times.
#include <optional>

#include "gpt2.h"

struct Argument {
  void* data;
  weft::Index extents[3];
};

namespace {

/// Copies one argument after another into tensors of weft's own.
class Arguments {
 public:
  Arguments(const weft::GpuDevice& gpu, const Argument* first) : gpu_(gpu), next_(first) {}

  template <int Rank, class T>
  operator bench::Array<Rank, T>() {
    std::array<weft::Index, Rank> extents{};
    std::copy_n(next_->extents, Rank, extents.begin());
    bench::Array<Rank, T> copy(gpu_, extents);
    gpu_.memcpy(copy.data(), next_++->data, copy.size() * sizeof(T));
    return copy;
  }

 private:
  const weft::GpuDevice& gpu_;
  const Argument* next_;
};

struct Decoder {
  bench::Gpt2 model;
  std::optional<weft::Recording> step;
};

}  // namespace

extern "C" {

void* makeGpt2(cudaStream_t stream, const Argument* arguments, int layers) {
  const weft::GpuDevice gpu(stream);
  Arguments in(gpu, arguments);
  auto* decoder = new Decoder{{in, in, {}, {in, in}, in, in, bench::Array<1>(gpu)}, {}};
  for (int layer = 0; layer < layers; ++layer)
    decoder->model.blocks.push_back({{in, in}, {in, in}, {in, in}, {in, in}, {in, in}, {in, in}, in, in});
  decoder->step = weft::record(gpu, [decoder] { decoder->model.step(); });
  return decoder;
}

void stepGpt2(void* decoder, bool isRecorded) {
  auto& [model, step] = *static_cast<Decoder*>(decoder);
  isRecorded ? step->run() : model.step();
}

void restartGpt2(void* decoder, int token, int position) {
  bench::Gpt2& model = static_cast<Decoder*>(decoder)->model;
  model.token.setConstant(token);
  model.position.setConstant(position);
}

/// Copies the last logits, and returns the position that has been reached.
int readGpt2(void* decoder, void* logits) {
  const bench::Gpt2& model = static_cast<Decoder*>(decoder)->model;
  model.logits.device().memcpy(logits, model.logits.data(), model.logits.size() * sizeof(weft::half));
  return model.position.toHost()(0);
}

void freeGpt2(void* decoder) { delete static_cast<Decoder*>(decoder); }
}
