#include "rtexec/techniques/resident/resident_source.hpp"

#include <algorithm>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "core/base/format.hpp"
#include "core/device/work_item_ids.hpp"
#include "rtexec/step/memory/elements.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/techniques/resident/frame_text.hpp"

namespace tactus::rtexec {
namespace {

using device::Space;

class Writer {
 public:
  Writer(const LoopDescription& loop, const CallableSource& source,
         std::span<const KernelFacts> kernels, const ResidentLayout& layout)
      : loop_(loop), source_(source), kernels_(kernels), layout_(layout) {}

  ResidentSource write() {
    for (std::size_t buffer = 0; buffer < loop_.buffers.size(); ++buffer) {
      add_buffer(buffer);
    }
    if (layout_.groups > 1) {
      declarations_ += "  tactus_uint tactus_met = 0;\n";
    }
    std::string stages;
    for (std::size_t kernel = 0; kernel < kernels_.size(); ++kernel) {
      stages += stage(kernel);
    }
    const std::string definitions = fmt::format(
        "#define TACTUS_GROUPS {}u\n#define TACTUS_ITEMS {}u\n#define TACTUS_ONE_WARP {:d}\n"
        "#define TACTUS_STOP_TAG {}u\n#define TACTUS_CLOCK {}\n{}",
        layout_.groups, layout_.group_items, layout_.is_one_warp, stop_tag,
        static_cast<int>(layout_.clock), frame_text::helpers);
    auto [text, options, obstacle] = device::replace_id_functions(
        {definitions, "tactus_at"}, source_.write(moved_), loop_.build_options);
    if (!obstacle.empty()) {
      fail("{}", obstacle);
    }
    text += fmt::format(
        frame_text::kernel, fmt::arg("name", ResidentSource::name),
        fmt::arg("parameters", parameters_), fmt::arg("declarations", declarations_),
        fmt::arg("flag_space", layout_.is_one_warp ? "" : "volatile __local "),
        fmt::arg("loads", loads_), fmt::arg("receives", receives()),
        fmt::arg("first_meeting", meeting(layout_.groups > 1)), fmt::arg("stages", stages),
        fmt::arg("sends", sends()), fmt::arg("last_tag", last_tag), fmt::arg("stores", stores_),
        fmt::arg("ready_word", MailboxLayout::ready_word),
        fmt::arg("exit_word", MailboxLayout::exit_word));
    return {text, options, extras_};
  }

 private:
  static std::string_view meeting(bool of_all_groups) {
    return of_all_groups ? "TACTUS_MEET" : "TACTUS_BARRIER";
  }

  std::string words_of(std::size_t buffer) const {
    return fmt::format("tactus_{}{}", layout_.is_local[buffer] ? "near" : "buffer", buffer);
  }

  // Each buffer is passed once, so that no compiler takes two of its uses for different memory.
  void add_buffer(std::size_t buffer) {
    parameters_ += fmt::format(", __global tactus_word* tactus_buffer{}", buffer);
    if (!layout_.is_local[buffer]) {
      return;
    }
    const std::size_t words = padded_bytes(loop_.buffers[buffer]) / sizeof(std::uint32_t);
    const auto copy = [&](std::string_view to, std::string_view from) {
      return fmt::format(
          "  TACTUS_FOR_WORDS({0}) tactus_{1}{3}[tactus_i] = tactus_{2}{3}[tactus_i];\n", words, to,
          from, buffer);
    };
    declarations_ += fmt::format(
        "  __local tactus_word tactus_near{}[{}] __attribute__((aligned(128)));\n", buffer, words);
    loads_ += copy("near", "buffer");
    stores_ += copy("buffer", "near");
  }

  std::string receives() const {
    std::string lines;
    for (const Port& port : layout_.mailbox.inputs) {
      lines += fmt::format(
          "      tactus_receive_{}(tactus_mailbox + {}, {}, {:d}, {}, tactus_tag, tactus_polls, "
          "&tactus_leave);\n",
          port.buffer && layout_.is_local[*port.buffer] ? "local" : "global", port.first_word,
          port.buffer ? words_of(*port.buffer) : "0", port.buffer.has_value(), port.words);
    }
    return layout_.is_one_warp ? lines + "      tactus_share(&tactus_leave);\n" : lines;
  }

  std::string sends() const {
    std::string lines;
    for (const Port& port : layout_.mailbox.outputs) {
      lines += fmt::format(
          "      TACTUS_FOR_WORDS({}) tactus_mailbox[{} + tactus_i] ="
          " (tactus_ulong)tactus_tag << 32 | {};\n",
          port.words, port.first_word,
          port.buffer ? words_of(*port.buffer) + "[tactus_i]" : "tactus_ticks_since(tactus_start)");
    }
    return lines;
  }

