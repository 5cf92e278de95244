// Selecting, and the panel beside the charts that describes what is selected.

function appendFacts(parent, facts) {
  const table = append(parent, "table");
  table.className = "facts";
  for (const [name, value] of facts) {
    const row = append(table, "tr");
    append(row, "th", name);
    append(row, "td", value);
  }
}

function markRow(table, row) {
  table.querySelector("[aria-current]")?.removeAttribute("aria-current");
  row?.setAttribute("aria-current", "true");
}

/** The rows of the panel's list. */
let bufferRows = new Map();

/** Some at a time, since a table of thousands is slow to lay out. */
function appendBufferList(parent, some) {
  const rowsAtOnce = 100;
  const table = append(parent, "table");
  table.className = "buffers";
  const showMore = () => {
    const first = table.rows.length;
    for (const buffer of some.slice(first, first + rowsAtOnce)) {
      const row = appendChoice(table, bufferName(buffer), () => selectListedBuffer(buffer));
      row.firstChild.style.borderLeftColor = siteColour(buffer.site);
      append(row, "td", size(buffer.bytes)).className = "number";
      const part = buffer.ownBytes < buffer.bytes ? `part of #${buffer.parent}, ` : "";
      append(row, "td", `${part}${buffer.siteName}`).className = "code";
      row.title = buffer.siteName;
      bufferRows.set(buffer, row);
    }
    more.textContent = `Show more of the other ${count(some.length - table.rows.length)}`;
    more.hidden = table.rows.length === some.length;
    return table.rows[first];
  };
  const more = appendButton(parent, "", () => showMore().querySelector("button").focus());
  showMore();
}

/** What the page can tell of the buffers alive then that it does not hold. */
function missingText(when, heldBytes) {
  const [least, most] = levelAt(requested, when).map((bytes) => Math.max(bytes - heldBytes, 0));
  const share = `It holds only ${count(buffers.length)} of ${count(summary.allocations)} buffers`;
  if (most === 0) return `${share}, but these are all that take memory at this moment.`;
  const rest = least === most ? size(most) : `between ${size(least)} and ${size(most)}`;
  return `${share}. Others that are alive at this moment take ${rest}.`;
}

function describeMoment(panel, when) {
  const isPeak = when === data.peak_time && summary.allocations > 0;
  append(panel, "h3", `At ${momentInView(when)}${isPeak ? ", the requested peak" : ""}`);
  const group = groups[placeAt(groups, when)];
  const within = group && when <= group.end ? [`in ${groupName(group).toLowerCase()}`] : [];
  append(panel, "p", [...levelTexts(when), ...within].join("\n"));
  const alive = buffersAliveAt(when);
  const bytes = alive.reduce((sum, buffer) => sum + buffer.ownBytes, 0);
  const total = holdsAllBuffers && !isDropped(when) ? `${counted(alive.length, "buffer")} alive` :
    `The page has ${count(alive.length)} of the buffers alive`;
  append(panel, "p", `${total}, ${size(bytes)}`).className = "total";
  if (isDropped(when)) {
    append(panel, "p", "The trace has dropped the events of this time.").className = "note";
  } else if (!holdsAllBuffers) {
    append(panel, "p", missingText(when, bytes)).className = "note";
  }
  appendBufferList(panel, alive);
}

function describeFinding(panel, finding) {
  append(panel, "h3", `${finding.kind}, ${finding.at_stake}`);
  append(panel, "p", finding.problem);
  const held = finding.buffers.length;
  const total = held > 0 ? `${counted(held, "buffer")} picked out` : "No buffer is picked out.";
  append(panel, "p", total).className = "total";
  if (held < finding.buffer_count) {
    const text = `The page holds only these of the ${count(finding.buffer_count)} that it lists.`;
    append(panel, "p", text).className = "note";
  }
  appendBufferList(panel, buffersOf(finding));
}

function describeIteration(panel, group) {
  append(panel, "h3", groupName(group));
  appendFacts(panel, [["latency", latencyText(group)], ["start", moment(group.start)],
    ["end", moment(group.end)]]);
  if (group.cause) {
    append(panel, "p", `${causeText(group)}${detailText(group)}`).className = "total";
    append(panel, "p", group.frames.join("\nfrom ")).className = "code";
    const table = append(panel, "table");
    appendHeadings(table, ["part", "this one", "typical"]);
    const { causes, typical } = data.iterations;
    for (const cause of usedCauses()) {
      const row = append(table, "tr");
      row.classList.toggle("blamed", causes[cause] === group.cause);
      for (const text of [causes[cause], time(group.parts[cause]), time(typical[cause])]) {
        append(row, "td", text);
      }
    }
  }
  const made = buffersByStart.filter(({ start }) => group.start <= start && start <= group.end);
  const total = `${counted(made.length, "buffer")} made in that time`;
  append(panel, "p", holdsAllBuffers ? total : `${total}, of those that the page holds`);
  appendBufferList(panel, made);
}

