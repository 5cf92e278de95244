#include "apps/workflows/rewriting/rewrite.hpp"

#include <algorithm>

#include "apps/workflows/rewriting/compile_commands.hpp"
#include "core/base/clang_helper.hpp"
#include "core/base/fail.hpp"
#include "core/base/text_input.hpp"

namespace tactus::workflows {

rewriting::Request rewrite_request(const RewriteSettings& options) {
  rewriting::Request request{.is_integrated = options.target == "integrated"};
  for (std::size_t change = 0; change < request.wanted.size(); ++change) {
    request.wanted[change] =
        !options.is_off[change] &&
        (options.only.empty() ||
         std::ranges::count(options.only, rewriting::change_names[change]) > 0);
  }
  for (const std::string& path : options.inputs) {
    // The helper reads it again, byte for byte. This is for the usual limits and messages.
    read_text(path, source_limit);
    rewriting::Input input{path, options.database.empty()
                                     ? std::vector<std::string>()
                                     : options_from_database(options.database, path)};
    for (const std::string& folder : options.includes) {
      input.options.push_back("-I" + folder);
    }
    for (const std::string& macro : options.defines) {
      input.options.push_back("-D" + macro);
    }
    request.inputs.push_back(input);
  }
  return request;
}

std::vector<rewriting::Output> rewrite_sources(const rewriting::Request& request) {
  const auto answer = rewriting::decode_answer(run_helper("rewrite", rewriting::encode(request)));
  if (!answer.failure.empty()) {
    fail("the source does not compile:\n{}", answer.failure);
  }
  return answer.outputs;
}

bool is_fit_for_real_time(const rewriting::Output& file) {
  return std::ranges::all_of(file.steps, [](const rewriting::StepReport& step) {
    return std::ranges::all_of(step.calls,
                               [](const rewriting::Remark& call) { return call.kind == "launch"; });
  });
}

}  // namespace tactus::workflows
