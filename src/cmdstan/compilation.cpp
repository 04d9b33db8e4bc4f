#include "cmdstan/compilation.hpp"

#include <fmt/ranges.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <memory>
#include <sstream>

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/scratch.hpp"
#include "cmdstan/glue.hpp"
#include "cmdstan/installation.hpp"
#include "cmdstan/subprocess.hpp"

namespace gaussgap::cmdstan {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::string text_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("{} cannot be read", path.string());
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

void write_text(const fs::path& path, std::string_view text) {
  fs::create_directories(path.parent_path());
  std::ofstream file(path, std::ios::binary);
  file << text;
  file.close();
  if (!file) throw InputError("{} cannot be written", path.string());
}

/// What a failed tool printed, from the line of its first error if it has one.
std::string complaint_in(const fs::path& log) {
  constexpr std::size_t longest = 2000;
  std::string text = text_of(log);
  // The linker says "error:" only after its reasons.
  if (const std::size_t error = text.find("error:");
      error != text.npos && text.find("ld returned") == text.npos) {
    text.erase(0, text.rfind('\n', error) + 1);
  }
  text.resize(std::min(text.find_last_not_of(" \n") + 1, longest));
  return text;
}

fs::path cache_folder() {
  if (const std::string own = environment("GAUSSGAP_CACHE"); !own.empty()) return fs::absolute(own);
  if (const fs::path all = environment("XDG_CACHE_HOME"); !all.empty()) return all / "gaussgap";
  if (const fs::path home = environment("HOME"); !home.empty()) return home / ".cache/gaussgap";
  throw InputError(
      "there is no home folder for its compiled model; set GAUSSGAP_CACHE to a folder");
}

/// By default the compiler that built this program, whose C++ library is the one already loaded.
std::string compiler() {
  if (std::string named = environment("GAUSSGAP_CXX"); !named.empty()) return named;
  return fs::exists(GAUSSGAP_COMPILER) ? GAUSSGAP_COMPILER : "c++";
}

constexpr std::string_view language = "-std=c++17";

/// CmdStan's own, and those of a library that shows nothing but its C interface.
Words compiler_flags(const Installation& cmdstan) {
  Words flags{"-O3",     "-w",    "-D_REENTRANT", "-DBOOST_DISABLE_ASSERTS", "-pthread",
              "-shared", "-fPIC", "-Wl,-z,defs",  "-fvisibility=hidden",     "-ffp-contract=off"};
  for (const fs::path& folder : cmdstan.include_folders) flags.push_back("-I" + folder.string());
  return flags;
}

/// A digest of all that the library is made from.
std::string fingerprint(const fs::path& program, const Installation& cmdstan) {
  Words parts = compiler_flags(cmdstan);
  parts.emplace(parts.begin(), language);
  parts.push_back(compiler());
  parts.push_back(program.filename().string());
  // A CmdStan may be upgraded in place.
  parts.push_back(std::to_string(fs::file_size(cmdstan.translator)));
  for (const GlueFile& file : glue_files) parts.emplace_back(file.text);
  for (const fs::path& source : sources_of(program)) parts.push_back(text_of(source));
  const std::string all = fmt::to_string(fmt::join(parts, std::string_view("\0", 1)));
  return to_string(boost::uuids::name_generator_sha1(boost::uuids::uuid{})(all));
}

/// Makes a folder that no other process has.
fs::path new_folder(const fs::path& prefix) {
  std::string pattern = prefix.string() + ".XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw fs::filesystem_error("", prefix, std::error_code(errno, std::generic_category()));
  }
  return pattern;
}

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// Waits for the file's lock, and holds it while the result lives. It only saves work: where a file
/// system has no locks, each process compiles a copy.
OpenFile locked(const fs::path& path) {
  OpenFile file(std::fopen(path.c_str(), "ae"), std::fclose);
  while (file && flock(fileno(file.get()), LOCK_EX) != 0 && errno == EINTR) {
  }
  return file;
}