function describeBuffer(panel, buffer) {
  append(panel, "h3", `Buffer ${bufferName(buffer)}`);
  const after = (when) => `${moment(when)}, after ${time(when - buffer.start)}`;
  const users = usersOf(buffer);
  const uses = buffer.firstUse === null ? [["used", "by no command that the trace shows"]] : [
    ["first use", after(buffer.firstUse)],
    ["last use", after(buffer.lastUse)],
    ["users", users ? users.join(", ") : "left out of the page"],
  ];
  appendFacts(panel, [
    ["size", `${size(buffer.bytes)}${buffer.bytes < 1024 ? "" : ` (${count(buffer.bytes)} B)`}`],
    ["kind", buffer.parent ? `${buffer.kind}, made from #${buffer.parent}` : buffer.kind],
    ["made", moment(buffer.start)],
    ...uses,
    ["released", buffer.isReleased ? after(buffer.end) : "never"],
  ]);
  if (data.dropped.some(({ start, end }) => start < buffer.end && buffer.start < end)) {
    append(panel, "p", "The trace has dropped part of its life, and any uses then.").className =
      "note";
  }
  appendButton(panel, "Zoom to its life", () => viewStretch(buffer.start, buffer.end, 0.1));
  const stack = stackOf(buffer);
  if (!stack?.length) {
    append(panel, "p", stack ? "It has no call stack." :
      `The page has no room for its call stack. It comes from ${buffer.siteName}.`);
    return;
  }
  const list = append(panel, "ol");
  list.className = "code";
  for (const frame of stack) append(list, "li", frame.text).title = frame.file;
}

function showSelectedBuffer() {
  const panel = element("buffer");
  panel.replaceChildren();
  panel.hidden = !selection.buffer;
  if (selection.buffer) describeBuffer(panel, selection.buffer);
  markRow(element("selected"), bufferRows.get(selection.buffer));
  drawCharts();
}

/** Replaces the whole selection. With nothing selected, the panel describes the peak. */
function select(chosen) {
  Object.assign(selection, { moment: null, buffer: null, finding: null, iteration: null }, chosen);
  const panel = element("selected");
  panel.replaceChildren();
  panel.scrollTop = 0;
  bufferRows = new Map();
  if (selection.finding) describeFinding(panel, selection.finding);
  else if (selection.iteration) describeIteration(panel, selection.iteration);
  else describeMoment(panel, selection.moment ?? data.peak_time);
  markRow(element("findings"), selection.finding?.row);
  markRow(element("slowest"), selection.iteration?.row);
  showSelectedBuffer();
  const shown = selection.buffer ? element("buffer") : panel;
  element("announcement").textContent =
    [...shown.children].slice(0, 2).map((child) => child.innerText).join(". ");
}

const selectMoment = (when) => select({ moment: when });
const selectIteration = (group) => select({ iteration: group });

/** Its neighbours at that time are listed too, since several may share a pixel. */
function selectBuffer(buffer, when) {
  const { finding } = selection;
  if (finding && buffersOf(finding).includes(buffer)) select({ buffer, finding });
  else select({ buffer, moment: clamp(when, buffer.start, buffer.end - 1) });
}

/** It leaves the list as it is, and so the keyboard's place in it. */
function selectListedBuffer(buffer) {
  selection.buffer = buffer;
  reveal(buffer);
  showSelectedBuffer();
  bufferRows.get(buffer).scrollIntoView({ block: "nearest" });
}

function goToPeak() {
  reveal({ start: data.peak_time, end: data.peak_time });
  selectMoment(data.peak_time);
}

/** The row from which the charts were last reached. Escape goes back to it. */
let originRow = null;

function moveToChart(id, row) {
  originRow = row;
  element("timeline").scrollIntoView({ block: "nearest" });
  element(id).focus({ preventScroll: true });
  element(id).scrollIntoView({ block: "nearest" });
}

function selectFinding(finding) {
  if (selection.finding === finding) {
    select({});
    return;
  }
  const picked = buffersOf(finding);
  select({ finding, buffer: picked.length === 1 ? picked[0] : null });
  if (picked.length === 0) return;
  viewStretch(picked.reduce((first, buffer) => Math.min(first, buffer.start), Infinity),
    picked.reduce((last, buffer) => Math.max(last, buffer.end), -Infinity), 0.1);
  moveToChart("lifetimes", finding.row);
}

function goToIteration(slow) {
  selectIteration(slow);
  // Wide enough for some neighbours to compare it with.
  const reach = Math.max(3 * data.iterations.period, (slow.end - slow.start) / 2);
  viewStretch(slow.start - reach, slow.end + reach, 0);
  moveToChart("latency", slow.row);
}

function clearSelection() {
  const hadFocus = element("inspector").contains(document.activeElement);
  select({});
  if (originRow) originRow.querySelector("button").focus();
  else if (hadFocus) element("lifetimes").focus();
  originRow = null;
}

