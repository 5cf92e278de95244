// A canvas with the view's time along it. It works in the device's own pixels, so that lines are
// sharp and a column of pixels is a definite stretch of time.

const margin = { left: 70, right: 10, top: 20, bottom: 20 };
const gridColour = "#8883";

class Chart {
  /**
   * `content` has what differs among charts. `draw(chart)` paints. `describe` and `pick` take the
   * chart and a point, for a tooltip's text and a click. `step(direction)` selects a neighbour.
   */
  constructor(id, content) {
    this.canvas = element(id);
    this.pen = this.canvas.getContext("2d");
    this.content = content;
  }

  draw() {
    const ratio = devicePixelRatio;
    const width = Math.round(this.canvas.clientWidth * ratio);
    const height = Math.round(this.canvas.clientHeight * ratio);
    if (this.canvas.width !== width || this.canvas.height !== height) {
      Object.assign(this.canvas, { width, height });
    }
    this.ratio = ratio;
    this.left = Math.round(margin.left * ratio);
    this.across = Math.max(width - this.left - Math.round(margin.right * ratio), 1);
    this.right = this.left + this.across;
    this.top = Math.round(margin.top * ratio);
    this.bottom = height - Math.round(margin.bottom * ratio);
    this.ink = getComputedStyle(document.body).color;
    this.pen.clearRect(0, 0, width, height);
    this.pen.font = `${12 * ratio}px system-ui, sans-serif`;
    this.drawTimeAxis();
    this.hatchDropped();
    this.content.draw(this);
    if (selection.moment !== null) this.markTime(selection.moment, this.ink);
  }

  x(when) {
    return this.left + ((when - view.start) / view.length) * this.across;
  }

  y(value) {
    const { least, most, isLogarithmic } = this.scale;
    const share = isLogarithmic ?
      Math.log(Math.max(value, least) / least) / Math.log(most / least) : value / most;
    return this.bottom - share * (this.bottom - this.top);
  }

  timeAt(x) {
    return view.start + ((x - this.left) / this.across) * view.length;
  }

  /** Where a mouse event is, in the canvas's pixels and in time. */
  pointOf(event) {
    const box = this.canvas.getBoundingClientRect();
    const x = clamp((event.clientX - box.left) * this.ratio, this.left, this.right);
    return { x, y: (event.clientY - box.top) * this.ratio, time: Math.round(this.timeAt(x)) };
  }

  label(text, x, y, align, colour = this.ink) {
    const width = this.pen.measureText(text).width;
    const left = x - width * { left: 0, center: 0.5, right: 1 }[align];
    this.pen.fillStyle = colour;
    this.pen.fillText(text, clamp(left, 0, this.canvas.width - width), y);
  }

