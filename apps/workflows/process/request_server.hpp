#pragma once

#include <functional>
#include <thread>

#include "core/base/fail.hpp"
#include "core/base/files.hpp"

namespace tactus::workflows {

/// Answers the injected library's requests on a thread of its own, for as long as it lasts.
class RequestServer {
 public:
  /// If it throws, the answer is empty.
  using Answer = std::function<std::string(const std::string& request)>;
  /// Called ten times a second and at the end, with the seconds since the last call.
  using Tick = std::function<void(double seconds)>;

  RequestServer(const Path& socket, Answer answer, Tick tick = nullptr);
  RequestServer(const RequestServer&) = delete;
  RequestServer& operator=(const RequestServer&) = delete;
  ~RequestServer();

 private:
  void serve();
  void answer_one();

  Answer answer_;
  Tick tick_;
  Descriptor listener_;
  Descriptor stop_;
  std::thread thread_;
};

/// Copies a path into a channel.
template <std::size_t Size>
void store_path(const Path& path, std::array<char, Size>& place) {
  if (path.string().size() >= Size) {
    fail("the path {} is too long; set TMPDIR or XDG_CACHE_HOME to a shorter one", path.string());
  }
  path.string().copy(place.data(), Size);
}

}  // namespace tactus::workflows
