#include "parallel/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>
#include <string>

namespace gaussgap {
namespace {

/// One of the kernel's lines like "VmRSS: 1234 kB".
std::optional<double> listed_bytes(const char* file, std::string_view name) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(name)) return 1024 * std::stod(line.substr(name.size()));
  }
  return std::nullopt;
}

double own_bytes(std::string_view name) {
  return listed_bytes("/proc/self/status", name).value_or(0);
}

double available_on_node() {
  return listed_bytes("/proc/meminfo", "MemAvailable:")
      .value_or(static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE)));
}

/// Batch systems and containers limit a job on its control group or on one above it.
double control_group_limit() {
  double bytes = std::numeric_limits<double>::infinity();
  std::ifstream lines("/proc/self/cgroup");
  for (std::string line; std::getline(lines, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const std::string root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (std::filesystem::path group = line.substr(line.rfind(':') + 1);;
         group = group.parent_path()) {
      std::ifstream file(root + group.string() +
                         (unified ? "/memory.max" : "/memory.limit_in_bytes"));
      if (double limit = 0; file >> limit) bytes = std::min(bytes, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return bytes;
}

int ranks_on_node(const Communicator& ranks) {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(ranks.get(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  int size = 1;
  MPI_Comm_size(node, &size);
  MPI_Comm_free(&node);
  return size;
}

/// Libraries, their buffers and threads' stacks count against these limits before any data do.
double left_to_process(int threads_to_come) {
  // A thread's stack, and the addresses that malloc sets aside for it.
  constexpr double stack_bytes = 8 << 20;
  constexpr double arena_bytes = 64 << 20;
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  rlimit data = address_space;
  getrlimit(RLIMIT_AS, &address_space);
  getrlimit(RLIMIT_DATA, &data);
  return std::min(static_cast<double>(address_space.rlim_cur) - own_bytes("VmSize:") -
                      threads_to_come * arena_bytes,
                  static_cast<double>(data.rlim_cur) - own_bytes("VmData:")) -
         threads_to_come * stack_bytes;
}

}  // namespace

FreeMemory free_memory(const Communicator& ranks) {
  const int sharers = ranks_on_node(ranks);
  const double node =
      std::min(available_on_node(),
               control_group_limit() - sharers * (own_bytes("RssAnon:") + first_use_bytes));
  // One thread keeps the lock of the work directory, and one hands members to other ranks.
  const double process = left_to_process(ranks.size() > 1 ? 2 : 1) - first_use_bytes;
  return {std::max(0.0, ranks.min(std::min(node / sharers, process))),
          std::max(0.0, ranks.min(std::min(node, process)))};
}

double resident_bytes() { return own_bytes("VmRSS:"); }

double peak_resident_bytes() { return own_bytes("VmHWM:"); }

}  // namespace gaussgap
