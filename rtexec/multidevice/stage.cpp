#include "rtexec/multidevice/stage.hpp"

#include "rtexec/multidevice/state.hpp"

namespace tactus::multidevice {
namespace {

State* the_state = nullptr;

constexpr const char* lost_data = "a device has failed, and some of the program's data is lost";

}  // namespace

State& state() {
  return *the_state;
}

std::shared_ptr<ContextQueue> State::primary_queue_in(cl_context context) {
  cl_device_id device = device_set.members().at(0).device;
  const std::lock_guard lock(primary_queues_mutex_);
  std::shared_ptr<ContextQueue> own = primary_queues_[context].lock();
  if (own == nullptr) {
    std::erase_if(primary_queues_, [](const auto& entry) { return entry.second.expired(); });
    own = std::make_shared<ContextQueue>(device_set.calls, context, device);
    primary_queues_[context] = own;
  }
  return own;
}

void stay_on_primary(const char* reason) {
  if (state().stopped.exchange(reason) != nullptr) {
    return;
  }
  try {
    const auto order_lock = state().order.lock_launch_order();
    for (const std::shared_ptr<View>& view : state().views.all()) {
      view->bring_to_primary(view->whole());
    }
  } catch (const std::exception&) {
    warn_once(lost_data);
  }
}

void run_bookkeeping(const std::function<void()>& work) {
  if (state().stopped == nullptr && !state().device_set.members().empty() && !attempt(work)) {
    stay_on_primary("Tactus's own bookkeeping failed");
  }
}

cl_int submit_on_primary(cl_command_queue queue, const std::vector<Touch>& touches,
                         const std::function<bool()>& enqueue) {
  Order& order = state().order;
  try {
    if (const double seconds = order.begin_command(touches); seconds > 0) {
      const auto order_lock = order.lock_launch_order();
      state().last_moved->chooser.charge(seconds);
    }
  } catch (const std::exception&) {
    warn_once(lost_data);
    return CL_OUT_OF_RESOURCES;
  }
  const bool is_accepted = enqueue();
  attempt([&] { order.end_command(queue, touches, is_accepted); });
  return CL_SUCCESS;
}

opencl::NoteUnknownFunction add_stage(opencl::Dispatch& table, MultiDeviceChannel& channel) {
  the_state = new State(table, channel);
  install_device_hooks(table);
  if (channel.device_count > 1) {
    install_memory_hooks(table);
    install_program_hooks(table);
    install_launch_hooks(table);
    install_event_hooks(table);
  }
  return [](const char* /*name*/) {
    stay_on_primary("the program uses commands that Tactus cannot follow");
  };
}

}  // namespace tactus::multidevice
