// Every correction of a task, from any source, with a way to undo it.

import { address, recordLink } from "./address.js";
import { post } from "./api.js";
import { button, chip, forWriters, h, notify, soft, when } from "./dom.js";
import { WAITING } from "./labels.js";
import { pagedList } from "./lists.js";
import { withSummary } from "./review.js";

export function history(signal, asked) {
  return withSummary(signal, "history", asked, "History of corrections", async (task, refresh) => {
    async function undo({ id }) {
      try {
        const { applied } = await post("corrections/undo", { id });
        notify(applied ? "Undid the correction." : `Sent the undo. ${WAITING}`);
      } finally {
        await Promise.all([list.reload(), refresh()]);
      }
    }
    const subject = ({ key, text }) => key === null
      ? h("a", { href: address("live", [], { task: task.name, text }) }, text)
      : recordLink(task.stream, key, text);
    const answer = ({ labels, names, replaced }) => labels === null
      ? soft("Withdrawn")
      : (names.length ? names : ["No label"]).map((name) => chip(name, replaced ? "entity" : "corrected"));
    const line = (x) => [
      when(x.at),
      h("span", { class: "clamp" }, subject(x)),
      soft(x.key === null ? "every record with this text" : "one record"),
      answer(x),
      x.replaced ? soft("replaced") : forWriters(button("Undo", () => undo(x))),
    ];
    const list = await pagedList({
      name: "page", path: "corrections", parameters: { task: task.name }, line, size: 20,
      headings: ["Time", "Value", "Applies to", "Correction", ""], noun: "entry", plural: "entries",
      nothing: `Nobody has corrected ${task.name} yet.`,
    });
    return list;
  });
}
