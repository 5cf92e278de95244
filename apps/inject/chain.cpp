// The one place that lists the stages: program, trace (requested), pool, trace (actual), driver.

#include "apps/inject/chain.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdlib>

#include "core/interpose/environment.hpp"
#include "memtrace/record/opencl_stage.hpp"
#include "optimizer/pool/ledger.hpp"
#include "optimizer/pool/opencl/stage.hpp"

namespace tactus::inject {
namespace {

using memtrace::Recorder;
using memtrace::TraceLevel;

std::array<std::atomic<Recorder*>, 2> recorders;

template <void (Recorder::*Event)() noexcept>
void tell_recorders() {
  for (Recorder* const recorder : recorders) {
    if (recorder != nullptr) {
      (recorder->*Event)();
    }
  }
}

__attribute__((destructor)) void on_exit() {
  tell_recorders<&Recorder::process_exits>();
}

/// Null if that level is not being traced. OpenCL and CUDA share a level's recorder.
Recorder* recorder_for(TraceLevel level, trace::Entry entry) {
  const char* const folder = std::getenv(
      level == TraceLevel::requested ? environment::requested_trace : environment::actual_trace);
  if (folder == nullptr) {
    return nullptr;
  }
  static std::mutex making;
  const std::lock_guard lock(making);
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, tell_recorders<&Recorder::forked>);
  std::atomic<Recorder*>& recorder = recorders[static_cast<std::size_t>(level)];
  if (recorder == nullptr) {
    recorder = new Recorder({folder, entry});
  }
  return recorder;
}

void add_trace(Chain& chain, TraceLevel level) {
  if (Recorder* const recorder = recorder_for(level, chain.entry)) {
    memtrace::add_trace_stage(chain.table, level, *recorder);
  }
}

bool is_tracing() {
  return std::getenv(environment::requested_trace) != nullptr ||
         std::getenv(environment::actual_trace) != nullptr;
}

std::optional<optimizer::Backing> forced_backing() {
  const char* const name = std::getenv(environment::forced_backing);
  if (name == nullptr) {
    return std::nullopt;
  }
  return std::string_view(name) == "svm" ? optimizer::Backing::svm
                                         : optimizer::Backing::sub_buffers;
}

void add_pool(Chain& chain) {
  const char* const path = std::getenv(environment::pool_channel);
  if (path == nullptr) {
    return;
  }
  PoolChannel* const channel = optimizer::Ledger::map_channel(path);
  if (channel == nullptr) {
    warn_once("cannot reach `tactus run`; this process runs without a pool");
    return;
  }
  optimizer::add_pool_stage(chain.table, *channel, forced_backing());
}

Chain build_chain(const opencl::Dispatch& driver, trace::Entry entry) {
  Chain chain{driver, entry};
  attempt([&] { add_trace(chain, TraceLevel::actual); });
  attempt([&] { add_pool(chain); });
  attempt([&] { add_trace(chain, TraceLevel::requested); });
  return chain;
}

}  // namespace

const Chain& attach_chain(const opencl::Dispatch& driver, trace::Entry entry) {
  // Before the guard below, which must not be held while we wait for the dynamic linker.
  if (is_tracing()) {
    memtrace::load_unwinder();
  }
  static const Chain chain = build_chain(driver, entry);
  return chain;
}

memtrace::CudaStage* attach_cuda_stage(cuda::FindFunction find) {
  if (!is_tracing()) {
    return nullptr;
  }
  memtrace::load_unwinder();
  // No pool stands between CUDA's two levels, so they are the same.
  Recorder* recorder = recorder_for(TraceLevel::requested, trace::Entry::preload);
  if (recorder == nullptr) {
    recorder = recorder_for(TraceLevel::actual, trace::Entry::preload);
  }
  return new memtrace::CudaStage(*recorder, find);
}

}  // namespace tactus::inject
