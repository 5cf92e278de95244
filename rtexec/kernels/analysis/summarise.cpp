// Finds every access of a kernel to its buffers, or the reason why they cannot all be found.

#include "rtexec/kernels/analysis/summarise.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "rtexec/kernels/analysis/compile.hpp"
#include "rtexec/kernels/analysis/expressions.hpp"
#include "rtexec/kernels/analysis/instruction_mix.hpp"

namespace tactus::analysis {
namespace {

using llvm::dyn_cast;
using llvm::StringRef;
using summary::NodeId;
using summary::Op;
using summary::ParameterKind;

std::string argument_info(const llvm::Argument& argument, StringRef key) {
  const llvm::MDNode& list = *argument.getParent()->getMetadata(key);
  return llvm::cast<llvm::MDString>(list.getOperand(argument.getArgNo()))->getString().str();
}

void add_scalars(llvm::Type* type, unsigned offset, const llvm::DataLayout& layout,
                 std::vector<summary::Scalar>& scalars) {
  // No device takes larger arguments.
  constexpr unsigned most_bytes = 1 << 16;
  const auto* const vector = dyn_cast<llvm::FixedVectorType>(type);
  if (auto* const record = dyn_cast<llvm::StructType>(type)) {
    for (unsigned field = 0; field < record->getNumElements(); ++field) {
      add_scalars(record->getElementType(field),
                  offset + layout.getStructLayout(record)->getElementOffset(field), layout,
                  scalars);
    }
  } else if (vector != nullptr || type->isArrayTy()) {
    llvm::Type* const element = type->getContainedType(0);
    const std::uint64_t stride = layout.getTypeAllocSize(element);
    const std::uint64_t count =
        vector != nullptr ? vector->getNumElements() : type->getArrayNumElements();
    for (std::uint64_t index = 0; index < count && offset + index * stride < most_bytes; ++index) {
      add_scalars(element, offset + index * stride, layout, scalars);
    }
  } else {
    scalars.push_back(
        {offset, static_cast<unsigned>(layout.getTypeStoreSize(type)), type->isFloatingPointTy()});
  }
}

summary::Parameter describe(const llvm::Argument& argument) {
  summary::Parameter parameter{argument_info(argument, "kernel_arg_name"),
                               argument_info(argument, "kernel_arg_type")};
  const std::string base = argument_info(argument, "kernel_arg_base_type");
  parameter.element_type = base.substr(0, base.find_first_of(" *"));
  // An image or a sampler is a pointer before Clang 17, and then a type of the target's.
  const llvm::Type& passed = *argument.getType();
  if (passed.isIntOrIntVectorTy() || passed.isFPOrFPVectorTy() || passed.isAggregateType() ||
      argument.hasByValAttr()) {
    const llvm::DataLayout& layout = argument.getParent()->getParent()->getDataLayout();
    llvm::Type* const type =
        argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();
    parameter.bytes = layout.getTypeAllocSize(type);
    add_scalars(type, 0, layout, parameter.scalars);
    return parameter;
  }
  if (!base.ends_with('*')) {
    parameter.kind = ParameterKind::other;
  } else if (argument.getType()->getPointerAddressSpace() == local_space) {
    parameter.kind = ParameterKind::local_memory;
  } else {
    parameter.kind = ParameterKind::buffer;
  }
  return parameter;
}

double cost_of(const llvm::Instruction& instruction) {
  constexpr double memory = 2;
  constexpr double division = 8;
  constexpr double special_function = 20;
  const auto* const vector = dyn_cast<llvm::FixedVectorType>(instruction.getType());
  const double lanes = vector != nullptr ? vector->getNumElements() : 1;
  if (const auto* const call = dyn_cast<llvm::CallBase>(&instruction)) {
    const std::string_view name = split_name(*call).first;
    const bool is_special = has_any(name, {"sin", "cos", "tan", "exp", "log", "pow", "sqrt"});
    return name.starts_with("get_") ? 0 : lanes * (is_special ? special_function : 1);
  }
  if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) {
    return lanes * memory;
  }
  if (instruction.isIntDivRem() || instruction.getOpcode() == llvm::Instruction::FDiv) {
    return lanes * division;
  }
  return instruction.isBinaryOp() || llvm::isa<llvm::CmpInst>(instruction) ? lanes : 0;
}

class Summariser {
 public:
  explicit Summariser(llvm::Function& function)
      : function_(function),
        layout_(function.getParent()->getDataLayout()),
        expressions_(function, kernel_) {}

