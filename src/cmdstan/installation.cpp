#include "cmdstan/installation.hpp"

#include <cstdlib>
#include <cstring>

#include "base/environment.hpp"
#include "base/errors.hpp"

namespace gaussgap::cmdstan {
namespace {

namespace fs = std::filesystem;

/// The folder within `parent` whose name is `prefix` and the highest version; empty if none is.
fs::path newest_in(const fs::path& parent, const std::string& prefix) {
  fs::path newest;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(parent, absent)) {
    if (entry.path().filename().string().starts_with(prefix) && entry.is_directory(absent) &&
        strverscmp(entry.path().c_str(), newest.c_str()) > 0) {
      newest = entry.path();
    }
  }
  return newest;
}

bool holds(const fs::path& folder, const char* part) {
  std::error_code unreadable;
  return !folder.empty() && fs::exists(folder / part, unreadable);
}

fs::path find_root() {
  constexpr const char* landmark = "stan/src/stan/model/model_header.hpp";
  if (std::string named = environment("CMDSTAN"); !named.empty()) {
    if (holds(named, landmark)) return named;
    throw InputError("CMDSTAN names {}, which is no CmdStan: it lacks {}", named, landmark);
  }
  const fs::path conda = environment("CONDA_PREFIX");
  if (!conda.empty() && holds(conda / "bin/cmdstan", landmark)) return conda / "bin/cmdstan";
  const fs::path home = environment("HOME");
  fs::path newest = home.empty() ? home : newest_in(home / ".cmdstan", "cmdstan-");
  if (holds(newest, landmark)) return newest;
  throw InputError(
      "CmdStan was not found in ~/.cmdstan or in an active conda environment. Install it, for "
      "example by `conda install -c conda-forge cmdstan`, or set CMDSTAN to its folder");
}

}  // namespace

Installation find_installation() {
  const fs::path root = fs::canonical(find_root());
  if (!holds(root, "bin/stanc")) {
    throw InputError("the CmdStan in {} has not been built; run `make build` there", root.string());
  }
  const fs::path math = root / "stan/lib/stan_math";
  const auto library = [&](const fs::path& parent, const std::string& name) {
    fs::path found = newest_in(parent, name + "_");
    if (found.empty())
      throw InputError("CmdStan lacks its copy of {} in {}", name, parent.string());
    return found;
  };
  const fs::path sundials = library(math / "lib", "sundials");
  Installation found{
      root / "bin/stanc",
      {root / "stan/src", library(root / "stan/lib", "rapidjson"), math,
       library(math / "lib", "eigen"), library(math / "lib", "boost"),
       library(math / "lib", "tbb") / "include", sundials / "include", sundials / "src/sundials"},
      {}};
  for (const char* part : {"cvodes", "idas", "kinsol", "sundials", "nvector/serial",
                           "sunmatrix/band", "sunmatrix/dense", "sunlinsol/band", "sunlinsol/dense",
                           "sunnonlinsol/newton", "sunnonlinsol/fixedpoint"}) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(sundials / "src" / part, absent)) {
      const fs::path& file = entry.path();
      if (file.extension() == ".c" && file.stem() != "sundials_profiler")
        found.solver_sources.push_back(file);
    }
  }
  return found;
}

}  // namespace gaussgap::cmdstan
