#include "apps/workflows/process/request_server.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <cstring>

#include "apps/workflows/process/background_thread.hpp"
#include "core/base/clock.hpp"
#include "core/base/whole_message.hpp"

namespace tactus::workflows {

RequestServer::RequestServer(const Path& socket, Answer answer, Tick tick)
    : answer_(std::move(answer)),
      tick_(std::move(tick)),
      listener_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)),
      stop_(::eventfd(0, EFD_CLOEXEC)) {
  const SocketName name(socket.string());
  if (stop_.get() < 0 || ::bind(listener_.get(), name.get(), name.size()) != 0 ||
      ::listen(listener_.get(), SOMAXCONN) != 0) {
    fail("cannot make the socket {}: {}", socket.string(), std::strerror(errno));
  }
  thread_ = start_background_thread([this] { serve(); });
}

RequestServer::~RequestServer() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

void RequestServer::answer_one() {
  const Descriptor connection(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  try {
    send_whole(connection.get(), answer_(receive_whole(connection.get())));
  } catch (const std::exception&) {
    send_whole(connection.get(), "");
  }
}

void RequestServer::serve() {
  constexpr std::chrono::milliseconds interval(100);
  std::array<pollfd, 2> sources{{{listener_.get(), POLLIN}, {stop_.get(), POLLIN}}};
  Nanoseconds last_tick = monotonic_now();
  while (sources[1].revents == 0) {
    ::poll(sources.data(), sources.size(), tick_ ? interval.count() : -1);
    if (sources[0].revents != 0) {
      answer_one();
    }
    const std::chrono::duration<double> passed = monotonic_now() - last_tick;
    if (tick_ && (passed >= interval || sources[1].revents != 0)) {
      last_tick = monotonic_now();
      tick_(passed.count());
    }
  }
}

}  // namespace tactus::workflows
