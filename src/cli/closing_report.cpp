#include "cli/closing_report.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sweep/progress.hpp"
#include "sweep/result_file.hpp"

namespace gaussgap {
namespace {

constexpr Index most_failures_listed = 10;
constexpr std::array headline_columns{"w2.continuum", "w2.grid", "bound.upper", "posterior.upper"};

/// Reading all columns of a million members would keep the whole job waiting.
Summary closing_summary(const std::filesystem::path& result, bool of_shard) {
  const bool is_complete = !of_shard && read_result_header(result).status == "complete";
  const auto wanted = [&](const std::string& name) {
    const auto leads = [&](const char* column) { return name.starts_with(column); };
    return name == "seconds" || name == "time" || name == "reused" ||
           (name == "reason" && !is_complete) || std::ranges::any_of(headline_columns, leads);
  };
  return of_shard ? current_summary(result, wanted) : stored_summary(result, wanted);
}

Exit report_single_run(const std::filesystem::path& result, const Summary& summary) {
  if (summary.status() == "failed") {
    fmt::print(stderr, "gaussgap: {}\n", summary.column("reason").texts[0]);
    if (const std::string report = read_result_header(result).report;
        !report.empty() && summary.has("time")) {
      fmt::print("{}What the other methods gave is in {}.\n", report, result.string());
    }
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
  for (const char* name : headline_columns) {
    if (!summary.has(name)) continue;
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
                  const std::optional<Shard>& shard, const Execution& execution) {
  std::map<std::string, Index> counts;
  Index reused = 0;
  for (Index member = 0; member < summary.size(); ++member) {
    if (!shard.value_or(Shard{}).holds(member)) continue;
    if (summary.has("reused") && summary.column("reused").numbers[member] != 0) ++reused;
    const std::string& status = summary.column("status").texts[member];
    if (++counts[status] <= most_failures_listed && status == "failed") {
      fmt::print(stderr, "gaussgap: member {} failed: {}\n", member,
                 summary.column("reason").texts[member]);
    }
  }
  fmt::print("Members{}: {} complete, {} failed, {} pending.\n", shard ? " of this shard" : "",
             counts["complete"], counts["failed"], counts["pending"]);
  if (reused > 0) fmt::print("  {} of them were reused.\n", reused);
  if (!shard) print_ranges(summary);
  if (counts["pending"] > 0 && execution.met_most_failures) {
    // Not Exit::stopped, on which a job script would queue the same waste again.
    fmt::print(stderr,
               "Stopped by --max-failures. The same `run` command goes on with the rest.\n");
    return Exit::failed;
  }
  if (counts["pending"] > 0 || (execution.stopped && counts["failed"] > 0)) {
    fmt::print(stderr, "Stopped early. The same `run` command resumes the sweep.\n");
    return Exit::stopped;
  }
  if (shard) {
    fmt::print("Once every shard has run: gaussgap merge {}\n", result.string());
  } else {
    fmt::print("The result is in {0}; `gaussgap show {0}` lists its members.\n", result.string());
  }
  if (counts["failed"] == 0) return Exit::done;
  fmt::print(stderr,
             "--retry-failed runs the failed members again, and --set KEY=VALUE after it changes "
             "them alone.\n");
  return Exit::failed;
}

}  // namespace

Exit print_closing_report(const std::filesystem::path& result, const std::optional<Shard>& shard,
                          const Communicator& ranks, const Execution& execution) {
  Exit status = Exit::done;
  ranks.on_root([&] {
    const Summary summary = closing_summary(result, shard.has_value());
    status = summary.swept_keys().empty() ? report_single_run(result, summary)
                                          : report_sweep(result, summary, shard, execution);
  });
  return static_cast<Exit>(ranks.broadcast(static_cast<int>(status)));
}

}  // namespace gaussgap
