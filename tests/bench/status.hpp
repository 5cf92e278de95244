#pragma once

/// A benchmark's exit status, as `measuring.py` gives it: 3 if it has measured everything and got
/// the right results, but missed a target.
constexpr int status_of(bool meets_targets) {
  return meets_targets ? 0 : 3;
}
