"use strict";
// Every name comes from another program, so it is only ever set as text.

const data = JSON.parse(document.getElementById("data").textContent);
const element = (id) => document.getElementById(id);
const margin = { left: 76, right: 12, top: 20, bottom: 22 };
// Readings begin before the first allocation, which is at 0.
const earliest = Math.min(data.measured_over_time[0]?.time_s ?? 0, 0);
const duration = Math.max(data.duration_s - earliest, 1e-6);
let view = [earliest, earliest + duration];
let chosenSite = null;

function append(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step && unit + 1 < units.length; ++unit) value /= step;
  return `${Number(value.toPrecision(value < 1000 ? 3 : 4))} ${units[unit]}`;
}

const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const time = (seconds) => scaled(seconds * 1e9, 1000, ["ns", "us", "ms", "s"]);
const siteColour = (site) => `hsl(${(205 + site * 137.5) % 360} 60% 55%)`;

function showSummary() {
  element("command").textContent = data.command || "program";
  const steady = data.phases?.steady;
  const figures = [
    [`peak total, ${data.peak_total_basis ?? "not measured"}`,
      data.peak_total_bytes === null ? "unknown" : size(data.peak_total_bytes)],
    ["peak requested", size(data.peak_requested_bytes)],
    ["peak real", data.peak_real_bytes === null ? "unknown" : size(data.peak_real_bytes)],
    ["leaked", size(data.leaked_bytes)],
    ["allocations", data.allocations.toLocaleString("en")],
    ["commands", data.commands.toLocaleString("en")],
    ["steady loop", steady ? `${steady.iterations} x ${time(steady.period_s)}` : "none found"],
  ];
  for (const [label, value] of figures) {
    const box = append(element("figures"), "div");
    append(box, "b", value);
    append(box, "span", label);
  }
  for (const note of data.notes) append(element("notes"), "p", note);
  element("whole").hidden = data.part_rows.length === 0;
  for (const cells of data.part_rows) {
    const row = append(element("parts"), "tr");
    for (const cell of cells) append(row, "td", cell);
  }
}

/** Clears a canvas and draws its axes. Gives its pen, and the scales of time and bytes. */
function startChart(canvas, highest) {
  const { width, height } = canvas.getBoundingClientRect();
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const across = width - margin.left - margin.right;
  const up = height - margin.top - margin.bottom;
  const step = 2 ** Math.ceil(Math.log2(Math.max(highest, 4) / 5));
  const top = Math.max(highest, 4);
  const x = (seconds) => margin.left + ((seconds - view[0]) / (view[1] - view[0])) * across;
  const y = (bytes) => margin.top + (1 - bytes / top) * up;
  const ink = getComputedStyle(document.body).color;
  const label = (text, left, baseline, align, colour = ink) => {
    Object.assign(pen, { fillStyle: colour, textAlign: align, font: "12px system-ui, sans-serif" });
    pen.fillText(text, left, baseline);
  };
  for (let bytes = 0; bytes <= top; bytes += step) {
    label(size(bytes), margin.left - 6, y(bytes) + 4, "right");
    pen.fillStyle = "#8883";
    pen.fillRect(margin.left, y(bytes), across, 1);
  }
  const tick = 10 ** Math.floor(Math.log10((view[1] - view[0]) / 1.5));
  const stride = tick * ((view[1] - view[0]) / tick > 8 ? 2 : 1);
  const decimals = Math.max(0, -Math.round(Math.log10(tick)));
  for (let count = Math.ceil(view[0] / stride); count * stride <= view[1]; ++count) {
    label(`${(count * stride).toFixed(decimals)} s`, x(count * stride), height - 6, "center");
  }
  const clip = () => {
    pen.beginPath();
    pen.rect(margin.left, 0, across, height - margin.bottom + 1);
    pen.clip();
  };
  return { pen, x, y, label, clip, width };
}

