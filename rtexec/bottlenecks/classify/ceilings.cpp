#include "rtexec/bottlenecks/classify/ceilings.hpp"

#include <algorithm>
#include <bit>
#include <sstream>

#include "core/base/arithmetic.hpp"
#include "core/base/digest.hpp"
#include "core/base/fail.hpp"
#include "core/base/files.hpp"
#include "rtexec/step/work/testbed.hpp"

namespace tactus::classify {
namespace {

// Each iteration is 64 operations, in eight chains so that none waits for the one before.
constexpr double operations_in_an_iteration = 64;
constexpr std::string_view probes = R"(
#define EIGHT(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7)
#define ITERATION(F) EIGHT(F) EIGHT(F) EIGHT(F) EIGHT(F) EIGHT(F) EIGHT(F) EIGHT(F) EIGHT(F)
#define CHAINS(T, STEP) \
  T x[8]; \
  const T k = (T)mask; \
  for (int i = 0; i < 8; ++i) x[i] = (T)(get_local_id(0) + i + 1); \
  for (int iteration = 0; iteration < iterations; ++iteration) { ITERATION(STEP) } \
  const T sum = x[0] + x[1] + x[2] + x[3] + x[4] + x[5] + x[6] + x[7]; \
  if (sum == (T)7) data[0] = (float)sum;
#define FMA(i) x[i] = x[i] * k + k;
#define MIX(i) x[i] = i % 2 ? x[i] ^ x[(i + 3) % 8] : max(x[i], x[(i + 3) % 8]);
#define ROOT(i) x[i] = native_rsqrt(x[i]);
#define SINE(i) x[i] = native_sin(x[i]);
kernel void fp32(global float* data, int iterations, uint mask) { CHAINS(float, FMA) }
kernel void integer(global float* data, int iterations, uint mask) { CHAINS(uint, MIX) }
kernel void root(global float* data, int iterations, uint mask) { CHAINS(float, ROOT) }
kernel void sine(global float* data, int iterations, uint mask) { CHAINS(float, SINE) }
#if defined(cl_khr_fp64) || defined(__CUDACC__)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void fp64(global float* data, int iterations, uint mask) { CHAINS(double, FMA) }
#endif

#define PICK(i) x[i] += (table + at)[i * 32];
#define PICKS \
  float x[8] = {0}; \
  for (int iteration = 0; iteration < iterations * 8; ++iteration) { \
    const uint at = (get_local_id(0) + iteration * 256) & mask; \
    EIGHT(PICK) \
  } \
  const float sum = x[0] + x[1] + x[2] + x[3] + x[4] + x[5] + x[6] + x[7];
kernel void near_cache(global float* table, int iterations, uint mask) {
  PICKS
  if (sum == 7) table[0] = sum;
}
kernel void local_memory(global float* data, int iterations, uint mask) {
  local float table[2048 + 256];
  for (int at = get_local_id(0); at < 2048 + 256; at += get_local_size(0)) table[at] = mask;
  barrier(CLK_LOCAL_MEM_FENCE);
  PICKS
  if (sum == 7) data[0] = sum;
}
kernel void sweep(global float4* data, int iterations, uint mask) {
  const float4 value = data[get_global_id(0) & mask];
  if (value.x + value.y + value.z + value.w == 7) data[0] = value;
}
kernel void idle(global float* data, int iterations, uint mask) {}
)";

class Prober {
 public:
  explicit Prober(device::Device& device)
      : info_(device.info()),
        program_(device.compile(std::string(probes), "")),
        bytes_(std::bit_floor(
            std::min({512 * mib, info_.max_allocation_bytes, info_.memory_bytes / 8}))),
        data_(device.allocate(bytes_, device::MemoryKind::device)),
        queue_(device.make_queue()) {
    const std::vector<std::byte> zeros(bytes_);
    device::check(queue_->write(*data_, 0, zeros));
    device::check(queue_->finish());
  }

  double seconds(const std::string& name, std::size_t items, int iterations, std::uint32_t mask) {
    const auto kernel = program_->kernel(name);
    kernel->set_buffer(0, *data_);
    device::check(kernel->set_value(1, std::as_bytes(std::span(&iterations, 1))));
    device::check(kernel->set_value(2, std::as_bytes(std::span(&mask, 1))));
    const std::size_t group =
        std::bit_floor(std::min<std::size_t>({256, kernel->max_group_size(), items}));
    return rtexec::time_launches(*queue_, *kernel, {1, {items, 1, 1}, {group, 1, 1}});
  }

