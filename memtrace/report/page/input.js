// The mouse and the keyboard.

/** Beside the pointer, on whichever side has room, and never beyond the window. */
function showTip(event, text) {
  const tip = element("tip");
  tip.hidden = !text;
  tip.textContent = text;
  const place = (pointer, length, room) => {
    const gap = 14;
    const wanted = pointer + gap + length <= room ? pointer + gap : pointer - gap - length;
    return `${Math.max(Math.min(wanted, room - length), 0)}px`;
  };
  const { width, height } = tip.getBoundingClientRect();
  tip.style.left = place(event.clientX, width, document.documentElement.clientWidth);
  tip.style.top = place(event.clientY, height, document.documentElement.clientHeight);
}

function hideTip() {
  element("tip").hidden = true;
}

/** The plain wheel is left to scroll the page. A pinch on a touchpad comes with Ctrl set. */
function onWheel(chart, event) {
  const pixelsToDouble = 200;
  const pixelsPerUnit = [1, 33, innerHeight][event.deltaMode];
  const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
  const pixels = (isSideways ? event.deltaX : event.deltaY) * pixelsPerUnit;
  hideTip();
  if (event.ctrlKey || event.metaKey) {
    event.preventDefault();
    zoom(2 ** (pixels / pixelsToDouble), chart.timeAt(chart.pointOf(event).x));
  } else if (isSideways || event.shiftKey) {
    event.preventDefault();
    pan((pixels * chart.ratio) / chart.across);
  }
}

function followPointer(chart) {
  const { canvas, content } = chart;
  const leastDrag = 4;
  let press = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = { x: event.clientX, start: view.start, isDrag: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!press) {
      showTip(event, content.describe(chart, chart.pointOf(event)));
      return;
    }
    const moved = event.clientX - press.x;
    press.isDrag ||= Math.abs(moved) >= leastDrag;
    if (!press.isDrag) return;
    hideTip();
    setView(press.start - ((moved * chart.ratio) / chart.across) * view.length, view.length);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (press && !press.isDrag) content.pick(chart, chart.pointOf(event));
  });
  canvas.addEventListener("lostpointercapture", () => (press = null));
  canvas.addEventListener("pointerleave", hideTip);
  canvas.addEventListener("dblclick", viewAll);
  canvas.addEventListener("wheel", (event) => onWheel(chart, event), { passive: false });
}

function followKeys(chart) {
  const actions = new Map([
    ["+", () => zoomInPlace(1 / 2)],
    ["=", () => zoomInPlace(1 / 2)],
    ["-", () => zoomInPlace(2)],
    ["0", viewAll],
    ["ArrowLeft", () => pan(-0.1)],
    ["ArrowRight", () => pan(0.1)],
    [",", () => chart.content.step(-1)],
    [".", () => chart.content.step(1)],
    ["Enter", () => selectMoment(Math.round(view.start + view.length / 2))],
    ["p", goToPeak],
  ]);
  chart.canvas.addEventListener("keydown", (event) => {
    // With these the keys are the browser's own.
    if (event.ctrlKey || event.metaKey || event.altKey || !actions.has(event.key)) return;
    event.preventDefault();
    hideTip();
    actions.get(event.key)();
  });
}

function followInput() {
  charts.forEach(followPointer);
  charts.forEach(followKeys);
  element("zoom-in").addEventListener("click", () => zoomInPlace(1 / 2));
  element("zoom-out").addEventListener("click", () => zoomInPlace(2));
  element("view-all").addEventListener("click", viewAll);
  element("to-peak").addEventListener("click", goToPeak);
  addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    hideTip();
    clearSelection();
  });
  addEventListener("scroll", hideTip);
  addEventListener("resize", drawCharts);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
}