  summary::Kernel run() {
    kernel_.name = function_.getName();
    kernel_.knows_groups = function_.hasMetadata("reqd_work_group_size");
    for (const llvm::Argument& argument : function_.args()) {
      const summary::Parameter& parameter = kernel_.parameters.emplace_back(describe(argument));
      if (parameter.kind == ParameterKind::other) {
        refuse("it takes '" + parameter.name + "', of the type " + parameter.type);
      }
    }
    for (const llvm::BasicBlock& block : function_) {
      double cost = 0;
      for (const llvm::Instruction& instruction : block) {
        visit(instruction);
        cost += cost_of(instruction);
      }
      kernel_.blocks.push_back(
          {cost, expressions_.loops_around(&block), expressions_.guards_at(&block)});
    }
    add_instruction_mix(function_, expressions_, kernel_);
    expressions_.close_loops();
    return kernel_;
  }

 private:
  void refuse(const std::string& reason) {
    if (!std::exchange(kernel_.is_tied, true)) {
      kernel_.obstacle = reason;
    }
  }

  /// Work-groups may talk to each other through such a pointer.
  void keep_whole(const llvm::Value* pointer, const std::string& how) {
    for (const unsigned buffer : origins_of(pointer).buffers) {
      if (kernel_.obstacle.empty()) {
        kernel_.obstacle = "it has " + how + " '" + kernel_.parameters[buffer].name + "'";
      }
    }
  }

  struct Origins {
    std::vector<unsigned> buffers;
    bool is_single = false;
  };

  Origins origins_of(const llvm::Value* pointer) {
    const auto is_own = [](const llvm::Value* value) {
      const unsigned space = value->getType()->getPointerAddressSpace();
      return space == private_space || space == local_space;
    };
    if (!pointer->getType()->isPointerTy() || is_own(pointer)) {
      return {};
    }
    llvm::SmallVector<const llvm::Value*> objects;
    llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
    Origins origins{.is_single = objects.size() == 1};
    for (const llvm::Value* const object : objects) {
      const auto* const variable = dyn_cast<llvm::GlobalVariable>(object);
      if (is_own(object) || llvm::isa<llvm::ConstantData>(object) ||
          (variable != nullptr && variable->getAddressSpace() == constant_space)) {
        continue;
      }
      if (const auto* const argument = dyn_cast<llvm::Argument>(object)) {
        origins.buffers.push_back(argument->getArgNo());
      } else if (variable != nullptr && variable->getAddressSpace() == global_space) {
        kernel_.reaches_further = true;
        refuse("it uses the program's variable '" + variable->getName().str() + "'");
      } else {
        kernel_.reaches_further = true;
        refuse("it uses a pointer that does not come straight from an argument");
      }
    }
    return origins;
  }

  void refuse_use(const llvm::Value* pointer, const std::string& what) {
    for (const unsigned buffer : origins_of(pointer).buffers) {
      refuse(what + " '" + kernel_.parameters[buffer].name + "'");
    }
  }

  struct Extent {
    NodeId length = 0;
    unsigned grain = 1;
    /// Bytes from the pointer to the start.
    std::optional<NodeId> skip;
  };

  Extent extent_of(llvm::Type* type, llvm::Align alignment) {
    const auto bytes = static_cast<std::int64_t>(layout_.getTypeStoreSize(type));
    const std::uint64_t scalar = layout_.getTypeStoreSize(type->getScalarType());
    return {expressions_.constant(bytes),
            static_cast<unsigned>(llvm::commonAlignment(alignment, scalar).value())};
  }

  Extent anywhere() {
    return {expressions_.constant(1), 1, expressions_.unknown(64)};
  }

  void add_access(const llvm::Instruction& at, const llvm::Value* pointer, bool writes,
                  const Extent& extent) {
    const Origins origins = origins_of(pointer);
    for (const unsigned buffer : origins.buffers) {
      NodeId offset = origins.is_single ? expressions_.of(pointer) : expressions_.unknown(64);
      if (extent.skip) {
        offset = expressions_.combine(Op::add, offset, *extent.skip);
      }
      kernel_.accesses.push_back({buffer, writes, offset, extent.length, extent.grain,
                                  expressions_.guards_at(at.getParent())});
    }
  }

  void visit(const llvm::Instruction& instruction) {
    if (const auto* const call = dyn_cast<llvm::CallBase>(&instruction)) {
      visit_call(*call);
    } else if (instruction.isAtomic()) {
      for (const llvm::Value* const operand : instruction.operand_values()) {
        refuse_use(operand, "it has an atomic operation on");
      }
    } else if (instruction.isVolatile()) {
      keep_whole(llvm::getLoadStorePointerOperand(&instruction), "a volatile access to");
    }
    if (const auto* const load = dyn_cast<llvm::LoadInst>(&instruction)) {
      add_access(*load, load->getPointerOperand(), false,
                 extent_of(load->getType(), load->getAlign()));
    } else if (const auto* const store = dyn_cast<llvm::StoreInst>(&instruction)) {
      refuse_use(store->getValueOperand(), "it stores the address of");
      add_access(*store, store->getPointerOperand(), true,
                 extent_of(store->getValueOperand()->getType(), store->getAlign()));
    } else if (llvm::isa<llvm::PtrToIntInst>(instruction)) {
      refuse_use(instruction.getOperand(0), "it computes with the address of");
    }
  }