function drawLevels() {
  const highest = Math.max(data.peak_requested_bytes, data.peak_real_bytes ?? 0,
    ...data.measured_over_time.map((moment) => moment.bytes));
  const { pen, x, y, label, clip, width } = startChart(element("levels"), highest);
  clip();
  const steady = data.phases?.steady;
  if (steady) {
    pen.fillStyle = "#8882";
    pen.fillRect(x(steady.start_s), margin.top, x(steady.end_s) - x(steady.start_s), y(0) - margin.top);
    const left = Math.min(Math.max(x(steady.start_s), margin.left), width - 240);
    label("steady loop", left + 4, 13, "left");
  }
  const lines = [["requested_bytes", "#e69f00", "requested", 12, data.over_time]];
  if (data.peak_real_bytes !== null) lines.unshift(["real_bytes", "#0072b2", "real", 90, data.over_time]);
  if (data.measured_over_time.length > 0) lines.unshift(["bytes", "#009e73", "measured", 130, data.measured_over_time]);
  for (const [key, colour, name, inset, moments] of lines) {
    let level = 0;
    pen.beginPath();
    for (const moment of moments) {
      pen.lineTo(x(moment.time_s), y(level));
      level = moment[key];
      pen.lineTo(x(moment.time_s), y(level));
    }
    Object.assign(pen, { strokeStyle: colour, lineWidth: name === "real" ? 2.5 : 1.3 });
    pen.stroke();
    label(name, width - inset, 13, "right", colour);
  }
}

/** Stacks the bars as an allocator would: each goes into the lowest gap that holds it. */
function stackBars() {
  const mostGaps = 256;
  const bars = data.bars.map(([start, end, firstUse, lastUse, bytes, site]) =>
    ({ start, end, firstUse, lastUse, bytes, site }));
  const byEnd = [...bars].sort((one, other) => one.end - other.end);
  const gaps = [];
  let top = 0;
  let ended = 0;
  const giveBack = (bar) => {
    let place = gaps.findIndex((gap) => gap.low > bar.low);
    place = place < 0 ? gaps.length : place;
    gaps.splice(place, 0, { low: bar.low, high: bar.low + bar.bytes });
    for (const first of [place, place - 1]) {
      if (gaps[first] && gaps[first].high === gaps[first + 1]?.low) {
        gaps[first].high = gaps.splice(first + 1, 1)[0].high;
      }
    }
    if (gaps.at(-1).high === top) top = gaps.pop().low;
    if (gaps.length > mostGaps) gaps.shift();
  };
  for (const bar of bars) {
    while (byEnd[ended].end <= bar.start && byEnd[ended].low !== undefined) giveBack(byEnd[ended++]);
    const gap = gaps.find(({ low, high }) => high - low >= bar.bytes);
    bar.low = gap ? gap.low : top;
    if (gap) gap.low += bar.bytes;
    else top += bar.bytes;
    if (gap && gap.low === gap.high) gaps.splice(gaps.indexOf(gap), 1);
  }
  return bars;
}

const bars = stackBars();
let lifetimeScales;

function drawLifetimes() {
  const shown = bars.filter((bar) => bar.end >= view[0] && bar.start <= view[1]);
  const highest = shown.reduce((most, bar) => Math.max(most, bar.low + bar.bytes), 0);
  const { pen, x, y, clip } = (lifetimeScales = startChart(element("lifetimes"), highest));
  clip();
  for (const bar of shown) {
    const top = y(bar.low + bar.bytes);
    const height = Math.max(y(bar.low) - top - 1, 0.5);
    const fill = (from, to, alpha) => {
      const left = Math.max(x(from), 0);
      pen.globalAlpha = alpha * (chosenSite === null || chosenSite === bar.site ? 1 : 0.15);
      pen.fillRect(left, top, Math.max(Math.min(x(to), 1e4) - left - 0.5, x(to) < 0 ? 0 : 0.7), height);
    };
    pen.fillStyle = siteColour(bar.site);
    fill(bar.start, bar.end, 0.35);
    if (bar.firstUse !== null) fill(bar.firstUse, bar.lastUse, 1);
  }
}

function drawCharts() {
  element("window").textContent = `Showing ${time(view[1] - view[0])}.`;
  drawLevels();
  drawLifetimes();
}

function showTip(event, text) {
  const tip = element("tip");
  tip.hidden = !text;
  tip.textContent = text;
  tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
  tip.style.top = `${event.clientY + 14}px`;
}

function describeBarUnder(event) {
  const { x, y } = lifetimeScales;
  const bar = bars.find(({ start, end, low, bytes }) =>
    x(start) - 1 <= event.offsetX && event.offsetX <= x(end) + 1 &&
    y(low + bytes) <= event.offsetY && event.offsetY <= y(low));
  if (!bar) return "";
  const use = bar.firstUse === null ? "never used" : `in use for ${time(bar.lastUse - bar.firstUse)}`;
  return `${data.site_names[bar.site] ?? "a smaller call site"}\n` +
    `${size(bar.bytes)}, live for ${time(bar.end - bar.start)}, ${use}`;
}

