// How one column's values are read: its date formats in order, number marks, words for NULL and exact type.
import { counted, icon } from "../ui.js";
import { button, field, heading, iconButton, select, textInput, toggle } from "./controls.js";
import { v } from "./view.js";

const DECIMAL_MARKS = [[null, "Default"], [".", "1.5"], [",", "1,5"]];
const THOUSANDS_MARKS = [[null, "Default"], [",", "1,000"], [".", "1.000"], [" ", "1 000"], ["'", "1'000"]];

export function detailsView(draft, column) {
  const set = (name) => (value) => draft.setColumn(column.key, { [name]: value });
  const setNulls = (text) => set("nullValue")(text && text.split(",").map((word) => word.trim()).filter(Boolean));
  const small = { class: "small" };
  return v("div", { class: "halves" },
    dateFormatsView(draft, column),
    v("div", { class: "stack tight" },
      v("div", { class: "pairs" },
        field("Decimal mark", select(column.decimalMark, DECIMAL_MARKS, set("decimalMark"), small)),
        field("Thousands mark", select(column.thousandsMark, THOUSANDS_MARKS, set("thousandsMark"), small)),
        field("Words for NULL", textInput(column.nullValue?.join(", "), setNulls, { ...small, placeholder: "unknown, ?" })),
        field("ClickHouse type", textInput(column.type, (type) => set("type")(type ?? undefined), { class: "small mono" })),
      ),
      toggle("Reject a record without a value", column.required, (on) => set("required")(on || null)),
    ),
  );
}

function dateFormatsView(draft, column) {
  const formats = column.dateFormats ?? column.inheritedFormats ?? [];
  const set = (own, more) => draft.setColumn(column.key, { dateFormats: own.length ? own : null, ...more });
  // ISO is the one format that does not say whether it has a time of day.
  const add = (format, example = "") =>
    set([...new Set([...formats, format])], format === "ISO" && example.includes(":") && { type: "DateTime64(3, 'UTC')" });
  const moved = (from, to) => formats.toSpliced(from, 1).toSpliced(to, 0, formats[from]);
  const chosen = (format, index) =>
    v("li", { key: format },
      v("code", {}, format),
      iconButton(icon("up"), `Try ${format} earlier`, () => set(moved(index, index - 1)), { disabled: index === 0 }),
      iconButton(icon("close"), `Remove ${format}`, () => set(formats.toSpliced(index, 1))),
    );
  const suggested = ({ format, values, example }) =>
    button([icon("plus"), v("code", {}, format), v("small", {}, `${counted(values, "value")}, such as ${example}`)], (event) => {
      // The button goes once its format is chosen.
      event.currentTarget.closest("[role=group]").querySelector("input").focus();
      add(format, example);
    }, { key: format, class: "small suggestion", "aria-label": `Add ${format}` });
  const type = (event) => {
    if (event.key !== "Enter" || !event.target.value) return;
    add(event.target.value);
    event.target.value = "";
  };
  return v("div", { class: "stack tight", role: "group", "aria-label": "Date formats" },
    heading("Date formats", v("small", {}, "Tried in order")),
    formats.length > 0 && v("ol", { class: "formats" }, formats.map(chosen)),
    draft.shown.dateFormats.filter(({ format }) => !formats.includes(format)).map(suggested),
    v("input", { class: "small mono", placeholder: "Such as dd.MM.yyyy, then Enter", "aria-label": "Another date format", onkeydown: type }),
  );
}
