#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "cli/selection.hpp"
#include "output/file.hpp"
#include "sweep/result_file.hpp"

namespace gaussgap {
namespace {

struct ShowArguments {
  std::string result;
  bool csv = false;
  Names conditions;
  Names columns;
};

std::string csv_text_cell(std::string text) {
  // A spreadsheet would take such a cell for a formula.
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string summary_cell(const Summary& summary, const std::string& name, Index member, bool csv) {
  const Dataset& column = summary.column(name);
  if (column.texts.empty()) {
    const double number = column.numbers.at(member);
    if (column.whole_numbers) return fmt::format("{:.0f}", number);
    if (std::isnan(number)) return csv ? "nan" : "-";
    return csv ? fmt::format("{}", number) : summary.shortened(name, member);
  }
  std::string text = column.texts.at(member);
  if (csv) return csv_text_cell(text);
  std::ranges::replace_if(
      text, [](char letter) { return std::iscntrl(letter & 0xff) != 0; }, ' ');
  return text;
}

void print_summary(const Summary& summary, const ShowArguments& show) {
  const bool csv = show.csv;
  const std::vector<Index> rows = rows_where(summary, show.conditions);
  std::vector<std::string> names = columns_like(summary, show.columns);
  if (!csv && show.columns.empty()) {
    if (summary.count("failed") == 0) std::erase(names, "reason");
    if (summary.has("reused") && std::ranges::max(summary.column("reused").numbers) == 0) {
      std::erase(names, "reused");
    }
  }
  std::vector<std::size_t> widths(names.size());
  for (std::size_t k = 0; !csv && k + 1 < names.size(); ++k) {
    widths[k] = names[k].size();
    for (const Index member : rows) {
      widths[k] = std::max(widths[k], summary_cell(summary, names[k], member, csv).size());
    }
  }
  const auto print_row = [&](const auto& cell_of) {
    std::string line;
    for (std::size_t k = 0; k < names.size(); ++k) {
      line += fmt::format("{}{:<{}}", k == 0 ? "" : csv ? "," : "  ", cell_of(names[k]), widths[k]);
    }
    fmt::print("{}\n", line);
  };
  print_row([&](const std::string& name) { return csv ? csv_text_cell(name) : name; });
  for (const Index member : rows) {
    print_row([&](const std::string& name) { return summary_cell(summary, name, member, csv); });
  }
  if (std::ranges::find(names, "thesis.u1") != names.end()) {
    fmt::print(stderr, "thesis.u1, u2 and u3 are the thesis's curves as printed, not bounds.\n");
  }
}

Command show_command() {
  const auto show = std::make_shared<ShowArguments>();
  return {"show",
          "Print the final values, one row a member; also while a sweep runs",
          {{"RESULT", "The result file", &show->result},
           {"--csv", "As CSV, at full precision", &show->csv},
           {"--where", "COLUMN=VALUE, or with !=, <, <=, > or >=: only those rows; may be repeated",
            &show->conditions},
           {"--columns", "NAME,NAME...: only these; * stands for any letters", &show->columns}},
          [show](const Communicator& ranks) {
            ranks.on_root([&] {
              const auto all = [](const std::string&) { return true; };
              print_summary(current_summary(follow_links(show->result), all), *show);
            });
            return Exit::done;
          }};
}

const CommandRegistration show_registration(show_command);

}  // namespace
}  // namespace gaussgap
