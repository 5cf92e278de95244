#pragma once

// One message each way over a local socket, each ended by closing that direction.

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>

namespace tactus {

inline sockaddr_un address_of(std::string_view path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

inline void send_whole(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) {
      break;
    }
    bytes.remove_prefix(sent < 0 ? 0 : sent);
  }
  ::shutdown(socket, SHUT_WR);
}

/// It reads a file as well.
inline std::string receive_whole(int descriptor) {
  std::string bytes;
  std::array<char, 4096> part{};
  for (;;) {
    const ssize_t count = ::read(descriptor, part.data(), part.size());
    if (count == 0 || (count < 0 && errno != EINTR)) {
      return bytes;
    }
    bytes.append(part.data(), count < 0 ? 0 : count);
  }
}

}  // namespace tactus
