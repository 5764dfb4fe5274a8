// Reading a file of known size, and replacing one whole or not at all.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <memory>

#include "../core/error.h"

namespace weft::detail {

class File {
 public:
  File(const File&) = delete;

  template <std::derived_from<Error> E = Error, class... Cause>
  [[noreturn]] void refuse(Cause... cause) const {
    fail<E>(operation_, ": ", path_.c_str(), ": ", cause...);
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
      const ssize_t moved = call(descriptor, data, std::min(bytes, kMostAtOnce));
      if (moved < 0 && errno == EINTR) continue;
      check(moved >= 0);
      if (moved == 0) refuse("the file ended early");
      data += moved;
      bytes -= static_cast<std::size_t>(moved);
    }
  }

  int descriptor = -1;

 private:
  const char* operation_;
  std::string path_;
};

class InputFile : public File {
 public:
  InputFile(const char* operation, const std::string& path) : File(operation, path) {
    descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status{};
    check(descriptor >= 0 && ::fstat(descriptor, &status) == 0);
    if (!S_ISREG(status.st_mode)) refuse("it is not a regular file");
    remaining_ = status.st_size;
  }

  void expect(Index bytes, const char* part) const {
    if (bytes > remaining_)
      refuse("the file is truncated: its ", part, " needs ", bytes, " bytes, but ", remaining_, " are left");
  }

  void read(void* data, Index bytes, const char* part) {
    expect(bytes, part);
    transfer(static_cast<char*>(data), static_cast<std::size_t>(bytes), ::read);
    remaining_ -= bytes;
  }

  std::string read(Index bytes, const char* part) {
    expect(bytes, part);
    std::string text(static_cast<std::size_t>(bytes), '\0');
    read(text.data(), bytes, part);
    return text;
  }

 private:
  Index remaining_ = 0;
};

/// Writes beside the target, which `commit` then replaces in one step.
class ReplacementFile : public File {
 public:
  ReplacementFile(const char* operation, const std::string& path) : File(operation, path), target_(path) {
    struct stat old{};
    if (::stat(path.c_str(), &old) == 0) {
      if (!S_ISREG(old.st_mode)) refuse("it is not a regular file");
      // A link stays a link, and a read-only file stays as it is.
      const std::unique_ptr<char, void (*)(void*)> resolved(::realpath(path.c_str(), nullptr), std::free);
      check(resolved != nullptr && ::access(resolved.get(), W_OK) == 0);
      target_ = resolved.get();
      oldMode_ = static_cast<int>(old.st_mode & 0777);
    }
    static std::atomic<unsigned> made = 0;
    do {
      temporary_ = target_.substr(0, target_.rfind('/') + 1) + join({".weft-", ::getpid(), "-", made++, ".tmp"});
      descriptor = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, oldMode_ < 0 ? 0666 : 0600);
    } while (descriptor < 0 && errno == EEXIST);
    check(descriptor >= 0);
  }
  ~ReplacementFile() {
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  void write(const void* data, std::size_t bytes) const { transfer(static_cast<const char*>(data), bytes, ::write); }

  void commit() {
    check(oldMode_ < 0 || ::fchmod(descriptor, static_cast<mode_t>(oldMode_)) == 0);
    check(::fsync(descriptor) == 0 && std::rename(temporary_.c_str(), target_.c_str()) == 0);
    temporary_.clear();
  }

 private:
  std::string target_;
  std::string temporary_;
  int oldMode_ = -1;
};

}  // namespace weft::detail
