// The buttons of a group of dead letters.
import { refresh } from "./live.js";
import { api, busy, confirmed, counted, h, toast } from "./ui.js";
import { chooseFiles } from "./uploading.js";

const post = ({ dataset }, action, more = "", body) => api("POST", `${dataset.url}/${action}${dataset.query}${more}`, { body });

async function replay(group, corrections) {
  const { loaded, rejected } = await post(group, "replay", "", corrections);
  toast(`Replayed: ${counted(loaded, "row")} loaded, ${rejected} rejected again.`, rejected ? "warn" : "good");
  await refresh();
}

const ACTIONS = {
  replay: (group) => replay(group),

  async try(group) {
    const { loaded, skipped, rejected, causes } = await post(group, "replay", "&dry_run=true");
    const lines = causes.map(({ count, column, message }) => `${count}: ${column ? `column ${column}` : "the record"} ${message}`);
    const verdict = `Dry run: ${counted(loaded, "row")} would load, ${skipped} would be skipped, ${rejected} rejected again.`;
    const output = group.querySelector("output");
    Object.assign(output, { hidden: false, className: `notice ${rejected ? "warn" : "good"}`, value: [verdict, ...lines].join("\n") });
  },

  async fix(group) {
    const { diff } = await post(group, "fix", "&dry_run=true");
    const lines = diff.split("\n").slice(3).map((line) => h("div", { class: { "+": "good", "-": "bad" }[line[0]] }, line));
    if (!(await confirmed("Change the route like this?", h("pre", {}, lines), "Change the route"))) return;
    await post(group, "fix");
    toast("The route is changed. Now replay the records.");
    await refresh();
  },

  async correct(group, button) {
    const { id, load, line } = button.closest("tr").dataset;
    // The page may show only a part of the record.
    const letters = await api("GET", `${group.dataset.url}?load=${load}&line=${line}&limit=1000`);
    const value = letters.find((letter) => letter.id === id).record;
    const field = h("textarea", { class: "mono", rows: 5, spellcheck: "false", "aria-label": "Record", value });
    if (await confirmed(`Correct line ${line}`, field, "Replay this record")) {
      await replay(group, JSON.stringify({ id, record: field.value }) + "\n");
    }
  },

  upload(group, button) {
    chooseFiles(false, ([file]) => busy(button, () => replay(group, file)));
  },

  async discard(group) {
    const records = counted(Number(group.dataset.count), "record");
    if (!(await confirmed(`Discard ${records}?`, "They will never be loaded. Their receipts count them as discarded.", "Discard"))) return;
    await post(group, "discard");
    toast(`${records} discarded.`);
    await refresh();
  },
};

addEventListener("click", ({ target }) => {
  const button = target.closest("[data-do]");
  if (button) busy(button, () => ACTIONS[button.dataset.do](button.closest(".group"), button));
});
