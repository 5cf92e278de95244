#include <nlohmann/json.hpp>

#include "apps/cli/system/commands.hpp"
#include "core/base/text_table.hpp"
#include "core/base/units.hpp"
#include "core/device/catalog.hpp"

namespace tactus::cli {

ExitStatus devices_command(const Output& output) {
  constexpr std::array type_names{"cpu", "gpu", "other"};
  TextTable table;
  table.add({"ID", "TYPE", "UNITS", "MEMORY", "NAME", "DRIVER"});
  Json document = new_document("devices", 1);
  for (const device::DeviceInfo& info : device::list_devices()) {
    const char* const type = type_names.at(static_cast<std::size_t>(info.type));
    table.add({info.id, type, std::to_string(info.compute_units), format_size(info.memory_bytes),
               info.name, info.platform + " " + info.driver_version});
    document["devices"].push_back({{"id", info.id},
                                   {"type", type},
                                   {"name", info.name},
                                   {"platform", info.platform},
                                   {"driver_version", info.driver_version},
                                   {"compute_units", info.compute_units},
                                   {"memory_bytes", info.memory_bytes},
                                   {"max_allocation_bytes", info.max_allocation_bytes},
                                   {"alignment_bytes", info.alignment_bytes}});
  }
  output.print(table.render(0));
  output.save(document);
  return {};
}

}  // namespace tactus::cli
