#include "input/csv_layout.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "input/csv_number.hpp"

namespace gaussgap::csv {
namespace {

constexpr std::size_t sampled_records = 200;

std::string_view trim_blanks(std::string_view cell) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!cell.empty()) {
    if (is_blank(cell.front())) {
      cell.remove_prefix(1);
    } else if (is_blank(cell.back())) {
      cell.remove_suffix(1);
    } else if (cell.starts_with(no_break_space)) {
      cell.remove_prefix(no_break_space.size());
    } else if (cell.ends_with(no_break_space)) {
      cell.remove_suffix(no_break_space.size());
    } else {
      break;
    }
  }
  return cell;
}

/// Reads the quoted cell that opens at `position` and moves to its separator. A quote that does
/// not enclose a whole cell is an ordinary character, so a stray one swallows no rows.
bool take_quoted(std::string_view text, std::size_t& position, char separator, Cells& cells) {
  std::size_t close = text.find('"', position + 1);
  while (close != text.npos && text[close + 1] == '"') close = text.find('"', close + 2);
  if (close == text.npos) return false;
  std::size_t after = close + 1;
  while (text[after] != separator && (text[after] == ' ' || text[after] == '\t')) ++after;
  if (text[after] != separator && text[after] != '\n') return false;
  cells.push_back(trim_blanks(text.substr(position + 1, close - position - 1)));
  position = after;
  return true;
}

Layout sample_with(std::string_view text, char separator) {
  Layout layout{separator, 1, {}};
  // Later records weigh more, since titles come first.
  std::map<std::size_t, std::size_t> votes;
  for (std::size_t offset = 0; offset < text.size() && layout.sample.size() < sampled_records;) {
    Record record{offset, 0, {}};
    offset = record.end = split_record(text, offset, separator, record.cells);
    const std::size_t width = filled_width(record.cells);
    if (width == 0) continue;
    layout.sample.push_back(std::move(record));
    votes[width] += layout.sample.size();
    if (votes[width] >= votes[layout.width]) layout.width = width;
  }
  return layout;
}

/// How many records have as many cells as a usual one, then the share of their cells that are
/// numbers. Empty cells count here, since a table may have gaps.
std::pair<std::size_t, double> fitness(const Layout& layout) {
  const auto usual = std::find_if(layout.sample.rbegin(), layout.sample.rend(), [&](const auto& r) {
    return filled_width(r.cells) == layout.width;
  });
  if (usual == layout.sample.rend() || usual->cells.size() < 2) return {0, 0.0};
  std::size_t records = 0;
  double cells = 0;
  double numbers = 0;
  for (const Record& record : layout.sample) {
    if (record.cells.size() != usual->cells.size()) continue;
    ++records;
    cells += static_cast<double>(record.cells.size());
    numbers += static_cast<double>(std::ranges::count_if(record.cells, stands_for_number));
  }
  return {records, numbers / cells};
}

}  // namespace

void normalise(std::string& text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (!text.ends_with('\n')) text.push_back('\n');
  std::size_t kept = text.find('\r');
  if (kept == text.npos) return;
  for (std::size_t i = kept; i < text.size(); ++i) {
    if (text[i] != '\r') {
      text[kept++] = text[i];
    } else if (text[i + 1] != '\n') {
      text[kept++] = '\n';
    }
  }
  text.resize(kept);
}

Layout find_layout(std::string_view text) {
  Layout best = sample_with(text, ';');
  auto best_fitness = fitness(best);
  for (const char separator : {'\t', ',', '|', ' '}) {
    // Spaces also stand inside cells, so they separate only where nothing else does.
    if (separator == ' ' && best_fitness.first > 0) break;
    Layout layout = sample_with(text, separator);
    if (const auto own = fitness(layout); own > best_fitness) {
      best = std::move(layout);
      best_fitness = own;
    }
  }
  return best;
}

std::size_t split_record(std::string_view text, std::size_t offset, char separator, Cells& cells) {
  cells.clear();
  for (std::size_t position = offset;; ++position) {
    while (text[position] == ' ') ++position;
    if (separator == ' ' && text[position] == '\n' && !cells.empty()) return position + 1;
    if (text[position] != '"' || !take_quoted(text, position, separator, cells)) {
      const std::size_t start = position;
      while (text[position] != separator && text[position] != '\n') ++position;
      cells.push_back(trim_blanks({&text[start], position - start}));
    }
    if (text[position] == '\n') return position + 1;
  }
}

std::size_t filled_width(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

std::string unescape(std::string_view cell) {
  std::string text;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    text.push_back(cell[i]);
    if (cell.substr(i).starts_with("\"\"")) ++i;
  }
  return text;
}

std::string fold_case(std::string_view text) {
  std::string folded(text);
  for (std::size_t i = 0; i < folded.size(); ++i) {
    const unsigned lead = static_cast<unsigned char>(folded[i]);
    if (lead >= 'A' && lead <= 'Z') folded[i] = static_cast<char>(lead + 0x20);
    if ((lead & 0xE0U) != 0xC0 || i + 1 == folded.size()) continue;
    unsigned code = (lead & 0x1FU) << 6U | (static_cast<unsigned char>(folded[i + 1]) & 0x3FU);
    if ((code >= 0xC0 && code <= 0xDE) || (code >= 0x391 && code <= 0x3A9) ||
        (code >= 0x410 && code <= 0x42F)) {
      code += 0x20;
      folded[i] = static_cast<char>(0xC0U | code >> 6U);
      folded[++i] = static_cast<char>(0x80U | (code & 0x3FU));
    }
  }
  return folded;
}

}  // namespace gaussgap::csv
