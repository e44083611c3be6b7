// Builds elements. Text only ever becomes text nodes, never markup.

const SVG = new Set(["svg", "svg:a", "g", "path", "rect", "polyline", "polygon", "circle", "line", "text", "title"]);

export function h(tag, attributes, ...children) {
  const element = SVG.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.replace("svg:", ""))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((x) => x != null && x !== false));
  return element;
}

export const number = (value, digits = 1) =>
  value?.toLocaleString(undefined, { maximumFractionDigits: digits }) ?? "–";
export const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;
export const soft = (...text) => h("span", { class: "soft" }, text);
export const empty = (...text) => h("p", { class: "empty" }, text);
export const problem = (...text) => h("p", { class: "problem" }, text);
export const row = (...parts) => h("div", { class: "row" }, parts);
export const chip = (text, kind = "", title) => h("span", { class: `chip ${kind}`, title }, text);

// Only none is 0%, and only all is 100%.
export function percent(share) {
  if (share == null) return "–";
  if (share > 0 && share < 0.005) return "<1%";
  return `${Math.min(Math.round(100 * share), share < 1 ? 99 : Infinity)}%`;
}

export function when(iso) {
  const moment = new Date(iso);
  const today = moment.toDateString() === new Date().toDateString();
  const text = today ? moment.toLocaleTimeString(undefined, { hour12: false }) : moment.toLocaleDateString();
  return h("time", { datetime: iso, title: moment.toLocaleString() }, text);
}

// A date with no time is the same day in every time zone.
export const day = (iso, options) =>
  new Date(iso).toLocaleDateString(undefined, { timeZone: "UTC", ...options });

export function link(url, text) {
  const safe = /^https?:\/\//.test(url);
  return safe ? h("a", { href: url, target: "_blank", rel: "noreferrer" }, text || url) : text || url;
}

// A heading that starts with # is of a column of numbers. The kind `stacks` wraps on a phone.
export function table(headings, rows, kind = "") {
  const style = (n) => ({ class: headings[n].startsWith("#") && "number" });
  const line = (cells) => h("tr", {}, cells.map((cell, n) => h("td", { ...style(n), "data-heading": headings[n].replace("#", "") }, cell)));
  const head = h("tr", {}, headings.map((text, n) => h("th", style(n), text.replace("#", ""))));
  const body = h("tbody", {}, rows.map(line));
  return h("div", { class: `scroll ${kind}` }, h("table", {}, h("thead", {}, head), body));
}

export function figures(...items) {
  const one = ([name, value, note]) =>
    h("div", {}, h("dt", {}, name), h("dd", {}, value, h("small", {}, note)));
  return h("dl", { class: "figures" }, items.map(one));
}

export function sparkline(values) {
  const top = Math.max(1, ...values);
  const points = values.map((value, n) => `${1 + 6 * n},${17 - (16 * value) / top}`).join(" ");
  const attributes = { width: 88, height: 18, role: "img", "aria-label": values.join(", ") };
  return h("svg", attributes, h("polyline", { points }));
}

// Shows a result, which stays until it is dismissed or replaced, or the person leaves the view.
// The kind is `done`, `working` or `failed`.
export function notify(content, kind = "done") {
  const dismiss = h("button", { type: "button", "aria-label": "Dismiss this message", onclick: clearNotice }, "×");
  fill(document.getElementById("notice"), h("div", {}, content), dismiss).className = kind;
}

export const clearNotice = () => fill(document.getElementById("notice"));

export function showError(error, near) {
  const inDialog = near?.closest("dialog[open]")?.querySelector("[role=alert]");
  if (inDialog) fill(inDialog, error.message);
  else if (error.status !== 401 || near?.closest(".login")) notify(error.message, "failed");
}

// Runs one action at a time, and shows why it failed.
const guarded = (action) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  // The second click of a double click may land on whatever has taken the first one's place.
  if (event.detail > 1) return control.blur();
  const section = control.closest("section");
  const hadFocus = document.activeElement === control;
  control.disabled = true;
  try {
    await action();
  } catch (error) {
    showError(error, control);
  }
  control.disabled = false;
  if (hadFocus && [control, document.body].includes(document.activeElement)) {
    // A button that was clicked gives up the focus, or Enter would press it again.
    const byKeyboard = !event.detail && control.isConnected;
    (byKeyboard ? control : section)?.focus({ preventScroll: true });
  }
};

export const button = (text, action, attributes) =>
  h("button", { type: "button", onclick: guarded(action), ...attributes }, text);

export const form = (action, submit, ...fields) =>
  h("form", { class: "row", onsubmit: guarded(action) }, fields, h("button", { class: "primary" }, submit));

export const input = (label, attributes) =>
  h("input", { "aria-label": label, placeholder: label, ...attributes });

export const select = (label, values) =>
  h("select", { "aria-label": label }, values.map((value) => h("option", {}, value)));

export const isReadOnly = () => document.body.classList.contains("read-only");

// Marks controls that change something, so that a read-only login does not get them.
export const forWriters = (...controls) => h("div", { class: "write" }, controls);

// The top of a view about one thing: what kind of thing it is, its name, and what can be done to it.
export function heading(kind, name, ...actions) {
  document.title = `${name} · Tagwell`;
  return h("div", { class: "heading" }, h("div", {}, h("small", {}, kind), h("h1", {}, name)), row(actions));
}

// Pairs of a name and a value. One with no value is left out.
export function facts(...pairs) {
  const known = pairs.filter(([, value]) => value != null && value !== false && value !== "");
  return h("dl", { class: "facts" }, known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

// A card that loads by itself, so that one failure leaves the others standing.
export function panel(title, load, wide = false) {
  const body = h("div");
  const section = h("section", { class: wide && "wide", tabindex: -1 }, title && h("h2", {}, title), body);
  let latest = 0;
  section.reload = async () => {
    const turn = ++latest;
    section.setAttribute("aria-busy", "true");
    const content = await (async () => load(section.reload))().catch((error) => problem(error.message));
    if (turn !== latest) return;
    fill(body, content);
    section.removeAttribute("aria-busy");
  };
  section.reload();
  return section;
}

// The cards of a view about one thing. If that can't be loaded, one card says why.
export function opened(load, draw) {
  const cards = h("div", { class: "cards" }, h("section", { class: "wide", "aria-busy": "true" }, h("div")));
  const failed = (error) => h("section", { class: "wide" }, (error.status === 404 ? empty : problem)(error.message));
  load().then((found) => cards.isConnected && draw(found)).catch(failed).then((content) => fill(cards, content));
  return cards;
}

export const card = (...content) => h("section", { class: "wide" }, content);

// A card that polls. It is drawn again only when its data has changed, so the focus stays put.
export function pollingPanel(title, { signal, seconds, load, draw, wide }) {
  let drawn;
  let polled;
  const section = panel(title, async (reload) => {
    const loading = polled ?? load();
    polled = null;
    drawn = null;
    const data = await loading;
    drawn = JSON.stringify(data);
    return draw(data, reload);
  }, wide);
  repeat(signal, seconds, async () => {
    const loading = load();
    const found = await loading.then(JSON.stringify, () => undefined);
    if (found === drawn || signal.aborted || section.matches(":active")) return;
    polled = loading;
    await section.reload();
  });
  return section;
}

export function repeat(signal, seconds, work) {
  setTimeout(async () => {
    if (signal.aborted) return;
    try {
      if (!document.hidden) await work();
    } finally {
      repeat(signal, seconds, work);
    }
  }, 1000 * seconds);
}
