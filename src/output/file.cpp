#include "output/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>

#include "parallel/errors.hpp"

namespace gaussgap {

File::File(std::filesystem::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  check(descriptor_ >= 0, "open");
}

File::~File() { ::close(descriptor_); }

void File::check(bool succeeded, const char* action) const {
  if (succeeded) return;
  throw StorageError("cannot {} {}: {}", action, path_.string(), std::strerror(errno));
}

Index File::size() const {
  struct stat status {};
  check(::fstat(descriptor_, &status) == 0, "read");
  return status.st_size;
}

bool File::read_at(Index offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pread(descriptor_, bytes.data(), bytes.size(), offset);
    check(count >= 0, "read");
    if (count == 0) return false;
    bytes = bytes.subspan(count);
    offset += count;
  }
  return true;
}

void File::write_at(Index offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::pwrite(descriptor_, bytes.data(), bytes.size(), offset);
    check(count >= 0, "write");
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::reserve() const {
  errno = ::posix_fallocate(descriptor_, 0, size());
  check(errno == 0, "write");
}

void File::sync() const { check(::fsync(descriptor_) == 0, "write"); }

bool File::try_lock(bool exclusive) const {
  const bool locked = ::flock(descriptor_, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
  check(locked || errno == EWOULDBLOCK, "lock");
  return locked;
}

bool File::still_named() const {
  struct stat held {};
  struct stat named {};
  check(::fstat(descriptor_, &held) == 0, "read");
  return ::stat(path_.c_str(), &named) == 0 && named.st_ino == held.st_ino;
}

void sync_directory(const std::filesystem::path& directory) {
  File(directory.empty() ? "." : directory, O_RDONLY | O_DIRECTORY).sync();
}

void commit_file(const std::filesystem::path& finished, const std::filesystem::path& path) {
  File(finished, O_RDONLY).sync();
  if (std::rename(finished.c_str(), path.c_str()) != 0) {
    throw StorageError("cannot write {}: {}", path.string(), std::strerror(errno));
  }
  sync_directory(path.parent_path());
}

void require_apart(const std::filesystem::path& output, const std::filesystem::path& input) {
  std::error_code absent;
  if (std::filesystem::equivalent(output, input, absent)) {
    throw InputError("{} is an input of this command; choose another file with -o",
                     output.string());
  }
}

Index unique_number() {
  std::random_device source;
  return std::uniform_int_distribution<Index>(0, (Index{1} << 52) - 1)(source);
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace gaussgap
