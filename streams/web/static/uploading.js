import { api, counted, h, toast } from "./ui.js";

const MOST_SHOWN = 5;

function summary(receipt) {
  const outcome = receipt.status === "done" ? `${counted(receipt.loaded, "row")} loaded` : `${receipt.status}: ${receipt.reason}`;
  const letters = `/dead-letters?${new URLSearchParams({ route: receipt.route, load: receipt.load })}`;
  const rejects = receipt.rejected > 0 && receipt.status === "done" && [", ", h("a", { href: letters }, `${receipt.rejected} rejected`)];
  return h("p", {}, h("a", { href: `/loads/${receipt.load}` }, receipt.file), `: ${outcome}`, rejects);
}

export function showReceipts(receipts) {
  const isClean = receipts.every((receipt) => receipt.status === "done" && !receipt.rejected);
  const tone = receipts.some((receipt) => receipt.status === "failed") ? "bad" : isClean ? "good" : "warn";
  const more = receipts.length > MOST_SHOWN && h("a", { href: "/loads" }, `and ${receipts.length - MOST_SHOWN} more`);
  toast([receipts.slice(0, MOST_SHOWN).map(summary), more], tone);
}

/** Sends a file to a route, shows its progress and its receipts, and gives the upload's outcome. */
export async function upload(route, file) {
  const [label, bar] = [h("p", {}, `Sending ${file.name}`), h("progress", { value: 0 })];
  const box = toast([label, bar], "accent");
  try {
    const url = `/api/routes/${encodeURIComponent(route)}/files/${encodeURIComponent(file.name)}?wait=0`;
    let outcome = await api("PUT", url, { body: file, onProgress: (share) => (bar.value = share) });
    label.replaceChildren(`Loading ${file.name}. It goes on if you leave: see `, h("a", { href: "/loads" }, "Loads"), ".");
    bar.removeAttribute("value");
    while (outcome.status === "waiting") {
      await new Promise((resolve) => setTimeout(resolve, 300));
      outcome = await api("GET", `/api/uploads/${outcome.id}`);
    }
    if (outcome.receipts.length) showReceipts(outcome.receipts);
    else toast(outcome.detail, "bad");
    return outcome;
  } finally {
    box.remove();
  }
}

/** Opens the system's dialog for files. */
export function chooseFiles(multiple, take) {
  h("input", { type: "file", multiple, onchange: ({ target }) => take([...target.files]) }).click();
}
