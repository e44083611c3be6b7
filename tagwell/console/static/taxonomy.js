// Discovery and its proposals, and renaming or merging a label.

import { parameter, redraw, remember } from "./address.js";
import { all } from "./api.js";
import { previewAndConfirm } from "./changes.js";
import { popup } from "./dialogs.js";
import { button, chip, count, empty, forWriters, form, h, input, pollingPanel, problem } from "./dom.js";
import { percent, row, select, soft, when } from "./dom.js";
import { loadLabels } from "./labels.js";
import { pagedList, slices } from "./lists.js";

const POLL_SECONDS = 3;
const KINDS = { new: "new topic", back: "back in use", split: "split", merge: "merge", fading: "retire" };

// Asks for a name, and hands it on to `change`. The dialog stays open if that fails.
function askFor(title, [box, suggestions], change) {
  const dialog = popup(title, form(() => change(box.value, () => dialog.close()), "Preview", box, suggestions));
  box.select();
}

const nameBox = (value) => [input("New name", { class: "grow", required: true, value })];
const intoBox = (labels) => labels.box("Label to merge it into", { required: true });

// The buttons that rename a label, or merge it into another.
export function labelEditor(task, label) {
  const edit = (verb, field, box) => async () => {
    const labels = await loadLabels(task);
    const title = `${verb} “${labels.name(label)}”`;
    askFor(title, box(labels), (value) => previewAndConfirm({
      path: `taxonomy/${verb.toLowerCase()}`, body: { task, label, [field]: value }, title: `${title}?`, verb, refresh: redraw,
    }));
  };
  return forWriters(
    button("Rename…", edit("Rename", "name", (labels) => nameBox(labels.name(label)))),
    button("Merge…", edit("Merge", "into", intoBox)));
}

export function proposalsPanel(signal) {
  let task = parameter("proposals-of") ?? "topics";
  async function load() {
    const asked = task;
    // The choice of a task must stay when one task's proposals can't be shown.
    const proposed = all("proposals", { task: asked }).catch((error) => ({ failure: error.message }));
    const [tasks, changes, found] = await Promise.all([all("tasks"), all("changes"), proposed]);
    const run = changes.find((x) => x.is_discovery && x.task === asked);
    return { asked, tasks: tasks.filter((x) => x.stream).map((x) => x.name), run, found };
  }
  async function draw({ asked, tasks, run, found }, refresh) {
    const chosen = select("Task of the proposals", tasks);
    chosen.value = asked;
    chosen.onchange = () => {
      task = chosen.value;
      remember({ "proposals-of": task });
      refresh();
    };
    const start = () => previewAndConfirm({
      path: "discovery", body: { task: asked }, title: `Start discovery for ${asked}?`, verb: "Start", refresh,
    });
    const isRunning = run && !run.outcome;
    return [
      row(chosen, forWriters(button("Start discovery…", start, { disabled: isRunning })),
        isRunning && [chip("running", "warn"), soft("since ", when(run.at))],
        run?.outcome === "done" && soft(run.message)),
      run?.outcome === "failed" && problem(`Discovery failed. ${run.message}`),
      found.failure ? problem(found.failure) : await proposals(asked, found, refresh),
    ];
  }
  return pollingPanel("Proposals from discovery", { signal, seconds: POLL_SECONDS, load, draw, wide: true });
}

// Whether existing labels are on most of a topic's records, so that it may repeat them.
const isCovered = (coverage) => Boolean(coverage) && coverage.labelled > coverage.sampled / 2;
const labelShares = ({ labels, sampled }) => labels.map((x) => `${x.name} ${percent(x.records / sampled)}`);

function currentLabels(coverage) {
  const share = `${percent(coverage.labelled / coverage.sampled)} have a label`;
  return [isCovered(coverage) ? chip(share, "warn") : share, h("div", { class: "soft" }, labelShares(coverage).join(", "))];
}

async function proposals(task, found, refresh) {
  const fresh = found.filter((x) => x.kind === "new");
  let coverages = [];
  let failure;
  try {
    if (fresh.length) coverages = await all("proposals/coverage", { task });
  } catch (error) {
    failure = problem(`The labels that these records have now could not be read. ${error.message}`);
  }
  const coverageOf = (x) => x.kind === "new" && coverages.find(({ topic }) => topic === x.topic);
  const caution = (x) => `“${x.name}” may repeat labels that you have. Most of its records have one already: `
    + `${labelShares(coverageOf(x)).join(", ")}.`;
  const accept = (chosen, edit, close) => previewAndConfirm({
    path: "taxonomy/accept",
    body: { task, proposals: chosen.map((x) => x.id), state: chosen[0].state, ...edit },
    title: chosen.length > 1 ? `Accept ${count(chosen.length, "proposal")}?` : `Accept “${chosen[0].name}”?`,
    verb: "Accept",
    cautions: edit?.into ? [] : chosen.filter((x) => isCovered(coverageOf(x))).map(caution),
    refresh() {
      close?.();
      return refresh();
    },
  });
  const acceptAs = (x, title, field, box) => askFor(title, box, (value, close) => accept([x], { [field]: value }, close));
  const line = (x) => [
    [chip(KINDS[x.kind]), x.name, x.other_names.length > 0 && soft(` → ${x.other_names.join(", ")}`)],
    x.examples.length
      ? h("details", {}, h("summary", {}, count(x.records, "record")), x.examples.map((text) => empty(text)))
      : count(x.records, "record"),
    coverageOf(x) && currentLabels(coverageOf(x)),
    forWriters(
      button("Accept…", () => accept([x])),
      x.kind === "new" && [
        button("Rename…", () => acceptAs(x, `Accept “${x.name}” under another name`, "name", nameBox(x.name))),
        button("Merge…", async () => acceptAs(x, `Accept “${x.name}” into a label`, "into", intoBox(await loadLabels(task)))),
      ]),
  ];
  const uncovered = fresh.filter((x) => !isCovered(coverageOf(x)));
  const acceptAll = uncovered.length === fresh.length
    ? `Accept all ${fresh.length} new topics…`
    : `Accept the ${uncovered.length} new topics that no label covers…`;
  const list = await pagedList({
    name: "proposals", load: slices(found), line, noun: "proposal", size: 10,
    headings: ["Proposal", "Would move", "Those records now", ""],
    nothing: "None is open. Discovery also runs by itself, on a schedule.",
    actions: () => !failure && uncovered.length > 1 && forWriters(button(acceptAll, () => accept(uncovered))),
  });
  return [failure, list];
}
