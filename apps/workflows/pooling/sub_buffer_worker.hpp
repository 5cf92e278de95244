#pragma once

// Tests the sub-buffers of a driver that we have not audited, when the pool first meets one.

#include <string>
#include <vector>

namespace tactus::workflows {

constexpr std::string_view sub_buffer_command = "__check-sub-buffers";

/// Answers the request that pool_channel.hpp describes, from the cache or by starting a worker.
std::string answer_sub_buffer_request(const std::string& request);

/// The worker, given the device's identity.
void check_sub_buffers_of(const std::string& identity);

}  // namespace tactus::workflows