void translate(const fs::path& program, const Installation& cmdstan, const fs::path& folder) {
  // The name goes into a string of the C++.
  std::string shown = program.filename().string();
  std::ranges::replace_if(
      shown, [](char letter) { return letter < ' ' || letter == '"' || letter == '\\'; }, '_');
  if (!run_program({cmdstan.translator, "--name=program", "--filename-in-msg=" + shown,
                    "--include-paths=" + program.parent_path().string(),
                    "--o=" + (folder / "model.hpp").string(), program},
                   folder / "log")) {
    throw InputError("Stan says:\n{}", text_of(folder / "log"));
  }
}

void compile(const fs::path& program, const Installation& cmdstan, const fs::path& library) {
  const Scratch scratch(new_folder(library));
  translate(program, cmdstan, scratch.path());
  for (const GlueFile& file : glue_files) write_text(scratch.path() / file.name, file.text);
  fmt::print(stderr, "Compiling {}. This takes about a minute, and is done once.\n",
             program.filename().string());
  const fs::path object = scratch.path() / "model.o";
  const fs::path made = scratch.path() / "model.so";
  const auto run_compiler = [&](Words words) {
    const Words flags = compiler_flags(cmdstan);
    words.insert(words.begin(), flags.begin(), flags.end());
    words.insert(words.begin(), {compiler(), "-I" + scratch.path().string()});
    return run_program(words, scratch.path() / "log");
  };
  // Only a model that calls a stiff or algebraic solver fails to link alone.
  Words with_solvers{
      "-O2", "-DNO_FPRINTF_OUTPUT", "-include", "stan_sundials_printf_override.hpp", object, "-o",
      made};
  for (const fs::path& source : cmdstan.solver_sources) {
    with_solvers.insert(with_solvers.end(), {"-x", "c", source});
  }
  if (!run_compiler(
          {std::string(language), "-c", scratch.path() / glue_files[0].name, "-o", object}) ||
      !(run_compiler({object, "-o", made}) || run_compiler(with_solvers))) {
    throw InputError(
        "{} failed on its C++. That needs CmdStan 2.32 or later and about 2 GB of memory; "
        "GAUSSGAP_CXX names another compiler. It says:\n{}",
        compiler(), complaint_in(scratch.path() / "log"));
  }
  // So the name is only ever that of a whole library, even after a crash of the machine.
  const OpenFile file(std::fopen(made.c_str(), "re"), std::fclose);
  if (!file || fsync(fileno(file.get())) != 0) {
    throw fs::filesystem_error("", made, std::error_code(errno, std::generic_category()));
  }
  fs::rename(made, library);
}

}  // namespace

std::vector<fs::path> sources_of(const fs::path& program) {
  constexpr std::string_view directive = "#include";
  std::vector<fs::path> sources{program};
  for (std::size_t k = 0; k < sources.size(); ++k) {
    const std::string text = text_of(sources[k]);
    for (std::size_t at = 0; (at = text.find(directive, at)) != text.npos;) {
      at = text.find_first_not_of(" \t\r\n", at + directive.size());
      if (at == text.npos) break;
      const bool quoted = std::string_view("\"'<").find(text[at]) != text.npos;
      if (quoted) ++at;
      const std::size_t end = text.find_first_of(quoted ? "\"'>\n" : " \t\r\n", at);
      // A name that is no file is in a comment, or else Stan will complain of it.
      std::error_code absent;
      const fs::path file =
          fs::canonical(program.parent_path() / text.substr(at, end - at), absent);
      if (fs::is_regular_file(file, absent) && std::ranges::count(sources, file) == 0) {
        sources.push_back(file);
      }
    }
  }
  return sources;
}

fs::path compiled_model(const fs::path& program) {
  const Installation cmdstan = find_installation();
  const fs::path cache = cache_folder();
  const std::string name = fingerprint(program, cmdstan);
  fs::path library = cache / (name + ".so");
  try {
    if (fs::exists(library)) return library;
    fs::create_directories(cache);
    const OpenFile lock = locked(cache / (name + ".lock"));
    if (!fs::exists(library)) compile(program, cmdstan, library);
  } catch (const fs::filesystem_error& error) {
    throw InputError("its compiled model cannot be kept in {}: {}; set GAUSSGAP_CACHE to a folder",
                     cache.string(), error.code().message());
  }
  return library;
}

}  // namespace gaussgap::cmdstan
