#include "rtexec/kernels/analysis/expressions.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include <algorithm>
#include <optional>

#include "core/syntax/clang_versions.hpp"

namespace tactus::analysis {
namespace {

using llvm::dyn_cast;
using summary::Guard;
using summary::NodeId;
using summary::Op;
using summary::Relation;

template <typename Key, typename Value>
std::optional<Value> look_up(const std::map<Key, Value>& table, const Key& key) {
  const auto found = table.find(key);
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Op> binary_op(unsigned opcode) {
  using In = llvm::Instruction;
  static const std::map<unsigned, Op> ops{{In::Add, Op::add},
                                          {In::Sub, Op::subtract},
                                          {In::Mul, Op::multiply},
                                          {In::SDiv, Op::divide},
                                          {In::UDiv, Op::divide_unsigned},
                                          {In::SRem, Op::remainder},
                                          {In::URem, Op::remainder_unsigned},
                                          {In::Shl, Op::shift_left},
                                          {In::AShr, Op::shift_right},
                                          {In::LShr, Op::shift_right_unsigned},
                                          {In::And, Op::bit_and},
                                          {In::Or, Op::bit_or},
                                          {In::Xor, Op::bit_xor}};
  return look_up(ops, opcode);
}

std::optional<Op> query_op(llvm::StringRef name) {
  static const std::map<llvm::StringRef, Op> ops{
      {"get_global_id", Op::global_id},    {"get_local_id", Op::local_id},
      {"get_group_id", Op::group_id},      {"get_global_size", Op::global_size},
      {"get_local_size", Op::local_size},  {"get_enqueued_local_size", Op::local_size},
      {"get_num_groups", Op::group_count}, {"get_global_offset", Op::global_offset}};
  return look_up(ops, name);
}

std::optional<Relation> relation_of(llvm::CmpInst::Predicate predicate) {
  using Is = llvm::CmpInst;
  static const std::map<Is::Predicate, Relation> relations{
      {Is::ICMP_EQ, Relation::equal},          {Is::ICMP_NE, Relation::unequal},
      {Is::ICMP_SLT, Relation::less},          {Is::ICMP_SLE, Relation::at_most},
      {Is::ICMP_ULT, Relation::less_unsigned}, {Is::ICMP_ULE, Relation::at_most_unsigned}};
  return look_up(relations, predicate);
}

/// From Clang 21 on a kernel copies its structures. Clang 14 casts pointers.
bool is_only_read(const llvm::Value* pointer) {
  return llvm::all_of(pointer->uses(), [](const llvm::Use& use) {
    const llvm::User* const user = use.getUser();
    const auto* const copy = dyn_cast<llvm::MemCpyInst>(user);
    return llvm::isa<llvm::LoadInst>(user) ||
           (copy != nullptr && &use == &copy->getRawSourceUse()) ||
           (llvm::isa<llvm::GetElementPtrInst, llvm::BitCastInst>(user) && is_only_read(user));
  });
}

std::string name_in_source(const llvm::Value& value) {
  const std::string name = value.getName().split('.').first.str();
  return name.empty() ? "i" : name;
}

}  // namespace

std::pair<std::string_view, std::string_view> split_name(const llvm::CallBase& call) {
  const llvm::Function* const callee = call.getCalledFunction();
  llvm::StringRef name = callee != nullptr ? callee->getName() : "";
  std::size_t length = 0;
  if (!name.consume_front("_Z") || name.consumeInteger(10, length)) {
    return {name, ""};
  }
  return {name.take_front(length), name.substr(length)};
}

Expressions::Expressions(llvm::Function& function, summary::Kernel& kernel)
    : kernel_(kernel),
      layout_(function.getParent()->getDataLayout()),
      dominators_(function),
      loops_(dominators_) {
  for (const llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
    block_numbers_.emplace(block, block_numbers_.size());
  }
}

NodeId Expressions::add(summary::Node node) {
  kernel_.nodes.push_back(std::move(node));
  return kernel_.nodes.size() - 1;
}

NodeId Expressions::intern(const summary::Node& node) {
  const auto [entry, is_new] =
      interned_.try_emplace({node.op, node.bits, node.value, node.left, node.right});
  if (is_new) {
    entry->second = add(node);
  }
  return entry->second;
}

NodeId Expressions::constant(std::int64_t value, unsigned bits) {
  return intern({Op::constant, bits, value});
}

NodeId Expressions::unknown(unsigned bits, std::string name) {
  return add({.bits = bits, .name = std::move(name)});
}

NodeId Expressions::combine(Op op, NodeId left, NodeId right) {
  const auto is = [&](NodeId node, std::int64_t value) {
    return kernel_.nodes[node].op == Op::constant && kernel_.nodes[node].value == value;
  };
  if ((op == Op::add && is(right, 0)) || (op == Op::multiply && is(right, 1))) {
    return left;
  }
  if (op == Op::add && is(left, 0)) {
    return right;
  }
  return intern({op, kernel_.nodes[left].bits, 0, left, right});
}

NodeId Expressions::resize(NodeId node, unsigned bits, bool is_signed) {
  const unsigned from = kernel_.nodes[node].bits;
  const Op widening = is_signed ? Op::extend : Op::extend_unsigned;
  return from == bits ? node : intern({bits < from ? Op::truncate : widening, bits, 0, node});
}

NodeId Expressions::of(const llvm::Value* value) {
  // Deeper expressions would overflow the stack, here or in the program that evaluates them.
  constexpr std::size_t deepest = 200;
  if (const auto node = look_up(known_, value)) {
    return *node;
  }
  const llvm::Type* const type = value->getType();
  const unsigned bits = type->isIntegerTy() ? type->getIntegerBitWidth() : 64;
  if (bits > 64 || !type->isIntOrPtrTy() || in_progress_.size() > deepest ||
      !in_progress_.insert(value).second) {
    return unknown(std::min(bits, 64U));
  }
  const NodeId node = translate(value, bits);
  in_progress_.erase(value);
  known_[value] = node;
  return node;
}

NodeId Expressions::translate(const llvm::Value* value, unsigned bits) {
  if (const auto* const number = dyn_cast<llvm::ConstantInt>(value)) {
    return constant(number->getSExtValue(), bits);
  }
  if (const auto* const argument = dyn_cast<llvm::Argument>(value)) {
    return value->getType()->isPointerTy() ? constant(0) : of_argument(*argument, 0, bits);
  }
  if (llvm::isa<llvm::GlobalVariable>(value)) {
    return constant(0);
  }
  if (const auto* const pointer = dyn_cast<llvm::GEPOperator>(value)) {
    return of_element_pointer(*pointer);
  }
  if (const auto* const call = dyn_cast<llvm::CallBase>(value)) {
    return of_call(*call, bits);
  }
  if (const auto* const phi = dyn_cast<llvm::PHINode>(value)) {
    return of_phi(*phi, bits);
  }
  if (const auto* const select = dyn_cast<llvm::SelectInst>(value)) {
    return of_select(*select, bits);
  }
  if (const auto* const load = dyn_cast<llvm::LoadInst>(value)) {
    return of_load(*load, bits);
  }
  const auto* const step = dyn_cast<llvm::Instruction>(value);
  if (step == nullptr) {
    return unknown(bits);
  }
  if (const auto op = binary_op(step->getOpcode())) {
    const NodeId left = of(step->getOperand(0));
    return combine(*op, left, of(step->getOperand(1)));
  }
  if (llvm::isa<llvm::SExtInst, llvm::ZExtInst, llvm::TruncInst, llvm::AddrSpaceCastInst>(step)) {
    return resize(of(step->getOperand(0)), bits, llvm::isa<llvm::SExtInst>(step));
  }
  if (llvm::isa<llvm::ExtractElementInst>(step)) {
    if (const auto* const lane = dyn_cast<llvm::ConstantInt>(step->getOperand(1))) {
      return of_lane(step->getOperand(0), lane->getZExtValue(), bits);
    }
  }
  return unknown(bits);
}

NodeId Expressions::of_argument(const llvm::Argument& argument, std::uint64_t offset,
                                unsigned bits) {
  const bool is_whole = argument.getType()->isIntegerTy();
  return intern({.op = Op::argument,
                 .bits = bits,
                 .value = argument.getArgNo(),
                 .left = static_cast<NodeId>(offset),
                 .name = kernel_.parameters[argument.getArgNo()].name +
                         (is_whole ? "" : ".at" + std::to_string(offset))});
}

NodeId Expressions::of_lane(const llvm::Value* vector, unsigned lane, unsigned bits) {
  if (const auto* const argument = dyn_cast<llvm::Argument>(vector)) {
    return of_argument(*argument, lane * bits / 8, bits);
  }
  if (const auto* const load = dyn_cast<llvm::LoadInst>(vector)) {
    return of_load(*load, bits, lane * bits / 8);
  }
  if (const auto* const insert = dyn_cast<llvm::InsertElementInst>(vector)) {
    if (const auto* const place = dyn_cast<llvm::ConstantInt>(insert->getOperand(2))) {
      return place->getZExtValue() == lane ? of(insert->getOperand(1))
                                           : of_lane(insert->getOperand(0), lane, bits);
    }
  }
  return unknown(bits);
}

NodeId Expressions::of_load(const llvm::LoadInst& load, unsigned bits, unsigned skipped_bytes) {
  llvm::APInt offset(64, skipped_bytes);
  const auto* const argument = dyn_cast<llvm::Argument>(
      load.getPointerOperand()->stripAndAccumulateConstantOffsets(layout_, offset, true));
  const bool is_field = argument != nullptr && argument->hasByValAttr() && is_only_read(argument);
  return is_field ? of_argument(*argument, offset.getZExtValue(), bits) : unknown(bits, "data");
}

NodeId Expressions::of_element_pointer(const llvm::GEPOperator& pointer) {
  syntax::OffsetTerms terms;
  llvm::APInt fixed(64, 0);
  if (!pointer.collectOffset(layout_, 64, terms, fixed)) {
    return unknown(64);
  }
  NodeId sum = of(pointer.getPointerOperand());
  for (const auto& [index, scale] : terms) {
    const NodeId wide = resize(of(index), 64, true);
    sum = combine(Op::add, sum, combine(Op::multiply, wide, constant(scale.getSExtValue())));
  }
  return combine(Op::add, sum, constant(fixed.getSExtValue()));
}

NodeId Expressions::of_call(const llvm::CallBase& call, unsigned bits) {
  const auto [name, types] = split_name(call);
  const auto operand = [&](unsigned place) { return of(call.getArgOperand(place)); };
  if (const auto op = query_op(name); op && call.arg_size() == 1) {
    const auto* const axis = dyn_cast<llvm::ConstantInt>(call.getArgOperand(0));
    return axis != nullptr && axis->getZExtValue() < 3 ? intern({*op, bits, axis->getSExtValue()})
                                                       : unknown(bits);
  }
  // The mangled names of uchar, ushort, uint and ulong.
  const bool is_unsigned = types.find_first_of("htjm") == 0;
  const Op lesser = is_unsigned ? Op::minimum_unsigned : Op::minimum;
  const Op greater = is_unsigned ? Op::maximum_unsigned : Op::maximum;
  if ((name == "min" || name == "max") && call.arg_size() == 2) {
    return combine(name == "min" ? lesser : greater, operand(0), operand(1));
  }
  if (name == "clamp" && call.arg_size() == 3) {
    return combine(lesser, combine(greater, operand(0), operand(1)), operand(2));
  }
  if (name == "mul24" && call.arg_size() == 2) {
    return combine(Op::multiply, operand(0), operand(1));
  }
  if (name == "mad24" && call.arg_size() == 3) {
    return combine(Op::add, combine(Op::multiply, operand(0), operand(1)), operand(2));
  }
  return unknown(bits);
}

NodeId Expressions::of_select(const llvm::SelectInst& select, unsigned bits) {
  summary::Arm taken{of(select.getTrueValue())};
  summary::Arm other{of(select.getFalseValue())};
  add_guards(select.getCondition(), true, taken.guards);
  add_guards(select.getCondition(), false, other.guards);
  return add({.op = Op::choice, .bits = bits, .arms = {taken, other}});
}

summary::Arm Expressions::arm_from(const llvm::PHINode& phi, const llvm::BasicBlock* from) {
  summary::Arm arm{of(phi.getIncomingValueForBlock(from)), guards_at(from)};
  const auto* const branch = dyn_cast<llvm::BranchInst>(from->getTerminator());
  if (branch != nullptr && branch->isConditional() &&
      branch->getSuccessor(0) != branch->getSuccessor(1)) {
    add_guards(branch->getCondition(), branch->getSuccessor(0) == phi.getParent(), arm.guards);
  }
  return arm;
}

NodeId Expressions::of_phi(const llvm::PHINode& phi, unsigned bits) {
  const llvm::BasicBlock* const block = phi.getParent();
  const auto number = [&](const llvm::BasicBlock* of) { return block_numbers_[of]; };
  const llvm::Loop* const loop = loops_.getLoopFor(block);
  if (loop != nullptr && loop->getHeader() == block && loop->getLoopPreheader() != nullptr &&
      loop->getLoopLatch() != nullptr) {
    open_loops_.push_back(&phi);
    return add({.op = Op::loop, .bits = bits, .value = number(block), .name = name_in_source(phi)});
  }
  summary::Node choice{.op = Op::choice, .bits = bits};
  for (const llvm::BasicBlock* const from : phi.blocks()) {
    // Any other way back, such as a goto's, brings a value from an earlier iteration.
    if (number(from) >= number(block)) {
      return unknown(bits);
    }
    choice.arms.push_back(arm_from(phi, from));
  }
  return add(std::move(choice));
}

std::vector<std::int64_t> Expressions::loops_around(const llvm::BasicBlock* block) {
  std::vector<std::int64_t> numbers;
  for (const llvm::Loop* loop = loops_.getLoopFor(block); loop != nullptr;
       loop = loop->getParentLoop()) {
    numbers.push_back(block_numbers_[loop->getHeader()]);
  }
  return numbers;
}

void Expressions::close_loops() {
  while (!open_loops_.empty()) {
    const llvm::PHINode& phi = *open_loops_.back();
    open_loops_.pop_back();
    const llvm::Loop& loop = *loops_.getLoopFor(phi.getParent());
    std::vector arms{arm_from(phi, loop.getLoopPreheader()), arm_from(phi, loop.getLoopLatch())};
    kernel_.nodes[known_.at(&phi)].arms = std::move(arms);
  }
}

void Expressions::add_guards(const llvm::Value* condition, bool holds, std::vector<Guard>& guards) {
  namespace pattern = llvm::PatternMatch;
  const llvm::Value* first = nullptr;
  const llvm::Value* second = nullptr;
  const auto both = pattern::m_LogicalAnd(pattern::m_Value(first), pattern::m_Value(second));
  const auto either = pattern::m_LogicalOr(pattern::m_Value(first), pattern::m_Value(second));
  if (holds ? pattern::match(condition, both) : pattern::match(condition, either)) {
    add_guards(first, holds, guards);
    add_guards(second, holds, guards);
    return;
  }
  if (pattern::match(condition, pattern::m_Not(pattern::m_Value(first)))) {
    add_guards(first, !holds, guards);
    return;
  }
  const auto* const test = dyn_cast<llvm::ICmpInst>(condition);
  if (test == nullptr || !test->getOperand(0)->getType()->isIntegerTy() ||
      test->getOperand(0)->getType()->getIntegerBitWidth() > 64) {
    return;
  }
  const auto predicate = holds ? test->getPredicate() : test->getInversePredicate();
  const NodeId left = of(test->getOperand(0));
  const NodeId right = of(test->getOperand(1));
  if (const auto relation = relation_of(predicate)) {
    guards.push_back({*relation, left, right});
  } else {
    guards.push_back({*relation_of(llvm::CmpInst::getSwappedPredicate(predicate)), right, left});
  }
}

std::vector<Guard> Expressions::guards_at(const llvm::BasicBlock* block) {
  constexpr std::ptrdiff_t kept_at_each_end = 24;
  std::vector<const llvm::DomTreeNode*> way_up;
  for (const llvm::DomTreeNode* node = dominators_.getNode(block);
       node != nullptr && node->getIDom() != nullptr && !guards_.contains(node->getBlock());
       node = node->getIDom()) {
    way_up.push_back(node);
  }
  for (const llvm::DomTreeNode* const node : llvm::reverse(way_up)) {
    const llvm::BasicBlock* const above = node->getIDom()->getBlock();
    std::vector<Guard> guards = guards_[above];
    const auto* const branch = dyn_cast<llvm::BranchInst>(above->getTerminator());
    for (unsigned way = 0; branch != nullptr && branch->isConditional() && way < 2; ++way) {
      const llvm::BasicBlockEdge edge(above, branch->getSuccessor(way));
      if (edge.isSingleEdge() && dominators_.dominates(edge, node->getBlock())) {
        add_guards(branch->getCondition(), way == 0, guards);
      }
    }
    if (std::ssize(guards) > 2 * kept_at_each_end) {
      guards.erase(guards.begin() + kept_at_each_end, guards.end() - kept_at_each_end);
    }
    guards_[node->getBlock()] = std::move(guards);
  }
  return guards_[block];
}

}  // namespace tactus::analysis
