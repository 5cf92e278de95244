"use strict";
// The page's script is the files of this folder, joined in the order that CMakeLists.txt gives.
// Times are whole nanoseconds since the first allocation. Every name comes from another program, so
// it is only ever set as text.

const element = (id) => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const summary = data.summary;

function append(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function appendButton(parent, text, onClick) {
  const button = append(parent, "button", text);
  button.addEventListener("click", onClick);
  return button;
}

/**
 * A row that can be clicked anywhere. The button in its first cell serves the keyboard: Tab stops
 * at one in each table, so that it gets past a long list, and Up and Down reach the others.
 */
function appendChoice(table, text, onClick) {
  const row = append(table, "tr");
  row.className = "choice";
  const button = append(append(row, "td"), "button", text);
  button.tabIndex = row.previousSibling?.className === "choice" ? -1 : 0;
  button.addEventListener("focus", () => {
    table.querySelector("[tabindex='0']").tabIndex = -1;
    button.tabIndex = 0;
  });
  button.addEventListener("keydown", (event) => {
    const neighbour = { ArrowUp: row.previousSibling, ArrowDown: row.nextSibling }[event.key];
    if (neighbour?.className !== "choice") return;
    event.preventDefault();
    neighbour.querySelector("button").focus();
  });
  row.addEventListener("click", (event) => {
    const hasSelectedText = event.detail > 0 && !getSelection().isCollapsed &&
      row.contains(getSelection().anchorNode);
    if (!hasSelectedText) onClick();
  });
  return row;
}

function appendHeadings(table, headings) {
  const row = append(table, "tr");
  for (const heading of headings) append(row, "th", heading);
}

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step && unit + 1 < units.length; ++unit) value /= step;
  return `${Number(value.toPrecision(value < 1000 ? 3 : value < 1e4 ? 4 : 7))} ${units[unit]}`;
}

const size = (bytes) => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const time = (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "us", "ms", "s"]);
const moment = (nanoseconds, decimals = 6) => `${(nanoseconds / 1e9).toFixed(decimals)} s`;
const numberFormat = new Intl.NumberFormat("en");
const count = (number) => numberFormat.format(number);
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const siteColour = (site) => `hsl(${(205 + site * 137.5) % 360} 60% 55%)`;

/** Undoes a column of differences. */
function runningSums(differences) {
  let sum = 0;
  return differences.map((difference) => (sum += difference));
}

/** Of things in order of their `start`, the place of the last to have started by then, or -1. */
function placeAt(things, when) {
  let low = 0;
  let high = things.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (things[middle].start <= when) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

