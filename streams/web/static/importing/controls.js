// Form controls that report a value, with null for none.
import { v } from "./view.js";

export const field = (label, control, hint) => v("label", { key: label, class: "field" }, label, control, hint && v("small", {}, hint));

export function textInput(value, set, { tag = "input", ...attributes } = {}) {
  const oninput = (event) => set(event.target.value === "" ? null : event.target.value);
  return v(tag, { value: value ?? "", spellcheck: "false", autocomplete: "off", oninput, ...attributes });
}

/** `choices` are pairs of a value and its label. A value that is not among them is offered too. */
export function select(value, choices, set, attributes = {}) {
  const all = choices.some(([own]) => own === (value ?? null)) ? choices : [...choices, [value, String(value)]];
  const options = all.map(([own, label]) => v("option", { value: String(own ?? "") }, label));
  const onchange = (event) => set(all[event.target.selectedIndex][0]);
  return v("select", { value: String(value ?? ""), onchange, ...attributes }, options);
}

export const checkbox = (checked, set, attributes = {}) =>
  v("input", { type: "checkbox", checked: Boolean(checked), onchange: (event) => set(event.target.checked), ...attributes });

export const toggle = (label, checked, set) =>
  v("label", { key: label, class: "choice" }, checkbox(checked, set, { role: "switch", class: "switch" }), label);

export const button = (content, onclick, attributes = {}) => v("button", { type: "button", onclick, ...attributes }, content);

export const iconButton = (symbol, label, onclick, attributes = {}) =>
  button(symbol, onclick, { class: "quiet small", "aria-label": label, title: label, ...attributes });

export const heading = (title, ...actions) => v("div", { class: "heading" }, v("h3", {}, title), actions);

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), 4);
  return `${(size / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}
