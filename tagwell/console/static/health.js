// Models and their versions, sweeps, drift and dead letters.

import { all, get, post } from "./api.js";
import { button, chip, count, empty, figures, h, link, notify, number, panel } from "./dom.js";
import { popup } from "./dialogs.js";
import { percent, repeat, row, soft, table, when } from "./dom.js";

export function health(signal) {
  const state = panel(null, status, true);
  repeat(signal, 3, state.reload);
  return [state, panel("Models", models, true), panel("Drift", drift), panel("Dead letters", letters)];
}

async function status() {
  const { model_server: server, runtime, sweeps, runs, dead_letters, losses } = await get("status");
  const { items: changes } = await get("changes", { limit: 3 });
  const change = (x) => h("p", {}, when(x.at), ` ${x.command} `,
    chip(x.outcome ?? "running", x.outcome === "done" ? "" : "parent"),
    x.outcome === "failed" && h("pre", {}, x.message));
  const last = runs.at(-1);
  const sweep = ([stream, { records, stale }]) =>
    row(h("progress", { max: records, value: records - stale, "aria-label": `Sweep of ${stream}` }),
      `${number(records - stale)} of ${number(records)} ${stream} are on the live models`);
  return [
    figures(
      ["Model server", server.up ? "Up" : "Down", server.up ? `on ${server.device}` : server.url],
      ["Runtime", runtime === "embedded" ? "Embedded" : "Kafka", runtime.split(" at ")[1]],
      ["Sweeps", Object.keys(sweeps).length || "None", "running"],
      ["Dead letters", number(dead_letters), "not replayed"],
      ...(losses.length ? [["Lost input", count(losses.length, "gap"), "see tagwell status"]] : []),
      ["Last run", last?.outcome ?? "None", last && `${last.work} of ${last.task}`],
    ),
    Object.entries(sweeps).map(sweep),
    changes.map(change),
  ];
}

async function models(reload) {
  const versions = await all("models");
  if (!versions.length) return empty("The model server builds each task's first model when it starts.");
  async function change(path, body) {
    notify((await post(path, body)).message);
    await reload();
  }
  async function offer({ task, version }) {
    const preview = await post("models/promote", { task, version, dry_run: true }).catch((error) => error);
    const promote = button("Promote", () => change("models/promote", { task, version }).then(() => dialog.close()));
    const dialog = popup(`Promote ${task}@${version}?`, h("pre", {}, preview.message), row(promote));
  }
  const rollBack = ({ task }) => confirm(`Roll ${task} back, and tag its records again?`) && change("models/rollback", { task });
  const score = (x, name) => (x.scores.rows ? x.scores[name] : null);
  const line = (x) => [
    [`${x.task}@${x.version} `, x.live && chip("live")],
    soft(x.method, !x.live && x.gate && `: ${x.gate}`),
    when(x.made),
    ...[score(x, "accuracy") ?? score(x, "micro_f1"), score(x, "precision"), score(x, "coverage")].map(percent),
    [
      x.tradeoff.length > 0 && button("Curve", () => popup(`${x.task}@${x.version}`, curve(x.tradeoff), empty(`Gate: ${x.gate}.`))),
      !x.live && button("Promote…", () => offer(x)),
      x.can_roll_back && button("Roll back", () => rollBack(x)),
    ],
  ];
  return [
    table(["Version", "Method", "Made", "#Accuracy or F1", "#Precision", "#Coverage", ""], versions.map(line)),
    versions.every((x) => !x.scores.rows) && empty("A model gets scores once it is trained. Corrections in Review count towards that."),
  ];
}

function curve(points) {
  const [x, y] = [(share) => 40 + 320 * share, (share) => 190 - 180 * share];
  const grid = [0, 0.25, 0.5, 0.75, 1].map((share) => [
    h("line", { x1: x(0), x2: x(1), y1: y(share), y2: y(share) }),
    h("text", { x: 34, y: y(share) + 4, "text-anchor": "end" }, percent(share)),
    h("text", { x: x(share), y: 205, "text-anchor": "middle" }, percent(share)),
  ]);
  const line = h("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" ") });
  const label = "Precision (up) against coverage (across), on held-out rows";
  return [h("p", {}, label), h("svg", { class: "plot small", viewBox: "0 0 380 212", role: "img", "aria-label": label }, grid, line)];
}

async function drift() {
  const { items } = await get("events", { stream: "events.drift" });
  if (!items.length) return empty("No drift. A site is first judged at its 100th record.");
  const line = (x) => [
    when(x.at),
    [x.task, h("div", { class: "soft" }, x.site ?? "all sites")],
    h("details", {}, h("summary", {}, x.summary),
      empty(x.signals.map((s) => `${s.name} ${number(s.before, 2)} → ${number(s.now, 2)}`).join(" · ")),
      x.examples.map((key) => h("p", { class: "clamp" }, link(key)))),
  ];
  return table(["Time", "Where", "What changed"], items.map(line));
}

async function letters(reload) {
  const { items, total } = await get("dead-letters");
  if (!total) return empty("None: every input could be used.");
  async function replay(chosen) {
    notify((await post("dead-letters/replay", { ids: chosen.map((x) => x.id) })).message);
    await reload();
  }
  const line = (x) => [
    when(x.at),
    h("details", {}, h("summary", {}, soft(`${x.stream}: `), x.cause), h("pre", {}, x.start)),
    x.obstacle ? soft(x.obstacle) : button("Replay", () => replay([x])),
  ];
  const open = items.filter((x) => !x.obstacle);
  return [
    table(["Time", "Cause", ""], items.map(line)),
    open.length > 1 && h("p", {}, button(`Replay these ${count(open.length, "letter")}`, () => replay(open))),
  ];
}
