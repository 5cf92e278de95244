// The chart of memory over time.

/** From `start` to `end` a step lies between `least` and `most`. Then it is `last`. */
function readSteps(columns) {
  const lasts = runningSums(columns.last);
  return runningSums(columns.start).map((start, place) => ({
    start,
    end: start + columns.length[place],
    least: lasts[place] - columns.below[place],
    most: lasts[place] + columns.above[place],
    last: lasts[place],
  }));
}

// In the order of drawing, so that a thin line lies on a thick one that is equal to it.
const levels = [
  { name: "measured", colour: "#009e73", thickness: 2, isSampled: true },
  { name: "real", colour: "#0072b2", thickness: 4 },
  { name: "requested", colour: "#e69f00", thickness: 2 },
]
  .filter(({ name }) => data.levels[name])
  .map((level) => ({ ...level, steps: readSteps(data.levels[level.name]), isShown: true }));
const requested = levels.at(-1);

/** The least and the most that it can have been then. They are equal where it is known. */
function levelAt(level, when) {
  const step = level.steps[placeAt(level.steps, when)];
  if (!step) return [0, 0];
  return when < step.end ? [step.least, step.most] : [step.last, step.last];
}

function levelText(level, when) {
  if (level.isSampled && when < level.steps[0].start) return `${level.name}: no reading yet`;
  const [least, most] = levelAt(level, when);
  if (isDropped(when)) {
    return `${level.name}: ${level === requested ? `at least ${size(least)}` : "unknown"}`;
  }
  const value = least === most ? size(most) : `between ${size(least)} and ${size(most)}`;
  return `${level.name}: ${value}${level.isSampled ? " at the latest reading" : ""}`;
}

const levelTexts = (when) => levels.map((level) => levelText(level, when)).reverse();

/** The times at which no process has had its events dropped. */
function knownStretches() {
  const known = [];
  let start = earliest;
  for (const dropped of [...data.dropped].sort((one, other) => one.start - other.start)) {
    if (start <= dropped.start) known.push({ start, end: dropped.start });
    start = Math.max(start, dropped.end);
  }
  return [...known, { start, end: latest }];
}

function levelColumns(chart, level) {
  const columns = new Columns(chart);
  const { steps } = level;
  for (const known of knownStretches().filter(isInView)) {
    const from = Math.max(known.start, view.start);
    const to = Math.min(known.end, viewEnd());
    const add = (start, end, least, most) => {
      if (start > known.end || end < known.start) return;
      columns.add(Math.max(start, known.start), Math.min(end, known.end), least, most);
    };
    if (!level.isSampled) add(earliest, steps[0]?.start ?? latest, 0, 0);
    const last = placeAt(steps, to);
    for (let place = Math.max(placeAt(steps, from), 0); place <= last; ++place) {
      const step = steps[place];
      add(step.start, step.end, step.least, step.most);
      add(step.end, steps[place + 1]?.start ?? latest, step.last, step.last);
    }
  }
  return columns;
}

function drawLevel(chart, level, columns) {
  const { pen } = chart;
  const thickness = Math.round(level.thickness * chart.ratio);
  const dash = Math.round(4 * chart.ratio);
  pen.fillStyle = level.colour;
  columns.forEach((x, least, most, isRange) => {
    // Between two readings nothing is known, so the line is dashed there.
    if (level.isSampled && least === most && x % (2 * dash) >= dash) return;
    const top = Math.round(chart.y(most) - thickness / 2);
    pen.globalAlpha = isRange ? 0.35 : 1;
    pen.fillRect(x, top, 1, Math.round(chart.y(least) + thickness / 2) - top);
  });
  pen.globalAlpha = 1;
}

const showsPeak = () => summary.peak_requested_bytes > 0 && requested.isShown &&
  isInView({ start: data.peak_time, end: data.peak_time });

function markPeak(chart) {
  if (!showsPeak()) return;
  const x = chart.x(data.peak_time);
  const y = chart.y(summary.peak_requested_bytes) - 2 * chart.ratio;
  const side = x < chart.left + chart.across / 2 ? 1 : -1;
  chart.pointAt(x, y, chart.ink);
  chart.label(`requested peak, ${size(summary.peak_requested_bytes)}`, x + side * 8 * chart.ratio,
    y - 3 * chart.ratio, side > 0 ? "left" : "right");
}

function showLegend() {
  for (const level of [...levels].reverse()) {
    const label = append(element("legend"), "label");
    const box = append(label, "input");
    Object.assign(box, { type: "checkbox", checked: true, id: `show-${level.name}` });
    box.style.accentColor = level.colour;
    label.append(level.isSampled ? `${level.name} (dashed between readings)` : level.name);
    box.addEventListener("change", () => {
      level.isShown = box.checked;
      drawCharts();
    });
  }
}

const levelsContent = {
  draw(chart) {
    const shown = levels.filter((level) => level.isShown);
    const columns = shown.map((level) => levelColumns(chart, level));
    // The peak is known even where the time around it was dropped.
    const peak = showsPeak() ? summary.peak_requested_bytes : 0;
    chart.scaleBytes(Math.max(peak, ...columns.map((one) => one.highest())));
    markIterations(chart);
    shown.forEach((level, place) => drawLevel(chart, level, columns[place]));
    markPeak(chart);
    element("band-note").hidden = !columns.some((one) => one.isRange.includes(1));
  },

  describe: (chart, point) => [momentInView(point.time), ...levelTexts(point.time)].join("\n"),

  pick(chart, point) {
    // The peak may last for much less than a pixel.
    const isAtPeak = Math.abs(point.x - chart.x(data.peak_time)) <= 3 * chart.ratio;
    selectMoment(isAtPeak ? data.peak_time : point.time);
  },

  step(direction) {
    const from = selection.moment ?? view.start;
    const { steps } = requested;
    const step = steps[direction > 0 ? placeAt(steps, from) + 1 : placeAt(steps, from - 1)];
    if (!step) return;
    reveal(step);
    selectMoment(step.start);
  },
};

