// The list of connections: search, test, edit and delete.
import { api, busy, confirmed, debounced, icon, toast } from "../ui.js";
import { KINDS, addressOf, openForm } from "./connection-form.js";
import { button, iconButton } from "./controls.js";
import { patch, v } from "./view.js";

const [list, search, add] = ["connections", "search", "new"].map((id) => document.getElementById(id));

function onSaved({ name }) {
  toast(`Connection ${name} is saved.`);
  refresh();
}

async function test(name) {
  toast(`${(await api("POST", `${addressOf(name)}/test`, { json: {} })).detail}.`);
}

async function remove(name) {
  if (!(await confirmed(`Delete ${name}?`, "Its settings and secrets go. Nothing that it has loaded does.", "Delete"))) return;
  await api("DELETE", addressOf(name));
  add.focus();
  await refresh();
}

function rowView(connection) {
  const { name, kind, url, description } = connection;
  const page = `/connections/${encodeURIComponent(name)}`;
  const doing = (work) => (event) => busy(event.currentTarget, () => work(name));
  return v("tr", { key: name },
    v("td", {}, v("a", { href: page }, v("strong", {}, name)), v("small", {}, description)),
    v("td", {}, v("span", { class: "badge" }, KINDS[kind][0])),
    v("td", { class: "mono address" }, url),
    v("td", {}, v("div", { class: "actions" },
      v("a", { class: "button small", href: page, "aria-label": `Browse ${name}` }, "Browse"),
      button("Test", doing(test), { class: "small", "aria-label": `Test ${name}` }),
      iconButton(icon("edit"), `Edit ${name}`, () => openForm(connection, onSaved)),
      iconButton(icon("close"), `Delete ${name}`, doing(remove)),
    )),
  );
}

function listView(connections) {
  if (!connections.length) {
    const [title, text] = search.value
      ? ["No connection matches", "Names, kinds, URLs and descriptions are searched."]
      : ["No connections yet", "Add a bucket, an SFTP server or a database. Then browse it, and pick what to import."];
    return v("div", { key: "empty", class: "empty" }, icon("plug"), v("h2", {}, title), v("p", {}, text));
  }
  const headings = ["Name", "Kind", "URL", v("span", { class: "visually-hidden" }, "Actions")].map((text) => v("th", {}, text));
  return v("div", { class: "scroll" }, v("table", {}, v("thead", {}, v("tr", {}, headings)), v("tbody", {}, connections.map(rowView))));
}

async function refresh() {
  const sought = search.value;
  const view = await api("GET", `/api/connections?${new URLSearchParams({ search: sought })}`)
    .then(listView, (error) => v("p", { class: "notice bad", role: "alert" }, error.message));
  if (sought === search.value) patch(list, view);
}

search.oninput = debounced(refresh, 150);
add.onclick = () => openForm(undefined, onSaved);
refresh();
