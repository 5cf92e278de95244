// The ways in for a program's ranges: <tactus/marker.h>, and NVTX's interface for tools.

#include "apps/inject/chain.hpp"
#include "memtrace/record/ranges.hpp"

using tactus::inject::existing_requested_recorder;
using tactus::memtrace::pop_range;
using tactus::memtrace::push_range;

extern "C" void tactus_mark_range(const char* name) {
  if (name != nullptr) {
    push_range(nullptr, name, existing_requested_recorder());
  } else {
    pop_range(nullptr, existing_requested_recorder());
  }
}

#if TACTUS_HAS_NVTX

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

namespace {

using tactus::memtrace::end_range;
using tactus::memtrace::start_range;

/// A range's name, in whichever form NVTX has it.
class Name {
 public:
  explicit Name(const char* text) : text_(text != nullptr ? text : "") {}

  explicit Name(const wchar_t* text) {
    narrow(text);
  }

  explicit Name(const nvtxEventAttributes_t* event) {
    const int type = event != nullptr ? event->messageType : NVTX_MESSAGE_UNKNOWN;
    if (type == NVTX_MESSAGE_TYPE_UNICODE) {
      narrow(event->message.unicode);
    } else if (type != NVTX_MESSAGE_UNKNOWN && event->message.ascii != nullptr) {
      // Our handle of a registered string is its text.
      text_ = event->message.ascii;
    }
  }

  Name(const Name&) = delete;
  Name& operator=(const Name&) = delete;

  const char* text() const {
    return text_;
  }

 private:
  void narrow(const wchar_t* text) {
    if (text != nullptr && std::snprintf(narrowed_.data(), narrowed_.size(), "%ls", text) >= 0) {
      text_ = narrowed_.data();
    }
  }

  const char* text_ = "";
  std::array<char, 64> narrowed_{};
};

/// The handle of a domain or a registered string is the address of its text, which is never freed.
template <typename NvtxHandle, typename Text>
NvtxHandle intern(Text text) {
  static auto* const mutex = new tactus::GuestMutex;
  static auto* const texts = new std::set<std::string>;
  const std::lock_guard lock(*mutex);
  const char* kept = nullptr;
  tactus::attempt([&] { kept = texts->insert(Name(text).text()).first->c_str(); });
  return reinterpret_cast<NvtxHandle>(const_cast<char*>(kept));
}

template <typename Text>
nvtxStringHandle_t register_string(nvtxDomainHandle_t /*domain*/, Text text) {
  return intern<nvtxStringHandle_t>(text);
}

template <typename Text>
int push_in(nvtxDomainHandle_t domain, Text text) {
  return push_range(reinterpret_cast<const char*>(domain), Name(text).text(),
                    existing_requested_recorder());
}

template <typename Text>
nvtxRangeId_t start_in(nvtxDomainHandle_t domain, Text text) {
  return start_range(reinterpret_cast<const char*>(domain), Name(text).text(),
                     existing_requested_recorder());
}

int pop_in(nvtxDomainHandle_t domain) {
  return pop_range(reinterpret_cast<const char*>(domain), existing_requested_recorder());
}

void end_in(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t id) {
  end_range(id, existing_requested_recorder());
}

template <auto Function, typename... Arguments>
auto in_default_domain(Arguments... arguments) {
  return Function(nullptr, arguments...);
}

/// One of NVTX's tables of functions. Those that are not set do nothing.
class FunctionTable {
 public:
  FunctionTable(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
    if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) {
      size_ = 0;
    }
  }

  template <typename Function>
  void set(unsigned slot, Function* function) const {
    if (slot < size_ && slots_[slot] != nullptr) {
      *slots_[slot] = reinterpret_cast<NvtxFunctionPointer>(function);
    }
  }

 private:
  NvtxFunctionTable slots_ = nullptr;
  unsigned size_ = 0;
};

using Narrow = const char*;
using Wide = const wchar_t*;
using Event = const nvtxEventAttributes_t*;

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* const callbacks =
      static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  if (callbacks == nullptr) {
    return 0;
  }
  const FunctionTable core(*callbacks, NVTX_CB_MODULE_CORE);
  core.set(NVTX_CBID_CORE_RangePushA, &in_default_domain<push_in<Narrow>, Narrow>);
  core.set(NVTX_CBID_CORE_RangePushW, &in_default_domain<push_in<Wide>, Wide>);
  core.set(NVTX_CBID_CORE_RangePushEx, &in_default_domain<push_in<Event>, Event>);
  core.set(
      NVTX_CBID_CORE_RangePop, +[] { return pop_in(nullptr); });
  core.set(NVTX_CBID_CORE_RangeStartA, &in_default_domain<start_in<Narrow>, Narrow>);
  core.set(NVTX_CBID_CORE_RangeStartW, &in_default_domain<start_in<Wide>, Wide>);
  core.set(NVTX_CBID_CORE_RangeStartEx, &in_default_domain<start_in<Event>, Event>);
  core.set(
      NVTX_CBID_CORE_RangeEnd, +[](nvtxRangeId_t id) { end_in(nullptr, id); });
  const FunctionTable domains(*callbacks, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &push_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, &pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &start_in<Event>);
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &end_in);
  domains.set(NVTX_CBID_CORE2_DomainCreateA, &intern<nvtxDomainHandle_t, Narrow>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW, &intern<nvtxDomainHandle_t, Wide>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<Narrow>);
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<Wide>);
  return 1;
}

#else

// NOLINTNEXTLINE(readability-identifier-naming): NVTX looks for this name.
extern "C" int InitializeInjectionNvtx2(void* /*get_table*/) {
  tactus::warn_once("this build lacks NVTX's headers, so the program's ranges are not traced");
  return 0;
}

#endif
