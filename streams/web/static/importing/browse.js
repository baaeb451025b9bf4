// Inside a connection: its folders, files or tables, a preview of one, and picking several to import.
import { api, counted, debounced, icon } from "../ui.js";
import { addressOf } from "./connection-form.js";
import { button, bytes, checkbox, iconButton, textInput } from "./controls.js";
import { Draft, fetchSample } from "./draft.js";
import { previewView } from "./preview.js";
import { patch, v } from "./view.js";

const root = document.getElementById("browser");
const { name } = root.dataset;
const picked = new Set();
const currentPath = () => new URLSearchParams(location.search).get("path") ?? "";
// `listing` is null while it is fetched. `shown` is the entry that is being previewed.
let [listing, search, shown, request] = [null, null, null, null];

async function list() {
  request?.abort();
  const { signal } = (request = new AbortController());
  const query = new URLSearchParams({ path: currentPath(), search: search ?? "" });
  const found = await api("GET", `${addressOf(name)}/entries?${query}`, { signal }).catch((error) => ({ error }));
  if (signal.aborted) return;
  listing = found;
  render();
}

function enter() {
  [listing, search] = [null, null];
  render();
  list();
}

function folderLink(path, ...content) {
  const onclick = (event) => {
    event.preventDefault();
    history.pushState(null, "", event.currentTarget.href);
    enter();
    root.querySelector("nav").focus();
  };
  return v("a", { href: `?${new URLSearchParams({ path })}`, onclick }, content);
}

function closePreview() {
  shown?.draft?.dropSample();
  shown = null;
  render();
}

async function preview(entry) {
  closePreview();
  const own = (shown = { entry });
  render();
  root.querySelector(".previewed").focus();
  try {
    const [sample] = await fetchSample(entry.source);
    own.draft = new Draft({ name: sample.route }, sample, render);
    await own.draft.refresh();
  } catch (error) {
    own.problem = error.message;
  }
  render();
  root.querySelector(".previewed")?.scrollIntoView({ block: "nearest" });
}

function pick(entries, on) {
  for (const { source } of entries) picked[on ? "add" : "delete"](source);
  render();
}

function entryView(entry) {
  const symbol = icon(entry.is_folder ? "folder" : entry.size == null ? "table" : "file");
  const open = entry.is_folder
    ? folderLink(entry.path, symbol, entry.name)
    : button([symbol, entry.name], () => preview(entry), { "aria-label": `Preview ${entry.name}` });
  return v("tr", { key: entry.path, class: shown?.entry.source === entry.source && "open" },
    v("td", { class: "tick" }, entry.source && checkbox(picked.has(entry.source), (on) => pick([entry], on), { "aria-label": `Pick ${entry.name}` })),
    v("td", { class: "entry" }, open),
    v("td", { class: "number muted" }, entry.size != null && bytes(entry.size)),
    v("td", { class: "number muted" }, entry.modified && new Date(entry.modified).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" })),
  );
}

function listingView() {
  if (!listing) return v("p", { class: "vacant", role: "status" }, "Asking the server…");
  if (listing.error) return v("div", { key: "error", class: "padded" }, v("p", { class: "notice bad", role: "alert" }, listing.error.message));
  const { entries, count } = listing;
  if (!count) return v("p", { class: "vacant" }, search ? "Nothing here has that name." : "Nothing is here.");
  const files = entries.filter((entry) => !entry.is_folder);
  const hasSizes = entries.some((entry) => entry.size != null);
  const all = checkbox(files.length && files.every(({ source }) => picked.has(source)), (on) => pick(files, on), { "aria-label": "Pick all but folders" });
  return v("div", { class: "pane entries" },
    v("table", {},
      v("thead", {}, v("tr", {}, v("th", { class: "tick" }, all), v("th", {}, "Name"), ["Size", "Modified"].map((text) => v("th", { class: "number" }, hasSizes && text)))),
      v("tbody", {}, entries.map(entryView)),
    ),
    count > entries.length && v("p", { class: "vacant" }, `Filter to reach the other ${(count - entries.length).toLocaleString("en")}.`),
  );
}

function previewCard({ entry, draft, problem = draft?.shown.problem }) {
  return v("section", { key: entry.source, class: "card previewed", tabindex: -1, "aria-label": `Preview of ${entry.name}` },
    v("header", {}, v("h2", { class: "address" }, entry.source), iconButton(icon("close"), "Close the preview", closePreview)),
    problem && v("div", { key: "problem", class: "padded" }, v("p", { class: "notice bad", role: "alert" }, problem)),
    draft?.shown.text ? previewView(draft) : !problem && v("p", { class: "vacant", role: "status" }, "Fetching a sample…"),
  );
}

const listSoon = debounced(list);

function render() {
  const steps = currentPath().split("/").filter(Boolean);
  const crumbs = steps.map((step, index) => [" / ", folderLink(steps.slice(0, index + 1).join("/"), step)]);
  const filter = (text) => {
    search = text;
    listSoon();
  };
  const importing = () => location.assign(`/import#${new URLSearchParams([...picked].map((source) => ["source", source]))}`);
  patch(root,
    v("section", { class: "card", "aria-label": "Contents" },
      v("header", {},
        v("nav", { "aria-label": "Folders", class: "address", tabindex: -1 }, folderLink("", name), crumbs),
        textInput(search, filter, { type: "search", class: "small", placeholder: "Filter by name", "aria-label": "Filter by name" }),
      ),
      listingView(),
      v("footer", {},
        v("small", {}, "Each item that you tick becomes a route. A folder's files go into one table."),
        button(picked.size ? `Import ${counted(picked.size, "item")}` : "Import", importing, { class: "primary", disabled: !picked.size }),
      ),
    ),
    shown && previewCard(shown),
  );
}

addEventListener("popstate", enter);
enter();
