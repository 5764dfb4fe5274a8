// Keeps alive what a captured graph refers to.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "cuda.h"

#if WEFT_HAS_CUDA
namespace weft::detail {

class GraphResources {
 public:
  using Resource = std::shared_ptr<const void>;

  /// The resource lives as long as the graph that the stream is capturing, its copies, and their launches.
  WEFT_HOST_LIBRARY static void keep(cudaStream_t stream, Resource resource) {
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    warnCuda(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph), "cudaStreamGetCaptureInfo");
    auto* held = new Resource(std::move(resource));
    if (status != cudaStreamCaptureStatusActive) return retire(held);
    cudaUserObject_t object = nullptr;
    warnCuda(cudaUserObjectCreate(&object, held, &retire, 1, cudaUserObjectNoDestructorSync), "cudaUserObjectCreate");
    warnCuda(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove), "cudaGraphRetainUserObject");
  }

  /// The resource lives until the stream has done the work that it holds now.
  static void keepUntilDone(cudaStream_t stream, Resource resource) {
    warnCuda(cudaLaunchHostFunc(stream, &retire, new Resource(std::move(resource))), "cudaLaunchHostFunc");
  }

  /// Destroys the resources whose graphs are gone. CUDA reports that on a thread that must not call it.
  static void collect() {
    if (!retired().hasAny) return;
    const RelaxedCaptureScope relaxed;
    std::vector<Resource> resources;
    const std::lock_guard lock(retired().mutex);
    resources.swap(retired().resources);
    retired().hasAny = false;
  }

 private:
  struct Retired {
    std::mutex mutex;
    std::vector<Resource> resources;
    std::atomic<bool> hasAny = false;
  };

  /// Never destroyed, as a graph may outlive every static object.
  static Retired& retired() {
    static auto* const all = new Retired;
    return *all;
  }

  static void CUDART_CB retire(void* held) {
    const std::unique_ptr<Resource> resource(static_cast<Resource*>(held));
    const std::lock_guard lock(retired().mutex);
    retired().resources.push_back(std::move(*resource));
    retired().hasAny = true;
  }
};

}  // namespace weft::detail
#endif
