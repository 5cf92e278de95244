#include "apps/workflows/reporting/untouched.hpp"

#include <algorithm>

#include "rtexec/graphs/extraction/kernel_effects.hpp"
#include "rtexec/kernels/access/summaries.hpp"

namespace tactus::workflows {
namespace {

bool has_kernel(const trace::Process& process, const trace::BuildRecord& build,
                const std::string& name) {
  const std::string& names = process.texts[build.kernels_text];
  // A build with a callback does not tell.
  return names.empty() || (";" + names + ";").find(";" + name + ";") != std::string::npos;
}

class KernelSources {
 public:
  /// Several builds may have a kernel of one name, and the trace does not say whose was launched.
  bool is_untouched(const trace::Process& process, const memtrace::Argument& argument) {
    const std::string& name = process.texts[argument.name_text];
    bool is_known = false;
    for (const trace::BuildRecord& build : process.builds) {
      if (!has_kernel(process, build, name)) {
        continue;
      }
      const summary::Program& program = summary_of(process, build);
      // The files that it includes are not in the trace, and may not be those that the driver read.
      const summary::Kernel* const kernel = program.includes.empty() ? program.find(name) : nullptr;
      if (kernel == nullptr || !graph::leaves_alone(*kernel, argument.place, argument.count)) {
        return false;
      }
      is_known = true;
    }
    return is_known;
  }

 private:
  const summary::Program& summary_of(const trace::Process& process,
                                     const trace::BuildRecord& build) {
    const std::string& source = process.texts[build.source_text];
    const std::string& options = process.texts[build.options_text];
    const auto [entry, is_new] = summaries_.try_emplace({&source, &options});
    if (is_new && !source.empty()) {
      // The trace does not list the device's extensions. With none given, a kernel in a source that
      // tests for one is taken to touch everything.
      entry->second = access::summary_of({source, options, ""});
    }
    return entry->second;
  }

  std::map<std::pair<const std::string*, const std::string*>, summary::Program> summaries_;
};

}  // namespace

memtrace::IsUntouched untouched_by_analysis() {
  return [sources = std::make_shared<KernelSources>()](const trace::Process& process,
                                                       const memtrace::Argument& argument) {
    return sources->is_untouched(process, argument);
  };
}

}  // namespace tactus::workflows
