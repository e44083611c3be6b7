// The workers, the latest changes, models and their versions, drift and dead letters.

import { recordLink } from "./address.js";
import { all, get, post } from "./api.js";
import { previewAndConfirm } from "./changes.js";
import { destinations } from "./destinations.js";
import { confirmed, popup } from "./dialogs.js";
import { button, chip, count, empty, figures, forWriters, h, notify, number, panel, percent } from "./dom.js";
import { pollingPanel, problem, row, soft, when } from "./dom.js";
import { pagedList } from "./lists.js";

const POLL_SECONDS = 3;
const OUTCOMES = { done: "", failed: "failed", running: "warn" };

export function health(signal) {
  const poll = { signal, seconds: POLL_SECONDS };
  const load = async () => {
    const [{ model_server, runtime, sweeps, runs, dead_letters, losses, streams }, stalls] =
      await Promise.all([get("status"), all("stalls")]);
    const waiting = Object.values(streams).reduce((sum, x) => sum + x.waiting, 0);
    return { server: model_server, runtime, sweeps, lastRun: runs.at(-1), dead_letters, losses, waiting, stalls };
  };
  return [
    pollingPanel(null, { ...poll, load, draw: status, wide: true }),
    panel("Models", () => models(poll), true),
    panel("Dead letters", () => letters(poll), true),
    panel("Destinations", () => destinations(poll), true),
    panel("Drift", () => drift(poll)),
    panel("Changes made here", () => changes(poll)),
  ];
}

function status({ server, runtime, sweeps, lastRun, dead_letters, losses, waiting, stalls }) {
  const bad = (text) => h("span", { class: "problem" }, text);
  const sweep = ([stream, { records, stale }]) =>
    row(h("progress", { max: records, value: records - stale, "aria-label": `Sweep of ${stream}` }),
      `${number(records - stale)} of ${number(records)} ${stream} are on the live models`);
  const cause = server.up ? "A worker is hung or stopped." : "The workers need the model server.";
  const stall = (x) => problem(`${cause} Nothing on ${x.stream} has been finished `,
    `for ${count(x.seconds, "second")}, with ${count(x.waiting, "message")} waiting.`);
  return [
    figures(
      ["Model server", server.up ? "Up" : bad("Down"), server.up ? `on ${server.device}` : server.url],
      ["Workers", stalls.length ? bad("Stalled") : waiting ? "Working" : "Up to date", `${count(waiting, "message")} waiting`],
      ["Runtime", runtime === "embedded" ? "Embedded" : "Kafka", runtime.split(" at ")[1]],
      ["Sweeps", Object.keys(sweeps).length || "None", "running"],
      ["Dead letters", number(dead_letters), "open"],
      ...(losses.length ? [["Lost input", bad(count(losses.length, "gap")), "expired before it was read"]] : []),
      ["Last run", lastRun?.outcome ?? "None", lastRun && `${lastRun.work} of ${lastRun.task}`],
    ),
    stalls.map(stall),
    Object.entries(sweeps).map(sweep),
  ];
}

function changes(poll) {
  const line = (x) => [
    when(x.at),
    [x.title, h("div", { class: "soft lines" }, x.message)],
    chip(x.outcome ?? "running", OUTCOMES[x.outcome ?? "running"]),
  ];
  return pagedList({
    name: "changes", path: "changes", poll, size: 5, line, headings: ["Time", "Change", "Outcome"],
    noun: "recent change", nothing: "None since the console started.",
  });
}

