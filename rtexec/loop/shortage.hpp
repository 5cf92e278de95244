#pragma once

#include <new>
#include <system_error>

#include "core/base/fail.hpp"

namespace tactus::rtexec {

/// Runs `work`, and throws an Error where the system has no more memory or threads for it.
auto naming_shortage(auto work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    fail("out of memory while preparing; make the buffers or 'sample_capacity' smaller");
  } catch (const std::system_error& error) {
    fail("the system refused memory, a thread or a file while preparing: {}", error.what());
  }
}

}  // namespace tactus::rtexec
