#pragma once

// Decodes a call once, and sends it down a chain of stages to the driver.

#include <tuple>

#include "core/interpose/cuda/call.hpp"

namespace tactus::cuda {

// The driver gets the program's own arguments, but for those that Call lets a stage replace.

template <typename Decoded, typename Argument>
Argument argument_for_driver(const Decoded& /*request*/, Argument given) {
  return given;
}

inline const LaunchSettings* argument_for_driver(const Launch& launch,
                                                 const LaunchSettings* /*given*/) {
  return launch.settings;
}

template <AddressQuery Query>
DevicePointer argument_for_driver(const Query& query, DevicePointer /*given*/) {
  return query.address.number();
}

inline void* argument_for_driver(const QueryHostFlags& query, void* /*given*/) {
  return query.address.pointer();
}

inline std::size_t argument_for_driver(const Attach& attach, std::size_t /*given*/) {
  return attach.bytes;
}

template <typename Argument>
constexpr bool names_stream = OneOf<Argument, Stream, const LaunchSettings*>;

inline Handle stream_among() {
  return nullptr;
}

template <typename First, typename... Rest>
Handle stream_among(First first, Rest... rest) {
  if constexpr (std::is_same_v<First, Stream>) {
    return first;
  } else if constexpr (std::is_same_v<First, const LaunchSettings*>) {
    return first == nullptr ? nullptr : first->stream;
  } else {
    return stream_among(rest...);
  }
}

template <typename Decoded, typename... Parameters>
class TypedInvocation final : public Invocation {
 public:
  TypedInvocation(const Function& called, Result (*real)(Parameters...), Parameters... arguments)
      : Invocation(called, stream_among(arguments...), (names_stream<Parameters> || ...)),
        real_(real),
        arguments_(arguments...) {}

  Result call_driver(const Request& request) const override {
    const auto call = [&](Parameters... given) {
      return real_(argument_for_driver(std::get<Decoded>(request), given)...);
    };
    return std::apply(call, arguments_);
  }

 private:
  Result (*real_)(Parameters...);
  std::tuple<Parameters...> arguments_;
};

/// `Hooked` is one of the types in functions.hpp. `first` may be null.
template <typename Hooked, typename... Parameters>
Result dispatch(Stage* first, Result (*real)(Parameters...),
                std::type_identity_t<Parameters>... arguments) {
  if (first == nullptr) {
    return real(arguments...);
  }
  using Decoded = decltype(Hooked::decode(arguments...));
  const TypedInvocation<Decoded, Parameters...> invocation(Hooked::function, real, arguments...);
  return Call{invocation, Hooked::decode(arguments...), first}.forward();
}

}  // namespace tactus::cuda
