#pragma once

namespace tactus::workflows {

/// Lets Ctrl-C or SIGTERM ask long work to end in good order. A second one ends it at once.
void catch_stop_signals();

/// The signal that asked, or 0.
int stop_signal();

}  // namespace tactus::workflows
