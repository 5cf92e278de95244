#pragma once

#include <array>
#include <memory_resource>
#include <new>
#include <utility>

namespace tactus {

/// Keeps the nodes that maps and sets give up, for their next ones. It is several times quicker
/// than the standard pool, which searches for a node's size and chunk. Not thread-safe.
class NodeRecycler final : public std::pmr::memory_resource {
 public:
  NodeRecycler() = default;
  NodeRecycler(const NodeRecycler&) = delete;
  NodeRecycler& operator=(const NodeRecycler&) = delete;

  ~NodeRecycler() override {
    for (Spare* spare : spares_) {
      while (spare != nullptr) {
        ::operator delete(std::exchange(spare, spare->next));
      }
    }
  }

 private:
  struct Spare {
    Spare* next;
  };

  static std::size_t words_of(std::size_t bytes) {
    return (bytes + sizeof(Spare) - 1) / sizeof(Spare);
  }

  void* do_allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    const std::size_t words = words_of(bytes);
    if (words >= spares_.size() || spares_[words] == nullptr) {
      return ::operator new((words + 1) * sizeof(Spare));
    }
    return std::exchange(spares_[words], spares_[words]->next);
  }

  void do_deallocate(void* memory, std::size_t bytes, std::size_t /*alignment*/) override {
    const std::size_t words = words_of(bytes);
    if (words >= spares_.size()) {
      ::operator delete(memory);
    } else {
      spares_[words] = new (memory) Spare{spares_[words]};
    }
  }

  bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  /// By size in words.
  std::array<Spare*, 32> spares_{};
};

}  // namespace tactus
