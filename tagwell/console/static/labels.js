// A task's labels: their names, a box in which to type one, and sending corrections.

import { all, post } from "./api.js";
import { h, input } from "./dom.js";

let boxes = 0;

export async function loadLabels(task) {
  const labels = await all("taxonomy", { task });
  const names = new Map(labels.map((x) => [x.id, x.name]));
  const byName = Map.groupBy(labels, (x) => x.name);
  const name = (id) => names.get(id) ?? id;
  return {
    name,
    // The server also knows aliases, and the labels that were added since this loaded.
    resolve: (typed) => (!names.has(typed) && byName.get(typed)?.length === 1 ? byName.get(typed)[0].id : typed),
    describe: (ids) => ids.map(name).join(", ") || "No label",
    // Returns a text box and its suggestions. A name that two labels share is offered by id.
    box(placeholder, attributes) {
      const id = `labels-${++boxes}`;
      const option = (x) => h("option", { value: byName.get(x.name).length > 1 ? x.id : x.name }, names.get(x.parent));
      return [input(placeholder, { list: id, class: "grow", autocomplete: "off", ...attributes }),
        h("datalist", { id }, labels.map(option))];
    },
  };
}

export const typedLabels = (text) => text.split("|").map((x) => x.trim()).filter(Boolean);

// Each correction has a `key` or a `text`, and `labels`, which are null to withdraw it.
export function sendCorrections(task, corrections) {
  const message = ({ labels, ...subject }) => ({ task, ...subject, ...(labels ? { labels } : { label: null }) });
  return post("labels", { labels: corrections.map(message), wait: true });
}

export const WAITING = "It is stored, and takes effect when a worker reaches it.";
