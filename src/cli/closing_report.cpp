#include "cli/closing_report.hpp"

#include <algorithm>
#include <cmath>

#include "sweep/progress.hpp"
#include "sweep/result_file.hpp"

namespace gaussgap {
namespace {

constexpr Index most_failures_listed = 10;

Exit report_single_run(const std::filesystem::path& result, const Summary& summary) {
  if (summary.status() == "failed") {
    fmt::print(stderr, "gaussgap: {}\n", summary.column("reason").texts[0]);
    return Exit::failed;
  }
  if (summary.status() == "partial") {
    fmt::print(stderr, "Stopped early, at a checkpoint. The same command resumes the run.\n");
    return Exit::stopped;
  }
  fmt::print("{}The result is in {}; it took {}.\n", read_result_header(result).report,
             result.string(), duration_in_words(summary.column("seconds").numbers[0]));
  return Exit::done;
}

void print_ranges(const Summary& summary) {
  const std::vector<std::string> names = summary.names();
  for (const char* name : {"w2.continuum", "w2.grid", "bound.upper", "posterior.upper"}) {
    if (std::ranges::find(names, name) == names.end()) continue;
    const std::vector<double>& values = summary.column(name).numbers;
    std::vector<Index> known;
    for (Index member = 0; member < summary.size(); ++member) {
      if (!std::isnan(values[member])) known.push_back(member);
    }
    if (known.empty()) continue;
    const auto [least, most] =
        std::ranges::minmax(known, {}, [&](Index member) { return values[member]; });
    fmt::print("  final {}: from {} to {}\n", name, summary.shortened(name, least),
               summary.shortened(name, most));
  }
}

Exit report_sweep(const std::filesystem::path& result, const Summary& summary,
                  const std::optional<Shard>& shard) {
  std::map<std::string, Index> counts;
  for (Index member = 0; member < summary.size(); ++member) {
    if (!shard.value_or(Shard{}).holds(member)) continue;
    const std::string& status = summary.column("status").texts[member];
    if (++counts[status] <= most_failures_listed && status == "failed") {
      fmt::print(stderr, "gaussgap: member {} failed: {}\n", member,
                 summary.column("reason").texts[member]);
    }
  }
  fmt::print("Members{}: {} complete, {} failed, {} pending.\n", shard ? " of this shard" : "",
             counts["complete"], counts["failed"], counts["pending"]);
  if (!shard) print_ranges(summary);
  if (counts["pending"] > 0) {
    fmt::print(stderr, "Stopped early. The same `run` command resumes the sweep.\n");
    return Exit::stopped;
  }
  if (shard) {
    fmt::print("Once every shard has run: gaussgap merge {}\n", result.string());
  } else {
    fmt::print("The result is in {0}; `gaussgap show {0}` lists its members.\n", result.string());
  }
  if (counts["failed"] == 0) return Exit::done;
  fmt::print(stderr, "--retry-failed runs the failed members again.\n");
  return Exit::failed;
}

}  // namespace

Exit print_closing_report(const std::filesystem::path& result, const std::optional<Shard>& shard,
                          const Communicator& ranks) {
  Exit status = Exit::done;
  ranks.on_root([&] {
    const Summary summary = current_summary(result);
    status = summary.swept_keys().empty() ? report_single_run(result, summary)
                                          : report_sweep(result, summary, shard);
  });
  return static_cast<Exit>(ranks.broadcast(static_cast<int>(status)));
}

}  // namespace gaussgap