  fill(colour, x, y, width, height) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(x, y, width, height);
  }

  /** The left edge and the width of a stretch of time, within the plot and at least a pixel. */
  span(start, end) {
    const left = clamp(Math.floor(this.x(start)), this.left, this.right - 1);
    return { left, width: clamp(Math.floor(this.x(end)), left + 1, this.right) - left };
  }

  shade(thing, colour) {
    if (!isInView(thing)) return;
    const { left, width } = this.span(thing.start, thing.end);
    this.fill(colour, left, this.top, width, this.bottom - this.top);
  }

  markTime(when, colour) {
    this.shade({ start: when, end: when }, colour);
  }

  hatchDropped() {
    const shown = data.dropped.filter(isInView);
    if (shown.length === 0) return;
    const { pen } = this;
    const height = this.bottom - this.top;
    pen.save();
    pen.beginPath();
    for (const { start, end } of shown) {
      const { left, width } = this.span(start, end);
      pen.rect(left, this.top, width, height);
    }
    pen.clip();
    pen.beginPath();
    for (let x = this.left - height; x < this.right; x += 10 * this.ratio) {
      pen.moveTo(x, this.bottom);
      pen.lineTo(x + height, this.top);
    }
    Object.assign(pen, { strokeStyle: "#8886", lineWidth: 1 });
    pen.stroke();
    pen.restore();
  }

  /** A triangle that points down at that place. */
  pointAt(x, y, colour) {
    const half = 4 * this.ratio;
    this.pen.fillStyle = colour;
    this.pen.beginPath();
    this.pen.moveTo(x, y);
    this.pen.lineTo(x - half, y - 2 * half);
    this.pen.lineTo(x + half, y - 2 * half);
    this.pen.fill();
  }

  gridLine(value, text) {
    const y = Math.round(this.y(value));
    this.label(text, this.left - 6 * this.ratio, y + 4 * this.ratio, "right");
    this.fill(gridColour, this.left, y, this.across, 1);
  }

  drawTimeAxis() {
    const leastStride = (view.length * 110 * this.ratio) / this.across;
    const power = Math.floor(Math.log10(leastStride));
    const stride = 10 ** power * [1, 2, 5, 10].find((digit) => digit * 10 ** power >= leastStride);
    const decimals = clamp(9 - Math.floor(Math.log10(stride) + 1e-9), 0, 9);
    for (let tick = Math.ceil(view.start / stride); tick * stride <= viewEnd(); ++tick) {
      const x = Math.floor(this.x(tick * stride));
      this.fill("#888", x, this.bottom + 2 * this.ratio, 1, 3 * this.ratio);
      this.label(moment(tick * stride, decimals), x, this.bottom + 16 * this.ratio, "center");
    }
  }

  /** These two set the vertical scale, and draw it. */
  scaleBytes(highest) {
    const most = Math.max(highest, 4);
    this.scale = { least: 0, most, isLogarithmic: false };
    const stride = 2 ** Math.ceil(Math.log2(most / 5));
    for (let bytes = 0; bytes <= most; bytes += stride) this.gridLine(bytes, size(bytes));
  }

  /** It is logarithmic, because one stall can take a thousand typical iterations. */
  scaleLatency(lowest, highest) {
    const least = Math.max(lowest, 1) / 2;
    const most = Math.max(highest, 1) * 1.3;
    this.scale = { least, most, isLogarithmic: true };
    const digits = most / least < 150 ? [1, 2, 5] : [1];
    for (let power = 1; power <= most; power *= 10) {
      for (const value of digits.map((digit) => digit * power)) {
        if (least <= value && value <= most) this.gridLine(value, time(value));
      }
    }
  }
}

/** For each column of a chart's pixels, the least and the most of all that falls into it. */
class Columns {
  constructor(chart) {
    this.chart = chart;
    this.least = new Float64Array(chart.across).fill(Infinity);
    this.most = new Float64Array(chart.across).fill(-Infinity);
    /** Set where a range that is wider than a pixel stands in for values that the page lacks. */
    this.isRange = new Uint8Array(chart.across);
  }

  add(start, end, least, most) {
    if (end < view.start || start > viewEnd()) return;
    const { across } = this.chart;
    const perTime = across / view.length;
    const first = clamp(Math.floor((start - view.start) * perTime), 0, across - 1);
    const last = clamp(Math.floor((end - view.start) * perTime), 0, across - 1);
    const isRange = least < most && (end - start) * perTime > 1;
    for (let column = first; column <= last; ++column) {
      if (least < this.least[column]) this.least[column] = least;
      if (most > this.most[column]) this.most[column] = most;
      if (isRange) this.isRange[column] = 1;
    }
  }

  highest() {
    return this.most.reduce((one, other) => Math.max(one, other), 0);
  }

  /** Visits those that hold something, with their x, least, most and `isRange`. */
  forEach(visit) {
    this.most.forEach((most, column) => {
      if (most < 0) return;
      visit(this.chart.left + column, this.least[column], most, this.isRange[column]);
    });
  }
}

