// The iterations of the steady loop: their marks in the other charts, and the list of the slowest.

/** A group is one iteration, unless there are too many for the page. */
function readGroups(columns) {
  const firsts = runningSums(columns.first);
  return runningSums(columns.start).map((start, place) => ({
    start,
    end: start + columns.length[place],
    first: firsts[place],
    last: firsts[place] + columns.to_last[place],
    slowest: firsts[place] + columns.to_slowest[place],
    count: columns.count[place],
    least: columns.most[place] - columns.spread[place],
    most: columns.most[place],
    misses: columns.misses[place],
  }));
}

const groups = data.iterations ? readGroups(data.iterations.groups) : [];
const deadline = data.iterations?.deadline ?? null;
const isLate = (latency) => deadline !== null && latency > deadline;
const missCount = groups.reduce((sum, group) => sum + group.misses, 0);

/** These are known singly however many there are. Each is a group of one, with its causes. */
const slowest = (data.iterations?.slowest ?? []).map((slow) => ({
  ...slow,
  first: slow.index,
  last: slow.index,
  slowest: slow.index,
  count: 1,
  least: slow.latency,
  most: slow.latency,
  misses: isLate(slow.latency) ? 1 : 0,
}));

const withCauses = (group) =>
  (group.count === 1 && slowest.find((slow) => slow.index === group.first)) || group;

function groupsInView() {
  return groups.slice(Math.max(placeAt(groups, view.start), 0), placeAt(groups, viewEnd()) + 1)
    .filter(isInView);
}

const groupName = (group) =>
  group.count === 1 ? `Iteration ${group.first}` : `Iterations ${group.first} to ${group.last}`;
const causeText = (slow) => (slow.certain ? slow.cause : `probably ${slow.cause}`);
const detailText = (slow) => (slow.detail ? `: ${slow.detail}` : "");

function latencyText(group) {
  if (group.count === 1) {
    const excess = group.misses ? `, ${time(group.most - deadline)} over the deadline` : "";
    return `${time(group.most)}${excess}`;
  }
  const misses = deadline === null ? "" : ` ${count(group.misses)} missed the deadline.`;
  return `${count(group.count)} iterations of ${time(group.least)} to ${time(group.most)}. ` +
    `The slowest is ${group.slowest}.${misses}`;
}

/** Shades each iteration where there is room, and else each unbroken run of them. */
function markIterations(chart) {
  const shown = groupsInView();
  const isRoomy = shown.length <= chart.across / (5 * chart.ratio);
  const marks = [];
  for (const group of shown) {
    const before = marks.at(-1);
    const standsAlone = isRoomy && group.count === 1;
    if (before && !standsAlone && group.first === before.last + 1) {
      before.end = group.end;
      before.last = group.last;
    } else {
      marks.push({ start: group.start, end: group.end, first: group.first, last: group.last });
    }
  }
  const steady = summary.phases?.steady;
  if (groups.length === 0 && steady) {
    marks.push({ start: steady.start_s * 1e9, end: steady.end_s * 1e9, text: "steady loop" });
  }
  let free = 0;
  for (const mark of marks.filter(isInView)) {
    const isSingle = !mark.text && mark.first === mark.last;
    chart.shade(mark, isSingle && mark.first % 2 === 1 ? "#8883" : "#8882");
    const { left } = chart.span(mark.start, mark.end);
    // The chart of memory has the peak's label there.
    if (chart.content === levelsContent || left < free) continue;
    const text = mark.text ??
      (isSingle ? `${mark.first}` : `iterations ${mark.first} to ${mark.last}`);
    chart.label(text, left, chart.top - 5 * chart.ratio, "left", "#888");
    free = left + chart.pen.measureText(text).width + 16 * chart.ratio;
  }
  if (selection.iteration) chart.shade(selection.iteration, "#8884");
}

/** The places of the causes on which a typical iteration or a slow one spends any time. */
function usedCauses() {
  const { causes, typical } = data.iterations;
  return [...causes.keys()].filter(
    (cause) => typical[cause] > 0 || slowest.some((slow) => slow.parts[cause] > 0));
}

function showSlowest() {
  element("slow").hidden = slowest.length === 0;
  if (slowest.length === 0) return;
  const { causes, typical, median } = data.iterations;
  const used = usedCauses();
  const table = element("slowest");
  const appendParts = (row, parts, blamed) => {
    for (const cause of used) {
      const cell = append(row, "td", parts[cause] > 0 ? time(parts[cause]) : "-");
      cell.className = causes[cause] === blamed ? "number blamed" : "number";
    }
  };
  appendHeadings(table,
    ["iteration", "latency", "cause", "call site", ...used.map((cause) => causes[cause])]);
  const typicalRow = append(table, "tr");
  for (const text of ["typical", time(median), "", ""]) append(typicalRow, "td", text);
  appendParts(typicalRow, typical, null);
  for (const slow of slowest) {
    slow.row = appendChoice(table, `${slow.index}`, () => goToIteration(slow));
    const latency = append(slow.row, "td", `${time(slow.latency)}${slow.misses ? ", late" : ""}`);
    latency.className = slow.misses ? "number late" : "number";
    const cause = append(slow.row, "td");
    append(cause, "b", causeText(slow));
    cause.append(detailText(slow));
    append(slow.row, "td", slow.frames[0] ?? "").className = "code";
    appendParts(slow.row, slow.parts, slow.cause);
  }
}

