// The target kinds `library` and `stan`.
#include "cmdstan/compilation.hpp"
#include "cmdstan/installation.hpp"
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

/// The model in a shared library, which comes from `key`.
std::shared_ptr<const Dynamics> load_model(const Table& target, std::string_view key,
                                           const std::filesystem::path& library,
                                           const std::string& data, double beta) {
  const auto potential =
      blaming(target, key, [&] { return std::make_shared<LibraryPotential>(library, data); });
  if (potential->dimension() > most_dimensions) {
    throw target.error(key, fmt::format("has a model with {} parameters, past the limit of {}",
                                        potential->dimension(), most_dimensions));
  }
  declare_constants(target, *potential);
  return std::make_shared<Langevin>(potential, beta);
}

std::shared_ptr<const Dynamics> make_library_target(const Table& target, const Table& /*root*/,
                                                    double beta) {
  const std::filesystem::path path = target.file("path");
  return load_model(target, "path", path, read_library_data(target), beta);
}

std::shared_ptr<const Dynamics> make_stan_target(const Table& target, const Table& /*root*/,
                                                 double beta) {
  const std::filesystem::path program = target.file("program");
  if (program.extension() != ".stan") {
    throw target.error("program", "must be a file whose name ends in .stan");
  }
  const std::string data = read_library_data(target);
  std::filesystem::path library;
  try {
    // What it includes is part of the case too, and so is the release of Stan.
    target.file("program", cmdstan::find_installation().translator);
    for (const auto& source : cmdstan::sources_of(program)) target.file("program", source);
    library = cmdstan::compiled_model(program);
  } catch (const InputError& error) {
    throw target.error("program", fmt::format("cannot be compiled: {}", error.what()));
  }
  return load_model(target, "program", library, data, beta);
}

Key model_data_key() { return {"data", "file or text", "A `.json` file, or JSON text"}; }

const Registration library_target_registration(TargetKind{
    .name = "library",
    .description = "A model behind BridgeStan's C interface",
    .keys = Keys{Key{"path", "file", "The shared library"}.required(), model_data_key()} +
            declared_keys(true),
    .make = make_library_target});

const Registration stan_target_registration(TargetKind{
    .name = "stan",
    .description = "A Stan program, compiled once against CmdStan",
    .keys = Keys{Key{"program", "file", "The `.stan` file"}.required(), model_data_key()} +
            declared_keys(true),
    .make = make_stan_target});

}  // namespace
}  // namespace gaussgap
