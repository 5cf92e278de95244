#include "tactus/tasks.hpp"

#include "core/base/fail.hpp"
#include "core/device/catalog.hpp"
#include "rtexec/loop/shortage.hpp"
#include "rtexec/loop/spec/loop_spec.hpp"
#include "rtexec/loop/tasks/dispatcher.hpp"
#include "rtexec/loop/tasks/task_set.hpp"
#include "rtexec/loop/users_state.hpp"
#include "rtexec/step/work/users_work.hpp"

namespace tactus {
namespace {

std::shared_ptr<rtexec::Dispatcher> make_dispatcher(TaskSetDescription set) {
  rtexec::check_task_set(set);
  bool is_adopted = false;
  void* context = nullptr;
  for (const TaskDescription& task : set.tasks) {
    is_adopted = is_adopted || rtexec::runs_in_users_context(task.loop);
    context = task.loop.context != nullptr ? task.loop.context : context;
  }
  context = is_adopted && context == nullptr ? device::current_context(set.device) : context;
  std::vector<LoopDescription> loops;
  for (TaskDescription& task : set.tasks) {
    task.loop.devices = {set.device};
    task.loop.context = context;
    task.loop = rtexec::with_users_state(std::move(task.loop));
    loops.push_back(task.loop);
  }
  return rtexec::run_trials(loops, [set, is_adopted, context] {
    auto opened =
        is_adopted ? device::adopt_device(set.device, context) : device::open_device(set.device);
    opened->make_lean();
    return std::make_shared<rtexec::Dispatcher>(set, std::move(opened),
                                                std::make_shared<SystemClock>());
  });
}

}  // namespace

RunningTasks::RunningTasks(std::shared_ptr<rtexec::Dispatcher> dispatcher)
    : dispatcher_(std::move(dispatcher)) {}

RunningTasks::~RunningTasks() {
  if (dispatcher_) {
    dispatcher_->stop();
  }
}

StepResult RunningTasks::run_for(std::chrono::nanoseconds duration) noexcept {
  const device::Status status = dispatcher_->run_for(duration);
  return {status.failed_call, status.reason};
}

void RunningTasks::resynchronise() noexcept {
  dispatcher_->resynchronise();
}

const std::vector<std::string>& RunningTasks::refusals() const noexcept {
  return dispatcher_->refusals();
}

PreparedTasks::PreparedTasks(std::shared_ptr<rtexec::Dispatcher> dispatcher)
    : dispatcher_(std::move(dispatcher)) {}

Ports PreparedTasks::ports(std::string_view task) const {
  return Ports({dispatcher_, &dispatcher_->task(task).host()});
}

void PreparedTasks::set_callbacks(std::string_view task, std::function<void()> release,
                                  std::function<void(const StepResult&)> result) {
  if (dispatcher_->is_running()) {
    fail("callbacks cannot be set while the tasks run");
  }
  dispatcher_->task(task).set_callbacks(std::move(release), std::move(result));
}

const std::vector<TaskAnalysis>& PreparedTasks::analysis() const noexcept {
  return dispatcher_->analysis();
}

bool PreparedTasks::is_admitted() const noexcept {
  return dispatcher_->is_admitted();
}

RunningTasks PreparedTasks::start() {
  dispatcher_->start();
  return RunningTasks(dispatcher_);
}

TaskSetDescription load_tasks(const std::string& path) {
  return rtexec::read_tasks_spec(rtexec::open_spec(path), path).set;
}

PreparedTasks prepare_tasks(const TaskSetDescription& description) {
  return PreparedTasks(rtexec::naming_shortage([&] { return make_dispatcher(description); }));
}

}  // namespace tactus
