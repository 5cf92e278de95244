#include "memtrace/record/cuda_measurement.hpp"

#include "core/device/cuda/code_image.hpp"
#include "core/interpose/cuda/shapes.hpp"

namespace tactus::memtrace {

using cuda::ask;
using cuda::Call;
using cuda::Result;
using cuda::success;
using trace::CallKind;
using trace::Cause;
using trace::StackDemand;

namespace {

/// The driver does not say when a look-up or a question has loaded code. On an H200 those that load
/// none take up to 45 us.
bool has_loaded_code(Lap lap) {
  constexpr std::uint64_t least_load_ns = 60'000;
  return lap.call_ns >= least_load_ns;
}

/// The driver compiles PTX as it loads it.
bool is_ptx(const cuda::LoadModule& request) {
  if (request.path != nullptr) {
    return std::string_view(request.path).ends_with(".ptx");
  }
  const std::string_view image = device::cuda::image_at(request.image);
  return !device::cuda::is_cubin(image) && !image.starts_with(device::cuda::FatbinHeader::mark);
}

}  // namespace

CudaMeasurement::CudaMeasurement(Recorder& recorder, cuda::FindFunction find,
                                 cuda::DriverFacts& facts)
    : recorder_(recorder),
      meter_(recorder.meter()),
      find_(find),
      facts_(facts),
      images_(find, facts) {}

Handle CudaMeasurement::current_context() noexcept {
  const Handle context = facts_.current_context();
  if (context != nullptr && !recorder_.knows_context(context)) {
    attempt([&] { add_context(context, nullptr); });
  }
  return context;
}

void CudaMeasurement::add_context(Handle context, const char* call_name) {
  const ContextFacts described = facts_.describe_current_context();
  const int device = facts_.current_device();
  std::unique_lock lock(mutex_);
  devices_.insert(device);
  lock.unlock();
  // A library's kernels are loaded anew in each context.
  prepared_.clear();
  launched_.clear();
  recorder_.context_made(context, described);
  meter_.ask_for_reserves([this](trace::Reserves& held) { ask_reserves(held); });
  meter_.watch(described, true);
  meter_.add_context(context, described);
  meter_.read({Cause::context, context, call_name});
}

void CudaMeasurement::context_ended(Handle context) noexcept {
  meter_.remove_context(context);
  meter_.read({Cause::context_end, context});
}

void CudaMeasurement::allocated(MemoryKind kind, std::uint64_t bytes) noexcept {
  if (kind != MemoryKind::stream_ordered || !meter_.has_cards()) {
    last_stream_ordered_bytes_.store(0, std::memory_order_relaxed);
    meter_.note_allocated(traits_of(kind).is_on_host ? 0 : bytes);
    return;
  }
  // Such a call takes a microsecond, and its pool grows by more than it asks for.
  attempt([&] {
    const std::uint64_t reserved = stream_ordered_bytes();
    if (reserved > last_stream_ordered_bytes_.exchange(reserved)) {
      meter_.read();
    }
  });
  meter_.read_if_due();
}

std::uint64_t CudaMeasurement::stream_ordered_bytes() {
  constexpr int reserved_key = 5;
  std::unique_lock lock(mutex_);
  const std::vector devices(devices_.begin(), devices_.end());
  std::vector pools(pools_.begin(), pools_.end());
  lock.unlock();
  const cuda::RelaxedCapture relaxed(find_);
  for (const int device : devices) {
    if (Handle pool = nullptr; ask(find_, "cuDeviceGetDefaultMemPool", &pool, device) == success) {
      pools.push_back(pool);
    }
  }
  std::uint64_t total = 0;
  for (const Handle pool : pools) {
    std::uint64_t bytes = 0;
    ask(find_, "cuMemPoolGetAttribute", pool, reserved_key, &bytes);
    total += bytes;
  }
  return total;
}

void CudaMeasurement::ask_reserves(trace::Reserves& held) {
  constexpr int reserved_key = 2;
  if (const std::optional<std::uint64_t> limit = facts_.stack_limit()) {
    meter_.set_stack_limit(facts_.current_context(), *limit);
  }
  held.stream_ordered_bytes = stream_ordered_bytes();
  std::unique_lock lock(mutex_);
  const std::vector devices(devices_.begin(), devices_.end());
  lock.unlock();
  const cuda::RelaxedCapture relaxed(find_);
  for (const int device : devices) {
    std::uint64_t bytes = 0;
    ask(find_, "cuDeviceGetGraphMemAttribute", device, reserved_key, &bytes);
    held.graph_bytes += bytes;
  }
}

Result CudaMeasurement::measure(const Call& call, Cause cause, auto kind_of, auto on_success) {
  Charge charge{cause, current_context(), call.function().name};
  meter_.read();
  const Stopwatch driver;
  const Result result = call.forward();
  const Lap lap = driver.stop();
  const Stopwatch own;
  recorder_.called(kind_of(lap, result), charge.name, lap);
  if (result == success && !attempt([&] { on_success(charge); })) {
    recorder_.lost_event();
  }
  recorder_.spent(own.stop());
  meter_.read(charge);
  last_stream_ordered_bytes_ = 0;
  return result;
}

Result CudaMeasurement::measure(const Call& call, Cause cause, auto on_success) {
  const auto kind_of = [&](Lap lap, Result result) {
    if (result == success && cause == Cause::array) {
      return CallKind::allocation;
    }
    const bool is_unload = std::holds_alternative<cuda::UnloadModule>(call.request);
    return result == success && cause == Cause::module && !is_unload && has_loaded_code(lap)
               ? CallKind::lazy_load
               : CallKind::other;
  };
  return measure(call, cause, kind_of, on_success);
}

auto CudaMeasurement::stack_growth_or_other() {
  return [this, before = facts_.stack_limit()](Lap /*lap*/, Result /*result*/) {
    return facts_.stack_limit() > before ? CallKind::stack_growth : CallKind::other;
  };
}

Result CudaMeasurement::measure(const Call& call, Cause cause) {
  return measure(call, cause, [](const Charge& /*charge*/) {});
}

void CudaMeasurement::read_before_context(int device) {
  attempt([&] { meter_.watch(facts_.describe_device(device), false); });
  meter_.read();
}

Result CudaMeasurement::start_context(const Call& call, const Handle* context) {
  const Result result = call.forward();
  if (result == success && !recorder_.knows_context(*context)) {
    const cuda::ContextScope scope(find_, *context);
    attempt([&] { add_context(*context, call.function().name); });
  }
  return result;
}

Result CudaMeasurement::serve(const Call& call, const cuda::CreateContext& request) {
  read_before_context(request.device);
  return start_context(call, request.context);
}

Result CudaMeasurement::serve(const Call& call, const cuda::RetainPrimaryContext& request) {
  // Only the first retain makes the context, and a library may retain it round each of its calls.
  const Handle last = facts_.last_primary_context(request.device);
  if (last == nullptr || !recorder_.knows_context(last)) {
    read_before_context(request.device);
  }
  const Result result = start_context(call, request.context);
  if (result == success) {
    attempt([&] { facts_.follow(request); });
  }
  return result;
}

Result CudaMeasurement::serve(const Call& call, const cuda::SetLimit& request) {
  const Cause cause = request.limit == cuda::heap_size_limit ? Cause::heap : Cause::context;
  return measure(call, cause, stack_growth_or_other(), [&](const Charge& charge) {
    if (request.limit == cuda::stack_size_limit) {
      meter_.note_stack_need(charge.context, charge.name, request.value, StackDemand::limit);
      // Any of them may grow it again.
      launched_.clear();
    }
  });
}

Result CudaMeasurement::serve(const Call& call, const cuda::LoadModule& request) {
  const auto kind_of = [&](Lap /*lap*/, Result result) {
    if (result != success) {
      return CallKind::other;
    }
    // The runtime loads a program's own code when it first needs it.
    if (request.path == nullptr && device::cuda::is_embedded_image(request.image)) {
      return CallKind::lazy_load;
    }
    return is_ptx(request) ? CallKind::build : CallKind::load;
  };
  return measure(call, Cause::module, kind_of,
                 [&](const Charge& /*charge*/) { images_.follow(request); });
}

Result CudaMeasurement::serve(const Call& call, const cuda::UnloadModule& request) {
  return measure(call, Cause::module, [&](const Charge& /*charge*/) {
    facts_.follow(request);
    images_.follow(request);
    prepared_.clear();
    launched_.clear();
  });
}

Result CudaMeasurement::serve(const Call& call, const cuda::FindCode& request) {
  using Loading = cuda::FindCode::Loading;
  // A program may ask for a kernel's function before every launch.
  const bool may_load = request.loading == Loading::each_time ||
                        (request.loading == Loading::once && !prepared_.contains(request.within));
  const Result result = may_load ? measure(call, Cause::module) : call.forward();
  if (result == success && may_load && request.loading == Loading::once) {
    prepared_.add(request.within);
  }
  if (result == success) {
    attempt([&] { images_.follow(request); });
  }
  return result;
}

Result CudaMeasurement::serve(const Call& call, const cuda::FindVariable& /*request*/) {
  return measure(call, Cause::module);
}

Result CudaMeasurement::serve(const Call& call, const cuda::PrepareKernel& request) {
  if (prepared_.contains(request.kernel)) {
    return call.forward();
  }
  return measure(call, Cause::module, [&](Charge& charge) {
    prepared_.add(request.kernel);
    charge.name = facts_.kernel(request.kernel).name;
  });
}

Result CudaMeasurement::serve(const Call& call, const cuda::Launch& request) {
  if (launched_.contains(request.kernel)) {
    return call.forward();
  }
  // These questions load it. So its code is not taken for the heap that its launch may bring.
  const Handle context = current_context();
  std::uint64_t local_bytes = 0;
  attempt([&] {
    meter_.read();
    const Stopwatch watch;
    const bool is_load = !prepared_.contains(request.kernel) && facts_.was_unloaded(request.kernel);
    local_bytes = facts_.local_bytes(request.kernel);
    const char* const name = facts_.kernel(request.kernel).name;
    const Lap lap = watch.stop();
    const Stopwatch own;
    if (is_load) {
      recorder_.called(CallKind::lazy_load, name, lap);
    }
    recorder_.spent(is_load ? own.stop() : lap);
    meter_.read({Cause::module, context, name});
  });
  return measure(call, Cause::module, stack_growth_or_other(), [&](Charge& charge) {
    launched_.add(request.kernel);
    charge.name = facts_.kernel(request.kernel).name;
    const cuda::KernelCode code = images_.read(request.kernel);
    charge.cause = code.may_use_heap ? Cause::heap : Cause::module;
    meter_.note_stack_need(charge.context, charge.name, local_bytes,
                           code.doubt.empty() ? StackDemand::known : StackDemand::unknown);
  });
}

Result CudaMeasurement::serve(const Call& call, const cuda::LaunchGraph& request) {
  if (launched_.contains(request.graph)) {
    return call.forward();
  }
  return measure(call, Cause::graph,
                 [&](const Charge& /*charge*/) { launched_.add(request.graph); });
}

Result CudaMeasurement::serve(const Call& call, cuda::AddGraphMemory /*request*/) {
  return measure(call, Cause::graph);
}

// Its kernel is loaded now. Some programs set a node in every step, so only the first is measured.
Result CudaMeasurement::serve(const Call& call, cuda::SetGraphNode /*request*/) {
  if (prepared_.contains(&call.function())) {
    return call.forward();
  }
  return measure(call, Cause::module, [&](const Charge& charge) {
    prepared_.add(&call.function());
    meter_.note_stack_need(charge.context, charge.name, 0, StackDemand::unknown);
  });
}

Result CudaMeasurement::serve(const Call& call, cuda::PrepareGraph /*request*/) {
  return measure(call, Cause::graph);
}

Result CudaMeasurement::serve(const Call& call, const cuda::DestroyGraph& request) {
  launched_.remove(request.graph);
  return measure(call, Cause::graph);
}

Result CudaMeasurement::serve(const Call& call, const cuda::CreateArray& request) {
  return measure(call, Cause::array, [&](const Charge& charge) {
    if (const std::optional<cuda::ArrayRequest> array = cuda::describe_array(request)) {
      recorder_.array_made({.handle = reinterpret_cast<std::uintptr_t>(*request.array),
                            .size_bytes = array->size_bytes,
                            .shape = array->shape},
                           charge.context);
    }
  });
}

Result CudaMeasurement::serve(const Call& call, const cuda::DestroyArray& request) {
  recorder_.array_destroyed(request.array);
  return measure(call, Cause::array);
}

Result CudaMeasurement::serve(const Call& call, cuda::CreateStream /*request*/) {
  return measure(call, Cause::stream);
}

Result CudaMeasurement::serve(const Call& call, cuda::DestroyStream /*request*/) {
  return measure(call, Cause::stream);
}

Result CudaMeasurement::serve(const Call& call, const cuda::CreateMemoryPool& request) {
  const Result result = call.forward();
  if (result == success && request.properties->location.type == cuda::device_location) {
    const std::lock_guard lock(mutex_);
    attempt([&] { pools_.insert(*request.pool); });
  }
  return result;
}

Result CudaMeasurement::serve(const Call& call, const cuda::DestroyMemoryPool& request) {
  std::unique_lock lock(mutex_);
  pools_.erase(request.pool);
  lock.unlock();
  return call.forward();
}

}  // namespace tactus::memtrace
