// weft's side of the comparison in torch_peer.py, which passes PyTorch's own tensors. All is row-major, and runs on the
// default stream.
#include <weft/Tensor>

using weft::Index;

/// A tensor of rank 1 or 2.
struct Argument {
  template <class T>
  weft::TensorMap<weft::Tensor<T, 2, weft::RowMajor>> matrix() const {
    return {static_cast<T*>(data), rows, columns};
  }
  template <class T>
  weft::TensorMap<weft::Tensor<T, 1, weft::RowMajor>> vector() const {
    return {static_cast<T*>(data), rows * columns};
  }

  void* data;
  Index rows;
  Index columns;
};

namespace {

const weft::GpuDevice& gpu() {
  static const weft::GpuDevice device(cudaStream_t{});
  return device;
}

/// Where the results of an operation that makes its own go, when they are to be checked.
class Sink {
 public:
  explicit Sink(const Argument* target) : next_(static_cast<char*>(target->data)) {}

  template <class Result>
  void add(const Result& result) {
    const std::size_t bytes = result.size() * sizeof(*result.data());
    if (next_ != nullptr) gpu().memcpy(std::exchange(next_, next_ + bytes), result.data(), bytes);
  }

 private:
  char* next_;
};

}  // namespace

extern "C" {

void gather(const Argument* a) {
  a[0].matrix<float>().device(gpu()) = weft::gather(a[1].matrix<float>(), a[2].vector<Index>());
}

void scatterAdd(const Argument* a, Index atomics) {
  auto x = a[0].matrix<float>();
  x.device(gpu()) = weft::scatter(x, a[1].vector<Index>(), a[2].matrix<float>(), 0,
                                  {.mode = weft::ScatterMode::Add, .atomics = atomics != 0});
}

void where(const Argument* a) { Sink(a).add(weft::where(gpu(), a[1].matrix<bool>())); }

void partition(const Argument* a, Index count) {
  Sink sink(a);
  for (const auto& part : weft::dynamicPartition(gpu(), a[1].matrix<float>(), a[2].vector<int>(), count))
    sink.add(part);
}

void argsort(const Argument* a) { a[0].matrix<Index>().device(gpu()) = weft::argsort(a[1].matrix<float>()); }

void topK(const Argument* a, Index k) { Sink(a).add(weft::topK(gpu(), a[1].matrix<float>(), k).values); }

void segmentSum(const Argument* a, Index sorted) {
  a[0].matrix<float>().device(gpu()) = weft::segmentReduce(a[1].matrix<float>(), a[2].vector<Index>(), a[0].rows, 0,
                                                           {.sorted = sorted != 0, .atomics = true});
}

void histogram(const Argument* a) {
  a[0].vector<Index>().device(gpu()) = weft::histogram(a[1].vector<float>(), a[0].rows, 0, 1);
}

void lstmCell(const Argument* a) {
  Sink(a).add(weft::lstmCell(gpu(), a[1].matrix<float>(), a[2].matrix<float>(), a[3].matrix<float>(),
                             a[4].matrix<float>(), a[5].vector<float>(), {.forgetBias = 0})
                  .hidden);
}

}  // extern "C"
