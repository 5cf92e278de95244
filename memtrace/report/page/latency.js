// The chart of the iterations' latencies.

const onTimeColour = "#56a0d3";
const lateColour = "#d55e00";

/** Solid up to the fastest iteration in a column of pixels, and pale from there to the slowest. */
function drawLatencies(chart, shown) {
  const columns = new Columns(chart);
  for (const group of shown) columns.add(group.start, group.end, group.least, group.most);
  columns.forEach((x, least, most, isRange) => {
    const colourOf = (latency) => (isLate(latency) ? lateColour : onTimeColour);
    const top = Math.round(chart.y(most));
    const middle = Math.round(chart.y(least));
    chart.pen.globalAlpha = isRange ? 0.35 : 0.6;
    chart.fill(colourOf(most), x, top, 1, middle - top);
    chart.pen.globalAlpha = 1;
    chart.fill(colourOf(least), x, middle, 1, chart.bottom - middle);
  });
  // Iterations that follow each other at once would otherwise be one block.
  for (const group of shown) {
    const { left, width } = chart.span(group.start, group.end);
    if (width >= 4 && group.start >= view.start) chart.pen.clearRect(left, 0, 1, chart.bottom);
  }
}

function middleOf(chart, group) {
  const { left, width } = chart.span(group.start, group.end);
  return left + width / 2;
}

function markSlowest(chart) {
  const labelled = [];
  for (const slow of slowest.filter(isInView)) {
    const x = middleOf(chart, slow);
    const y = chart.y(slow.latency) - chart.ratio;
    chart.pointAt(x, y, slow.misses ? lateColour : chart.ink);
    const text = `${slow.index} ${slow.cause}`;
    const half = chart.pen.measureText(text).width / 2 + 4 * chart.ratio;
    const collides = (other) =>
      Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 22 * chart.ratio;
    if (labelled.some(collides)) continue;
    labelled.push({ x, y, half });
    chart.label(text, x, y - 11 * chart.ratio, "center");
  }
}

/** The slowest within a few pixels, since that is the bar that shows. A wide bar is hit exactly. */
function iterationUnder(chart, point) {
  const distance = (group) =>
    Math.max(chart.x(group.start) - point.x, point.x - chart.x(group.end), 0);
  const reach = 4 * chart.ratio;
  const near = [...slowest, ...groupsInView()].filter((group) => distance(group) <= reach);
  const isWide = (group) => chart.x(group.end) - chart.x(group.start) >= reach;
  const covering = near.find((group) => isWide(group) && distance(group) === 0);
  const highest = near.reduce((best, group) => (group.most > best.most ? group : best), near[0]);
  const found = highest && !isWide(highest) ? highest : covering ?? highest;
  return found && withCauses(found);
}

// The scale is the same in every view, so that a bar keeps its height.
const latencyRange = groups.reduce(
  ([least, most], group) => [Math.min(least, group.least), Math.max(most, group.most)],
  [deadline ?? Infinity, deadline ?? 0]);

const latencyContent = {
  draw(chart) {
    chart.scaleLatency(...latencyRange);
    drawLatencies(chart, groupsInView());
    if (selection.iteration) chart.shade(selection.iteration, "#8884");
    if (deadline !== null) {
      const y = Math.round(chart.y(deadline));
      chart.fill(lateColour, chart.left, y, chart.across, Math.round(chart.ratio));
      const gap = 4 * chart.ratio;
      chart.label(`deadline ${time(deadline)}`, chart.left + gap, y - gap, "left");
    }
    markSlowest(chart);
  },

  describe(chart, point) {
    const group = iterationUnder(chart, point);
    if (!group) return "";
    const cause = group.cause ? `\n${causeText(group)}${detailText(group)}` : "";
    return `${groupName(group)}: ${latencyText(group)}${cause}`;
  },

  pick(chart, point) {
    const group = iterationUnder(chart, point);
    if (group) selectIteration(group);
    else selectMoment(point.time);
  },

  step(direction) {
    const from = selection.iteration?.start;
    const group = from === undefined ? groupsInView()[0] ?? groups[0] :
      groups[placeAt(groups, from) + direction];
    if (!group) return;
    reveal(group);
    selectIteration(withCauses(group));
  },
};

function showLatencyHint() {
  const { count: all, held, range, median } = data.iterations;
  const largestGroup = groups.reduce((most, group) => Math.max(most, group.count), 0);
  const sentences = [
    `${counted(held, "iteration")}, ${range ? `marked by the range "${range}"` : "inferred"}.`,
    `The median is ${time(median)} and the slowest ${time(
      groups.reduce((most, group) => Math.max(most, group.most), 0))}.`,
    "The scale is logarithmic.",
  ];
  if (held < all) sentences.push(`The run had ${count(all - held)} more, which are left out.`);
  if (largestGroup > 1) {
    sentences.push(`A bar stands for up to ${count(largestGroup)} iterations: it is solid up to ` +
      "the fastest, and pale up to the slowest.");
  }
  element("latency-hint").textContent = sentences.join(" ");
}