function makeZoomable(canvas) {
  const secondsPerPixel = () => (view[1] - view[0]) / (canvas.clientWidth - margin.left - margin.right);
  const show = (start, length) => {
    const first = Math.min(Math.max(start, earliest), earliest + duration - length);
    view = [first, first + length];
    drawCharts();
  };
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const length = view[1] - view[0];
    const wanted = Math.min(Math.max(length * (event.deltaY > 0 ? 1.4 : 1 / 1.4), 1e-6), duration);
    const pointed = Math.max(event.offsetX - margin.left, 0) * secondsPerPixel();
    show(view[0] + pointed * (1 - wanted / length), wanted);
  }, { passive: false });
  canvas.addEventListener("pointermove", (event) => {
    if (event.buttons) show(view[0] - event.movementX * secondsPerPixel(), view[1] - view[0]);
    showTip(event, canvas.id === "lifetimes" && !event.buttons ? describeBarUnder(event) : "");
  });
  canvas.addEventListener("pointerleave", (event) => showTip(event, ""));
  canvas.addEventListener("dblclick", () => show(earliest, duration));
}

function showFindings() {
  const count = data.finding_count;
  element("findings-hint").textContent = count === 0 ? "None." :
    `${count > data.findings.length ? `The first ${data.findings.length} of ${count}, the` : "The"} ` +
    "largest gain first. Click one to pick out its buffers above.";
  for (const finding of data.findings) {
    const row = append(element("findings"), "tr");
    append(row, "td", finding.kind).style.cssText =
      `border-left: 5px solid ${siteColour(finding.site)}; padding-left: 0.6em`;
    append(row, "td", finding.at_stake);
    append(row, "td", [finding.frames.join("\nfrom "), finding.users].join("\n"));
    append(row, "td", `${finding.problem}\nFix: ${finding.suggestion}`);
    row.addEventListener("click", () => {
      const wasChosen = row.classList.contains("chosen");
      document.querySelector(".chosen")?.classList.remove("chosen");
      row.classList.toggle("chosen", !wasChosen);
      chosenSite = wasChosen ? null : finding.site;
      drawLifetimes();
    });
  }
}

function buildFlame() {
  const node = (name) => ({ name, bytes: 0, children: new Map() });
  const root = node("all");
  for (const [bytes, ...frames] of data.flame.stacks) {
    let current = root;
    root.bytes += bytes;
    for (const frame of frames) {
      if (!current.children.has(frame)) current.children.set(frame, node(data.flame.names[frame]));
      current = current.children.get(frame);
      current.bytes += bytes;
    }
  }
  return root;
}

function showFlame(root, focus) {
  const rowHeight = 20;
  const narrowest = 0.002;
  const flame = element("flame");
  let rows = 0;
  flame.replaceChildren();
  const place = (node, left, depth) => {
    const share = node.bytes / focus.bytes;
    if (!(share >= narrowest)) return;
    const box = append(flame, "div", `${node.name} (${size(node.bytes)})`);
    box.title = box.textContent;
    box.style.cssText = `left: ${left * 100}%; width: ${share * 100}%; top: ${depth * rowHeight}px;` +
      `background: hsl(${20 + ((node.name.length * 7 + depth * 5) % 30)} 85% 70%)`;
    box.addEventListener("click", () => showFlame(root, node === focus ? root : node));
    rows = Math.max(rows, depth + 1);
    for (const child of node.children.values()) {
      place(child, left, depth + 1);
      left += child.bytes / focus.bytes;
    }
  };
  place(focus, 0, 0);
  flame.style.height = `${rows * rowHeight}px`;
}

function showHistogram(table, buckets, label) {
  const most = Math.max(...buckets.map((bucket) => bucket.allocations));
  for (const bucket of buckets) {
    const row = append(table, "tr");
    append(row, "td", `to ${label(bucket)}`);
    append(row, "td", bucket.allocations.toLocaleString("en"));
    append(append(row, "td"), "div").style.width = `${(bucket.allocations / most) * 100}%`;
  }
}

showSummary();
element("bars-hint").textContent =
  `${bars.length.toLocaleString("en")} of ${data.allocations.toLocaleString("en")} allocations, ` +
  "the largest in bytes times life, coloured by call site. Solid from first to last use.";
showFindings();
const flameRoot = buildFlame();
showFlame(flameRoot, flameRoot);
showHistogram(element("sizes"), data.sizes, (bucket) => size(bucket.most_bytes));
showHistogram(element("ages"), data.lifetimes, (bucket) => time(bucket.most_s));
makeZoomable(element("levels"));
makeZoomable(element("lifetimes"));
addEventListener("resize", drawCharts);
drawCharts();
