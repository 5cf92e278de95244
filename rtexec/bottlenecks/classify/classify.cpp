#include "rtexec/bottlenecks/classify/classify.hpp"

#include <algorithm>

#include "core/base/arithmetic.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/kernel_uses.hpp"

namespace tactus::classify {
namespace {

/// Nsight Compute draws the line to latency at 60% of the nominal peaks, which are a little above
/// the measured ones.
constexpr double near_ceiling = 0.65;

/// As the driver is likely to run it.
access::Launch likely_launch(const KernelDescription& kernel) {
  return rtexec::launch_of(kernel, rtexec::with_group_size(kernel, 1));
}

Work work_of(const Subject& subject, const KernelDescription& kernel,
             const summary::Kernel& found) {
  WorkQuestion question{found,
                        likely_launch(kernel),
                        {},
                        subject.ceilings.cache_bytes,
                        subject.open_iterations.value_or(1)};
  for (const Argument& argument : kernel.arguments) {
    const auto* const given = std::get_if<BufferArgument>(&argument);
    question.buffer_bytes.push_back(
        given == nullptr
            ? 0
            : rtexec::data_bytes(
                  subject.loop.buffers[rtexec::buffer_index(subject.loop, given->name)]));
  }
  return count_work(question);
}

double residency_of(const KernelDescription& kernel, const device::DeviceInfo& device) {
  // A unit holds only so many groups, however small they are.
  constexpr std::size_t smallest_group = 64;
  const access::Launch launch = likely_launch(kernel);
  const std::size_t items = launch.local[0] * launch.local[1] * launch.local[2];
  const std::size_t places = launch.groups(0) * launch.groups(1) * launch.groups(2) *
                             std::max(round_up(items, warp_items), smallest_group);
  return device.items_in_a_unit == 0
             ? 1
             : static_cast<double>(places) / device.compute_units / device.items_in_a_unit;
}

void find_bottleneck(const Subject& subject, Verdict& verdict) {
  const Ceilings& ceilings = subject.ceilings;
  const bool is_cpu = subject.device.type == device::DeviceType::cpu;
  constexpr double beyond_error = 1.5;
  ByResource shares;
  for (std::size_t resource = 0; resource < resource_names.size(); ++resource) {
    const double ceiling = ceilings.rates.values[resource];
    shares.values[resource] =
        ceiling > 0 ? verdict.work.amounts.values[resource] / verdict.seconds / ceiling : 0;
  }
  shares[Resource::cache] =
      std::max(shares[Resource::cache],
               verdict.work.near_cache_bytes / verdict.seconds / ceilings.near_cache_rate);
  // A GPU's compiler moves the other integer instructions to the multipliers.
  constexpr double left_to_integer_units = 0.65;
  shares[Resource::integer] *= is_cpu ? 1 : left_to_integer_units;
  // A CPU's other ceilings are those of scalar code, which a vectorised kernel exceeds.
  const bool is_streaming = is_cpu && shares[Resource::global] >= near_ceiling;
  for (double& share : shares.values) {
    share = is_streaming ? std::min(share, shares[Resource::global]) : share;
  }
  const double highest = std::ranges::max(shares.values);
  if (highest > beyond_error) {
    verdict.notes.push_back(std::string("its shares are rough, since the driver has ") +
                            (is_cpu ? "vectorised or " : "") + "dropped some of its work");
  }
  // Nothing is above its ceiling, so the counts are too high by at least that much.
  for (std::size_t resource = 0; resource < resource_names.size(); ++resource) {
    verdict.shares.used.values[resource] = shares.values[resource] / std::max(highest, 1.0);
  }
  if (is_streaming) {
    verdict.bottleneck = Resource::global;
  } else if (highest >= near_ceiling) {
    shares[Resource::issue] = 0;
    // All that comes from memory passes through the caches too.
    shares[Resource::cache] =
        shares[Resource::global] >= near_ceiling ? 0 : shares[Resource::cache];
    verdict.bottleneck =
        static_cast<Resource>(std::ranges::max_element(shares.values) - shares.values.begin());
  }
}

}  // namespace

std::string_view Verdict::bound() const {
  if (!bottleneck) {
    return "latency";
  }
  return *bottleneck < Resource::global ? "compute" : "memory";
}

Verdict judge(const Subject& subject, const KernelDescription& kernel, double seconds) {
  Verdict verdict{kernel.name, seconds};
  const summary::Kernel* const found = subject.program.find(kernel.name);
  if (found == nullptr || found->is_tied) {
    verdict.refusal = rtexec::obstacle_to_slicing(subject.program, kernel);
    return verdict;
  }
  verdict.work = work_of(subject, kernel, *found);
  if (verdict.work.has_open_loops && !subject.open_iterations) {
    verdict.refusal = "data decides how often a loop runs; give its mean with --turns";
    return verdict;
  }
  verdict.shares.residency = residency_of(kernel, subject.device);
  find_bottleneck(subject, verdict);
  if (verdict.work.has_scattered_moves) {
    verdict.notes.emplace_back("accesses whose place data decides are taken to be random");
  }
  if (found->leaves_loops_early) {
    verdict.notes.emplace_back("a loop that may be left early is taken to run to its end");
  }
  if (seconds < 2 * subject.ceilings.launch_seconds) {
    verdict.notes.emplace_back("it is hardly longer than a launch");
  }
  return verdict;
}

Verdict examine(const Subject& subject, std::size_t kernel, rtexec::Testbed& testbed) {
  constexpr double hardly_shorter = 0.8;
  const KernelDescription& description = subject.loop.kernels[kernel];
  if (!rtexec::can_repeat(subject.loop, description, subject.program)) {
    std::vector<double> times(5);
    std::ranges::generate(times, [&] { return testbed.time_step()[kernel]; });
    Verdict verdict = judge(subject, description, rtexec::median_of(times));
    verdict.notes.emplace_back("it may not bear being repeated, so it is timed within whole steps");
    return verdict;
  }
  device::Queue& queue = testbed.workspace().queue();
  device::Range range = rtexec::range_of(description);
  Verdict verdict =
      judge(subject, description, rtexec::time_launches(queue, testbed.kernel(kernel), range));
  const unsigned axis = range.dimensions - 1;
  const std::size_t group = std::max<std::size_t>(range.local[axis], 1);
  // A kernel that asks for its range's size would spread the same work over the half.
  if (!verdict.refusal.empty() || verdict.bottleneck || range.global[axis] < 2 * group ||
      subject.program.find(description.name)->knows_extent) {
    return verdict;
  }
  range.global[axis] = range.global[axis] / group / 2 * group;
  verdict.half_time = rtexec::time_launches(queue, testbed.kernel(kernel), range) / verdict.seconds;
  verdict.notes.emplace_back(
      *verdict.half_time > hardly_shorter
          ? "half its work-groups take nearly as long, so more work-items would come free"
          : "half its work-groups are much faster, so each item needs more independent work");
  return verdict;
}

double time_pair(device::Device& device, const rtexec::Testbed& testbed,
                 const LoopDescription& loop, std::size_t first, std::size_t second) {
  constexpr std::size_t rounds = 7;
  device::Queue& queue = testbed.workspace().queue();
  const std::unique_ptr<device::Queue> side = device.make_queue();
  std::vector<double> times(rounds);
  std::ranges::generate(times, [&] {
    const Nanoseconds start = monotonic_now();
    device::check(queue.launch(testbed.kernel(first), rtexec::range_of(loop.kernels[first])));
    device::check(queue.flush());
    device::check(side->launch(testbed.kernel(second), rtexec::range_of(loop.kernels[second])));
    device::check(side->finish());
    device::check(queue.finish());
    return rtexec::seconds_since(start);
  });
  return rtexec::median_of(times);
}

}  // namespace tactus::classify