  /// Operations in a second, with enough iterations that the launch does not count.
  double rate(const std::string& name, std::uint32_t mask = 1) {
    constexpr double long_enough = 1e-3;
    const bool is_cpu = info_.type == device::DeviceType::cpu;
    const std::size_t items = std::size_t{info_.compute_units} * (is_cpu ? 2048 : 8192);
    for (int iterations = 4;; iterations *= 4) {
      const double spent = seconds(name, items, iterations, mask);
      if (spent > long_enough || iterations > (1 << 20)) {
        return static_cast<double>(items) * iterations * operations_in_an_iteration / spent;
      }
    }
  }

  /// Reads over ever smaller parts of the buffer show the memory's rate, and the cache's.
  void sweep(Ceilings& ceilings) {
    constexpr std::size_t vector_bytes = 16;
    const auto rate_over = [&](std::size_t bytes) {
      return static_cast<double>(bytes_) /
             seconds("sweep", bytes_ / vector_bytes, 1, bytes / vector_bytes - 1);
    };
    std::vector<std::pair<double, double>> rates;
    for (std::size_t bytes = bytes_; bytes >= std::min(bytes_, mib); bytes /= 2) {
      rates.emplace_back(bytes, rate_over(bytes));
    }
    ceilings.rates[Resource::global] = rates.front().second;
    // The caches of the cores may together hold as much as the shared one, so its rate is taken
    // just below its size.
    const double fastest =
        std::ranges::max(rates, {}, [](auto& each) { return each.second; }).second;
    const auto knee = std::ranges::find_if(rates, [&](const auto& each) {
      return each.second >= std::min(fastest, 1.25 * rates.front().second);
    });
    ceilings.cache_bytes = knee->first;
    ceilings.rates[Resource::cache] =
        std::max(knee->second, std::min(knee + 1, rates.end() - 1)->second);
  }

 private:
  const device::DeviceInfo& info_;
  std::unique_ptr<device::Program> program_;
  std::size_t bytes_;
  std::unique_ptr<device::Buffer> data_;
  std::unique_ptr<device::Queue> queue_;
};

Ceilings measure(device::Device& device) {
  constexpr std::uint32_t table_mask = 2047;
  Prober prober(device);
  Ceilings ceilings;
  ByResource& rates = ceilings.rates;
  const device::DeviceInfo& info = device.info();
  const bool has_fp64 =
      info.api == device::Api::cuda || info.extensions.find("cl_khr_fp64") != std::string::npos;
  rates[Resource::fp32] = prober.rate("fp32");
  rates[Resource::fp64] = has_fp64 ? prober.rate("fp64") : 0;
  rates[Resource::integer] = prober.rate("integer");
  rates[Resource::special] = std::max(prober.rate("root"), prober.rate("sine"));
  rates[Resource::issue] = std::max(rates[Resource::fp32], rates[Resource::integer]);
  rates[Resource::local] = sizeof(float) * prober.rate("local_memory", table_mask);
  ceilings.near_cache_rate = sizeof(float) * prober.rate("near_cache", table_mask);
  prober.sweep(ceilings);
  ceilings.launch_seconds = prober.seconds("idle", 1, 1, 0);
  return ceilings;
}

std::vector<double*> numbers_of(Ceilings& ceilings) {
  std::vector numbers{&ceilings.near_cache_rate, &ceilings.cache_bytes, &ceilings.launch_seconds};
  for (double& rate : ceilings.rates.values) {
    numbers.push_back(&rate);
  }
  return numbers;
}

}  // namespace

Ceilings ceilings_of(device::Device& device, bool anew) {
  const device::DeviceInfo& info = device.info();
  const std::string key = fmt::format("{} {} {} {} {}", info.platform, info.name,
                                      info.driver_version, info.compute_units, probes);
  Ceilings ceilings;
  Path path;
  try {
    path = cache_folder() / "ceilings" / fmt::format("{:016x}.1", digest(key));
    std::istringstream text(anew ? "" : read_file(path));
    for (double* const number : numbers_of(ceilings)) {
      text >> *number;
    }
    if (text) {
      return ceilings;
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): they are measured below.
  }
  ceilings = measure(device);
  std::string text;
  for (const double* const number : numbers_of(ceilings)) {
    text += fmt::format("{}\n", *number);
  }
  try {
    std::filesystem::create_directories(path.parent_path());
    write_file(path, text);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): that only costs time.
  }
  return ceilings;
}

}  // namespace tactus::classify