  std::string argument(std::size_t kernel, std::size_t place) {
    const KernelDescription& description = loop_.kernels[kernel];
    const device::Parameter& parameter = kernels_[kernel].parameters[place];
    if (parameter.space == Space::global) {
      const std::size_t buffer =
          buffer_index(loop_, std::get<BufferArgument>(description.arguments[place]).name);
      if (layout_.is_local[buffer]) {
        moved_.emplace(description.name, place);
      }
      return fmt::format("({} {}*){}", layout_.is_local[buffer] ? "__local" : "__global",
                         parameter.type_name, words_of(buffer));
    }
    std::string name = fmt::format("tactus_extra{}", extras_.size());
    extras_.push_back({kernel, place});
    if (parameter.space == Space::value) {
      parameters_ += fmt::format(", {} {}", parameter.type_name, name);
    } else {
      parameters_ +=
          fmt::format(", {} {}* {}", parameter.space == Space::local ? "__local" : "__constant",
                      parameter.type_name, name);
    }
    return name;
  }

  /// `group` and `item` are expressions for the work-item's two indexes.
  std::string call(std::size_t kernel, std::string_view group, std::string_view item) {
    const std::string& name = loop_.kernels[kernel].name;
    const device::Range& range = layout_.stages[kernel].range;
    std::string arguments =
        fmt::format("tactus_place_of({}, {}, {}, {}, {}, {}, {})", group, item, range.dimensions,
                    range.global[0] / range.local[0], range.global[1] / range.local[1],
                    range.global[2] / range.local[2], fmt::join(range.local, ", "));
    if (source_.has_local_variables(name)) {
      declarations_ += fmt::format("  __local tactus_locals_{} tactus_own{};\n", name, kernel);
      arguments += fmt::format(", &tactus_own{}", kernel);
    }
    for (std::size_t place = 0; place < kernels_[kernel].parameters.size(); ++place) {
      arguments += ", " + argument(kernel, place);
    }
    return fmt::format("{}({});", name, arguments);
  }

  std::string stage(std::size_t kernel) {
    const Stage& stage = layout_.stages[kernel];
    const std::size_t in_group = stage.range.local[0] * stage.range.local[1] * stage.range.local[2];
    const std::size_t width = stage.is_wide ? layout_.groups : 1;
    const std::size_t groups = stage.range.items() / in_group;
    std::string work;
    if (!stage.cooperates) {
      work = fmt::format("TACTUS_SHARE_OUT({}u, tactus_group() * TACTUS_ITEMS, {}u) {}",
                         stage.range.items(), width * layout_.group_items,
                         call(kernel, fmt::format("tactus_i / {}u", in_group),
                              fmt::format("tactus_i % {}u", in_group)));
    } else if (groups == 1) {
      work = call(kernel, "0", "tactus_item()");
    } else {
      // The barrier keeps the next group out of local memory that this one still reads.
      work = fmt::format(
          "for (tactus_uint tactus_g = tactus_group(); tactus_g < {}u; tactus_g += {}u) {{ {} "
          "TACTUS_BARRIER; }}",
          groups, width, call(kernel, "tactus_g", "tactus_item()"));
    }
    const bool is_for_all = width == layout_.groups;
    work = fmt::format("    {}{{ {} }}\n", is_for_all ? "" : "if (tactus_group() == 0) ", work);
    // That loop has ended with a barrier, and PoCL 6.0's compiler aborts at a second one.
    if (stage.cooperates && groups > 1 && layout_.groups == 1) {
      return work;
    }
    const bool is_next_wide = kernel + 1 < kernels_.size() && layout_.stages[kernel + 1].is_wide;
    return fmt::format("{}    {};\n", work, meeting(stage.is_wide || is_next_wide));
  }

  const LoopDescription& loop_;
  const CallableSource& source_;
  std::span<const KernelFacts> kernels_;
  const ResidentLayout& layout_;
  std::string parameters_;
  std::string declarations_;
  std::string loads_;
  std::string stores_;
  std::set<std::pair<std::string, std::size_t>> moved_;
  std::vector<ResidentSource::Extra> extras_;
};

}  // namespace

ResidentSource write_resident_source(const LoopDescription& loop, const CallableSource& source,
                                     std::span<const KernelFacts> kernels,
                                     const ResidentLayout& layout) {
  return Writer(loop, source, kernels, layout).write();
}

std::uint64_t idle_polls(const ResidentLayout& layout, device::DeviceType type, Nanoseconds period,
                         double polls_per_second) {
  // An idle kernel polls the first batch of the first input. A GPU waits for the bus once for a
  // whole batch, but a CPU's time goes with the number of loads.
  const std::size_t item_words =
      round_up(layout.mailbox.inputs.front().words, layout.group_items) / layout.group_items;
  const std::size_t loads_in_turn =
      type == device::DeviceType::cpu ? std::min(item_words, frame_text::batch_words) : 1;
  const std::chrono::duration<double> idle_limit =
      std::max<Nanoseconds>(std::chrono::seconds(1), 4 * period);
  return static_cast<std::uint64_t>(polls_per_second * idle_limit.count()) / loads_in_turn;
}

}  // namespace tactus::rtexec
