// A draft as a card: its name, settings, columns and preview, and saving it.
import { counted, icon } from "../ui.js";
import { columnsView } from "./columns.js";
import { button, bytes, field, textInput } from "./controls.js";
import { Draft } from "./draft.js";
import { guideView } from "./guides.js";
import { previewView } from "./preview.js";
import { readingView } from "./reading.js";
import { patch, v } from "./view.js";

const MODES = {
  append: ["Append", "Each file adds its rows"],
  replace: ["Replace", "Each file takes the place of all rows"],
  window: ["Window"],
};
let cards = 0;

export class Card {
  element = v("article", { class: "card draft" });
  #id = (cards += 1);
  // While it is being saved: what is going on, and how far that has come.
  #step = null;
  #failure = null;

  /** `actions` gives the buttons beside the file's name, and `onSaved` gets the server's reply. */
  constructor(route, sample, settings, { actions, onSaved }) {
    Object.assign(this, { settings, actions, onSaved });
    this.start(route, sample);
  }

  start(route, sample) {
    this.draft = new Draft(route, sample, () => this.render());
    this.draft.refresh();
  }

  render() {
    const { draft } = this;
    if (!this.onSaved) return;
    const { notices } = draft.shown;
    const showsYaml = draft.tab === "YAML" || !draft.sample;
    const problem = showsYaml ? draft.shown.problem : draft.shown.problem?.replace(/^Line \d+: (.)/gm, (_, first) => first.toUpperCase());
    const guess = draft.option("charset") !== "auto" && button("Guess it", () => draft.setOptions({ charset: "auto" }), { class: "small" });
    this.element.ariaLabel = draft.sample?.name ?? draft.choices.name;
    this.element.dataset.state = draft.isStale ? "updating" : "ready";
    patch(this.element,
      this.#header(),
      v("fieldset", { disabled: Boolean(this.#step) },
        guideView(draft),
        v("div", { key: "settings", class: "settings" }, readingView(draft, this.settings), columnsView(draft)),
        v("div", { key: "messages", class: "messages", "aria-live": "polite" },
          problem && v("p", { key: "problem", class: "notice bad", role: "alert" }, v("span", {}, problem), /\bcharset\b/.test(problem) && guess),
          notices.length > 0 && v("ul", { class: "notice remarks" }, notices.map((text) => this.#remark(text))),
        ),
        previewView(draft),
      ),
      this.#footer(),
    );
  }

  /** Shows something else in the card's place for good. */
  finish(...content) {
    this.onSaved = null;
    this.element.dataset.state = "saved";
    this.element.replaceChildren(...content);
  }

  #header() {
    const { sample } = this.draft;
    const facts = sample && [sample.source, sample.size > 0 && bytes(sample.size), sample.entries > 1 && counted(sample.entries, "file")];
    return v("header", {},
      v("div", { class: "file" },
        v("span", { class: "emblem" }, icon("file")),
        v("div", {},
          v("h2", {}, sample?.name ?? "No sample"),
          v("small", {}, sample ? facts.filter(Boolean).join(" · ") : "Drop a file here to preview each change"),
        ),
      ),
      this.#naming(),
      v("div", { key: "actions", class: "row" }, this.actions(this)),
    );
  }

  #naming() {
    const { draft } = this;
    const rename = (name) => {
      draft.choices.name = name ?? "";
      this.#failure = null;
      draft.changed();
    };
    return v("div", { key: "naming", class: "naming" },
      draft.isNew && field("Route name", textInput(draft.choices.name, rename, { required: true })),
      field("Description", textInput(draft.option("description"), (description) => draft.setOptions({ description }), { placeholder: "What this feed is for", spellcheck: "true" })),
    );
  }

  /** One about a column leads to that column's formats. */
  #remark(text) {
    const column = this.draft.columns.find(({ name }) => text.startsWith(`Column ${name} stays text`));
    const open = () => {
      this.draft.search = null;
      this.draft.open(column.key);
      this.element.querySelector(".details input").focus();
    };
    return v("li", {}, icon("bulb"), v("span", {}, text), column && button("Choose", open, { class: "small", "aria-label": `Choose how to read ${column.name}` }));
  }

  #footer() {
    const { draft } = this;
    const mayLoad = draft.sample && this.settings.mayRun;
    const save = (label, load, primary) => button(label, () => this.#save(load), { key: label, class: primary && "primary", "aria-disabled": this.#step && "true" });
    return v("footer", {},
      this.#failure && v("p", { key: "failure", class: "notice bad", role: "alert" }, this.#failure),
      this.#step
        ? v("div", { key: "step", class: "step", role: "status" }, this.#step.text, v("progress", { key: this.#step.text, ...(this.#step.share != null && { value: this.#step.share }) }))
        : this.#mode(),
      v("div", { key: "saving", class: "row" }, save("Save", false, !mayLoad), mayLoad && save("Save and load", true, true)),
    );
  }

  #mode() {
    const { draft } = this;
    const [keepLoads, keepFor] = [draft.option("keepLoads"), draft.option("keepFor")];
    const mode = draft.option("mode") !== "replace" && (keepLoads || keepFor) ? "window" : (draft.option("mode") ?? "append");
    const choose = (own) => draft.setOptions({ mode: own, keepLoads: own === "window" ? 7 : null, keepFor: null });
    const segment = ([own, [label]]) =>
      v("label", {}, v("input", { type: "radio", name: `mode-${this.#id}`, checked: own === mode, onchange: () => choose(own) }), label);
    const limit = (key, value, parse, attributes) => textInput(value, (text) => draft.setOptions({ mode, [key]: text && parse(text) }), { class: "small", ...attributes });
    return v("div", { key: "mode", class: "row mode" },
      v("div", { class: "segments", role: "radiogroup", "aria-label": "Mode" }, Object.entries(MODES).map(segment)),
      mode !== "window" ? v("small", {}, MODES[mode][1]) : v("div", { class: "row window" },
        "Keep the last", limit("keepLoads", keepLoads, Number, { type: "number", min: 1, "aria-label": "Loads to keep" }),
        "loads, for at most", limit("keepFor", keepFor, String, { placeholder: "30d", "aria-label": "Age to keep" }),
      ),
    );
  }

  async #save(load) {
    if (this.#step) return;
    this.#failure = null;
    try {
      const saved = await this.draft.save(load, (text, share) => {
        this.#step = { text, share };
        this.render();
      });
      this.#step = null;
      this.onSaved(this, saved);
    } catch (error) {
      [this.#step, this.#failure] = [null, error.message];
      this.render();
    }
  }
}
