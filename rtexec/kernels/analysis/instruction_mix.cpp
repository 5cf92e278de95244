// An estimate of the code that a GPU's compiler makes. It fuses products into sums, moves
// invariants out of loops, and unrolls loops so that little is left of their counters and
// addresses.

#include "rtexec/kernels/analysis/instruction_mix.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

namespace tactus::analysis {
namespace {

using summary::Mix;

Mix mix_of_routine(llvm::StringRef name, bool is_double) {
  // Parts of names, the mix in single precision, and the FP64 instructions in double precision.
  static const std::vector<std::tuple<std::vector<llvm::StringRef>, Mix, double>> routines{
      {{"native_", "half_", "rsqrt"}, {1, 0, 0, 1}, 6},
      {{"sqrt", "divide", "length", "hypot"}, {4, 0, 1, 1, 2}, 8},
      {{"pow"}, {45, 0, 10, 2, 4}, 90},
      {{"tanh", "erf", "atan", "asin", "acos"}, {12, 0, 3, 1.5}, 28},
      {{"sin", "cos", "tan"}, {13, 0, 6, 1, 2}, 18},
      {{"exp"}, {6, 0, 1, 1}, 16},
      {{"log"}, {15, 0, 6, 0}, 28},
      {{"floor", "ceil", "round", "trunc", "rint"}, {0, 0, 0, 1}, 1},
      {{"min", "max", "clamp", "select", "step"}, {0, 0, 1}, 1},
      {{"fabs"}, {}, 1}};
  for (const auto& [parts, single, in_double] : routines) {
    if (llvm::any_of(parts, [&](llvm::StringRef part) { return name.contains(part); })) {
      // In double precision nearly every step needs a constant to be loaded.
      return is_double
                 ? Mix{0, in_double, single.integer, single.special, single.other + in_double - 1}
                 : single;
    }
  }
  return is_double ? Mix{.fp64 = 1} : Mix{.fp32 = 1};
}

bool is_fused(const llvm::Instruction& instruction) {
  using In = llvm::Instruction;
  const auto* const user =
      instruction.hasOneUse() ? llvm::dyn_cast<In>(instruction.user_back()) : nullptr;
  if (user == nullptr || user->getParent() != instruction.getParent()) {
    return false;
  }
  const unsigned own = instruction.getOpcode();
  const unsigned next = user->getOpcode();
  // Only one operand of each can be fused into it.
  const auto* const first = llvm::dyn_cast<In>(user->getOperand(0));
  if (first != nullptr && first != &instruction && first->getOpcode() == own) {
    return false;
  }
  return (own == In::FMul && (next == In::FAdd || next == In::FSub)) ||
         ((own == In::Mul || own == In::Shl) && next == In::Add) ||
         (instruction.isBitwiseLogicOp() && user->isBitwiseLogicOp() && !is_fused(*user));
}

Mix mix_of(const llvm::Instruction& instruction) {
  using In = llvm::Instruction;
  const llvm::Type* const type = instruction.getType()->getScalarType();
  if (const auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
    const std::string_view name = split_name(*call).first;
    if (type->isFloatingPointTy() && !name.starts_with("vload")) {
      return mix_of_routine(name, type->isDoubleTy());
    }
    if (name.starts_with("llvm.lifetime") || name.starts_with("get_")) {
      return {};
    }
    return type->isIntegerTy() ? Mix{.integer = 1} : Mix{.other = 1};
  }
  if (is_fused(instruction)) {
    return {};
  }
  if (instruction.getOpcode() == In::FDiv) {
    return mix_of_routine("divide", type->isDoubleTy());
  }
  if (instruction.isIntDivRem()) {
    const auto* const divisor = llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
    return divisor == nullptr ? Mix{0, 0, 14, 3}
                              : Mix{.integer = divisor->getValue().isPowerOf2() ? 1.0 : 3.0};
  }
  if (instruction.isBinaryOp() && type->isFloatingPointTy()) {
    return mix_of_routine("", type->isDoubleTy());
  }
  if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst, llvm::FPExtInst, llvm::FPTruncInst>(
          instruction)) {
    return {.special = 1};
  }
  if (instruction.isBinaryOp() ||
      llvm::isa<llvm::CmpInst, llvm::SelectInst, llvm::SIToFPInst, llvm::UIToFPInst,
                llvm::GetElementPtrInst>(instruction)) {
    // Registers hold 32 bits. An index of as many is scaled and added in one instruction.
    const llvm::Value* const last = instruction.getOperand(instruction.getNumOperands() - 1);
    const bool is_wide = last->getType()->isIntegerTy(64) && !llvm::isa<llvm::CastInst>(last);
    return {.integer = is_wide ? 2.0 : 1.0};
  }
  const auto* const branch = llvm::dyn_cast<llvm::BranchInst>(&instruction);
  return {.other = branch != nullptr && branch->isConditional() ? 1.0 : 0.0};
}

/// The instructions that a result is computed from, and not only an address or a loop's count.
std::set<const llvm::Value*> find_data(const llvm::Function& function) {
  std::vector<const llvm::Value*> open;
  for (const llvm::BasicBlock& block : function) {
    for (const llvm::Instruction& instruction : block) {
      if (const auto* const store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
        open.push_back(store->getValueOperand());
      } else if (llvm::isa<llvm::CallBase, llvm::FCmpInst>(instruction) ||
                 instruction.getType()->isFPOrFPVectorTy()) {
        open.push_back(&instruction);
      }
    }
  }
  std::set<const llvm::Value*> data;
  while (!open.empty()) {
    const auto* const step = llvm::dyn_cast<llvm::Instruction>(open.back());
    open.pop_back();
    if (step != nullptr && !step->getType()->isPointerTy() && data.insert(step).second) {
      open.insert(open.end(), step->value_op_begin(), step->value_op_end());
    }
  }
  return data;
}

/// The share of a loop's counting and addressing that unrolling leaves. A loop over memory is
/// unrolled less, and one with a counter of 64 bits usually not at all.
double left_by_unrolling(const llvm::Loop* loop) {
  const auto is_wide = [](const llvm::PHINode& phi) { return phi.getType()->isIntegerTy(64); };
  if (loop == nullptr || llvm::any_of(loop->getHeader()->phis(), is_wide)) {
    return 1;
  }
  const auto is_far = [](const llvm::Instruction& instruction) {
    const llvm::Value* const pointer = llvm::getLoadStorePointerOperand(&instruction);
    return pointer != nullptr && pointer->getType()->getPointerAddressSpace() == global_space;
  };
  const auto has_far = [&](const llvm::BasicBlock* block) { return llvm::any_of(*block, is_far); };
  return llvm::any_of(loop->blocks(), has_far) ? 0.4 : 0.08;
}

void add_move(const llvm::Instruction& instruction, Expressions& expressions,
              summary::Block& block) {
  const llvm::Value* pointer = llvm::getLoadStorePointerOperand(&instruction);
  const auto* const store = llvm::dyn_cast<llvm::StoreInst>(&instruction);
  llvm::Type* type = (store != nullptr ? store->getValueOperand() : &instruction)->getType();
  bool writes = store != nullptr;
  const auto* const call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  const std::string_view name = call != nullptr ? split_name(*call).first : "";
  const bool is_vector = name.starts_with("vload") || name.starts_with("vstore");
  if (is_vector || name.starts_with("atom")) {
    pointer = call->getArgOperand(is_vector ? call->arg_size() - 1 : 0);
    type = name.starts_with("vstore") ? call->getArgOperand(0)->getType() : type;
    writes = !name.starts_with("vload");
  }
  if (pointer == nullptr || !pointer->getType()->isPointerTy() || !type->isSized()) {
    return;
  }
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  const auto* const argument = llvm::dyn_cast<llvm::Argument>(objects.front());
  const unsigned space = objects.front()->getType()->getPointerAddressSpace();
  if (space != local_space && (argument == nullptr || space == private_space)) {
    return;
  }
  summary::Move move{space == local_space, argument != nullptr ? argument->getArgNo() : 0, writes,
                     expressions.of(pointer)};
  move.bytes = instruction.getModule()->getDataLayout().getTypeStoreSize(type);
  if (is_vector) {
    const summary::NodeId skip = expressions.combine(
        summary::Op::multiply, expressions.of(call->getArgOperand(call->arg_size() - 2)),
        expressions.constant(move.bytes));
    move.offset = expressions.combine(summary::Op::add, move.offset, skip);
  }
  block.moves.push_back(move);
  block.mix.other += call == nullptr ? 1 : 0;
}

}  // namespace

