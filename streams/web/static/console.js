// What any page may have: filters, upload, run and undo buttons, and a live part.
import { keepFresh, refresh } from "./live.js";
import { api, busy, confirmed, debounced, onDrop, toast } from "./ui.js";
import { chooseFiles, showReceipts, upload } from "./uploading.js";

async function uploadAll(route, files) {
  for (const file of files) {
    await upload(route, file).catch((error) => toast(`${file.name}: ${error.message}`, "bad"));
    await refresh();
  }
}

async function undo({ undo: load, file, table }) {
  const text = `Its rows leave the table ${table}, and its dead letters go with them. The file can then be loaded again.`;
  if (!(await confirmed(`Undo ${file}?`, text, "Undo the load"))) return;
  await api("POST", `/api/loads/${load}/undo`);
  toast(`${file} is no longer in ${table}.`);
  await refresh();
}

async function run(route) {
  const receipts = await api("POST", `/api/routes/${encodeURIComponent(route)}/run`).finally(refresh);
  if (receipts.length) showReceipts(receipts);
  else toast(`The source of ${route} has nothing new.`);
}

addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button?.dataset.upload) chooseFiles(true, (files) => uploadAll(button.dataset.upload, files));
  if (button?.dataset.run) busy(button, () => run(button.dataset.run));
  if (button?.dataset.undo) busy(button, () => undo(button.dataset));
});

for (const form of document.querySelectorAll("form[data-filters]")) {
  const apply = () => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
    refresh();
  };
  form.addEventListener("input", debounced(apply, 150));
  form.addEventListener("submit", (event) => event.preventDefault());
}

for (const zone of document.querySelectorAll("[data-drop]")) onDrop(zone, (files) => uploadAll(zone.dataset.drop, files));
keepFresh();
