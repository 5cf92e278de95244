#pragma once

// NumPy's .npy format, versions 1 to 3, as far as it holds one array of plain numbers.

#include "rtexec/step/memory/elements.hpp"

namespace tactus::rtexec {

/// The elements in C's order and the host's byte order. Throws if they are not the buffer's.
Bytes parse_npy(std::string_view file, const BufferDescription& buffer);

}  // namespace tactus::rtexec
