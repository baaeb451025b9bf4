// The tabs below a card's settings: typed rows, rejects, the file's text and the route's.
import { counted, icon } from "../ui.js";
import { typeName } from "./columns.js";
import { button, textInput } from "./controls.js";
import { v } from "./view.js";

const PANELS = { Rows: rowsView, Rejects: rejectsView, Source: sourceView, YAML: yamlView };
const MOST_COLUMNS = 150;
const vacant = (text) => v("p", { class: "vacant" }, text);
const scrolling = (label, ...content) => v("div", { class: "pane", tabindex: 0, role: "group", "aria-label": label }, content);

export function previewView(draft) {
  const { preview, lines, isOutdated } = draft.shown;
  const names = draft.sample ? Object.keys(PANELS).filter((name) => name !== "Source" || lines.length) : ["YAML"];
  const current = names.includes(draft.tab) ? draft.tab : names[0];
  const show = (name) => {
    draft.tab = name;
    draft.onChange();
  };
  const step = (event) => {
    const at = names.indexOf(current);
    const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const index = (to + names.length) % names.length;
    event.currentTarget.children[index].focus();
    show(names[index]);
  };
  const counts = { Rows: preview?.loaded, Rejects: preview?.rejected };
  const badge = (name) => counts[name] != null && v("span", { class: `badge ${name === "Rejects" && counts[name] ? "bad" : ""}` }, counts[name].toLocaleString("en"));
  const tab = (name) => button([name, badge(name)], () => show(name), { key: name, role: "tab", "aria-selected": String(name === current), tabindex: name === current ? 0 : -1 });
  return v("section", { class: "preview", "aria-label": "Preview" },
    v("div", { class: "tab-bar" },
      v("div", { class: "tabs", role: "tablist", onkeydown: step }, names.map(tab)),
      v("small", { role: "status" }, draft.isStale ? "Updating…" : draft.sample?.isCut || draft.sample?.isTable ? "From the first records" : ""),
    ),
    v("div", { key: current, role: "tabpanel", "aria-label": current, class: isOutdated && current in counts ? "outdated" : "" }, PANELS[current](draft)),
  );
}

function rowsView(draft) {
  const { preview } = draft.shown;
  if (!preview?.rows.length) return vacant(!preview ? "No rows yet." : preview.rejected ? "Every record is rejected. The Rejects tab says why." : "No records were found.");
  const types = preview.types.slice(0, MOST_COLUMNS);
  const sides = types.map(([, type]) => (/^(U?Int|Decimal|Float)/.test(type) ? "number" : ""));
  const cell = (text, index) => v("td", { class: `${sides[index]} ${text === null ? "null" : ""}`, title: text?.length > 40 && text }, text ?? "NULL");
  return scrolling("Typed rows",
    v("table", { class: "data" },
      v("thead", {}, v("tr", {}, types.map(([name, type], index) => v("th", { class: sides[index] }, name, v("small", {}, typeName(type)))))),
      v("tbody", {}, preview.rows.map((row) => v("tr", {}, row.slice(0, MOST_COLUMNS).map(cell)))),
    ),
    preview.types.length > types.length && vacant(`And ${counted(preview.types.length - types.length, "more column")}.`),
  );
}

function rejectsView(draft) {
  const { rejects = [], fixes = [] } = draft.shown.preview ?? {};
  if (!rejects.length) return vacant("No record of the sample is rejected.");
  const fix = ({ key, advice, changes }) =>
    v("div", { key, class: "fix" }, icon("bulb"), v("span", {}, advice.split("`").map((part, index) => (index % 2 ? v("code", {}, part) : part))), button("Apply", () => draft.setColumn(key, changes), { class: "small" }));
  const row = ({ line, column, value, message, record }) => {
    const at = value ? (record ?? "").indexOf(value) : -1;
    const marked = at < 0 ? record : [record.slice(0, at), v("mark", {}, value), record.slice(at + value.length)];
    return v("tr", {},
      v("td", { class: "number" }, line.toLocaleString("en")),
      v("td", {}, column),
      v("td", {}, message, record && v("code", { class: "record" }, marked)),
    );
  };
  return [
    fixes.map(fix),
    scrolling("Rejected records", v("table", { class: "rejects" },
      v("thead", {}, v("tr", {}, v("th", { class: "number" }, "Line"), v("th", {}, "Column"), v("th", {}, "Why"))),
      v("tbody", {}, rejects.map(row)),
    )),
  ];
}

function sourceView(draft) {
  return scrolling("The file's first lines", v("ol", { class: "source" }, draft.shown.lines.map((line) => v("li", {}, line))));
}

/** A new route's text is only shown: editing it would fix the types before the whole file has been read. */
function yamlView(draft) {
  const attributes = { tag: "textarea", class: "yaml mono", wrap: "off", "aria-label": "Route file", readonly: draft.isNew };
  return textInput(draft.shown.text ?? draft.choices.text, (text) => draft.setText(text ?? "version: 1\n"), attributes);
}
