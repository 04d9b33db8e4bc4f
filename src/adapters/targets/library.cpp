// The target kind `library`.
#include "experiment/formula_keys.hpp"
#include "experiment/method.hpp"
#include "target/library_potential.hpp"

namespace gaussgap {
namespace {

/// JSON text as it is, or the path of a file.
std::string read_library_data(const Table& target) {
  if (!target.has("data")) return "";
  std::string text = target.text("data");
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string::npos || text[first] == '{') return text;
  const std::filesystem::path file = target.file("data");
  if (file.extension() != ".json") {
    throw target.error("data", "must be JSON text or a file whose name ends in .json");
  }
  return file.string();
}

std::shared_ptr<const Dynamics> make_library_target(const Table& target, const Table& /*root*/,
                                                    double beta) {
  const std::filesystem::path path = target.file("path");
  const std::string data = read_library_data(target);
  const auto potential =
      blaming(target, "path", [&] { return std::make_shared<LibraryPotential>(path, data); });
  if (potential->dimension() > most_dimensions) {
    throw target.error("path", fmt::format("has a model with {} parameters, past the limit of {}",
                                           potential->dimension(), most_dimensions));
  }
  declare_constants(target, *potential);
  return std::make_shared<Langevin>(potential, beta);
}

const Registration library_target_registration(TargetKind{
    .name = "library",
    .description = "A model behind BridgeStan's C interface",
    .keys = Keys{Key{"path", "file", "The shared library"}.required(),
                 Key{"data", "file or text", "A `.json` file, or JSON text"}} +
            declared_keys(true),
    .make = make_library_target});

}  // namespace
}  // namespace gaussgap