async function models(poll) {
  const ask = (x, path, body, title, verb) => () => previewAndConfirm({
    path, body: { task: x.task, state: x.state, ...body }, title, verb, refresh: list.reload,
  });
  const score = (x, name) => (x.scores.rows ? x.scores[name] : null);
  const line = (x) => [
    [`${x.task}@${x.version} `, x.live && chip("live")],
    soft(x.method, !x.live && x.gate && `: ${x.gate}`),
    when(x.made),
    ...[score(x, "accuracy") ?? score(x, "micro_f1"), score(x, "precision"), score(x, "coverage")]
      .map((share) => share != null && percent(share)),
    [
      x.tradeoff.length > 0 && button("Curve", () => popup(`${x.task}@${x.version}`, curve(x.tradeoff), empty(`Gate: ${x.gate}.`))),
      forWriters(
        !x.live && button("Promote…", ask(x, "models/promote", { version: x.version }, `Promote ${x.task}@${x.version}?`, "Promote")),
        x.can_roll_back && button("Roll back…", ask(x, "models/rollback", {}, `Roll back ${x.task}@${x.version}?`, "Roll back"))),
    ],
  ];
  const list = await pagedList({
    name: "models", path: "models", poll, line, noun: "version",
    headings: ["Version", "Method", "Made", "#Accuracy or F1", "#Precision", "#Coverage", ""],
    nothing: "The model server builds each task's first model when it starts.",
  });
  return [empty("A model gets scores once it is trained. Corrections in Review count towards that."), list];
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

async function drift(poll) {
  const streams = new Map((await all("tasks")).map((x) => [x.name, x.stream]));
  const line = (x) => [
    when(x.at),
    [x.task, h("div", { class: "soft" }, x.site ?? "all sites")],
    h("details", {}, h("summary", {}, x.summary),
      empty(x.signals.map((s) => `${s.name} ${number(s.before, 2)} → ${number(s.now, 2)}`).join(" · ")),
      x.examples.map((key) => h("p", { class: "clamp" }, recordLink(streams.get(x.task), key)))),
  ];
  return pagedList({
    name: "drift", path: "events", parameters: { stream: "events.drift" }, poll, size: 5, line,
    headings: ["Time", "Where", "What changed"], noun: "event",
    nothing: "No drift. A site is first judged at its 100th record.",
  });
}

async function letters(poll) {
  async function send(action, chosen) {
    try {
      notify((await post(`dead-letters/${action}`, { ids: chosen.map((x) => x.id) })).message);
    } finally {
      await list.reload();
    }
  }
  function replay(chosen) {
    notify("Replaying…", "working");
    return send("replay", chosen);
  }
  async function edit(letter) {
    const { message } = await get("dead-letters/message", { id: letter.id });
    const box = h("textarea", { "aria-label": "Message", class: "source", rows: 16, spellcheck: "false" }, message);
    async function resend() {
      try {
        notify((await post("dead-letters/edit", { id: letter.id, message: box.value })).message);
        dialog.close();
      } catch (error) {
        // A letter that fails again is listed anew with the edit, so this dialog's id is spent.
        const isOpen = await get("dead-letters/message", { id: letter.id }).then(() => true, (x) => x.status !== 400);
        if (!isOpen) dialog.close();
        throw error;
      } finally {
        await list.reload();
      }
    }
    const dialog = popup(`Edit a dead letter of ${letter.stream}`, h("p", {}, letter.cause), box,
      row(button("Replay with this message", resend, { class: "primary" })));
  }
  async function dismiss(chosen) {
    const title = `Dismiss ${count(chosen.length, "dead letter")}?`;
    const details = h("p", {}, "A dismissed letter leaves this list, and can no longer be replayed.");
    if (await confirmed({ title, details, verb: "Dismiss", danger: true })) await send("dismiss", chosen);
  }
  const line = (x) => [
    when(x.at),
    soft(x.stream),
    [
      x.start === null ? x.cause : h("details", {}, h("summary", {}, x.cause), h("pre", {}, x.start)),
      x.obstacle && h("div", { class: "soft" }, `It can't be replayed: ${x.obstacle}.`),
    ],
    forWriters(
      x.editable && button("Edit…", () => edit(x)),
      !x.obstacle && button("Replay", () => replay([x])),
      button("Dismiss…", () => dismiss([x]))),
  ];
  function actions({ items }) {
    const replayable = items.filter((x) => !x.obstacle);
    return forWriters(
      replayable.length > 1 && button(`Replay these ${replayable.length}`, () => replay(replayable)),
      items.length > 1 && button(`Dismiss these ${items.length}…`, () => dismiss(items)));
  }
  const list = await pagedList({
    name: "letters", path: "dead-letters", poll, line, actions, headings: ["Time", "Stream", "Cause", ""],
    noun: "dead letter", nothing: "None is open.",
  });
  return list;
}
