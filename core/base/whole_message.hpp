#pragma once

// One message each way over a local socket, each ended by closing that direction.

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>

namespace tactus {

/// A socket's address has room for 107 bytes, which a temporary folder's path may exceed. So this
/// opens the folder, and names the socket through that descriptor.
class SocketName {
 public:
  explicit SocketName(const std::string& path)
      : folder_(::open(path.substr(0, path.rfind('/')).c_str(), O_PATH | O_CLOEXEC)) {
    const std::string name =
        "/proc/self/fd/" + std::to_string(folder_) + path.substr(path.rfind('/'));
    name.copy(address_.sun_path, sizeof address_.sun_path - 1);
  }

  SocketName(const SocketName&) = delete;
  SocketName& operator=(const SocketName&) = delete;

  ~SocketName() {
    ::close(folder_);
  }

  const sockaddr* get() const {
    return reinterpret_cast<const sockaddr*>(&address_);
  }

  socklen_t size() const {
    return sizeof address_;
  }

 private:
  int folder_;
  sockaddr_un address_{.sun_family = AF_UNIX};
};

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

/// Gives nothing if nobody listens there.
inline std::string ask_over_socket(const std::string& path, std::string_view request) {
  const SocketName name(path);
  const int line = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string answer;
  if (::connect(line, name.get(), name.size()) == 0) {
    send_whole(line, request);
    answer = receive_whole(line);
  }
  ::close(line);
  return answer;
}

}  // namespace tactus
