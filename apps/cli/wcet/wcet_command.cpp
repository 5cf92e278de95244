#include <nlohmann/json.hpp>

#include "apps/cli/wcet/commands.hpp"
#include "apps/workflows/wcet/wcet.hpp"
#include "rtexec/wcet/report.hpp"

namespace tactus::cli {

ExitStatus wcet_command(const workflows::WcetOptions& options, const Output& output) {
  const wcet::Request request = workflows::wcet_request(options);
  if (!options.html.empty()) {
    check_apart("--html", options.html, {options.samples, options.noise, output.json});
    check_writable(options.html);
  }
  const wcet::Samples samples = workflows::load_samples(options);
  const workflows::WcetResult result = workflows::analyse_samples(options, request, samples);
  output.print(result.report.text());
  output.save(result.report.json());
  if (!options.html.empty()) {
    write_file(options.html, wcet::render_html(result.report, result.curve));
  }
  return result.passes ? ExitStatus{} : check_failed;
}

}  // namespace tactus::cli