void add_instruction_mix(const llvm::Function& function, Expressions& expressions,
                         summary::Kernel& kernel) {
  const std::set<const llvm::Value*> data = find_data(function);
  auto entry = kernel.blocks.begin();
  for (const llvm::BasicBlock& block : function) {
    const llvm::Loop* const loop = expressions.loops().getLoopFor(&block);
    kernel.leaves_loops_early =
        kernel.leaves_loops_early || (loop != nullptr && loop->getExitingBlock() == nullptr);
    const double overhead = left_by_unrolling(loop);
    std::set<const llvm::Value*> hoisted;
    const auto is_invariant = [&](const llvm::Value* operand) {
      return loop->isLoopInvariant(operand) || hoisted.contains(operand);
    };
    for (const llvm::Instruction& instruction : block) {
      if (loop != nullptr && !instruction.mayReadOrWriteMemory() && !instruction.isTerminator() &&
          !llvm::isa<llvm::PHINode>(instruction) &&
          llvm::all_of(instruction.operand_values(), is_invariant)) {
        hoisted.insert(&instruction);
        continue;
      }
      const auto* const vector = llvm::dyn_cast<llvm::FixedVectorType>(instruction.getType());
      const double weight = (vector != nullptr ? vector->getNumElements() : 1) *
                            (data.contains(&instruction) ? 1 : overhead);
      const Mix mix = mix_of(instruction);
      for (const auto unit : {&Mix::fp32, &Mix::fp64, &Mix::integer, &Mix::special, &Mix::other}) {
        entry->mix.*unit += weight * mix.*unit;
      }
      add_move(instruction, expressions, *entry);
    }
    ++entry;
  }
}

}  // namespace tactus::analysis
