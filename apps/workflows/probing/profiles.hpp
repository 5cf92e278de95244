#pragma once

#include <tuple>

#include "apps/workflows/progress.hpp"
#include "memtrace/analyze/usage.hpp"

namespace tactus::workflows {

/// Finds the profile for each device and kind of memory in a trace: the one that the user gave,
/// or the cached one.
class Profiles {
 public:
  enum class WhenMissing { give_up, probe };

  /// `given` may be empty. It is read at once, so that a wrong file is refused before any work.
  Profiles(const std::string& given, WhenMissing when_missing, Progress progress = {});

  /// It must not outlive this object.
  memtrace::ProfileFor finder();

  /// What the user should know about the real peaks measured so far.
  const std::vector<std::string>& notes() const {
    return notes_;
  }

 private:
  const Profile* profile_for(const trace::Context& context, std::string_view kind);
  std::optional<Profile> find_ordinary(const trace::Context& context);
  std::optional<Profile> find_other(const trace::Context& context, std::string_view kind);
  void note_limits(const Profile& profile, const trace::Context& context);

  ProfileSet given_;
  WhenMissing when_missing_;
  Progress progress_;
  /// By device, driver and kind.
  std::map<std::tuple<std::string, std::string, std::string>, std::optional<Profile>> found_;
  std::vector<std::string> notes_;
};

}  // namespace tactus::workflows
