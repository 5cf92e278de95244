#include "optimizer/rewrite/passes.hpp"

namespace tactus::rewriting {

void skip_idle_iterations(Step& step) {
  for_each_live(step.body, [&](Statement& loop) {
    if (loop.later_start) {
      loop.later_start->is_used = true;
      step.remark(loop.line, Change::redundant,
                  "the loop starts at the first iteration that does anything");
    }
  });
}

}  // namespace tactus::rewriting
