#include "sweep/identity.hpp"

#include <fcntl.h>
#include <petscsys.h>
#include <zlib.h>

#include "output/file.hpp"
#include "output/tape.hpp"
#include "parallel/errors.hpp"
#include "parallel/petsc.hpp"

namespace gaussgap {
namespace {

using Leaves = std::map<std::string, std::string>;

std::string file_digest(const std::filesystem::path& path) {
  const File file(path, O_RDONLY);
  const Index size = file.size();
  std::vector<std::byte> buffer(1 << 20);
  uLong sum = 0;
  for (Index offset = 0; offset < size; offset += std::ssize(buffer)) {
    const auto part = std::span(buffer).first(std::min(std::ssize(buffer), size - offset));
    if (!file.read_at(offset, part)) throw InputError("{} changed as it was read", path.string());
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(part.data()), part.size());
  }
  return fmt::format("{} bytes with CRC-32 {:08x}", size, sum);
}

/// From the command line, the environment and options files alike.
std::string petsc_options_in_force() {
  char* owned = nullptr;
  check_petsc(PetscOptionsGetAll(nullptr, &owned));
  std::string options = owned;
  check_petsc(PetscFree(owned));
  for (const std::string_view ours : {"-skip_petscrc ", "-no_signal_handler "}) {
    if (const auto at = options.find(ours); at != std::string::npos) options.erase(at, ours.size());
  }
  return options.substr(0, options.find_last_not_of(' ') + 1);
}

/// So that 2 and 2.0 compare equal.
void integers_to_reals(Value& value) {
  if (value.is<std::int64_t>() && std::abs(value.number()) < 0x1p53) value.data = value.number();
  if (auto* list = std::get_if<Value::List>(&value.data)) {
    for (Value& item : *list) integers_to_reals(item);
  }
}

Leaves leaves_of(const Identity& identity) {
  Leaves leaves;
  const Value filled_case = parse_toml(identity.case_text, "the stored case");
  std::string swept_order;
  for_each_leaf(filled_case, [&](const std::string& key, Value value) {
    integers_to_reals(value);
    leaves[key] = inline_toml(value);
    if (key.starts_with("sweep.")) swept_order += (swept_order.empty() ? "" : ", ") + key;
  });
  if (!swept_order.empty()) leaves["the order of the swept keys"] = swept_order;
  if (!identity.petsc_options.empty()) leaves["PETSc options"] = identity.petsc_options;
  for_each_leaf(parse_toml(identity.input_files, "the stored list of files"),
                [&](const std::string& path, const Value& digest) {
                  leaves["the contents of " + path] = inline_toml(digest);
                });
  return leaves;
}

}  // namespace

void Identity::persist(State& state) {
  keep_item(state, case_text);
  keep_item(state, petsc_options);
  keep_item(state, input_files);
}

void Identity::write(const Group& top) const {
  top.attribute("case", case_text);
  top.attribute("petsc_options", petsc_options);
  top.attribute("input_files", input_files);
}

std::optional<Identity> Identity::read(hid_t file) {
  const auto case_text = hdf5::text_attribute(file, "case");
  const auto options = hdf5::text_attribute(file, "petsc_options");
  const auto files = hdf5::text_attribute(file, "input_files");
  if (!case_text || !options || !files) return std::nullopt;
  return Identity{*case_text, *options, *files};
}

Identity identify(const Value& filled_case, const std::set<std::filesystem::path>& files) {
  Value digests;
  for (const auto& path : files) digests.put(path.string(), {file_digest(path), ""});
  return {toml_document(filled_case), petsc_options_in_force(), toml_document(digests)};
}

std::string differences(const Identity& stored, const Identity& current) {
  const Leaves before = leaves_of(stored);
  const Leaves after = leaves_of(current);
  Leaves either = before;
  either.insert(after.begin(), after.end());
  std::string lines;
  for (const auto& leaf : either) {
    const auto text_in = [&](const Leaves& leaves) {
      const auto found = leaves.find(leaf.first);
      return found == leaves.end() ? "not set" : found->second;
    };
    if (text_in(before) == text_in(after)) continue;
    lines += fmt::format("  {}: was {:.200}, is now {:.200}\n", leaf.first, text_in(before),
                         text_in(after));
  }
  return lines;
}

}  // namespace gaussgap
