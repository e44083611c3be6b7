// Takes a spreadsheet, lets the person check its columns, and gives it back with tags.

import { request, url } from "./api.js";
import { button, count, empty, fill, h, number, percent, problem, row, soft, table } from "./dom.js";

const KINDS = { registrations: "Registrations or leads", companies: "Companies", pages: "Pages" };
const FORMATS = { xlsx: "Excel", csv: "CSV", parquet: "Parquet" };
const MAX_MIB = 32;

const choice = (label, options, attributes) =>
  h("select", { "aria-label": label, ...attributes }, Object.entries(options).map(([value, text]) => h("option", { value }, text)));

export function upload(signal) {
  const picker = h("input", { type: "file", "aria-label": "Spreadsheet", onchange: check });
  const kind = choice("What its rows are", KINDS, { onchange: check });
  const columns = h("section", { class: "wide", hidden: true, tabindex: -1 });
  const result = h("section", { class: "wide", hidden: true, "aria-live": "polite" });
  let download;
  // A request is dropped when the file or a column changes. That ends the server's work on it too.
  let sending = new AbortController();
  signal.addEventListener("abort", clearResult);

  function clearResult() {
    sending.abort();
    sending = new AbortController();
    URL.revokeObjectURL(download);
    fill(result).hidden = true;
  }

  async function send(path, file, parameters) {
    if (file.size > MAX_MIB * 2 ** 20) throw new Error(`The file is over ${MAX_MIB} MB. Split it, or save it as xlsx.`);
    const options = { method: "POST", signal: sending.signal };
    const body = await file.arrayBuffer().catch(() => {
      // A browser does not report it when the file that is still chosen is chosen again.
      picker.value = "";
      throw new Error("The file has changed or moved since you chose it. Choose it again.");
    });
    return request(url(path, { name: file.name, ...parameters }), { ...options, body });
  }

  async function check() {
    clearResult();
    const { signal: outdated } = sending;
    const [file] = picker.files;
    fill(columns, empty("Reading the file…")).hidden = !file;
    if (!file) return;
    const content = await send(`sheets/${kind.value}/columns`, file)
      .then((found) => chooseColumns(found, file), (error) => problem(error.message));
    if (!outdated.aborted) fill(columns, h("h2", {}, "Check the columns"), content);
  }

  function chooseColumns(found, file) {
    const choosers = found.fields.map((field) => columnChooser(field, found.columns, clearResult));
    const format = choice("Format", FORMATS, { onchange: clearResult });
    const tagIt = () => tag(file, choosers, format.value);
    return [
      found.problem && problem(found.problem, " Choose the columns below."),
      found.sheet && empty(`Only the sheet “${found.sheet}” is read and written.`),
      found.title_rows > 0 && empty(`The result leaves out ${count(found.title_rows, "title row")} above the header.`),
      table(["Field", "Column", "First values"], choosers.map((x) => x.cells), "stacks"),
      row(format, button("Tag the file", tagIt, { class: "primary" })),
    ];
  }

  async function tag(file, choosers, format) {
    if (!choosers.some((x) => x.isChosen())) throw new Error("Choose a column for at least one field.");
    clearResult();
    const { signal: outdated } = sending;
    fill(result, row(h("progress", { "aria-label": "Tagging" }), "Tagging. A large file takes minutes.")).hidden = false;
    const tagged = await send(`sheets/${kind.value}`, file, { format, map: choosers.map((x) => x.mapping()) })
      .catch((error) => ({ error }));
    if (outdated.aborted) return;
    if (tagged.error) return fill(result, problem(tagged.error.message));
    download = URL.createObjectURL(new Blob([Uint8Array.from(atob(tagged.file), (x) => x.charCodeAt(0))]));
    const name = `${file.name.replace(/\.\w+(\.gz)?$/i, "")}-tagged.${format}`;
    fill(result, describe(tagged, h("a", { class: "button primary", href: download, download: name }, `Download ${name}`)));
    result.scrollIntoView({ block: "nearest" });
  }

  const intro = "You get the same rows and columns back, with a label, its id and its confidence for each task. Nothing is stored.";
  return [h("section", { class: "wide" }, h("h2", {}, "Tag a spreadsheet"), empty(intro), row(picker, kind)), columns, result];
}

function columnChooser(field, columns, changed) {
  const options = columns.map((x, n) => h("option", { value: n, selected: n === field.column }, x.heading.trim() || `Column ${n + 1}`));
  const select = h("select", { "aria-label": `Column for ${field.name}` }, h("option", { value: "" }, "None"), options);
  const examples = h("span", { class: "soft clamp" });
  const showExamples = () => fill(examples, columns[select.value]?.examples.join(" · "));
  select.addEventListener("change", () => {
    showExamples();
    changed();
  });
  showExamples();

  // A heading also lets the header be found under a title. A number tells two of one name apart.
  function mapping() {
    if (!select.value) return `${field.name}=`;
    const heading = columns[select.value].heading.trim();
    const isUnique = heading && columns.filter((x) => x.heading.trim() === heading).length === 1;
    return `${field.name}=${isUnique ? heading : Number(select.value) + 1}`;
  }
  const name = [field.name, field.tasks.length > 0 && h("div", {}, soft(`for ${field.tasks.join(", ")}`))];
  return { cells: [name, select, examples], mapping, isChosen: () => select.value !== "" };
}

function describe({ rows, bad_rows, first_bad_rows, tasks }, link) {
  const line = (x) => [x.task, number(x.with_value), number(x.answered), percent(x.answered / x.with_value)];
  const asked = tasks.filter((x) => x.with_value);
  return [
    h("h2", {}, `${count(rows - bad_rows, "row")} tagged`),
    asked.length > 0 && table(["Task", "#Rows with a value", "#Answered", "#Share"], asked.map(line)),
    bad_rows > 0 && h("details", {},
      h("summary", { class: "problem" }, `${count(bad_rows, "row")} could not be tagged. The column tagwell_error says why.`),
      first_bad_rows.map((x) => h("p", {}, `Line ${x.line}: ${x.cause}`))),
    row(link),
  ];
}
