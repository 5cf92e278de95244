#pragma once

// Turns a kernel's integers, and the offsets of its pointers, into a summary's nodes.

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include <map>
#include <set>

#include "core/formats/kernel_summary.hpp"

namespace tactus::analysis {

// SPIR's address spaces.
constexpr unsigned private_space = 0;
constexpr unsigned global_space = 1;
constexpr unsigned constant_space = 2;
constexpr unsigned local_space = 3;

inline bool has_any(llvm::StringRef name, std::initializer_list<llvm::StringRef> parts) {
  return llvm::any_of(parts, [&](llvm::StringRef part) { return name.contains(part); });
}

/// A function's name as the source has it, and the rest of the mangled one: its parameters' types.
std::pair<std::string_view, std::string_view> split_name(const llvm::CallBase& call);

class Expressions {
 public:
  using NodeId = summary::NodeId;

  Expressions(llvm::Function& function, summary::Kernel& kernel);

  /// Of a pointer, that is its distance in bytes from the one argument that it comes from.
  NodeId of(const llvm::Value* value);
  NodeId constant(std::int64_t value, unsigned bits = 64);
  NodeId unknown(unsigned bits, std::string name = "?");
  NodeId combine(summary::Op op, NodeId left, NodeId right);
  NodeId resize(NodeId node, unsigned bits, bool is_signed);
  /// What holds whenever the block runs, the outermost test first. Of very many, those in the
  /// middle are left out, which can only widen a footprint.
  std::vector<summary::Guard> guards_at(const llvm::BasicBlock* block);
  std::vector<std::int64_t> loops_around(const llvm::BasicBlock* block);

  const llvm::LoopInfo& loops() const {
    return loops_;
  }

  /// Call it after the last use of the others.
  void close_loops();

 private:
  NodeId add(summary::Node node);
  /// Equal nodes are one, so that a guard on one narrows the others.
  NodeId intern(const summary::Node& node);
  NodeId translate(const llvm::Value* value, unsigned bits);
  NodeId of_element_pointer(const llvm::GEPOperator& pointer);
  NodeId of_call(const llvm::CallBase& call, unsigned bits);
  NodeId of_phi(const llvm::PHINode& phi, unsigned bits);
  NodeId of_select(const llvm::SelectInst& select, unsigned bits);
  NodeId of_load(const llvm::LoadInst& load, unsigned bits, unsigned skipped_bytes = 0);
  NodeId of_lane(const llvm::Value* vector, unsigned lane, unsigned bits);
  NodeId of_argument(const llvm::Argument& argument, std::uint64_t offset, unsigned bits);
  summary::Arm arm_from(const llvm::PHINode& phi, const llvm::BasicBlock* from);
  void add_guards(const llvm::Value* condition, bool holds, std::vector<summary::Guard>& guards);

  summary::Kernel& kernel_;
  const llvm::DataLayout& layout_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  std::map<const llvm::BasicBlock*, std::int64_t> block_numbers_;
  std::map<const llvm::Value*, NodeId> known_;
  std::map<const llvm::BasicBlock*, std::vector<summary::Guard>> guards_;
  std::set<const llvm::Value*> in_progress_;
  /// Loops' variables whose arms are filled in last, since they refer to the variables themselves.
  std::vector<const llvm::PHINode*> open_loops_;
  std::map<std::tuple<summary::Op, unsigned, std::int64_t, NodeId, NodeId>, NodeId> interned_;
};

}  // namespace tactus::analysis