  /// vload4, vstore_half2_rte, vloada_half3 and the like.
  void visit_vector_move(const llvm::CallBase& call, std::string_view name) {
    const bool writes = name.starts_with("vstore");
    llvm::Type* const type = writes ? call.getArgOperand(0)->getType() : call.getType();
    const auto* const vector = dyn_cast<llvm::FixedVectorType>(type);
    const std::int64_t lanes = vector != nullptr ? vector->getNumElements() : 1;
    const unsigned scalar = has_any(name, {"_half"}) ? 2 : type->getScalarSizeInBits() / 8;
    const std::int64_t stride = (lanes == 3 && has_any(name, {"a_half"}) ? 4 : lanes) * scalar;
    const NodeId index = expressions_.of(call.getArgOperand(call.arg_size() - 2));
    add_access(call, call.getArgOperand(call.arg_size() - 1), writes,
               {expressions_.constant(lanes * scalar), scalar,
                expressions_.combine(Op::multiply, index, expressions_.constant(stride))});
  }

  void visit_call(const llvm::CallBase& call) {
    const std::string_view name = split_name(call).first;
    kernel_.knows_groups = kernel_.knows_groups || has_any(name, {"local_", "group", "barrier"});
    kernel_.knows_extent =
        kernel_.knows_extent || has_any(name, {"global_size", "num_groups", "global_linear"});
    const llvm::Function* const callee = call.getCalledFunction();
    if (const auto* const move = dyn_cast<llvm::MemIntrinsic>(&call)) {
      const Extent extent{expressions_.resize(expressions_.of(move->getLength()), 64, false)};
      add_access(call, move->getRawDest(), true, extent);
      if (const auto* const copy = dyn_cast<llvm::MemTransferInst>(move)) {
        add_access(call, copy->getRawSource(), false, extent);
      }
    } else if (callee == nullptr) {
      refuse("it has inline assembly");
    } else if (name == "printf" || has_any(name, {"enqueue_"}) ||
               (!callee->isIntrinsic() && !std::string_view(callee->getName()).starts_with("_Z")) ||
               !callee->isDeclaration()) {
      refuse("it calls " + std::string(name));
    } else if (name.starts_with("vload") || name.starts_with("vstore")) {
      visit_vector_move(call, name);
    } else if (name != "prefetch") {
      visit_pointers_passed(call, name);
    }
  }

  void visit_pointers_passed(const llvm::CallBase& call, std::string_view name) {
    const bool is_copy = name.starts_with("async_work_group_");
    for (unsigned place = 0; place < (is_copy ? 2 : call.arg_size()); ++place) {
      const llvm::Value* const operand = call.getArgOperand(place);
      if (name.starts_with("atom")) {
        keep_whole(operand, "an atomic operation on");
      }
      if (origins_of(operand).buffers.empty()) {
        continue;
      }
      if (!is_copy || place == 1) {
        add_access(call, operand, false, anywhere());
      }
      if (!is_copy || place == 0) {
        add_access(call, operand, true, anywhere());
      }
    }
  }

  llvm::Function& function_;
  const llvm::DataLayout& layout_;
  summary::Kernel kernel_;
  Expressions expressions_;
};

}  // namespace

summary::Program summarise(const summary::Request& request, const std::string& headers) {
  llvm::LLVMContext context;
  const Compiled compiled = compile(request, headers, context);
  summary::Program program{.includes = compiled.includes,
                           .unasked_macros = compiled.unasked_macros,
                           .token_digest = compiled.token_digest};
  if (compiled.module == nullptr) {
    program.failure = "it does not compile:\n" + StringRef(compiled.messages).rtrim().str();
    return program;
  }
  for (llvm::Function& function : *compiled.module) {
    if (function.getCallingConv() != llvm::CallingConv::SPIR_KERNEL || function.isDeclaration()) {
      continue;
    }
    summary::Kernel& kernel = program.kernels.emplace_back(Summariser(function).run());
    if (!compiled.driver_macro.empty()) {
      kernel.obstacle = "its source tests " + compiled.driver_macro + ", which only a driver knows";
      kernel.is_tied = true;
    }
  }
  return program;
}

}  // namespace tactus::analysis
