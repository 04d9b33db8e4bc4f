#include "cmdstan/subprocess.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <memory>

#include "base/errors.hpp"

namespace gaussgap::cmdstan {

bool run_program(std::vector<std::string> words, const std::filesystem::path& log) {
  std::vector<char*> arguments(words.size() + 1, nullptr);
  for (std::size_t k = 0; k < words.size(); ++k) arguments[k] = words[k].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::unique_ptr<posix_spawn_file_actions_t, int (*)(posix_spawn_file_actions_t*)> owner(
      &actions, posix_spawn_file_actions_destroy);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0666);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);

  pid_t child = 0;
  const int failure =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  if (failure != 0) throw InputError("{} cannot be run: {}", words[0], std::strerror(failure));
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw InputError("{} was lost: {}", words[0], std::strerror(errno));
  }
  if (WIFSIGNALED(status)) {
    throw InputError("{} was killed: {}", words[0], strsignal(WTERMSIG(status)));
  }
  return WEXITSTATUS(status) == 0;
}

}  // namespace gaussgap::cmdstan
