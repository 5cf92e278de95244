// What the charts share: the stretch of time that they show, and what is selected in them.

// Readings and iterations may begin before the first allocation, which is at 0.
const earliest = Math.min(
  0, data.levels.measured?.start[0] ?? 0, data.iterations?.groups.start[0] ?? 0);
const shortestView = 1000;
// What a process still holds goes back just after its end.
const latest = Math.max(data.end + 2, earliest + shortestView);

const view = { start: earliest, length: latest - earliest };
const viewEnd = () => view.start + view.length;
/** With as many digits as the view tells apart. */
const momentInView = (when) => moment(when, view.length < 1e6 ? 9 : 6);
const isInView = (thing) => thing.end >= view.start && thing.start <= viewEnd();

/** Whether the trace lacks that time's events, and has only the buffers that outlasted it. */
const isDropped = (when) => data.dropped.some(({ start, end }) => start < when && when < end);

/** Each is null, or else a time, a buffer, a finding, and an iteration or a group of them. */
const selection = { moment: null, buffer: null, finding: null, iteration: null };

const charts = [];

function drawCharts() {
  element("window").textContent = `${time(view.length)} from ${momentInView(view.start)}`;
  for (const chart of charts) chart.draw();
}

function setView(start, length) {
  view.length = clamp(length, shortestView, latest - earliest);
  view.start = clamp(start, earliest, latest - view.length);
  drawCharts();
}

/** Lengthens the view by that factor, and keeps the time `fixed` where it is. */
function zoom(factor, fixed) {
  const length = clamp(view.length * factor, shortestView, latest - earliest);
  setView(fixed - ((fixed - view.start) * length) / view.length, length);
}

/** Around the selected moment if that is in view. */
function zoomInPlace(factor) {
  const when = selection.moment;
  const isShown = when !== null && isInView({ start: when, end: when });
  zoom(factor, isShown ? when : view.start + view.length / 2);
}

const pan = (share) => setView(view.start + share * view.length, view.length);
const viewAll = () => setView(earliest, latest - earliest);

/** With a margin on each side, as a share of the stretch's own length. */
function viewStretch(start, end, margin) {
  const length = Math.max((end - start) * (1 + 2 * margin), shortestView);
  setView((start + end - length) / 2, length);
}

/** Moves the view only if the thing is out of it. */
function reveal(thing) {
  if (!isInView(thing)) setView(thing.start - view.length / 2, view.length);
}

