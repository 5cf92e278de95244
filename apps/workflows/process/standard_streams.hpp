#pragma once

namespace tactus::workflows {

/// Takes the numbers of closed standard streams, so that no file of ours gets one and is written
/// to.
void reserve_closed_streams();
bool is_standard_error_closed();

}  // namespace tactus::workflows
