// The frame of Review: a tab for each task, its live precision, and what its labels have gained.

import { address } from "./address.js";
import { all, get } from "./api.js";
import { count, empty, figures, h, number, panel, percent, pollingPanel, soft } from "./dom.js";
import { loadLabels } from "./labels.js";
import { Queue } from "./review_queue.js";

const POLL_SECONDS = 2;

export function review(signal, asked) {
  return withSummary(signal, "review", asked, "To review", async (task, refresh) => {
    const queue = new Queue(task, await loadLabels(task.name), refresh);
    await queue.refill();
    addEventListener("keydown", (event) => queue.press(event), { signal });
    return queue.element;
  });
}

// Returns the summary of a task, and under it a card that `load(task, refreshSummary)` fills.
export function withSummary(signal, view, asked, title, load) {
  const tasksWithStream = async () => (await all("tasks")).filter((x) => x.stream);
  const chosen = tasksWithStream().then((tasks) => {
    const task = tasks.find((x) => x.name === asked) ?? tasks.toSorted((a, b) => b.unsure - a.unsure)[0];
    if (!task) throw new Error("No task has a stream.");
    // The busiest task changes, and a reload must show the same one.
    if (task.name !== asked && !signal.aborted) history.replaceState(null, "", address(view, [task.name]));
    return task;
  });
  async function loadSummary() {
    const task = (await chosen).name;
    const [tasks, precision, gains] = await Promise.all([tasksWithStream(), get("precision", { task }), get("gains", { task })]);
    return { view, task, tasks, precision, gains };
  }
  const top = pollingPanel(null, { signal, seconds: POLL_SECONDS, load: loadSummary, draw: summary, wide: true });
  return [top, panel(title, async () => load(await chosen, top.reload), true)];
}

function summary({ view, task, tasks, precision, gains }) {
  const tab = (x) => h("a", { href: address(view, [x.name]), "aria-current": x.name === task && "true" },
    x.name, " ", soft(number(x.unsure)));
  const other = view === "review"
    ? h("a", { href: address("history", [task]) }, "See the history")
    : h("a", { href: address("review", [task]) }, "Back to the review");
  const { precision: trainedPrecision, coverage, rows } = gains.scores;
  return [
    h("nav", { class: "tabs", "aria-label": "Tasks" }, tasks.map(tab)),
    figures(
      ["Live precision", percent(precision?.precision), precision?.records
        ? `95% interval: ${percent(precision.low)} to ${percent(precision.high)}, from ${count(precision.records, "audit")} of ${precision.model}`
        : "Audit some tags to measure it"],
      ["Corrections", number(gains.corrections), other],
      ["Records corrected", number(gains.corrected_records), "by those corrections"],
      gains.trained_on === null
        ? ["Trained model", "Not yet", "Corrections train a model once there are enough"]
        : ["Trained model", count(gains.trained_on, "example"),
          rows > 0 && `${percent(coverage)} coverage at ${percent(trainedPrecision)} precision, on held-out rows`],
    ),
    gains.gate && empty(`When it was trained, against the model before it: ${gains.gate}.`),
  ];
}
