// Reading a file of known size, and replacing one whole or not at all.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#if defined(_WIN32)
#include <io.h>
#include <process.h>
#else
#include <unistd.h>
#endif

#include <cerrno>
#include <cstring>
#include <string>
#include <utility>

#include "../core/error.h"

namespace weft::detail {

#if defined(_WIN32)
inline constexpr int kOpenFlags = O_BINARY | O_NOINHERIT;
inline constexpr int kMayWrite = 2;
#else
inline constexpr int kOpenFlags = O_CLOEXEC | O_NONBLOCK;  // Opening a pipe must not wait.
inline constexpr int kMayWrite = W_OK;
#endif

class File {
 public:
  File(const File&) = delete;

  template <std::derived_from<Error> E = Error, class... Cause>
  [[noreturn]] void refuse(Cause... cause) const {
    fail<E>(operation_, ": ", path_.c_str(), part_.empty() ? "" : ", tensor ", part_.c_str(), ": ", cause...);
  }

  const char* operation() const { return operation_; }
  const std::string& path() const { return path_; }
  /// The name of the tensor that is being read, in a file of several.
  const std::string& part() const { return part_; }

  /// Returns the new position.
  Index seek(Index offset, int origin) const {
#if defined(_WIN32)
    const Index position = ::_lseeki64(descriptor, offset, origin);
#else
    const Index position = ::lseek(descriptor, offset, origin);
#endif
    check(position >= 0);
    return position;
  }

 protected:
  File(const char* operation, std::string path) : operation_(operation), path_(std::move(path)) {}
  ~File() {
    if (descriptor >= 0) ::close(descriptor);
  }

  void check(bool hasWorked) const {
    if (!hasWorked) refuse(std::strerror(errno));
  }

  /// Repeats a read or a write until all bytes have moved.
  template <class Byte, class Call>
  void transfer(Byte* data, std::size_t bytes, Call call) const {
    constexpr std::size_t kMostAtOnce = std::size_t{1} << 30;
    while (bytes > 0) {
      const auto moved = call(descriptor, data, static_cast<unsigned>(std::min(bytes, kMostAtOnce)));
      if (moved < 0 && errno == EINTR) continue;
      check(moved >= 0);
      if (moved == 0) refuse("the file ended early");
      data += moved;
      bytes -= static_cast<std::size_t>(moved);
    }
  }

  void setPartName(std::string name) { part_ = std::move(name); }

  int descriptor = -1;

 private:
  const char* operation_;
  std::string path_;
  std::string part_;
};

/// Bytes whose number is known, so that nothing need be allocated for more than there are.
class Input : public File {
 public:
  Index remaining() const { return remaining_; }

  void expect(Index bytes, const char* part) const {
    if (bytes > remaining_)
      refuse("the file is truncated: its ", part, " needs ", bytes, " bytes, but ", remaining_, " are left");
  }

  void read(void* data, Index bytes, const char* part) {
    expect(bytes, part);
    fetch(data, static_cast<std::size_t>(bytes));
    remaining_ -= bytes;
  }

  std::string read(Index bytes, const char* part) {
    expect(bytes, part);
    std::string text(static_cast<std::size_t>(bytes), '\0');
    read(text.data(), bytes, part);
    return text;
  }

 protected:
  using File::File;
  ~Input() = default;

  void setPart(std::string name, Index bytes) {
    setPartName(std::move(name));
    remaining_ = bytes;
  }

 private:
  virtual void fetch(void* data, std::size_t bytes) = 0;

  Index remaining_ = 0;
};

class InputFile final : public Input {
 public:
  InputFile(const char* operation, const std::string& path) : Input(operation, path) {
    descriptor = ::open(path.c_str(), O_RDONLY | kOpenFlags);
#if defined(_WIN32)
    struct _stati64 status{};
    // A folder does not open here, with an error that does not say why.
    check(descriptor >= 0 ? ::_fstati64(descriptor, &status) == 0
                          : ::_stati64(path.c_str(), &status) == 0 && (status.st_mode & S_IFDIR) != 0);
#else
    struct stat status{};
    check(descriptor >= 0 && ::fstat(descriptor, &status) == 0);
#endif
    if ((status.st_mode & S_IFMT) != S_IFREG) refuse("it is not a regular file");
    setPart({}, status.st_size);
  }

  /// From now on it reads one tensor's bytes.
  void select(std::string name, Index offset, Index bytes) {
    setPart(std::move(name), bytes);
    seek(offset, SEEK_SET);
  }

 private:
  void fetch(void* data, std::size_t bytes) override { transfer(static_cast<char*>(data), bytes, ::read); }
};

/// Writes beside the target, which `commit` then replaces in one step. Links, the owner and the permissions stay.
class ReplacementFile : public File {
 public:
  ReplacementFile(const char* operation, const std::string& path) : File(operation, path), target_(followLinks(path)) {
    openTemporary();
  }
  ~ReplacementFile() {
    if (descriptor >= 0) ::close(std::exchange(descriptor, -1));
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  void write(const void* data, std::size_t bytes) const { transfer(static_cast<const char*>(data), bytes, ::write); }

  void commit() {
    const bool canRename = !replaces_ || takeTargetsPlace();
    flushAndClose();
    canRename ? renameToTarget() : overwriteTarget();
  }

 private:
  /// The file that a write to the path would reach, which need not exist yet.
  std::string followLinks(const std::string& given) const;
  void openTemporary();
  void renameToTarget();

  /// Gives the new file the old one's owner and permissions. False if it cannot, or if the old one has other names.
  bool takeTargetsPlace() const {
#if defined(_WIN32)
    return true;
#else
    struct stat old{};
    return ::stat(target_.c_str(), &old) == 0 && old.st_nlink == 1 &&
           ::fchown(descriptor, old.st_uid, old.st_gid) == 0 && ::fchmod(descriptor, old.st_mode & 0777) == 0;
#endif
  }

  void flushAndClose() {
#if defined(_WIN32)
    check(::_commit(descriptor) == 0);
#else
    check(::fsync(descriptor) == 0);
#endif
    check(::close(std::exchange(descriptor, -1)) == 0);
  }

  /// This is not one step, so the finished file is left beside the target unless it succeeds.
  void overwriteTarget() {
    constexpr Index kPiece = Index{1} << 20;
    InputFile finished(operation(), temporary_);
    descriptor = ::open(target_.c_str(), O_WRONLY | O_TRUNC | kOpenFlags);
    check(descriptor >= 0);
    const std::string kept = std::exchange(temporary_, {});
    while (finished.remaining() > 0) {
      const std::string piece = finished.read(std::min(finished.remaining(), kPiece), "data");
      write(piece.data(), piece.size());
    }
    flushAndClose();
    temporary_ = kept;
  }

  std::string target_;
  std::string temporary_;
  bool replaces_ = false;
};

}  // namespace weft::detail

#if !WEFT_HAS_LIBRARY || defined(WEFT_COMPILING)
#include "replacement_file.inc"
#endif
