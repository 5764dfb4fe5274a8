#pragma once

#include "transport.h"

#if defined(WEFT_USE_MPI)
#include <mpi.h>

namespace weft::detail {

WEFT_OUTLINE inline void checkMpi(int status, const char* operation) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail<DeviceError>(operation, ": ", static_cast<const char*>(text.data()));
}

inline bool mpiIsRunning() {
  int hasStarted = 0;
  int hasEnded = 0;
  MPI_Initialized(&hasStarted);
  MPI_Finalized(&hasEnded);
  return hasStarted != 0 && hasEnded == 0;
}

inline void endMpi() {
  if (mpiIsRunning()) MPI_Finalize();
}

/// All processes. If the program has not started MPI, this does, and ends it at exit.
inline MPI_Comm mpiWorld() {
  int hasStarted = 0;
  MPI_Initialized(&hasStarted);
  if (hasStarted != 0) return MPI_COMM_WORLD;
  int threading = 0;
  checkMpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading), "MPI_Init_thread");
#if defined(__GLIBC__)
  // MPI_Finalize waits for the other ranks, which may be waiting for this one. Without it, the launcher ends them all.
  on_exit(
      [](int status, void*) {
        if (status == 0) endMpi();
      },
      nullptr);
#else
  std::atexit(endMpi);
#endif
  return MPI_COMM_WORLD;
}

class MpiTransport : public Transport {
 public:
  /// Works on a duplicate, so that its messages never meet the program's. MPI counts in int, hence `mostAtOnce`.
  explicit MpiTransport(MPI_Comm given, int mostAtOnce = 1 << 30) : mostAtOnce_(mostAtOnce) {
    if (!mpiIsRunning()) fail<DeviceError>("Communicator: MPI has not been started, or has been ended");
    if (given == MPI_COMM_NULL) fail<DeviceError>("Communicator: the MPI communicator is MPI_COMM_NULL");
    checkMpi(MPI_Comm_dup(given, &comm_), "MPI_Comm_dup");
    checkMpi(MPI_Comm_set_errhandler(comm_, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
    checkMpi(MPI_Comm_rank(comm_, &rank), "MPI_Comm_rank");
    checkMpi(MPI_Comm_size(comm_, &size), "MPI_Comm_size");
  }
  ~MpiTransport() override {
    if (mpiIsRunning()) MPI_Comm_free(&comm_);
  }

  void allGatherOnHost(const void* own, void* all, int bytesEach) const override {
    checkMpi(MPI_Allgather(own, bytesEach, MPI_BYTE, all, bytesEach, MPI_BYTE, comm_), "MPI_Allgather");
  }

  void sendAndReceive(const Message& out, const Message& in) const override {
    for (Index done = 0; done < std::max(out.bytes, in.bytes); done += mostAtOnce_) {
      const auto partOf = [&](const Message& whole) {
        return done < whole.bytes ? Message{after(whole.data, done), next(whole.bytes, done), whole.peer}
                                  : Message{nullptr, 0, MPI_PROC_NULL};
      };
      const Message sent = partOf(out);
      const Message received = partOf(in);
      checkMpi(MPI_Sendrecv(sent.data, static_cast<int>(sent.bytes), MPI_BYTE, sent.peer, 0, received.data,
                            static_cast<int>(received.bytes), MPI_BYTE, received.peer, 0, comm_, MPI_STATUS_IGNORE),
               "MPI_Sendrecv");
    }
  }

  void broadcast(void* data, Index bytes, int root) const override {
    for (Index done = 0; done < bytes; done += mostAtOnce_)
      checkMpi(MPI_Bcast(after(data, done), next(bytes, done), MPI_BYTE, root, comm_), "MPI_Bcast");
  }

  void reduce(void* data, Index count, NativeReduction reduction, int root) const override {
    const Index parts = reduction.parts(count);
    for (Index done = 0; done < parts; done += mostAtOnce_) {
      void* piece = after(data, done * reduction.format.partBytes());
      const int now = next(parts, done);
      if (root == kEveryRank) {
        checkMpi(MPI_Allreduce(MPI_IN_PLACE, piece, now, typeOf(reduction), opOf(reduction), comm_), "MPI_Allreduce");
      } else {
        checkMpi(MPI_Reduce(rank == root ? MPI_IN_PLACE : piece, rank == root ? piece : nullptr, now, typeOf(reduction),
                            opOf(reduction), root, comm_),
                 "MPI_Reduce");
      }
    }
  }

  bool tryAllGather(const void* own, void* all, Index bytesEach) const override {
    if (bytesEach > mostAtOnce_ / size) return false;
    allGatherOnHost(own, all, static_cast<int>(bytesEach));
    return true;
  }

  bool tryReduceScatter(const void* all, void* own, Index countEach, NativeReduction reduction) const override {
    const Index parts = reduction.parts(countEach);
    if (parts > mostAtOnce_ / size) return false;
    checkMpi(MPI_Reduce_scatter_block(all, own, static_cast<int>(parts), typeOf(reduction), opOf(reduction), comm_),
             "MPI_Reduce_scatter_block");
    return true;
  }

 private:
  static void* after(void* data, Index bytes) { return static_cast<char*>(data) + bytes; }
  int next(Index total, Index done) const { return static_cast<int>(std::min(total - done, mostAtOnce_)); }

  static MPI_Datatype typeOf(NativeReduction reduction) {
    return reduction.typeAmong<MPI_Datatype>(
        {MPI_INT32_T, MPI_INT64_T, MPI_UINT32_T, MPI_UINT64_T, MPI_FLOAT, MPI_DOUBLE});
  }
  static MPI_Op opOf(NativeReduction reduction) {
    return std::array<MPI_Op, 4>{MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX}[static_cast<int>(reduction.how)];
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  Index mostAtOnce_;
};

}  // namespace weft::detail
#endif
