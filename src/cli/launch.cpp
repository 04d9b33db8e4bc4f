#include "cli/launch.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "base/environment.hpp"

namespace gaussgap {
namespace {

bool any_set(std::initializer_list<const char*> names) {
  return std::ranges::any_of(names, [](const char* name) { return !environment(name).empty(); });
}

bool was_launched_alone(bool needs_no_peers) {
  if (any_set({"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"})) return false;
  // Slurm's first PMI joins the tasks of a step without leaving a sign in their environment.
  return needs_no_peers || !any_set({"SLURM_STEP_ID"}) ||
         environment("SLURM_STEP_NUM_TASKS") == "1" || any_set({"SLURM_PTY_PORT"}) ||
         (!any_set({"SLURM_STEP_NUM_TASKS"}) &&
          std::atoi(environment("SLURM_NTASKS").c_str()) <= 1);
}

}  // namespace

int prepare_launch(bool needs_no_peers) {
  const bool alone = was_launched_alone(needs_no_peers);
  if (alone) {
    // Open MPI takes any step for a launch by Slurm, and aborts if it then finds no PMI.
    unsetenv("SLURM_STEP_ID");
    unsetenv("SLURM_STEPID");
    // Starting a daemon, and probing networks, take a third of a second.
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    // Isolated processes would share one session directory, and remove it under each other.
    setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
  }
  const std::string size = environment("OMPI_COMM_WORLD_SIZE");
  const bool one_node = !size.empty() && size == environment("OMPI_COMM_WORLD_LOCAL_SIZE");
  // One node has no use for a network, but the user's own choice of transport stands.
  if (alone || (one_node && !any_set({"OMPI_MCA_pml", "OMPI_MCA_btl", "OMPI_MCA_mtl"}))) {
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", alone ? "self" : "self,vader", 0);
  }
  return alone ? 1 : std::atoi(size.c_str());
}

}  // namespace gaussgap
