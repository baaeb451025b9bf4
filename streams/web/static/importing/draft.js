// One route in the making: the person's choices, and what the server makes of them.
import { api, debounced } from "../ui.js";

const NEEDS_WHOLE = 428;

/** Sends no more of a file than a preview needs, and gives its samples: one, or one for each entry of an archive. */
export async function sendSample(file, settings, onProgress) {
  const query = new URLSearchParams({ name: file.name, size: file.size, ...(settings.saved && { route: settings.saved.name }) });
  const send = (body) => api("POST", `/api/samples?${query}`, { body, onProgress });
  const samples = await send(file.slice(0, settings.headBytes)).catch((error) => {
    if (error.status !== NEEDS_WHOLE) throw error;
    return send(file);
  });
  return samples.map((sample) => ({ ...sample, file }));
}

/** Has the server take a sample through a connection. A source is written as lake:sales/may.csv. */
export function fetchSample(source) {
  const [, name, path] = source.match(/^([^:]*):?(.*)$/s);
  return api("POST", `/api/connections/${encodeURIComponent(name)}/samples?${new URLSearchParams({ path })}`);
}

export class Draft {
  shown = { columns: [], options: {}, detected: {}, guide: {}, notices: [], dateFormats: [], lines: [] };
  // The key of the column whose details are open.
  opened = null;
  isStale = true;
  #request;
  #refreshSoon = debounced(() => this.refresh(), 200);

  constructor({ name, text = "", version = null }, sample, onChange) {
    Object.assign(this, { version, sample, onChange });
    addEventListener("pagehide", (event) => event.persisted || this.dropSample());
    this.choices = { name, text, options: { ...sample?.options }, columns: {}, keepOthers: true };
  }

  get isNew() {
    return this.version === null;
  }

  get format() {
    return this.option("format") ?? this.shown.detected.format;
  }

  get columns() {
    const known = new Set(this.shown.columns.map((column) => column.key));
    const added = Object.keys(this.choices.columns).filter((key) => key.startsWith("generated:") && !known.has(key));
    return [...this.shown.columns, ...added.map((key) => ({ key, kept: true, field: null, fixed: [] }))]
      .filter(({ key }) => !key.startsWith("generated:") || key in this.choices.columns)
      .map((column) => ({ ...column, ...this.choices.columns[column.key] }));
  }

  option(key) {
    return key in this.choices.options ? this.choices.options[key] : this.shown.options[key];
  }

  setOptions(options) {
    Object.assign(this.choices.options, options);
    this.changed();
  }

  /** A change that is undefined is taken back. */
  setColumn(key, changes) {
    this.choices.columns[key] = JSON.parse(JSON.stringify({ ...this.choices.columns[key], ...changes }));
    this.changed();
  }

  removeColumn(key) {
    delete this.choices.columns[key];
    this.changed();
  }

  /** After none was picked, a new route takes only the fields that are then ticked, in later files too. */
  pickAll(kept, columns) {
    for (const { key } of columns) this.choices.columns[key] = { ...this.choices.columns[key], kept };
    if (this.isNew && columns.length === this.columns.length) {
      this.choices.keepOthers = kept;
      this.choices.options.onNewColumn = kept ? null : "ignore";
    }
    this.changed();
  }

  /** The text already holds the choices so far, so they begin afresh. */
  setText(text) {
    this.choices = { name: this.choices.name, text, options: {}, columns: {}, keepOthers: true };
    this.shown.text = text;
    this.changed();
  }

  open(key) {
    this.opened = key;
    this.shown.dateFormats = [];
    this.refresh();
  }

  changed() {
    this.#request?.abort();
    this.isStale = true;
    this.onChange();
    this.#refreshSoon();
  }

  async refresh() {
    this.#request?.abort();
    const { signal } = (this.#request = new AbortController());
    this.onChange();
    try {
      const shown = await api("POST", "/api/drafts", { json: this.#body({ opened: this.opened }), signal });
      // After a mistake the last good rows stay in sight, dimmed.
      const isOutdated = Boolean(shown.problem && !shown.preview && this.shown.preview);
      Object.assign(this.shown, shown, { isOutdated, preview: isOutdated ? this.shown.preview : shown.preview });
    } catch (error) {
      if (signal.aborted) return;
      Object.assign(this.shown, { problem: error.message, isOutdated: true });
    }
    this.isStale = false;
    this.onChange();
  }

  /** `onStep` is told what is going on, and how far that has come if it is known. */
  async save(load, onStep) {
    const send = () => {
      const andLoading = load && this.sample.source ? ", and loading" : "";
      onStep(this.sample ? `Checking the types against all records${andLoading}` : "Saving");
      return api("POST", "/api/drafts/save", { json: this.#body({ load }) });
    };
    return send().catch(async (error) => {
      if (error.status !== NEEDS_WHOLE) throw error;
      const onProgress = (share) => onStep("Sending the whole file", share);
      await api("PUT", `/api/samples/${this.sample.id}`, { body: this.sample.file, onProgress });
      return send();
    });
  }

  dropSample() {
    // One that stays behind is swept away later.
    if (this.sample) fetch(`/api/samples/${this.sample.id}`, { method: "DELETE", keepalive: true }).catch(() => {});
    this.sample = null;
  }

  #body(more) {
    return { choices: this.choices, version: this.version, sample: this.sample?.id, ...more };
  }
}
