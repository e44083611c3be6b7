// Addresses of the form `#view/part/part?name=value`, and links to the things that have one.

import { h } from "./dom.js";

export function address(view, parts = [], parameters = {}) {
  const query = String(toQuery(parameters));
  return `#${[view, ...parts.map(encodeURIComponent)].join("/")}${query && `?${query}`}`;
}

// An array gives its name once for each value, and a null is left out.
export function toQuery(parameters) {
  return new URLSearchParams(Object.entries(parameters).flatMap(([name, value]) =>
    [value].flat().filter((x) => x != null).map((x) => [name, x])));
}

export function currentAddress() {
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const [view, ...parts] = path.split("/");
  return { view: view || "live", parts: parts.map(decodePart), parameters: new URLSearchParams(query) };
}

function decodePart(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export const parameter = (name) => currentAddress().parameters.get(name);

// Writes a view's state into its address, without drawing it again or adding a step to Back.
export function remember(changes) {
  const { view, parts, parameters } = currentAddress();
  const kept = Object.fromEntries([...parameters.keys()].map((name) => [name, parameters.getAll(name)]));
  history.replaceState(history.state, "", address(view, parts, { ...kept, ...changes }));
}

// Shows a view at once, so that a message which follows is not cleared as the old view's.
export function go(view, parts, parameters, { replace = false } = {}) {
  const next = address(view, parts, parameters);
  history[replace || next === location.hash ? "replaceState" : "pushState"](null, "", next);
  dispatchEvent(new Event("hashchange"));
}

export const redraw = () => dispatchEvent(new Event("redraw"));

const linkTo = (view) => (id, text, attributes) => h("a", { href: address(view, [id]), ...attributes }, text || id);
export const personLink = linkTo("person");
export const accountLink = linkTo("account");
export const topicLink = linkTo("topic");
export const segmentLink = linkTo("segment");
// The address has the name too, since an entity that no page is about is not stored.
export const entityLink = ({ id, name }, attributes, text = name) =>
  h("a", { href: address("entity", [id], { name }), ...attributes }, text);
// Opens the people who meet some conditions, as a segment that is not saved.
export const peopleLink = (where, text, attributes) =>
  h("a", { href: address("segment", [], { where }), ...attributes }, text);
export const recordLink = (stream, key, text, attributes) =>
  h("a", { href: address("record", [stream, key]), ...attributes }, text || key);
