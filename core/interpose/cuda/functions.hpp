#pragma once

// A type for each hooked function, named as its symbol: its signature, its traits and its decoder.

#include "core/interpose/cuda/call.hpp"

namespace tactus::cuda::functions {

using std::size_t;
using std::uint32_t;
using std::uint64_t;

constexpr FunctionTraits traced{.is_traced = true};
constexpr FunctionTraits traced_whole_block{.is_traced = true, .affects_whole_block = true};
constexpr FunctionTraits pool_only{};

// The names are the driver's, and `parameters` brings its own parentheses.
// NOLINTBEGIN(readability-identifier-naming,bugprone-macro-parentheses)
#define TACTUS_CUDA_FUNCTION(name, symbol, version, suffix, per_thread, traits, parameters, ...) \
  struct symbol {                                                                                \
    using Signature = Result parameters;                                                         \
    static constexpr Function function{#name, #symbol, version, per_thread, traits};             \
    static auto decode parameters {                                                              \
      return __VA_ARGS__;                                                                        \
    }                                                                                            \
  };
#include "core/interpose/cuda/function_list.inc"
// NOLINTEND(readability-identifier-naming,bugprone-macro-parentheses)

}  // namespace tactus::cuda::functions
