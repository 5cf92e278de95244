#include "memtrace/record/cuda_times.hpp"

#include <utility>

#if TACTUS_HAS_CUPTI
#include <cupti.h>
#include <dlfcn.h>
#include <unistd.h>
#endif

namespace tactus::memtrace {
namespace {

thread_local std::uint32_t last_timing_id = 0;

#if TACTUS_HAS_CUPTI

// CUPTI's callbacks carry no pointer of ours.
Recorder* timed_recorder = nullptr;
void* cupti_library = nullptr;
pid_t timed_process = 0;

#define TACTUS_CUPTI(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(cupti_library, #function))

// A later version of one of these records begins as the earlier does.
template <typename Activity>
void note_activity(const CUpti_Activity* record) {
  const auto& activity = *reinterpret_cast<const Activity*>(record);
  if (activity.start != 0 && activity.start <= activity.end) {
    timed_recorder->device_ran({activity.start, activity.end, activity.correlationId});
  }
}

void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  // CUPTI hands back only full ones until the end, so they are small enough for a live report.
  constexpr std::size_t buffer_bytes = 256 * kib;
  *buffer = static_cast<std::uint8_t*>(std::malloc(buffer_bytes));
  *bytes = *buffer != nullptr ? buffer_bytes : 0;
  *most_records = 0;
}

void CUPTIAPI read_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                          std::size_t /*bytes*/, std::size_t used_bytes) {
  const auto next_record = TACTUS_CUPTI(cuptiActivityGetNextRecord);
  CUpti_Activity* record = nullptr;
  while (next_record(buffer, used_bytes, &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      note_activity<CUpti_ActivityKernel9>(record);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      note_activity<CUpti_ActivityMemcpy5>(record);
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      note_activity<CUpti_ActivityMemset4>(record);
    }
  }
  std::free(buffer);
}

void CUPTIAPI note_driver_call(void* /*data*/, CUpti_CallbackDomain /*domain*/,
                               CUpti_CallbackId /*function*/, const void* call) {
  last_timing_id = static_cast<const CUpti_CallbackData*>(call)->correlationId;
}

std::uint64_t CUPTIAPI read_our_clock() {
  return monotonic_now().count();
}

void flush_at_exit() {
  if (::getpid() == timed_process) {
    TACTUS_CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  }
}

/// A callback on each function that gives the device work tells the id that its records will have.
bool watch_commands() {
  CUpti_SubscriberHandle subscriber = nullptr;
  if (TACTUS_CUPTI(cuptiSubscribe)(&subscriber, note_driver_call, nullptr) != CUPTI_SUCCESS) {
    return false;
  }
  const auto name_of = TACTUS_CUPTI(cuptiGetCallbackName);
  const auto enable = TACTUS_CUPTI(cuptiEnableCallback);
  for (CUpti_CallbackId id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; ++id) {
    const char* name = "";
    name_of(CUPTI_CB_DOMAIN_DRIVER_API, id, &name);
    for (const char* const start : {"cuLaunch", "cuGraphLaunch", "cuMemcpy", "cuMemset"}) {
      if (name != nullptr && std::string_view(name).starts_with(start)) {
        enable(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
      }
    }
  }
  return true;
}

/// Null if it has started, and otherwise a warning.
const char* start_cupti() {
  // By name first, to share the copy that a framework has loaded.
  const std::string name = "libcupti.so." + std::to_string(CUDA_VERSION / 1000);
  for (const std::string& path : {name, TACTUS_CUPTI_FOLDER "/" + name}) {
    cupti_library = cupti_library != nullptr ? cupti_library : dlopen(path.c_str(), RTLD_NOW);
  }
  dlerror();  // The program must not find our error there.
  if (cupti_library == nullptr) {
    return "--times cannot find CUPTI, so CUDA's commands get no times; add the folder of "
           "libcupti.so to LD_LIBRARY_PATH";
  }
  const auto enable = TACTUS_CUPTI(cuptiActivityEnable);
  const bool has_started =
      watch_commands() &&
      TACTUS_CUPTI(cuptiActivityRegisterTimestampCallback)(read_our_clock) == CUPTI_SUCCESS &&
      TACTUS_CUPTI(cuptiActivityRegisterCallbacks)(lend_buffer, read_buffer) == CUPTI_SUCCESS &&
      enable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) == CUPTI_SUCCESS &&
      enable(CUPTI_ACTIVITY_KIND_MEMCPY) == CUPTI_SUCCESS &&
      enable(CUPTI_ACTIVITY_KIND_MEMSET) == CUPTI_SUCCESS;
  if (!has_started) {
    return "--times cannot start CUPTI, so CUDA's commands get no times; it serves one profiler "
           "at a time, and needs a driver as new as itself";
  }
  timed_process = ::getpid();
  // Later than the runtime's own handler was registered, so that this one runs before it.
  std::atexit(flush_at_exit);
  return nullptr;
}

#undef TACTUS_CUPTI

#else

Recorder* timed_recorder = nullptr;

const char* start_cupti() {
  return "this build lacks CUPTI's headers, so --times gives CUDA's commands no times";
}

#endif

}  // namespace

void start_cuda_times(Recorder& recorder) noexcept {
  // No lock, because CUPTI calls the driver, and so may come back here.
  static std::atomic<bool> is_started{false};
  if (is_started.load(std::memory_order_relaxed) || is_started.exchange(true)) {
    return;
  }
  timed_recorder = &recorder;
  attempt([] {
    if (const char* const warning = start_cupti()) {
      warn_once(warning);
    }
  });
}

std::uint32_t take_cuda_timing_id() noexcept {
  return std::exchange(last_timing_id, 0);
}

}  // namespace tactus::memtrace
