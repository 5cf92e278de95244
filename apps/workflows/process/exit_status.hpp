#pragma once

namespace tactus::workflows {

/// How Tactus is to end: with a code, or by a signal as the program that it wrapped did.
struct ExitStatus {
  int code = 0;
  int signal = 0;
};

/// Thrown when the user stops us while a child runs.
struct Interrupted {
  int signal;
};

}  // namespace tactus::workflows
