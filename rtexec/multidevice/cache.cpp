#include "rtexec/multidevice/cache.hpp"

#include <fcntl.h>

#include <climits>
#include <cstdio>

#include "core/base/digest.hpp"
#include "core/base/whole_message.hpp"

namespace tactus::multidevice {
namespace {

std::string path_of(const MultiDeviceChannel& channel, std::string_view kind,
                    std::string_view key) {
  return std::string(channel.cache.data()) + '/' + std::to_string(digest(key)) + '-' +
         std::to_string(key.size()) + '.' + std::string(kind);
}

}  // namespace

std::string working_folder() {
  std::array<char, PATH_MAX> folder{};
  return ::getcwd(folder.data(), folder.size()) != nullptr ? folder.data() : "/";
}

std::optional<std::string> read_whole(const std::string& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return std::nullopt;
  }
  std::string bytes = receive_whole(file);
  ::close(file);
  return bytes;
}

std::optional<std::string> read_cached(const MultiDeviceChannel& channel, std::string_view kind,
                                       std::string_view key) {
  return read_whole(path_of(channel, kind, key));
}

void write_cached(const MultiDeviceChannel& channel, std::string_view kind, std::string_view key,
                  std::string_view bytes) {
  const std::string path = path_of(channel, kind, key);
  const std::string temporary = path + '.' + std::to_string(::gettid());
  const int file = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (file < 0) {
    return;
  }
  const bool is_whole =
      ::write(file, bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size());
  if (::close(file) != 0 || !is_whole || std::rename(temporary.c_str(), path.c_str()) != 0) {
    ::unlink(temporary.c_str());
  }
}

std::string ask_for_summary(const MultiDeviceChannel& channel, const summary::Request& request) {
  const std::string answer = ask_over_socket(channel.socket.data(), summary::encode(request));
  return answer.empty() ? summary::encode(summary::Program{.failure = "`tactus run` has ended"})
                        : answer;
}

}  // namespace tactus::multidevice
