// What a format has to choose beyond the usual: JSON's paths, the patterns of XML and logs, the ruler of fixed width.
import { counted } from "../ui.js";
import { button, checkbox, field, heading, textInput } from "./controls.js";
import { rulerView } from "./ruler.js";
import { v } from "./view.js";

const GUIDES = { json: jsonView, xml: xmlView, regex: regexView, log4j: logView, fixedWidth: rulerView };

export function guideView(draft) {
  const content = GUIDES[draft.format]?.(draft);
  return content && v("section", { key: draft.format, class: "guide" }, content);
}

/** It shows what was detected until the person types, and emptying it goes back to that. */
function patternField(draft, label, key, hint, attributes) {
  const found = draft.shown.detected[key];
  const set = (text) => draft.setOptions({ [key]: text });
  return field(label, textInput(draft.option(key) ?? found, set, { class: "mono", placeholder: found, ...attributes }), hint);
}

function listField(draft, label, key, hint) {
  const set = (text) => {
    const items = (text ?? "").split("\n").map((item) => item.trim()).filter(Boolean);
    draft.setOptions({ [key]: items.length ? items : null });
  };
  return field(label, textInput((draft.option(key) ?? []).join("\n"), set, { tag: "textarea", class: "mono", rows: 2 }), hint);
}

function jsonView(draft) {
  const { recordPaths = [], headerFields = [] } = draft.shown.guide;
  const current = draft.option("recordPath") ?? draft.shown.detected.recordPath;
  const chosen = draft.option("headerFields") ?? [];
  const setHeader = (paths) => draft.setOptions({ recordPath: current, headerFields: paths.length ? paths : null });
  const pathRow = ({ path, records, fields, likeliest }) =>
    v("label", { key: path, class: "option" },
      v("input", { type: "radio", name: `paths-${draft.sample?.id}`, checked: path === current, onchange: () => draft.setOptions({ recordPath: path, headerFields: null }) }),
      v("code", {}, path),
      likeliest && v("span", { class: "badge accent" }, "Likeliest"),
      v("small", {}, `${counted(fields, "field")} · ${counted(records, "record")}`),
    );
  const headerRow = ({ path, example }) =>
    v("label", { key: path, class: "option" },
      checkbox(chosen.includes(path), (on) => setHeader(on ? [...chosen, path] : chosen.filter((own) => own !== path))),
      v("code", {}, path),
      v("small", {}, example),
    );
  const typed = chosen.filter((path) => !headerFields.some((own) => own.path === path)).map((path) => ({ path }));
  const add = (event) => {
    if (event.key !== "Enter" || !event.target.value) return;
    setHeader([...new Set([...chosen, event.target.value])]);
    event.target.value = "";
  };
  const all = [...headerFields, ...typed];
  return v("div", { class: "halves" },
    v("div", { class: "stack tight", role: "radiogroup", "aria-label": "Record path" },
      heading("Record path", v("small", {}, "Each match is a row")),
      recordPaths.length > 0 && v("div", { class: "options" }, recordPaths.map(pathRow)),
      textInput(current, (recordPath) => draft.setOptions({ recordPath }), { class: "mono small", "aria-label": "Record path as JSONPath" }),
    ),
    v("div", { class: "stack tight", role: "group", "aria-label": "Header-level fields" },
      heading("Header-level fields", v("small", {}, "Copied onto every row"), all.length > 1 && [
        button("All", () => setHeader(all.map((own) => own.path)), { class: "quiet small" }),
        button("None", () => setHeader([]), { class: "quiet small" }),
      ]),
      all.length > 0 ? v("div", { class: "options" }, all.map(headerRow)) : draft.sample && v("p", { class: "options vacant" }, "The sample has no values outside its records."),
      v("input", { class: "mono small", placeholder: "Another path, then Enter", "aria-label": "Another header-level field", onkeydown: add }),
    ),
  );
}

function xmlView(draft) {
  const current = draft.option("recordTag") ?? draft.shown.detected.recordTag;
  const chip = (tag) => button(tag, () => draft.setOptions({ recordTag: tag }), { key: tag, class: "small chip", "aria-pressed": String(tag === current) });
  return v("div", { class: "halves" },
    v("div", { class: "stack tight" },
      patternField(draft, "Record tag", "recordTag", "The element that is one row, such as item or items/item"),
      v("div", { class: "row" }, (draft.shown.guide.tags ?? []).map(chip)),
    ),
    listField(draft, "XPaths", "xpaths", "One a line, within the record. With none, every attribute and text is a field"),
  );
}

/** The first lines, each marked by whether the pattern takes it. */
function triedLines(draft) {
  const { lines, preview, isOutdated } = draft.shown;
  const missed = new Set(preview?.rejects.filter((reject) => !reject.column).map((reject) => reject.line));
  const tone = (number) => (!preview || isOutdated ? "" : missed.has(number) ? "missed" : "matched");
  const line = (text, index) => v("li", { class: tone(index + 1) }, tone(index + 1) === "missed" && v("span", { class: "visually-hidden" }, "No match: "), text);
  return lines.length > 0 && v("ol", { class: "source short", tabindex: 0, "aria-label": "First lines" }, lines.slice(0, 20).map(line));
}

function regexView(draft) {
  const hint = "It must match a whole line. Each group, such as (?P<name>\\S+), is a column";
  return [patternField(draft, "Regex", "regex", hint, { tag: "textarea", rows: 2 }), triedLines(draft)];
}

function logView(draft) {
  return [
    v("div", { class: "halves" },
      patternField(draft, "Log pattern", "logPattern", "Such as %d %p [%t] %c - %m%n, or TIMESTAMP LEVEL MESSAGE"),
      patternField(draft, "Timestamp format", "timestampFormat", "Such as yyyy-MM-dd HH:mm:ss,SSS"),
    ),
    triedLines(draft),
  ];
}
