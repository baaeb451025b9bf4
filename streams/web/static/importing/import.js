// The Import page: a card for each file that is dropped, chosen or pasted.
import { h, icon, onDrop } from "../ui.js";
import { chooseFiles } from "../uploading.js";
import { Card } from "./card.js";
import { iconButton } from "./controls.js";
import { fetchSample, sendSample } from "./draft.js";
import { outcomeView } from "./outcome.js";

const [cards, pasting, choose] = ["cards", "pasting", "choose"].map((id) => document.getElementById(id));
const settings = JSON.parse(cards.dataset.settings);
const names = new Set();

function remove(element) {
  element.remove();
  choose.focus();
}

function cardOf(sample) {
  let name = sample.route;
  for (let number = 2; names.has(name); number += 1) name = `${sample.route}_${number}`;
  names.add(name);
  const discard = (card) => {
    names.delete(name);
    card.draft.dropSample();
    remove(card.element);
  };
  return new Card({ name }, sample, settings, {
    actions: (card) => iconButton(icon("close"), `Discard ${sample.name}`, () => discard(card)),
    onSaved: (card, saved) => {
      card.draft.dropSample();
      card.finish(outcomeView(saved));
      card.element.firstChild.focus();
    },
  }).element;
}

/** `sending` gives the file's samples, and reports its progress. */
async function add(name, sending) {
  const progress = h("progress");
  const body = h("div", { class: "step" }, progress);
  const waiting = cards.appendChild(h("article", { class: "card padded waiting", "aria-label": name }, h("h2", {}, name), body));
  try {
    waiting.replaceWith(...(await sending((share) => (progress.value = share))).map(cardOf));
  } catch (error) {
    body.replaceWith(h("p", { class: "notice bad", role: "alert" }, error.message), iconButton(icon("close"), `Discard ${name}`, () => remove(waiting)));
  }
}

const addFiles = (given) => given.forEach((file) => add(file.name, (onProgress) => sendSample(file, settings, onProgress)));
const addText = (text) => addFiles([new File([text], "sample")]);

// What was picked in a connection is fetched in turn, to spare its server.
let earlier = Promise.resolve();
for (const source of new URLSearchParams(location.hash.slice(1)).getAll("source")) {
  const turn = earlier;
  earlier = add(source, () => turn.then(() => fetchSample(source)));
}
history.replaceState(null, "", location.pathname);

onDrop(document.getElementById("main"), addFiles);
choose.onclick = () => chooseFiles(true, addFiles);
document.getElementById("paste").onclick = () => {
  pasting.returnValue = "";
  pasting.showModal();
};
pasting.onclose = () => {
  const form = pasting.querySelector("form");
  if (pasting.returnValue !== "add") return;
  addText(form.elements.sample.value);
  form.reset();
};
document.onpaste = ({ target, clipboardData }) => {
  if (target.matches("input, textarea")) return;
  if (clipboardData.files.length) addFiles([...clipboardData.files]);
  else if (clipboardData.getData("text").trim()) addText(clipboardData.getData("text"));
};
