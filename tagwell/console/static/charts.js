// A chart of counts by week, and a bar that shows a share.

import { day, fill, h, number } from "./dom.js";

const HEIGHT = 230;
const MARGIN = { top: 10, right: 6, bottom: 24, left: 46 };
const MIN_LABEL_WIDTH = 64;
const MAX_GRID_LINES = 4;

// `weeks` have a `start` and the counts. Each of `series` is a count's field and its name.
// The chart is drawn at its real width, so that its text has one size on every screen.
export function weeklyChart(weeks, series) {
  const plot = h("div", { class: "chart" });
  const legend = h("div", { class: "legend" });
  function describe(week) {
    const value = (field) => (week ? week[field] : weeks.reduce((sum, x) => sum + x[field], 0));
    // People can't be added up over weeks, so such a series has no total.
    const entry = ({ field, name, hasTotal = true }, n) =>
      h("span", { class: `series-${n}` }, name, (week || hasTotal) && h("b", {}, number(value(field))));
    fill(legend, h("span", { class: "soft" }, week ? `Week of ${day(week.start)}` : `${weeks.length} weeks`), series.map(entry));
  }
  describe();
  new ResizeObserver(([{ contentRect }]) => contentRect.width && fill(plot, bars(weeks, series, contentRect.width, describe))).observe(plot);
  return [legend, plot];
}

function bars(weeks, series, width, describe) {
  const highest = Math.max(MAX_GRID_LINES, ...weeks.flatMap((week) => series.map(({ field }) => week[field])));
  const step = gridStep(highest);
  const lines = Math.ceil(highest / step);
  const floor = HEIGHT - MARGIN.bottom;
  const y = (value) => floor - ((floor - MARGIN.top) * value) / (lines * step);
  const slot = (width - MARGIN.left - MARGIN.right) / weeks.length;
  const barWidth = Math.min(28, (0.76 * slot) / series.length);
  const labelEvery = Math.ceil(MIN_LABEL_WIDTH / slot);

  const gridLine = (_, n) => [
    h("line", { x1: MARGIN.left, x2: width, y1: y(n * step), y2: y(n * step) }),
    h("text", { x: MARGIN.left - 8, y: y(n * step) + 4, "text-anchor": "end" }, (n * step).toLocaleString(undefined, { notation: "compact" })),
  ];
  function column(week, index) {
    const left = MARGIN.left + index * slot;
    const middle = left + slot / 2;
    const bar = ({ field }, n) => h("rect", {
      class: `series-${n}`, x: middle + (n - series.length / 2) * barWidth, width: barWidth, y: y(week[field]), height: floor - y(week[field]),
    });
    const isLabelled = index % labelEvery === 0 && middle < width - MIN_LABEL_WIDTH / 3;
    return h("g", { onpointerenter: () => describe(week) },
      h("rect", { class: "week", x: left, width: slot, y: 0, height: floor }),
      series.map(bar),
      isLabelled && h("text", { x: middle, y: HEIGHT - 6, "text-anchor": "middle" }, day(week.start, { month: "short", day: "numeric" })));
  }
  const spoken = series.map(({ field, name }) => `${name} by week: ${weeks.map((week) => week[field]).join(", ")}`).join(". ");
  const onpointerleave = (event) => event.pointerType === "mouse" && describe();
  return h("svg", { width, height: HEIGHT, role: "img", "aria-label": spoken, onpointerleave },
    Array.from({ length: lines + 1 }, gridLine), weeks.map(column));
}

// Returns a whole number that is 1, 2 or 5 times a power of ten.
function gridStep(highest) {
  const least = highest / MAX_GRID_LINES;
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

export const shareBar = (share) => h("svg", { class: "share", "aria-hidden": "true" },
  h("rect", { width: `${100 * Math.min(1, share)}%`, height: "100%", rx: 3 }));
