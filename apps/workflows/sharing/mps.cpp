#include "apps/workflows/sharing/mps.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <optional>
#include <sstream>

#include "core/base/fail.hpp"
#include "core/base/retry.hpp"
#include "core/base/subprocess.hpp"
#include "core/interpose/environment.hpp"
#include "rtexec/sharing/urgent_table.hpp"

namespace tactus::workflows {
namespace {

constexpr const char* pipe_variable = "CUDA_MPS_PIPE_DIRECTORY";

using Variables = std::map<std::string, std::string>;

SubprocessResult run_with(const Variables& variables, const std::vector<std::string>& command,
                          const std::string& input = "") {
  const std::vector<std::string> environment = environment_with(variables);
  return run_subprocess(command, pointers_to(environment).data(), input);
}

/// Empty if no daemon answers.
std::optional<std::string> ask_daemon(const std::string& control, const Variables& variables,
                                      const std::string& question) {
  const SubprocessResult result = run_with(variables, {control}, question + "\n");
  return result.status == 0 ? std::optional(result.output) : std::nullopt;
}

/// The last run holds it alone while it ends the daemon, and may be stopped just then.
bool lock_shared_soon(const Descriptor& file) {
  using namespace std::chrono_literals;
  return retry_for(3s, 10ms, [&] { return ::flock(file.get(), LOCK_SH | LOCK_NB) == 0; });
}

}  // namespace

std::string find_mps_control() {
  try {
    return find_program("nvidia-cuda-mps-control");
  } catch (const Error&) {
    return {};
  }
}

void keep_from_mps(ChildSetup& setup, const Path& scratch) {
  setup.environment[pipe_variable] = scratch / "no-mps";
}

MpsUse::MpsUse(ChildSetup& setup) : control_(find_mps_control()) {
  if (control_.empty()) {
    reason_ = "nvidia-cuda-mps-control is not on the path";
  } else if (ask_daemon(control_, {}, "get_server_list")) {
    daemon_ = Daemon::users;
    const char* const folder = std::getenv(pipe_variable);
    setup.environment[environment::mps_daemon] = folder != nullptr ? folder : "/tmp/nvidia-mps";
  } else {
    start_own();
  }
  if (daemon_ == Daemon::own) {
    setup.environment.insert(environment_.begin(), environment_.end());
    setup.environment[environment::mps_daemon] = environment_.at(pipe_variable);
  }
}

void MpsUse::start_own() {
  const Path folder = Path(sharing::sharing_folder()) / "mps";
  std::filesystem::create_directories(folder / "log");
  environment_ = {{pipe_variable, folder}, {"CUDA_MPS_LOG_DIRECTORY", folder / "log"}};
  users_ = Descriptor(folder / "users", O_RDWR | O_CREAT);
  if (!lock_shared_soon(users_)) {
    reason_ = "another run has not finished ending the daemon";
    return;
  }
  const Path mark = folder / "serves";
  if (!ask_daemon(control_, environment_, "get_server_list")) {
    std::filesystem::remove(mark);
    // It fails if another run has just started one, which serves as well.
    run_with(environment_, {control_, "-d"});
  }
  if (!std::filesystem::exists(mark)) {
    // Where MPS cannot serve the card, a client gets no device at all.
    const std::string devices = run_with(environment_, {"/proc/self/exe", "devices"}).output;
    if (!ask_daemon(control_, environment_, "get_server_list") ||
        devices.find("cuda:0") == std::string::npos) {
      reason_ = fmt::format("its daemon serves no device here; see {}", (folder / "log").string());
      end_own();
      return;
    }
    write_file(mark, "");
  }
  daemon_ = Daemon::own;
}

// A program whose run was killed may still be a client, and `quit` would wait for it.
void MpsUse::end_own() {
  if (::flock(users_.get(), LOCK_EX | LOCK_NB) == 0) {
    std::istringstream servers(ask_daemon(control_, environment_, "get_server_list").value_or(""));
    bool has_clients = false;
    for (std::string server; servers >> server;) {
      const std::string clients =
          ask_daemon(control_, environment_, "get_client_list " + server).value_or("");
      std::int32_t client = 0;
      std::istringstream(clients) >> client;
      has_clients = has_clients || sharing::is_running(client);
    }
    if (!has_clients) {
      ask_daemon(control_, environment_, "quit");
    }
  }
  users_ = {};
}

MpsUse::~MpsUse() {
  try {
    if (daemon_ == Daemon::own) {
      end_own();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next run ends it.
  }
}

}  // namespace tactus::workflows
