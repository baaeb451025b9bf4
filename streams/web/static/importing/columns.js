// The columns: tick, rename, retype and obfuscate them, and add generated ones.
import { icon } from "../ui.js";
import { detailsView } from "./column-details.js";
import { button, checkbox, heading, iconButton, select, textInput } from "./controls.js";
import { v } from "./view.js";

const TYPES = {
  String: "Text", Int64: "Integer", "Decimal(18, 4)": "Decimal(18, 4)", "Decimal(38, 10)": "Decimal(38, 10)", Float64: "Float",
  Bool: "Boolean", Date32: "Date", "DateTime64(3, 'UTC')": "Timestamp", "Time64(3)": "Time of day", UUID: "UUID",
};
const OBFUSCATIONS = [[null, "No"], ["hash", "Hash"], ["mask", "Mask"]];
// More would make typing slow. The search reaches the rest.
const MOST_LISTED = 150;

export const typeName = (type) => TYPES[type] ?? type.replace(/Nullable\((.*?)\)(?=\)|$)/, "$1");

export function columnsView(draft) {
  const all = draft.columns;
  const sought = (draft.search ?? "").toLowerCase();
  const found = all.filter((column) => `${column.name} ${column.field}`.toLowerCase().includes(sought));
  const listed = found.filter((column, index) => index < MOST_LISTED || column.field === null || column.key === draft.opened);
  const search = (text) => {
    draft.search = text;
    draft.onChange();
  };
  const ticked = all.filter((column) => column.kept).length;
  const tickAll = checkbox(found.length && found.every((column) => column.kept), (on) => draft.pickAll(on, found), { "aria-label": "All columns" });
  const headings = ["Name", "Type", "From", "Obfuscate"].map((text) => v("th", { class: text.toLowerCase() }, text));
  return v("section", { class: "columns", "aria-label": "Columns" },
    heading("Columns",
      v("small", {}, `${ticked} of ${all.length}`),
      (all.length > 8 || sought) && textInput(draft.search, search, { type: "search", class: "small", placeholder: "Find a column", "aria-label": "Find a column" }),
      button([icon("plus"), "Generated field"], (event) => addGenerated(draft, event.currentTarget.closest("section")), { class: "small" }),
    ),
    v("div", { class: "listing" },
      v("table", {},
        v("thead", {}, v("tr", {}, v("th", { class: "tick" }, tickAll), headings, v("th", { class: "more" }, v("span", { class: "visually-hidden" }, "Details")))),
        v("tbody", {}, listed.map((column) => columnRows(draft, column))),
      ),
      !found.length && v("p", { class: "vacant" }, all.length ? "No column has that name." : draft.isStale ? "Reading the file…" : "No columns yet."),
      found.length > listed.length && v("p", { class: "vacant" }, `Search to reach the other ${found.length - listed.length}.`),
    ),
  );
}

function addGenerated(draft, section) {
  const names = new Set(draft.columns.map((column) => column.name));
  let number = 1;
  while (names.has(`field_${number}`) || `generated:${number}` in draft.choices.columns) number += 1;
  draft.search = null;
  draft.setColumn(`generated:${number}`, { name: `field_${number}`, expression: null });
  [...section.querySelectorAll(".expression")].at(-1).focus();
}

function columnRows(draft, column) {
  const { key, kept, fixed } = column;
  const set = (name) => (value) => draft.setColumn(key, { [name]: value });
  const isGenerated = column.field === null;
  const isOpen = draft.opened === key;
  const about = (what) => ({ class: "small", "aria-label": `${what} ${column.field ?? column.name}` });
  const types = [...(isGenerated ? [[null, "Auto"]] : []), ...Object.entries(TYPES)];
  if (column.type && !(column.type in TYPES)) types.unshift([column.type, typeName(column.type)]);
  const rejects = draft.shown.preview?.rejects.some((reject) => reject.column === column.name);
  const origin = isGenerated
    ? v("div", { class: "origin" }, v("span", { class: "badge accent" }, "Generated"))
    : v("div", { class: "origin" }, v("code", { title: column.field }, column.field), column.example != null && v("small", { title: column.example }, column.example));
  return [
    v("tr", { key, class: `${kept ? "" : "unticked"} ${isOpen ? "open" : ""}` },
      v("td", {}, key.startsWith("generated:")
        ? iconButton(icon("close"), `Remove ${column.name}`, () => draft.removeColumn(key))
        : checkbox(kept, set("kept"), { ...about("Load"), class: null, disabled: fixed.includes("kept") })),
      v("td", {}, textInput(column.name, (name) => set("name")(name ?? undefined), about("Name of"))),
      v("td", {}, select(column.type, types, set("type"), { ...about("Type of"), "aria-invalid": rejects && "true" })),
      v("td", {}, origin),
      v("td", {}, select(column.obfuscate, OBFUSCATIONS, set("obfuscate"), { ...about("Obfuscate"), disabled: fixed.includes("obfuscate") })),
      v("td", {}, iconButton(icon("sliders"), about("Formats of")["aria-label"], () => draft.open(isOpen ? null : key), { "aria-expanded": String(isOpen) })),
    ),
    isGenerated && v("tr", { key: `${key} expression`, class: "continued" }, v("td"), v("td", { colspan: 5 }, generatedView(draft, column))),
    isOpen && v("tr", { key: `${key} details`, class: "details" }, v("td", { colspan: 6 }, detailsView(draft, column))),
  ];
}

function generatedView(draft, column) {
  const { preview, isOutdated } = draft.shown;
  const position = preview?.types.findIndex(([name]) => name === column.name) ?? -1;
  const values = position < 0 || isOutdated ? [] : preview.rows.slice(0, 8).map((row) => row[position] ?? "NULL");
  const example = draft.columns.find((own) => own.field !== null)?.name ?? "name";
  const attributes = { class: "small mono expression", placeholder: `f("${example}") + "!"`, "aria-label": `Expression of ${column.name}` };
  return v("div", { class: "generated" },
    textInput(column.expression, (expression) => draft.setColumn(column.key, { expression }), attributes),
    v("output", {}, values.length > 0 && `= ${values.join(" · ")}`),
  );
}
