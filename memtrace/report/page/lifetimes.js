// The chart of the buffers' lifetimes.

/** Stacks the buffers as an allocator would: each goes into the lowest gap that holds it. */
function stackBuffers() {
  const mostGaps = 256;
  const byStart = buffersByStart.filter((buffer) => buffer.ownBytes > 0);
  const byEnd = [...byStart].sort((one, other) => one.end - other.end);
  const gaps = [];
  let top = 0;
  let ended = 0;
  const giveBack = (buffer) => {
    let place = gaps.findIndex((gap) => gap.low > buffer.low);
    place = place < 0 ? gaps.length : place;
    gaps.splice(place, 0, { low: buffer.low, high: buffer.low + buffer.bytes });
    for (const first of [place, place - 1]) {
      if (gaps[first] && gaps[first].high === gaps[first + 1]?.low) {
        gaps[first].high = gaps.splice(first + 1, 1)[0].high;
      }
    }
    if (gaps.at(-1).high === top) top = gaps.pop().low;
    if (gaps.length > mostGaps) gaps.shift();
  };
  for (const buffer of byStart) {
    while (byEnd[ended].end <= buffer.start && byEnd[ended].low >= 0) giveBack(byEnd[ended++]);
    const gap = gaps.find(({ low, high }) => high - low >= buffer.bytes);
    buffer.low = gap ? gap.low : top;
    if (gap) gap.low += buffer.bytes;
    else top += buffer.bytes;
    if (gap && gap.low === gap.high) gaps.splice(gaps.indexOf(gap), 1);
  }
  // A part of another buffer adds no memory, so it is a line at the foot of that one.
  for (const buffer of buffersByStart) {
    if (buffer.low < 0) buffer.low = parentOf(buffer)?.low ?? 0;
  }
}

stackBuffers();

const leastHeight = 2;

function boxOf(chart, buffer) {
  const { left, width } = chart.span(buffer.start, buffer.end);
  const bottom = Math.round(chart.y(buffer.low));
  const top = Math.round(chart.y(buffer.low + buffer.ownBytes));
  const height = Math.max(bottom - top - 1, leastHeight);
  return { left, width: width > 3 ? width - 1 : width, top: bottom - height, height };
}

/** Thousands of buffers may fall into one column of pixels, and painting each would be slow. */
function skipsCovered(chart) {
  const rows = chart.canvas.height;
  const isPainted = new Uint8Array(chart.canvas.width * rows);
  return (box) => {
    if (box.width > 1) return false;
    const first = box.left * rows + box.top;
    let isCovered = true;
    for (let pixel = first; pixel < first + box.height; ++pixel) {
      isCovered &&= isPainted[pixel] === 1;
      isPainted[pixel] = 1;
    }
    return isCovered;
  };
}

function drawBuffers(chart, some, strength) {
  const { pen } = chart;
  const isCovered = skipsCovered(chart);
  let site = null;
  for (const buffer of some) {
    const box = boxOf(chart, buffer);
    if (isCovered(box)) continue;
    if (site !== buffer.site) pen.fillStyle = siteColour(buffer.site);
    site = buffer.site;
    const isUseInView = buffer.firstUse !== null &&
      isInView({ start: buffer.firstUse, end: buffer.lastUse });
    if (box.width > 1 || !isUseInView) {
      pen.globalAlpha = 0.4 * strength;
      pen.fillRect(box.left, box.top, box.width, box.height);
    }
    if (isUseInView) {
      const { left, width } = chart.span(buffer.firstUse, buffer.lastUse);
      pen.globalAlpha = strength;
      pen.fillRect(left, box.top, width, box.height);
    }
  }
  pen.globalAlpha = 1;
}

function outline(chart, buffer, thickness) {
  const { left, top, width, height } = boxOf(chart, buffer);
  const line = Math.round(thickness * chart.ratio);
  Object.assign(chart.pen, { strokeStyle: chart.ink, lineWidth: line });
  chart.pen.strokeRect(left - line / 2, top - line / 2, width + line, height + line);
}

/** A thin or narrow buffer reaches a few pixels beyond itself, and wins over a large one there. */
function bufferUnder(chart, point) {
  const reach = 4 * chart.ratio;
  const picked = new Set(selection.finding ? buffersOf(selection.finding) : []);
  let best = null;
  let bestRank = Infinity;
  for (const buffer of buffers) {
    if (!isInView(buffer)) continue;
    const { left, top, width, height } = boxOf(chart, buffer);
    const across = Math.max(left - point.x, point.x - left - width, 0);
    const up = Math.max(top - point.y, point.y - top - height, 0);
    if (across > reach || up > reach) continue;
    const isSmall = Math.min(width, height) < reach;
    const rank = across + up + (isSmall ? 0 : 2 * reach) + (picked.has(buffer) ? 0 : 0.5);
    if (rank <= bestRank) {
      best = buffer;
      bestRank = rank;
    }
  }
  return best;
}

const lifetimesContent = {
  draw(chart) {
    const shown = buffers.filter(isInView);
    chart.scaleBytes(shown.reduce((most, { low, ownBytes }) => Math.max(most, low + ownBytes), 0));
    markIterations(chart);
    const picked = selection.finding ? buffersOf(selection.finding) : [];
    const strength = picked.length > 0 ? 0.2 : 1;
    // Thin buffers are drawn larger than they are, and must not lie under their neighbours.
    const isThin = (buffer) => chart.y(0) - chart.y(buffer.ownBytes) < leastHeight;
    drawBuffers(chart, shown.filter((buffer) => !isThin(buffer)), strength);
    drawBuffers(chart, shown.filter(isThin), strength);
    if (shown.length === 0 && !holdsAllBuffers) {
      chart.label("The page holds no buffer from this time.", chart.left + chart.across / 2,
        (chart.top + chart.bottom) / 2, "center");
    }
    const pickedInView = picked.filter(isInView);
    drawBuffers(chart, pickedInView, 1);
    // Outlines make a few small buffers stand out, and would hide the colour of many.
    if (pickedInView.length <= 200) pickedInView.forEach((buffer) => outline(chart, buffer, 1));
    if (selection.buffer && isInView(selection.buffer)) outline(chart, selection.buffer, 2);
  },

  describe(chart, point) {
    const buffer = bufferUnder(chart, point);
    if (!buffer) return "";
    const life = time(buffer.end - buffer.start);
    return `${buffer.siteName}\n${bufferName(buffer)}, ${size(buffer.bytes)}, alive for ${life}`;
  },

  pick(chart, point) {
    const buffer = bufferUnder(chart, point);
    if (buffer) selectBuffer(buffer, point.time);
    else selectMoment(point.time);
  },

  step(direction) {
    const some = selection.finding?.buffers.length ? buffersOf(selection.finding) : buffersByStart;
    const place = some.indexOf(selection.buffer);
    const buffer = place >= 0 ? some[place + direction] : some.find(isInView) ?? some[0];
    if (!buffer) return;
    reveal(buffer);
    selectBuffer(buffer, Math.ceil(view.start));
  },
};

function showLifetimesHint() {
  const held = holdsAllBuffers ? `All ${counted(buffers.length, "buffer")}` :
    `Only ${count(buffers.length)} of ${count(summary.allocations)} buffers (the findings', the ` +
    "peak's, and the largest in bytes times life)";
  element("lifetimes-hint").textContent =
    `${held}, coloured by call site, as tall as their size, and solid from first to last use.`;
}

