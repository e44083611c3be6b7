// Projects an audience from one panel onto another, and shows the result.

import { downloadCsv, post } from "./api.js";
import { button, count, empty, figures, fill, form, h, input, number, percent, problem, row, table } from "./dom.js";

// In base64 they then fit the API's 32 MiB.
const MAX_MIB = 23;

export function projection(firstTarget) {
  const [source, destination] = [0, 1].map(() => h("input", { type: "file" }));
  const target = input("Target: an item, or items with and, or, not", { class: "grow", required: true, value: firstTarget });
  const validate = h("input", { type: "checkbox" });
  const result = h("div", { "aria-live": "polite" },
    empty("Choose a panel's file, with user and items, for one side or both. A side with no file is your own visitors."));
  async function run() {
    // The last result would otherwise stand beside a target that has failed.
    fill(result, row(h("progress", { "aria-label": "Projecting" }), "Projecting…"));
    try {
      await project();
    } catch (error) {
      fill(result, problem(error.message));
    }
  }
  async function project() {
    const bytes = [source, destination].reduce((sum, x) => sum + (x.files[0]?.size ?? 0), 0);
    if (bytes > MAX_MIB * 2 ** 20) throw new Error(`The files may have ${MAX_MIB} MB together. Compress them with gzip.`);
    const asked = { source: await upload(source), destination: await upload(destination), target: target.value };
    fill(result, describe(await post("projection", { ...asked, validate: validate.checked }), asked));
  }
  const files = row(h("label", {}, "Source ", source), h("label", {}, "Destination ", destination));
  return [files, form(run, "Project", target, h("label", {}, validate, " Checks")), result];
}

function upload({ files: [file] }) {
  return !file ? "@profiles" : new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ file: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

function describe(found, asked) {
  const { value, low, high } = found.size;
  const affinity = (x) => [x.name ?? x.item, number(x.users), `${x.affinity.toFixed(2)}×`, `${x.low.toFixed(2)} to ${x.high.toFixed(2)}`];
  const check = (x) => [x.check, x.target, x.projection.auc.toFixed(2), percent(x.projection.size_error), x.fusion.auc.toFixed(2)];
  return [
    figures(
      ["Projected size", number(value, 0), `${number(low, 0)} to ${number(high, 0)}`],
      ["Share of the source", percent(found.source_share), `of ${number(found.source_users)} users`],
      ["Common features", number(found.common_features), `cover ${percent(found.covered)} of the destination`],
      ["ROC-AUC", found.auc.toFixed(2), "on held-out source users"],
    ),
    found.top_affinities.length > 0 &&
      table(["Item of the destination", "#Users", "#Affinity", "#95% interval"], found.top_affinities.map(affinity)),
    h("div", { class: "pager" },
      h("span", { class: "total" }, found.top_affinities.length > 0 && `The ${count(found.top_affinities.length, "item")} with the highest affinity`),
      found.top_affinities.length > 0 && button("Export all items", () => downloadCsv("projection/affinities", asked)),
      button("Export users", () => downloadCsv("projection/users", asked))),
    found.checks.length > 0 &&
      table(["Check", "Target", "#ROC-AUC", "#Size error", "#Fusion's ROC-AUC"], found.checks.map(check)),
  ];
}
