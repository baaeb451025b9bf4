// The dialog that makes or changes a connection. A secret that is left blank stays as it is.
import { api, h } from "../ui.js";
import { button, field, select, textInput, toggle } from "./controls.js";
import { patch, v } from "./view.js";

const LOGIN = { user: "User", password: "Password" };
// Each kind's name, an example of its URL, and the labels of the keys that it takes.
export const KINDS = {
  s3: ["S3", "s3://bucket/folder", { user: "Access key id", password: "Secret key", region: "Region", endpoint: "Endpoint, if not AWS", token: "Session token" }],
  azure: ["Azure Blob or Data Lake", "wasbs://container/folder", { user: "Account", password: "Account key", token: "SAS token", endpoint: "Endpoint, if not Azure" }],
  hdfs: ["HDFS", "webhdfs://host:9870/folder", { user: "User", token: "Delegation token" }],
  sftp: ["SFTP", "sftp://host/folder", { ...LOGIN, keyFile: "Private key file", hostKey: "Server's fingerprint" }],
  http: ["HTTP", "https://host/folder", { ...LOGIN, token: "Bearer token" }],
  local: ["Folder on the server", "/srv/exports", {}],
  postgresql: ["PostgreSQL", "postgresql://host:5432/database", LOGIN],
  redshift: ["Redshift", "redshift://host:5439/database", LOGIN],
  mysql: ["MySQL", "mysql://host:3306/database", LOGIN],
  sqlite: ["SQLite", "sqlite:////srv/shop.db", {}],
  hive: ["Hive", "hive://host:10000/database", LOGIN],
};
const SECRETS = { password: "hasPassword", token: "hasToken" };

export const addressOf = (name) => `/api/connections/${encodeURIComponent(name)}`;

/** `saved` is undefined for a new connection. */
export function openForm(saved, onSaved) {
  const title = saved ? `Edit ${saved.name}` : "New connection";
  const dialog = document.body.appendChild(h("dialog", { class: "wide", "aria-label": title, onclose: () => dialog.remove() }));
  const defaults = Object.entries(saved?.defaults ?? {}).map(([key, value]) => `${key}: ${JSON.stringify(value)}`).join("\n");
  const before = { ...saved, defaults };
  let { name, kind = "s3" } = before;
  let changes = {};
  let outcome = null;

  const valueOf = (key) => (key in changes ? changes[key] : before[key]);
  const set = (key) => (value) => {
    changes[key] = value;
    report(null);
  };

  function report(text, tone) {
    outcome = text && { text, tone };
    render();
  }

  async function send(doing, method, url, then) {
    report(doing, "");
    try {
      then(await api(method, url, { json: changes }));
    } catch (error) {
      report(error.message, "bad");
    }
  }

  function test() {
    if (!dialog.firstChild.reportValidity()) return;
    send("Trying…", "POST", `${addressOf(name)}/test`, ({ detail }) => report(`${detail}.`, "good"));
  }

  function save(event) {
    event.preventDefault();
    send("Saving…", "PUT", `${addressOf(name)}?new=${!saved}`, (connection) => {
      dialog.close();
      onSaved(connection);
    });
  }

  function chooseKind(own) {
    [kind, changes] = [own, { description: changes.description, defaults: changes.defaults }];
    report(null);
  }

  function keyField([key, label]) {
    if (!(key in SECRETS)) return field(label, textInput(valueOf(key), set(key)));
    const isStored = before[SECRETS[key]] && changes[key] !== null;
    const input = textInput(changes[key], (text) => set(key)(text ?? undefined), { type: "password", autocomplete: "new-password", placeholder: isStored && "Stored, and never shown" });
    return v("div", { key, class: "secret" }, field(label, input), isStored && button("Remove", () => set(key)(null), { class: "quiet small", "aria-label": `Remove the stored ${key}` }));
  }

  function render() {
    const [, example, keys] = KINDS[kind];
    const kinds = Object.entries(KINDS).map(([own, [label]]) => [own, label]);
    patch(dialog, v("form", { class: "stack", onsubmit: save },
      v("h2", {}, title),
      !saved && v("div", { key: "naming", class: "pairs" },
        field("Name", textInput(name, (text) => (name = text), { required: true, placeholder: "lake" })),
        field("Kind", select(kind, kinds, chooseKind)),
      ),
      field(kind === "local" ? "Folder" : "URL", textInput(valueOf("url"), set("url"), { required: true, class: "mono", placeholder: example })),
      Object.keys(keys).length > 0 && v("div", { key: kind, class: "pairs" }, Object.entries(keys).map(keyField)),
      "password" in keys && v("small", {}, "Secrets are stored encrypted. A reference such as ${VARIABLE} is stored as it is."),
      ["s3", "azure"].includes(kind) && toggle("Send no credentials", valueOf("anonymous"), set("anonymous")),
      field("Description", textInput(valueOf("description"), set("description"))),
      field("Route defaults", textInput(valueOf("defaults"), set("defaults"), { tag: "textarea", rows: 2, class: "mono", placeholder: "inferTypes: false" })),
      v("div", { key: "outcome", role: "status" }, outcome && v("p", { class: `notice ${outcome.tone}` }, outcome.text)),
      v("div", { key: "actions", class: "row" }, button("Test", test, { class: "aside" }), button("Cancel", () => dialog.close()), v("button", { class: "primary" }, "Save")),
    ));
  }

  render();
  dialog.showModal();
}
